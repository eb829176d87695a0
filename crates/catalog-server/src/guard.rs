//! What every request passes before it reaches a handler.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use crate::ServerOptions;
use crate::failure::{Answer, Failure};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) async fn guard(
    State(options): State<Arc<ServerOptions>>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    match &options.token {
        Some(token) => check_token(request.headers(), token)?,
        None => check_local(request.headers())?,
    }
    let (head, body) = request.into_parts();
    let limit = options.max_request_bytes;
    let too_large = || {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("a request's body is at most {limit} bytes"),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let body = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, limit)).await;
    let body = body.map_err(|_| {
        Failure::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive")
    })?;
    // The body's only other failure is a broken connection, where nobody reads the reply.
    Ok(next.run(Request::from_parts(head, Body::from(body.map_err(|_| too_large())?))).await)
}

fn check_token(headers: &HeaderMap, token: &str) -> Answer<()> {
    let given = headers
        .get(AUTHORIZATION)
        .and_then(|value| value.as_bytes().split_at_checked("bearer ".len()));
    match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")) {
        Some((_, given)) if given.trim_ascii().ct_eq(token.as_bytes()).into() => Ok(()),
        Some(_) => Err(Failure::new(StatusCode::UNAUTHORIZED, "the token is wrong")),
        None => Err(Failure::new(StatusCode::UNAUTHORIZED, "this catalog needs a bearer token")),
    }
}

/// With no token, only loopback keeps strangers out, and a web page can reach it through the
/// user's browser. Such a request names the page's origin, or the page's host.
fn check_local(headers: &HeaderMap) -> Answer<()> {
    let is_loopback = |authority: Authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|it| it.to_canonical().is_loopback())
    };
    let is_local = headers
        .get(HOST)
        .is_none_or(|host| Authority::try_from(host.as_bytes()).is_ok_and(is_loopback));
    if is_local && !headers.contains_key(ORIGIN) {
        return Ok(());
    }
    Err(Failure::new(
        StatusCode::FORBIDDEN,
        "with no token, this catalog serves only localhost, and no web pages",
    ))
}
