//! Tests of the built `lakebed` command.

mod bad_input;
mod common;
mod explain;
mod iceberg;
mod import;
mod inspect;
mod process;
mod scan;
mod versions;
