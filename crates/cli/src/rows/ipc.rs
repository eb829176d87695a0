//! Rows as an Arrow IPC stream.

use std::io::stdout;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteViewType;
use arrow_array::{Array, ArrayRef, GenericByteViewArray, RecordBatch, StructArray, make_array};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType};
use futures::TryStreamExt;
use lakebed::ScanStream;

use crate::failure::Outcome;

pub async fn print(mut rows: ScanStream) -> Outcome {
    let mut writer = StreamWriter::try_new_buffered(stdout(), rows.schema())?;
    while let Some(batch) = rows.try_next().await? {
        let columns = compact(Arc::new(StructArray::from(batch)))?;
        writer.write(&RecordBatch::from(columns.as_struct()))?;
    }
    Ok(writer.finish()?)
}

/// String views point into whole pages, which IPC would send again with every batch.
fn compact(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::Utf8View => compact_views(array.as_string_view()),
        DataType::BinaryView => compact_views(array.as_binary_view()),
        nested if nested.is_nested() => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| compact(make_array(child.clone())));
            let children = children.map(|child| Ok(child?.to_data()));
            let children = children.collect::<Result<_, ArrowError>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array,
    })
}

fn compact_views<T: ByteViewType>(views: &GenericByteViewArray<T>) -> ArrayRef {
    let held: usize = views.data_buffers().iter().map(|buffer| buffer.len()).sum();
    Arc::new(if held / 2 > views.total_buffer_bytes_used() { views.gc() } else { views.clone() })
}
