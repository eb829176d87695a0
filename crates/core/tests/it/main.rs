//! Tests of `lakebed-core` through its public surface.

mod casts;
mod expressions;
mod filters;
mod parsing;
mod properties;
mod pruning;
mod values;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use lakebed_core::{Filter, Predicate, Scalar, parse_type};

/// A column of the named type, from values with commas between them. `_` is null.
fn column(type_name: &str, values: &str) -> ArrayRef {
    let values = values.split(',').map(|value| Scalar::from((value != "_").then_some(value)));
    Scalar::collect(values, &parse_type(type_name).unwrap()).unwrap()
}

/// Each value as Arrow prints it, in the form that [`column`] reads.
fn show(array: &ArrayRef) -> String {
    let options = arrow_cast::display::FormatOptions::new().with_null("_");
    let formatter = arrow_cast::display::ArrayFormatter::try_new(array, &options).unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect::<Vec<_>>().join(",")
}

fn strings(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn bind(text: &str, batch: &RecordBatch) -> lakebed_core::Result<Filter> {
    Predicate::parse(text)?.bind(batch.schema_ref())
}

/// A digit per row: whether it matches.
fn matches(filter: &Filter, batch: &RecordBatch) -> String {
    filter.evaluate(batch).unwrap().iter().map(|bit| if bit { '1' } else { '0' }).collect()
}
