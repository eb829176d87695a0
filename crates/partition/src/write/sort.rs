//! A stable external sort by partition and then by the sort order.
//!
//! Rows gather in memory, and are spilled as a sorted run whenever they fill the budget. The runs
//! are merged at the end.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, Field, Schema, SchemaRef, SortOptions};
use arrow_select::interleave::interleave;
use lakebed_core::{Context, Result, cast_lossless};
use rayon::prelude::*;

use super::SortKey;
use super::merge::Merge;
use super::outputs::Outputs;
use super::prefix::{Picker, Prefix};
use super::size::{batch_bytes, rows_within};
use super::spill::{FAN_IN, Spill};
use crate::schema::{batch_of, children, retyped, value_type, with_children};
use crate::{Resources, Transform};

const MAX_BATCH_ROWS: usize = 8192;

/// Sorted batches whose last column is the partition.
pub(super) type Sorted = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Turns rows into bytes that compare as the rows do.
pub(super) struct Order {
    /// The stored columns, in layouts that own their bytes, and then the partition.
    pub schema: SchemaRef,
    keys: Vec<SortKey>,
    converter: RowConverter,
}

pub(super) struct Sorter {
    order: Arc<Order>,
    /// The write whose end also ends the sort.
    outputs: Option<Arc<Outputs>>,
    memory: usize,
    buffer: Buffer,
    spill: Spill,
    /// Of all rows so far, for their average size.
    rows: usize,
    bytes: usize,
}

#[derive(Default)]
struct Buffer {
    batches: Vec<RecordBatch>,
    keys: Vec<Rows>,
    bytes: usize,
}

/// A row to sort. Most comparisons end within the prefix, without a visit to the whole key.
struct Item {
    prefix: Prefix,
    batch: u32,
    row: u32,
}

impl Order {
    /// `keys` name columns of `stored`.
    pub fn new(stored: &Schema, keys: &[SortKey]) -> Result<Self> {
        let fields = stored.fields().iter().map(|field| retyped(field, owning(field.data_type())));
        let partition = Arc::new(Field::new("\0partition", DataType::UInt32, false));
        let schema = Arc::new(Schema::new(fields.chain([partition]).collect::<Vec<_>>()));
        let mut sort_fields = vec![SortField::new(DataType::UInt32)];
        for key in keys {
            let options = SortOptions::new(key.descending, key.nulls_first);
            let data_type = match (key.transform, key.column.field(&schema)?.data_type()) {
                (Transform::Identity, any) => any.clone(),
                (transform, source) => transform.result_type(source).context(|| "sort order")?,
            };
            sort_fields.push(SortField::new_with_options(data_type, options));
        }
        let converter = RowConverter::new(sort_fields).context(|| "sort order")?;
        Ok(Self { schema, keys: keys.to_vec(), converter })
    }

