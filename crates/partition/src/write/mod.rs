//! Writing rows as a set of data files, in bounded memory.

mod constraint;
mod data_file;
mod durable;
mod engine;
mod files;
mod merge;
mod naming;
mod outputs;
mod partitions;
mod single;
mod sort;
mod spec;
mod spill;
mod upload;
mod writer;

use arrow_array::RecordBatch;

pub use data_file::{ColumnSummary, DataFile};
pub(crate) use durable::{sync_folder, sync_folders_above};
pub(crate) use naming::Naming;
pub use naming::is_table_file;
pub use single::FileWriter;
pub(crate) use spec::DEFAULT_FILE_BYTES;
pub use spec::{SortKey, WriteSpec};
pub use writer::PartitionedWriter;

/// The bytes of a batch's own rows, leaving out the rest of any buffer that it is a slice of.
fn batch_bytes(batch: &RecordBatch) -> usize {
    /// What an array costs however short it is.
    const ARRAY_OVERHEAD: usize = 128;
    let column_bytes = batch.columns().iter().map(|column| {
        column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_buffer_memory_size())
    });
    column_bytes.map(|bytes| bytes + ARRAY_OVERHEAD).sum()
}

/// How many of `rows` rows that take `bytes` fit in `limit` bytes; at least one.
fn rows_within(limit: usize, rows: usize, bytes: usize) -> usize {
    (limit / bytes.div_ceil(rows.max(1)).max(1)).max(1)
}

/// The batch in slices of about `limit` bytes at most.
fn slices(batch: &RecordBatch, limit: usize) -> impl Iterator<Item = RecordBatch> + use<> {
    let (batch, rows) = (batch.clone(), batch.num_rows());
    let step = rows_within(limit, rows, batch_bytes(&batch));
    (0..rows).step_by(step).map(move |start| batch.slice(start, step.min(rows - start)))
}
