//! The one error type of every Lakebed crate.

use std::fmt::{self, Display};
use std::io;

use arrow_schema::ArrowError;

/// A result whose error is [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, in terms that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, table or version does not exist.
    NotFound,
    /// Another writer got there first, or the target already exists.
    Conflict,
    /// A commit may or may not have landed.
    CommitUnknown,
    /// Stored bytes break their format.
    Corrupt,
    /// The input is valid, but uses a feature that Lakebed lacks.
    Unsupported,
    /// The caller's arguments or data are wrong.
    InvalidInput,
    /// The input is past one of the [`Limits`](crate::Limits), or another stated limit.
    LimitExceeded,
    /// The disk or object store failed.
    Storage,
}

/// An error of a known [kind](ErrorKind), which displays as one line: `context: context: message`.
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    source: Option<Source>,
}

macro_rules! constructors {
    ($($name:ident => $kind:ident),* $(,)?) => {$(
        #[doc = concat!("An error of kind [`ErrorKind::", stringify!($kind), "`].")]
        #[cold]
        pub fn $name(message: impl Display) -> Self {
            Self::new(ErrorKind::$kind, message)
        }
    )*};
}

impl Error {
    /// An error of the given kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Inner { kind, message: message.to_string(), source: None }))
    }

    constructors! {
        not_found => NotFound,
        conflict => Conflict,
        commit_unknown => CommitUnknown,
        corrupt => Corrupt,
        unsupported => Unsupported,
        invalid_input => InvalidInput,
        limit_exceeded => LimitExceeded,
        storage => Storage,
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Puts the place of the error, such as a file or a column, before its message.
    #[cold]
    #[must_use]
    pub fn context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Keeps the underlying error for [`std::error::Error::source`]. The message does not change.
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Box::new(source));
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Messages quote names and values from files, which may hold line breaks or terminal codes.
        self.0.message.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    /// An [`Error`] that travelled through `Read` or `Write` comes back as it was.
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| {
            let kind = match error.kind() {
                io::ErrorKind::NotFound => ErrorKind::NotFound,
                io::ErrorKind::AlreadyExists => ErrorKind::Conflict,
                io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => ErrorKind::Corrupt,
                io::ErrorKind::InvalidInput | io::ErrorKind::IsADirectory => {
                    ErrorKind::InvalidInput
                }
                _ => ErrorKind::Storage,
            };
            Self::new(kind, &error).with_source(error)
        })
    }
}

impl From<ArrowError> for Error {
    /// An [`Error`] that travelled through a `RecordBatchReader` comes back as it was.
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::ExternalError(source) => match source.downcast::<Self>() {
                Ok(error) => *error,
                Err(source) => Self::invalid_input(source),
            },
            ArrowError::IoError(_, source) => source.into(),
            ArrowError::NotYetImplemented(message) => Self::unsupported(message),
            ArrowError::OffsetOverflowError(_) | ArrowError::DictionaryKeyOverflowError => {
                Self::limit_exceeded(error)
            }
            _ => Self::invalid_input(error),
        }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

/// Adds the place of an error to a result.
pub trait Context<T> {
    /// On failure, converts the error and puts `place()` before its message.
    fn context<D: Display>(self, place: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    #[inline]
    fn context<D: Display>(self, place: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().context(place()))
    }
}
