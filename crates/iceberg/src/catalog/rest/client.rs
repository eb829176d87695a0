//! Requests to the catalog: signed in, and repeated where that is safe.

use std::time::Duration;

use lakebed_core::{Error, Result};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::auth::Auth;
use super::reply::{Reply, unknown};
use super::transport::{Transport, exchange, parse_url};
use crate::catalog::CatalogOptions;

const RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) struct Client {
    transport: Transport,
    auth: Auth,
    headers: HeaderMap,
}

impl Client {
    pub fn new(uri: &str, options: &CatalogOptions) -> Result<Self> {
        let json = HeaderValue::from_static("application/json");
        let mut headers = HeaderMap::from_iter([(ACCEPT, json.clone()), (CONTENT_TYPE, json)]);
        headers
            .insert("x-iceberg-access-delegation", HeaderValue::from_static("vended-credentials"));
        for (key, value) in &options.properties {
            if let Some(name) = key.strip_prefix("header.") {
                let header = name.parse::<HeaderName>().ok().zip(value.parse().ok());
                let (name, value) = header
                    .ok_or_else(|| Error::invalid_input(format!("{key} is no HTTP header")))?;
                headers.insert(name, value);
            }
        }
        Ok(Self {
            transport: Transport::new(options.timeout),
            auth: Auth::new(uri, &options.properties)?,
            headers,
        })
    }

    /// The successful reply to a request. A `table_token` is tried before the catalog's.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        body: Option<Value>,
        table_token: Option<&str>,
    ) -> Result<Reply> {
        let url = parse_url(url)?;
        let (what, is_read) = (format!("{method} {url}"), method == Method::GET);
        let body = bytes::Bytes::from(body.map(|body| body.to_string()).unwrap_or_default());
        let mut token = match table_token {
            Some(token) => Some(token.to_owned()),
            None => self.auth.token(&self.transport, None).await?,
        };
        let (mut retries, mut may_renew) = (0, true);
        loop {
            let mut request =
                self.transport.request(method.clone(), &url)?.headers(self.headers.clone());
            if let Some(token) = &token {
                request = request.bearer_auth(token);
            }
            let (error, pause) = match exchange(request.body(body.clone()), &what).await {
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(reply) if reply.is_unauthorized() && may_renew => {
                    let renewed = self.auth.token(&self.transport, token.as_deref()).await?;
                    if renewed == token {
                        return Err(reply.error());
                    }
                    (token, may_renew) = (renewed, false);
                    continue;
                }
                Ok(reply) => match reply.status.as_u16() {
                    408 | 500.. if !is_read => return Err(unknown(reply.error())),
                    408 | 429 | 502..=504 => (reply.error(), reply.retry_after),
                    _ => return Err(reply.error()),
                },
                Err(failure) if failure.was_sent && !is_read => return Err(unknown(failure.error)),
                Err(failure) if failure.is_brief => (failure.error, None),
                Err(failure) => return Err(failure.error),
            };
            if retries == RETRIES {
                return Err(error);
            }
            let backoff = (FIRST_PAUSE * (1 << retries)).mul_f64(0.5 + fastrand::f64());
            tokio::time::sleep(pause.unwrap_or(backoff).min(LONGEST_PAUSE)).await;
            retries += 1;
        }
    }
}
