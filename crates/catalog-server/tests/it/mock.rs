//! An HTTP server on loopback that answers as a test tells it to, and keeps what it was asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use lakebed::partition::StorageOptions;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    /// The method and the target, such as `GET /v1/config`.
    pub line: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

#[derive(Clone)]
pub enum Reply {
    /// These bytes, and then the connection closes.
    Bytes(String),
    /// Nothing, until the client gives up.
    Silence,
}

impl Reply {
    pub const HANG_UP: Self = Self::Bytes(String::new());

    pub fn json(status: u16, body: Value) -> Self {
        Self::with_header(status, "content-type: application/json", &body.to_string())
    }

    pub fn with_header(status: u16, header: &str, body: &str) -> Self {
        let length = body.len();
        Self::Bytes(format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{header}\r\n\r\n{body}"
        ))
    }
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                // The client may have gone.
                let _ = match answer(&request) {
                    Reply::Bytes(bytes) => stream.write_all(bytes.as_bytes()),
                    Reply::Silence => stream.read_to_end(&mut Vec::new()).map(drop),
                };
            }
        });
        mock
    }

    /// Takes the requests so far.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line).collect()
    }

    /// Settings under which every `s3://` URL leads here.
    pub fn as_store(&self) -> StorageOptions {
        StorageOptions::default()
            .set("aws_endpoint", &self.url)
            .set("aws_access_key_id", "own-key")
            .set("aws_secret_access_key", "own-secret")
            .set("aws_ec2_metadata_disabled", "true")
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = head.next()?.replace(" HTTP/1.1", "");
    let headers: HashMap<_, _> = head
        .filter_map(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
        .collect();
    let mut body = String::new();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut body).ok()?;
    Some(Request { line, headers, body })
}

/// The reply of the server at `url` to `request`.
pub fn forward(url: &str, Request { line, body, .. }: &Request) -> Reply {
    let mut stream = TcpStream::connect(url.replace("http://", "")).unwrap();
    let head = format!("host: localhost\r\nconnection: close\r\ncontent-length: {}", body.len());
    stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
    Reply::Bytes(std::io::read_to_string(stream).unwrap())
}
