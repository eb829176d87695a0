//! A MinIO server on loopback, for the tests that need S3. `LAKEBED_MINIO` names its binary.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lakebed_partition::{Location, StorageOptions};
use tempfile::TempDir;

const BUCKET: &str = "lake";
const USER: &str = "lakebed-test";
const PASSWORD: &str = "lakebed-test-secret";

/// A server with one empty bucket. Dropping it ends the server and removes its files.
pub struct Minio {
    server: Child,
    address: SocketAddr,
    _folder: TempDir,
}

impl Minio {
    /// Blocks until the server takes requests.
    pub fn start() -> Self {
        // Another test may take the port between its choice and the server's start.
        (0..3).find_map(|_| Self::try_start()).expect("MinIO did not start")
    }

    fn try_start() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir_all(folder.path().join("data").join(BUCKET)).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let server =
            Command::new(std::env::var_os("LAKEBED_MINIO").expect("LAKEBED_MINIO is not set"))
                .args(["server", "data", "--certs-dir", "certs", "--address", &address.to_string()])
                .current_dir(folder.path())
                .envs([("MINIO_ROOT_USER", USER), ("MINIO_ROOT_PASSWORD", PASSWORD)])
                .envs(
                    ["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"]
                        .map(|name| (name, "off")),
                )
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
        let mut minio = Self { server, address, _folder: folder };
        let deadline = Instant::now() + Duration::from_secs(120);
        while minio.server.try_wait().unwrap().is_none() && Instant::now() < deadline {
            if minio.is_ready().unwrap_or(false) {
                return Some(minio);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        None
    }

    fn is_ready(&self) -> std::io::Result<bool> {
        let mut connection = TcpStream::connect(self.address)?;
        connection.set_read_timeout(Some(Duration::from_secs(5)))?;
        let request =
            format!("GET /minio/health/cluster HTTP/1.0\r\nHost: {}\r\n\r\n", self.address);
        connection.write_all(request.as_bytes())?;
        let mut reply = String::new();
        connection.read_to_string(&mut reply)?;
        Ok(reply.split(' ').nth(1) == Some("200"))
    }

    /// The environment in which a child process reaches the server.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", format!("http://{}", self.address)),
            ("AWS_ACCESS_KEY_ID", USER.into()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.into()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ]
    }

    /// The same settings for this process.
    pub fn options(&self) -> StorageOptions {
        self.env()
            .into_iter()
            .fold(StorageOptions::default(), |options, (key, value)| options.set(key, value))
    }

    /// The `s3://` URL of a path in the bucket.
    pub fn url(&self, path: &str) -> String {
        format!("s3://{BUCKET}/{path}")
    }

    /// A path in the bucket, with a client of its own.
    pub fn location(&self, path: &str) -> Location {
        Location::parse_with(&self.url(path), &self.options()).unwrap()
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
