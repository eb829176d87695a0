//! Ruling folders out by their names, before anything says what types their values have.
//!
//! A test passes if it does under any type that the values could have. Planning judges the files
//! that are left again, once their footers have settled the types.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use lakebed_core::{ColumnPath, Predicate, Result, col};

use super::infer::{self, parse};
use super::walk::{Values, value_of};
use crate::transform::{Outcome, relax};

/// One for each way in which text can compare.
const POSSIBLE_TYPES: [DataType; 9] = [
    DataType::Utf8View,
    DataType::Boolean,
    DataType::Decimal256(76, 38),
    DataType::Float32,
    DataType::Float64,
    DataType::Date32,
    DataType::Timestamp(TimeUnit::Microsecond, None),
    DataType::Timestamp(TimeUnit::Nanosecond, None),
    DataType::Time64(TimeUnit::Nanosecond),
];

/// One partition column's values in each folder, under the names that the relaxed filter uses.
struct Readings {
    column: ColumnPath,
    /// Whether the folder's path has no value for the column yet.
    unknown: (String, ArrayRef),
    typed: Vec<(String, ArrayRef)>,
}

/// Whether each folder may hold a row that matches.
pub(super) fn may_match(
    filter: &Predicate,
    folders: &[&Values],
    declared: &[Field],
) -> Result<Vec<bool>> {
    let columns = filter.columns().into_iter().enumerate();
    let readings: Vec<_> =
        columns.filter_map(|(id, column)| Readings::new(id, column, folders, declared)).collect();
    if readings.is_empty() {
        return Ok(vec![true; folders.len()]);
    }
    let arrays =
        readings.iter().flat_map(|readings| readings.typed.iter().chain([&readings.unknown]));
    let batch = RecordBatch::try_from_iter(arrays.cloned())?;
    let relaxed = relax(filter, Outcome::TRUE, &|test, outcome| {
        let readings =
            readings.iter().find(|it| test.columns() == std::slice::from_ref(&it.column));
        readings.and_then(|it| it.test(test, outcome, batch.schema_ref())).unwrap_or(true.into())
    });
    Ok(relaxed.bind(batch.schema_ref())?.evaluate(&batch)?.iter().collect())
}

impl Readings {
    /// Gives `None` unless some folder has a value for `column`.
    fn new(id: usize, column: ColumnPath, folders: &[&Values], declared: &[Field]) -> Option<Self> {
        let name = column.to_string();
        let values: Vec<_> = folders.iter().map(|folder| value_of(folder, &name)).collect();
        values.iter().find(|value| value.is_some())?;
        let types = match infer::declared(declared, &name) {
            Some(field) => vec![field.data_type().clone()],
            None => POSSIBLE_TYPES.to_vec(),
        };
        let typed = types.iter().filter_map(|data_type| {
            let array = parse(values.iter().map(|value| value.flatten()), data_type).ok()?;
            Some((format!("{id} as {data_type}"), array))
        });
        let unknown = BooleanArray::from_iter(values.iter().map(Option::is_none));
        Some(Self {
            column,
            typed: typed.collect(),
            unknown: (format!("{id} unknown"), Arc::new(unknown)),
        })
    }

    /// Gives `None` if the test suits none of the types.
    fn test(&self, test: &Predicate, outcome: Outcome, schema: &Schema) -> Option<Predicate> {
        let typed =
            self.typed.iter().map(|(name, _)| outcome.of(test.map_columns(&|_| name.into())));
        let passes = typed.filter(|test| test.bind(schema).is_ok()).reduce(Predicate::or)?;
        Some(passes.or(col(&self.unknown.0).eq(true)))
    }
}
