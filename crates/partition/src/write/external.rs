//! The writer's sort, for rows that are not on their way to a file.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use lakebed_core::Result;

use super::SortKey;
use super::size::slices;
use super::sort::{Order, Sorter};
use crate::Resources;

/// A stable sort of any number of rows, which spills past its memory budget.
///
/// Its calls compute and block, so in async code they belong in [`compute`](crate::compute).
pub struct ExternalSort {
    sorter: Sorter,
    schema: SchemaRef,
    slice_bytes: usize,
}

impl ExternalSort {
    /// A sort of batches of `schema`, whose columns `keys` name exactly.
    ///
    /// # Errors
    /// `InvalidInput` for an unknown column, and `Unsupported` for one whose type has no order.
    pub fn new(schema: &Schema, keys: &[SortKey], resources: &Resources) -> Result<Self> {
        let order = Order::new(schema, keys)?;
        let schema = Arc::new(Schema::new(&order.schema.fields()[..schema.fields().len()]));
        let resources = resources.clone().with_memory(resources.memory.max(1 << 20));
        let sorter = Sorter::new(order, None, &resources);
        Ok(Self { sorter, schema, slice_bytes: resources.memory / 16 })
    }

    /// The schema of the sorted rows. It has neither views nor dictionaries.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Adds rows.
    ///
    /// # Errors
    /// `Storage` if the spill folder fails.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        slices(batch, self.slice_bytes)
            .try_for_each(|(rows, _)| self.sorter.push(&rows, vec![0; rows.num_rows()].into()))
    }

    /// The rows in order. No batch is empty.
    ///
    /// # Errors
    /// As [`push`](Self::push).
    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let columns: Vec<_> = (0..self.schema.fields().len()).collect();
        Ok(self.sorter.finish()?.map(move |batch| Ok(batch?.project(&columns)?)))
    }
}
