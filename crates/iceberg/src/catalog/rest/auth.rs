//! Bearer tokens: a fixed one, or those that OAuth2 client credentials buy.

use std::time::{Duration, Instant};

use lakebed_core::{Error, ErrorKind, Result};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use serde::Deserialize;
use tokio::sync::Mutex;
use url::form_urlencoded;

use super::transport::{Transport, exchange, parse_url};
use crate::spec::Properties;

pub(super) struct Auth {
    /// The token endpoint and the form to post to it.
    grant: Option<(Url, String)>,
    /// Held while a token is fetched, so that concurrent requests share one.
    token: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    renew_at: Option<Instant>,
}

#[derive(Deserialize)]
struct TokenResponse {
    access_token: String,
    expires_in: Option<u32>,
}

impl Auth {
    /// Only the caller's own properties count here: a server may not say where secrets are sent.
    pub fn new(catalog: &str, properties: &Properties) -> Result<Self> {
        let token =
            properties.get("token").map(|text| Token { text: text.clone(), renew_at: None });
        let grant = properties.get("credential").map(|credential| {
            let own = format!("{catalog}/v1/oauth/tokens");
            let url = parse_url(properties.get("oauth2-server-uri").unwrap_or(&own))?;
            let mut form = form_urlencoded::Serializer::new(String::new());
            form.append_pair("grant_type", "client_credentials");
            match credential.split_once(':') {
                Some((id, secret)) => {
                    form.append_pair("client_id", id).append_pair("client_secret", secret)
                }
                None => form.append_pair("client_secret", credential),
            };
            form.append_pair("scope", properties.get("scope").map_or("catalog", String::as_str));
            form.extend_pairs(
                properties
                    .iter()
                    .filter(|(key, _)| matches!(key.as_str(), "audience" | "resource")),
            );
            Ok::<_, Error>((url, form.finish()))
        });
        Ok(Self { grant: grant.transpose()?, token: Mutex::new(token) })
    }

    /// The token to send. If the server has just `refused` one, another if there can be another.
    pub async fn token(
        &self,
        transport: &Transport,
        refused: Option<&str>,
    ) -> Result<Option<String>> {
        let mut token = self.token.lock().await;
        let is_stale = |it: &Token| {
            refused == Some(&it.text) || it.renew_at.is_some_and(|at| at <= Instant::now())
        };
        if let Some((url, form)) =
            self.grant.as_ref().filter(|_| token.as_ref().is_none_or(is_stale))
        {
            *token = Some(fetch(transport, url, form).await?);
        }
        Ok(token.as_ref().map(|token| token.text.clone()))
    }
}

async fn fetch(transport: &Transport, url: &Url, form: &str) -> Result<Token> {
    let request = transport.request(Method::POST, url)?;
    let request =
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.to_owned());
    let asked = Instant::now();
    let reply = exchange(request, &format!("signing in at {url}"))
        .await
        .map_err(|failure| failure.error)?;
    if !reply.status.is_success() {
        let error = reply.error();
        // A 404 or 409 from here says nothing of the table that the request was about.
        return Err(if error.kind() == ErrorKind::Storage {
            error
        } else {
            Error::invalid_input(error)
        });
    }
    let TokenResponse { access_token, expires_in } = reply.json()?;
    let renew_at =
        expires_in.map(|seconds| asked + Duration::from_secs(seconds.into()).mul_f64(0.9));
    Ok(Token { text: access_token, renew_at })
}
