//! The parts of requests, and JSON replies.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use lakebed::iceberg::catalog::{Namespace, TableName};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::failure::{Answer, Failure};

const PAGE_SIZE: usize = 1000;

/// A JSON body. Requests are read as JSON whatever type they declare.
pub(crate) struct Json<T = Value>(pub T);

impl<T: DeserializeOwned, S: Sync + Send> FromRequest<S> for Json<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let body = Bytes::from_request(request, state).await.map_err(Failure::bad_request)?;
        let parsed = serde_json::from_slice(&body);
        parsed
            .map(Self)
            .map_err(|error| Failure::bad_request(format!("malformed request: {error}")))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
            Err(error) => Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
        }
    }
}

/// A namespace as a URL spells it, once decoded.
pub(crate) fn namespace(levels: &str) -> Namespace {
    Namespace(levels.split('\u{1f}').map(String::from).collect())
}

pub(crate) fn table((levels, name): (String, String)) -> TableName {
    TableName { namespace: namespace(&levels), name }
}

/// The query string.
pub(crate) struct Query(HashMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let query = parts.uri.query().unwrap_or_default();
        Ok(Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }
}

impl Query {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The page of `items` that was asked for, under `key`. They come sorted by `name`, and a page
    /// token is the last name sent, so changes between pages make none repeat or go missing.
    pub fn page<T: Serialize>(&self, key: &str, items: &[T], name: impl Fn(&T) -> &str) -> Answer {
        let size = self.get("pageSize").map(str::parse::<NonZeroUsize>).transpose();
        let size =
            size.map_err(|_| Failure::bad_request("pageSize must be a whole number above 0"))?;
        let (page, more) = match self.get("pageToken") {
            None => (items, &[][..]),
            Some(after) => {
                let rest = &items
                    [items.partition_point(|item| !after.is_empty() && name(item) <= after)..];
                rest.split_at(size.map_or(PAGE_SIZE, NonZeroUsize::get).min(rest.len()))
            }
        };
        let token = page.last().filter(|_| !more.is_empty()).map(name);
        Ok(Json(json!({ key: page, "next-page-token": token })))
    }
}
