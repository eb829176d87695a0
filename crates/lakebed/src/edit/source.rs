//! A merge's source, sorted by key and cut into chunks that fit in memory.
//!
//! Sorting puts the changes to one key side by side, and gives each chunk a narrow range of keys to
//! prune the table by. The chunks are kept, so that a merge can be run again after a conflict.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::NullBuffer;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use lakebed_core::Context;
use lakebed_partition::{ExternalSort, SortKey, compute, conform};

use super::rules::converted;
use crate::{Error, Resources, Result};

/// What the index of a chunk takes for each row, besides a copy of its key.
const INDEX_BYTES: usize = 32;

pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

/// The rows of a source, each followed by its key in the table's types.
pub(super) struct Source {
    /// The source's own columns.
    pub schema: SchemaRef,
    chunks: Vec<Stored>,
}

enum Stored {
    /// The whole source.
    InMemory(RecordBatch),
    /// An IPC stream at an offset. The file has no name, so it is freed however the process ends.
    Spilled(Arc<Mutex<File>>, u64),
}

/// A key's values such that equal bytes mean `=`: NaN is null, and both zeros are one.
pub(super) fn comparable(key: &ArrayRef) -> ArrayRef {
    match key.data_type() {
        DataType::Float32 => Arc::new(
            (key.as_primitive::<Float32Type>())
                .unary_opt::<_, Float32Type>(|x| (!x.is_nan()).then_some(x + 0.0)),
        ),
        DataType::Float64 => Arc::new(
            (key.as_primitive::<Float64Type>())
                .unary_opt::<_, Float64Type>(|x| (!x.is_nan()).then_some(x + 0.0)),
        ),
        _ => key.clone(),
    }
}

/// The rows with no null in their key, unless that is all of them.
pub(super) fn whole_keys(keys: &[ArrayRef]) -> Option<NullBuffer> {
    keys.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.logical_nulls().as_ref()))
}

pub(super) fn converter(columns: &[ArrayRef]) -> Result<RowConverter> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    Ok(RowConverter::new(fields.collect())?)
}

impl Source {
    /// `keys` pair the table's key columns with their positions in `schema`. With `order_by`, only
    /// the last row of each key in that order is kept.
    pub async fn read(
        schema: &Schema,
        mut batches: Batches,
        keys: Vec<(FieldRef, usize)>,
        order_by: Vec<SortKey>,
        resources: &Resources,
    ) -> Result<Self> {
        let own = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
        let own = Arc::new(Schema::new(own.collect::<Fields>()));
        let added: Vec<_> = (keys.iter().enumerate())
            .map(|(at, (key, _))| Field::new(format!("\0key{at}"), key.data_type().clone(), true))
            .collect();
        let by_key = added.iter().map(|key| SortKey::ascending(key.name()));
        let (width, keeps_last) = (own.fields().len(), !order_by.is_empty());
        let order: Vec<_> = by_key.chain(order_by).collect();
        let keyed = own.fields().iter().cloned().chain(added.into_iter().map(Arc::new));
        let keyed = Arc::new(Schema::new(keyed.collect::<Fields>()));
        let half = resources.clone().with_memory(resources.memory / 2);
        let mut sort = ExternalSort::new(&keyed, &order, &half)?;

        let with_keys = Arc::new(move |batch: RecordBatch| -> Result<RecordBatch> {
            // A column that was filled in with nulls would wipe out the table's values.
            if batch.num_columns() != width {
                return Err(Error::invalid_input(format!(
                    "a batch of the source has {} columns, but the source has {width}",
                    batch.num_columns()
                )));
            }
            let mut columns = conform(&batch, &own)?.columns().to_vec();
            for (field, from) in &keys {
                columns.push(comparable(&converted(&columns[*from], field)?));
            }
            Ok(RecordBatch::try_new(keyed.clone(), columns)?)
        });
        while let Some(batch) = batches.try_next().await? {
            let with_keys = with_keys.clone();
            sort = compute(move || sort.push(with_keys(batch)?).map(|()| sort)).await?;
        }
        drop(batches);
        let resources = resources.clone();
        compute(move || Self::cut(sort, width, keeps_last, &resources)).await
    }

