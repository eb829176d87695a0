//! Replies, and the errors that they stand for.

use std::time::Duration;

use lakebed_core::{Error, ErrorKind, Result};
use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(super) struct Reply {
    /// The request's method and URL.
    pub what: String,
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

/// Says of the failure of a change that the change may have been made all the same.
pub(super) fn unknown(cause: Error) -> Error {
    Error::commit_unknown(cause).context("the catalog may or may not have made the change")
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Error::corrupt(format!("{}: the reply is not a REST catalog's: {error}", self.what))
        })
    }

    /// The protocol adds 419 for a token that has expired.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 419)
    }

    /// The error of a reply that is no success.
    pub fn error(&self) -> Error {
        let kind = match self.status.as_u16() {
            404 => ErrorKind::NotFound,
            409 => ErrorKind::Conflict,
            405 | 406 | 501 => ErrorKind::Unsupported,
            413 => ErrorKind::LimitExceeded,
            408 | 429 | 500.. => ErrorKind::Storage,
            _ => ErrorKind::InvalidInput,
        };
        // The catalog's own error body, or else OAuth2's.
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let texts = [&body["error"]["message"], &body["error_description"], &body["error"]];
        let said = texts.into_iter().find_map(Value::as_str).map(|text| format!(": {text:.500}"));
        let hint = match self.is_unauthorized() {
            true => " (check LAKEBED_CATALOG_TOKEN or LAKEBED_CATALOG_CREDENTIAL)",
            false => "",
        };
        let reason =
            self.status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
        let (what, status) = (&self.what, self.status.as_u16());
        Error::new(kind, format!("{what}: {status}{reason}{}{hint}", said.unwrap_or_default()))
    }
}
