//! Some of a table's columns, made from what a file's decoder gives.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{FieldRef, SchemaRef};
use arrow_select::zip::zip;
use lakebed_core::{Result, cast_lossless};

use super::{Fallback, ScanTask};
use crate::schema::{Reshape, Wanted, batch_of};

pub(super) struct View {
    reshape: Reshape,
    /// By the position of the column that each fills.
    fallbacks: Vec<(usize, Fallback)>,
}

impl View {
    pub fn new(task: &ScanTask, wanted: &[Wanted], decoded: &[FieldRef], by_id: bool) -> Self {
        let fallbacks = task.fallbacks.iter().filter_map(|(name, fallback)| {
            Some((wanted.iter().position(|wanted| wanted.name() == name)?, fallback.clone()))
        });
        let reshape = Reshape::new(wanted, decoded, by_id).with_constants(&task.constants);
        Self { reshape, fallbacks: fallbacks.collect() }
    }

    pub fn with_schema(self, schema: SchemaRef) -> Self {
        Self { reshape: self.reshape.with_schema(schema), ..self }
    }

    /// If a fallback counts positions, they are the last column of `decoded`.
    pub fn apply(&self, decoded: &RecordBatch) -> Result<RecordBatch> {
        let batch = self.reshape.apply(decoded)?;
        if self.fallbacks.is_empty() {
            return Ok(batch);
        }
        let (schema, mut columns, rows) = batch.into_parts();
        for (at, fallback) in &self.fallbacks {
            let column = &columns[*at];
            let Some(valid) = column.logical_nulls() else { continue };
            let filler = match fallback {
                Fallback::Value(value) => value.to_array(column.data_type(), rows)?,
                Fallback::Position { first } => {
                    let positions =
                        decoded.column(decoded.num_columns() - 1).as_primitive::<Int64Type>();
                    let counted =
                        positions.unary::<_, Int64Type>(|position| position.wrapping_add(*first));
                    cast_lossless(&(Arc::new(counted) as ArrayRef), column.data_type())?
                }
            };
            columns[*at] = zip(&BooleanArray::from(valid.into_inner()), column, &filler)?;
        }
        batch_of(&schema, columns, rows)
    }
}