    fn cut(
        sort: ExternalSort,
        width: usize,
        keeps_last: bool,
        resources: &Resources,
    ) -> Result<Self> {
        let keyed = sort.schema().clone();
        let schema = Arc::new(Schema::new(&keyed.fields()[..width]));
        let mut source = Self { schema, chunks: Vec::new() };
        let folder = resources.spill_folder.clone().unwrap_or_else(std::env::temp_dir);
        let (mut sorted, mut chunk, mut bytes) = (sort.finish()?, Vec::new(), 0);
        let mut next = sorted.next().transpose()?;
        while let Some(mut batch) = next {
            next = sorted.next().transpose()?;
            if keeps_last {
                batch = last_of_each_key(&batch, next.as_ref(), width)?;
            }
            let keys = batch.columns()[width..].iter().map(|key| key.get_array_memory_size());
            bytes += batch.get_array_memory_size() + keys.sum::<usize>();
            bytes += batch.num_rows() * INDEX_BYTES;
            chunk.push(batch);
            if next.is_none() && source.chunks.is_empty() {
                source.chunks.push(Stored::InMemory(concat_batches(&keyed, &chunk)?));
            } else if next.is_none() || bytes >= (resources.memory / 6).max(256 << 10) {
                let spilled = source.spill(&keyed, std::mem::take(&mut chunk), &folder);
                spilled.context(|| format!("spilling to {}", folder.display()))?;
                bytes = 0;
            }
        }
        Ok(source)
    }

    fn spill(&mut self, schema: &Schema, chunk: Vec<RecordBatch>, folder: &Path) -> Result<()> {
        let shared = match self.chunks.last() {
            Some(Stored::Spilled(file, _)) => file.clone(),
            _ => Arc::new(Mutex::new(tempfile::tempfile_in(folder)?)),
        };
        let mut file = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.stream_position()?;
        let mut writer = StreamWriter::try_new(BufWriter::new(&*file), schema)?;
        chunk.iter().try_for_each(|batch| writer.write(batch))?;
        writer.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
        self.chunks.push(Stored::Spilled(shared.clone(), start));
        Ok(())
    }

    pub fn chunks(&self) -> usize {
        self.chunks.len()
    }

    /// The rows of one chunk, in the order of their keys.
    pub fn chunk(&self, number: usize) -> Result<RecordBatch> {
        let (file, start) = match &self.chunks[number] {
            Stored::InMemory(rows) => return Ok(rows.clone()),
            Stored::Spilled(file, start) => (file, *start),
        };
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        let reader = StreamReader::try_new(BufReader::new(&*file), None)?;
        let schema = reader.schema();
        let batches = reader.collect::<Result<Vec<_>, _>>().context(|| "the spilled source")?;
        Ok(concat_batches(&schema, &batches)?)
    }
}

/// Drops each row that another of the same key follows. Keys with a null are all distinct.
fn last_of_each_key(
    batch: &RecordBatch,
    next: Option<&RecordBatch>,
    width: usize,
) -> Result<RecordBatch> {
    let keys = &batch.columns()[width..];
    let (converter, whole) = (converter(keys)?, whole_keys(keys));
    let mut encoded = converter.convert_columns(keys)?;
    if let Some(next) = next {
        converter.append(&mut encoded, &next.slice(0, 1).columns()[width..])?;
    }
    let is_last = |row: usize| {
        whole.as_ref().is_some_and(|whole| whole.is_null(row))
            || row + 1 == encoded.num_rows()
            || encoded.row(row) != encoded.row(row + 1)
    };
    let keep: Vec<bool> = (0..batch.num_rows()).map(is_last).collect();
    Ok(filter_record_batch(batch, &BooleanArray::from(keep))?)
}
