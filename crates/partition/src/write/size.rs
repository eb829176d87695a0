//! How much memory rows take, and cutting batches by it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use crate::schema::visible_children;

/// What an array costs however short it is.
const ARRAY_OVERHEAD: usize = 128;
const VIEW_BYTES: usize = 16;

/// The bytes of a batch's own rows, leaving out the rest of any buffer that it is a slice of.
pub(super) fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| array_bytes(column) + ARRAY_OVERHEAD).sum()
}

fn array_bytes(array: &dyn Array) -> usize {
    use DataType::*;
    let rows = array.len();
    match array.data_type() {
        Utf8View => rows * VIEW_BYTES + array.as_string_view().total_buffer_bytes_used(),
        BinaryView => rows * VIEW_BYTES + array.as_binary_view().total_buffer_bytes_used(),
        Struct(_) | List(_) | LargeList(_) | FixedSizeList(..) | Map(..) => {
            rows * size_of::<u32>()
                + visible_children(array).iter().map(|child| array_bytes(child)).sum::<usize>()
        }
        // As they will be once they are decoded.
        Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            rows * array_bytes(values).div_ceil(values.len().max(1))
        }
        other => match other.primitive_width() {
            Some(width) => rows * width,
            None => array
                .to_data()
                .get_slice_memory_size()
                .unwrap_or_else(|_| array.get_buffer_memory_size()),
        },
    }
}

/// How many of `rows` rows that take `bytes` fit in `limit` bytes; at least one.
pub(super) fn rows_within(limit: usize, rows: usize, bytes: usize) -> usize {
    (limit / bytes.div_ceil(rows.max(1)).max(1)).max(1)
}

/// The batch in slices of about `limit` bytes at most, each with its share of the bytes.
pub(super) fn slices(
    batch: RecordBatch,
    limit: usize,
) -> impl Iterator<Item = (RecordBatch, usize)> {
    let (rows, bytes) = (batch.num_rows(), batch_bytes(&batch));
    let step = rows_within(limit, rows, bytes);
    (0..rows).step_by(step).map(move |start| match step.min(rows - start) {
        length if length == rows => (batch.clone(), bytes),
        length => (batch.slice(start, length), bytes.div_ceil(rows) * length),
    })
}
