//! The stores' errors as ours.

use lakebed_core::{Error, ErrorKind};
use object_store::Error as StoreError;

use super::Location;

/// Parts of the URLs at which the clouds hand a machine its credentials. A store asks there only
/// when it was given none, and has no error of its own for getting no answer.
const METADATA_URLS: [&str; 4] =
    ["/latest/api/token", "/latest/meta-data/", "/computeMetadata/", "/metadata/identity/"];

impl Location {
    /// Names this location and the cause, and keeps the request's details as the source.
    pub(crate) fn error(&self, error: StoreError) -> Error {
        let details = error.to_string();
        let cause = cause(&error);
        let (kind, message) = match &error {
            _ if !self.is_local() && METADATA_URLS.iter().any(|url| details.contains(url)) => (
                ErrorKind::InvalidInput,
                "no credentials: none are set, and the machine's metadata service gave none".into(),
            ),
            _ if details.contains("NoSuchBucket") => (ErrorKind::NotFound, "no such bucket".into()),
            StoreError::NotFound { .. } => (ErrorKind::NotFound, "no such file".into()),
            StoreError::AlreadyExists { .. } => (ErrorKind::Conflict, "already exists".into()),
            StoreError::Precondition { .. } => {
                (ErrorKind::Conflict, "was replaced while it was being read".into())
            }
            StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => {
                (ErrorKind::Storage, format!("access denied: {cause}"))
            }
            StoreError::NotSupported { .. } | StoreError::NotImplemented { .. } => {
                (ErrorKind::Unsupported, cause)
            }
            StoreError::InvalidPath { .. } => (ErrorKind::InvalidInput, cause),
            _ => (ErrorKind::Storage, cause),
        };
        Error::new(kind, message).context(self).with_source(error)
    }
}

/// The innermost error, or just the message of the XML document that a server has replied with.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    if let Some(source) = error.source() {
        return cause(source);
    }
    let text = error.to_string();
    let message = text.split_once("<Message>").and_then(|(_, rest)| rest.split_once("</Message>"));
    message.map_or(text.as_str(), |(message, _)| message).to_owned()
}
