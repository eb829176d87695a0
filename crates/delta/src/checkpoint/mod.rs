//! Checkpoints: a table's whole state at one version.

pub(crate) mod read;
pub(crate) mod schema;
mod write;
