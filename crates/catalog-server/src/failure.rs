//! The protocol's error replies.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use lakebed::{Error, ErrorKind};
use serde_json::json;

use crate::request::Json;

pub(crate) const NO_NAMESPACE: &str = "NoSuchNamespaceException";
pub(crate) const NO_TABLE: &str = "NoSuchTableException";

pub(crate) type Answer<T = Json> = Result<T, Failure>;

/// Clients choose their exception by `type` as well as by status.
pub(crate) struct Failure {
    status: StatusCode,
    r#type: &'static str,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        let r#type = match status.as_u16() {
            401 => "NotAuthorizedException",
            403 => "ForbiddenException",
            404 => "NotFoundException",
            405 | 406 => "UnsupportedOperationException",
            409 => "AlreadyExistsException",
            422 => "UnprocessableEntityException",
            500.. => "InternalServerError",
            _ => "BadRequestException",
        };
        Self { status, r#type, message: message.to_string() }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// Gives a 404 the type that says what is missing.
    pub fn missing(self, r#type: &'static str) -> Self {
        self.retyped(StatusCode::NOT_FOUND, r#type)
    }

    /// Gives a 409 another type than `AlreadyExistsException`.
    pub fn conflict(self, r#type: &'static str) -> Self {
        self.retyped(StatusCode::CONFLICT, r#type)
    }

    fn retyped(self, status: StatusCode, r#type: &'static str) -> Self {
        if self.status == status { Self { r#type, ..self } } else { self }
    }
}

/// What is not found is a namespace, unless the handler says otherwise.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let internal = StatusCode::INTERNAL_SERVER_ERROR;
        match error.kind() {
            ErrorKind::NotFound => Self::new(StatusCode::NOT_FOUND, error).missing(NO_NAMESPACE),
            ErrorKind::Conflict => Self::new(StatusCode::CONFLICT, error),
            ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::LimitExceeded => {
                Self::bad_request(error)
            }
            ErrorKind::CommitUnknown => {
                Self::new(internal, error).retyped(internal, "CommitStateUnknownException")
            }
            _ => Self::new(internal, error),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let error =
            json!({ "message": self.message, "type": self.r#type, "code": self.status.as_u16() });
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(json!({ "error": error }))).into_response()
    }
}

/// Puts the framework's own refusals, such as of an unknown path, in the protocol's form.
pub(crate) async fn in_protocol(response: Response) -> Response {
    let status = response.status();
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if status.is_success() || is_json {
        return response;
    }
    let text = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    match String::from_utf8_lossy(&text) {
        text if text.is_empty() => Failure::new(status, "this catalog has no such endpoint"),
        text => Failure::new(status, text),
    }
    .into_response()
}
