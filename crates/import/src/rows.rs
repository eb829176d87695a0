//! The rows of some sources, as one stream.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use futures::stream::{BoxStream, Stream, StreamExt};
use lakebed_core::{Error, ErrorKind, Result};

/// Why reading stopped.
pub(crate) enum Failure {
    /// A value does not fit the types that a sample gave. Types from all of the input may hold it.
    Misfit(Error),
    Other(Error),
}

impl Failure {
    /// Puts the user's `error` down to the sample, if the types at fault came from one.
    pub fn new(error: Error, is_sampled: bool) -> Self {
        let may_pass = is_sampled && error.kind() == ErrorKind::InvalidInput;
        if may_pass { Self::Misfit(error) } else { Self::Other(error) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Error {
    fn from((Failure::Misfit(error) | Failure::Other(error)): Failure) -> Self {
        error
    }
}

pub(crate) type Batches = BoxStream<'static, Result<RecordBatch, Failure>>;

/// The batches that [`read`](crate::read) gives, in the order of the sources.
pub struct Rows {
    pub(crate) schema: SchemaRef,
    /// Whether `schema` came from a sample that may have missed a column, or all of its values.
    pub(crate) lacks_columns: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) batches: Batches,
}

impl Rows {
    /// The schema of every batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// What the user should know about how the input was taken, such as a title that was skipped.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Stream for Rows {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.batches.poll_next_unpin(context).map_err(Error::from)
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Rows").field("schema", &self.schema).finish_non_exhaustive()
    }
}
