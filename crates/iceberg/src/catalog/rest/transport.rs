//! One HTTP exchange.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use lakebed_core::{Error, Result};
use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Url};
use url::{Host, Origin};

use super::reply::Reply;

const MAX_REPLY_BYTES: usize = 1 << 30;

/// Connections, pooled by server.
pub(super) struct Transport {
    timeout: Duration,
    clients: Mutex<HashMap<Origin, Client>>,
}

/// An exchange that brought no whole reply.
pub(super) struct Failure {
    /// Whether the server may have received the request.
    pub was_sent: bool,
    /// Whether trying again soon could go better.
    pub is_brief: bool,
    pub error: Error,
}

pub(super) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .map_err(|error| Error::invalid_input(format!("a catalog's URL is bad: {error}")))?;
    // Messages name the URL, so it must hold no secret.
    match url.password() {
        Some(_) => Err(Error::invalid_input(
            "a catalog's URL takes no password; set LAKEBED_CATALOG_TOKEN",
        )),
        None => Ok(url),
    }
}

impl Transport {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, clients: Mutex::default() }
    }

    pub fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&url.origin()) {
            return Ok(client.request(method, url.clone()));
        }
        let client = clients.entry(url.origin()).or_insert(self.client_for(url)?);
        Ok(client.request(method, url.clone()))
    }

    fn client_for(&self, url: &Url) -> Result<Client> {
        // A redirect turns a POST into a GET, and a commit's GET would look like its success.
        let mut builder = Client::builder()
            .redirect(Policy::none())
            .user_agent(concat!("lakebed/", env!("CARGO_PKG_VERSION")))
            .timeout(self.timeout);
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        if is_loopback {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| Error::storage(describe(error)))
    }
}

/// Sends a request, and reads the whole reply. `what` names the request in errors.
pub(super) async fn exchange(request: RequestBuilder, what: &str) -> Result<Reply, Failure> {
    let failure = |error: reqwest::Error| Failure {
        was_sent: !error.is_connect() && !error.is_builder(),
        is_brief: !error.is_timeout() && !error.is_builder(),
        error: Error::storage(describe(error)).context(what),
    };
    let mut response = request.send().await.map_err(failure)?;
    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            let error = Error::limit_exceeded("the reply is over 1 GiB").context(what);
            return Err(Failure { was_sent: true, is_brief: false, error });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply {
        what: what.into(),
        status: response.status(),
        retry_after: seconds.map(Duration::from_secs),
        body,
    })
}

/// The innermost cause, such as "Connection refused". The outer ones say only that a request failed.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
