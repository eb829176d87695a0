//! Tests of `lakebed-import` through its public API.

mod append;
mod bad_input;
mod common;
mod csv_forms;
mod files;
mod inference;
mod json;
mod load;
mod output;
mod typed;
