//! Tests of the `Table` API.

mod common;
mod conformance;
mod detection;
mod edit;
mod iceberg;
mod refusals;
