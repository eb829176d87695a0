//! Tests of the `Table` API.

mod common;
mod conformance;
mod detection;
mod iceberg;
mod refusals;
