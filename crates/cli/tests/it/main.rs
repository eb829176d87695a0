//! Tests of the built `lakebed` command.

mod bad_input;
mod catalog;
mod common;
mod edit;
mod explain;
mod iceberg;
mod import;
mod inspect;
mod process;
mod scan;
mod versions;