    pub fn keys(&self, batch: &RecordBatch) -> Result<Rows> {
        let partition = batch.columns().last().cloned().map(Ok);
        let column = |key: &SortKey| match key.transform {
            Transform::Identity => key.column.array(batch),
            transform => transform.apply(&key.column.array(batch)?),
        };
        let columns = partition.into_iter().chain(self.keys.iter().map(column));
        Ok(self.converter.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }

    /// The rows at `(batch, row)`, as one batch.
    pub fn gather(&self, batches: &[RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
        let column = |index| {
            let arrays: Vec<&dyn Array> =
                batches.iter().map(|b| b.column(index).as_ref()).collect();
            Ok(interleave(&arrays, rows)?)
        };
        let columns = (0..self.schema.fields().len()).into_par_iter().map(column);
        batch_of(&self.schema, columns.collect::<Result<_>>()?, rows.len())
    }
}

/// Views and dictionaries keep whole buffers alive for a few rows, and would spill them whole.
fn owning(data_type: &DataType) -> DataType {
    match value_type(data_type) {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        other => {
            let inner =
                children(&other).iter().map(|child| retyped(child, owning(child.data_type())));
            with_children(&other, inner.collect())
        }
    }
}

impl Sorter {
    pub fn new(order: Order, outputs: Option<Arc<Outputs>>, resources: &Resources) -> Self {
        let spill = Spill::new(resources.spill_folder.clone().unwrap_or_else(std::env::temp_dir));
        let (order, memory) = (Arc::new(order), resources.memory);
        Self { order, outputs, memory, buffer: Buffer::default(), spill, rows: 0, bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn push(&mut self, stored: &RecordBatch, partitions: UInt32Array) -> Result<()> {
        let columns = stored.columns().iter().zip(self.order.schema.fields());
        let columns = columns.map(|(column, field)| cast_lossless(column, field.data_type()));
        let columns =
            columns.chain([Ok(Arc::new(partitions) as ArrayRef)]).collect::<Result<_>>()?;
        let batch = batch_of(&self.order.schema, columns, stored.num_rows())?;
        let (keys, bytes) = (self.order.keys(&batch)?, batch_bytes(&batch));
        self.rows += batch.num_rows();
        self.bytes += bytes;
        self.buffer.bytes += bytes + keys.size() + batch.num_rows() * size_of::<Item>();
        self.buffer.batches.push(batch);
        self.buffer.keys.push(keys);
        // While the buffer fills again, allocators still hold much of the last one for other threads.
        if self.buffer.bytes > self.memory / 3 { self.spill_buffer() } else { Ok(()) }
    }

    pub fn finish(&mut self) -> Result<Sorted> {
        let batch_rows = self.rows_within(self.memory / 32);
        if self.spill.is_empty() {
            return Ok(take(&mut self.buffer).sorted(self.order.clone(), batch_rows));
        }
        self.spill_buffer()?;
        Ok(Box::new(Merge::new(self.order.clone(), self.spill.take_all()?, batch_rows)?))
    }

    fn rows_within(&self, bytes: usize) -> usize {
        rows_within(bytes, self.rows, self.bytes).min(MAX_BATCH_ROWS)
    }

    fn spill_buffer(&mut self) -> Result<()> {
        // A merge holds one batch of each run.
        let batch_rows = self.rows_within((self.memory / 8 / FAN_IN).max(32 << 10));
        let mut run = take(&mut self.buffer).sorted(self.order.clone(), batch_rows);
        for level in 0.. {
            let check = || self.outputs.as_ref().map_or(Ok(()), |outputs| outputs.check());
            let checked = run.map(|batch| check().and(batch));
            let Some(runs) = self.spill.add(level, &self.order.schema, checked)? else { break };
            run = Box::new(Merge::new(self.order.clone(), runs, batch_rows)?);
        }
        Ok(())
    }
}

impl Buffer {
    fn sorted(self, order: Arc<Order>, batch_rows: usize) -> Sorted {
        let Self { batches, keys, .. } = self;
        let mut items = Vec::with_capacity(batches.iter().map(RecordBatch::num_rows).sum());
        let picker = Picker::new(&keys);
        for (batch, keys) in (0..).zip(&keys) {
            items.extend((0..).zip(keys).map(|(row, key)| Item {
                prefix: picker.pick(key.data()),
                batch,
                row,
            }));
        }
        if picker.is_exact {
            items.par_sort_unstable_by_key(|item| (item.prefix, item.batch, item.row));
        } else {
            let rest = |item: &Item| {
                (keys[item.batch as usize].row(item.row as usize), item.batch, item.row)
            };
            items.par_sort_unstable_by(|a, b| {
                a.prefix.cmp(&b.prefix).then_with(|| rest(a).cmp(&rest(b)))
            });
        }
        Box::new((0..items.len()).step_by(batch_rows).map(move |start| {
            let items = items[start..].iter().take(batch_rows);
            let rows: Vec<_> = items.map(|item| (item.batch as usize, item.row as usize)).collect();
            order.gather(&batches, &rows)
        }))
    }
}
