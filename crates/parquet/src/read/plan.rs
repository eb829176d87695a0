//! A scan bound to one file: its columns, its filter, and the row groups that statistics leave.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use lakebed_core::{ColumnPath, ColumnStatistics, Context, Filter, Result, Statistics, Verdict};

use super::assemble::fixed_list_bytes;
use super::metrics::Counters;
use super::{RowGroupDecoder, ScanMetrics, ScanOptions};
use crate::schema::{self, Node};
use crate::{Metadata, parallel, statistics};

/// A scan that does no I/O: its decoders say which bytes they need, and decode what they are given.
///
/// This is the core that [`Reader`](crate::Reader) drives. Use it to read from an async source.
///
/// ```
/// # use std::sync::Arc;
/// # use lakebed_parquet::arrow_array::{ArrayRef, Int64Array, RecordBatch};
/// # use lakebed_parquet::{WriteOptions, Writer};
/// use lakebed_parquet::{Limits, Metadata, ScanOptions, ScanPlan, Source, Step, Tail, col};
/// # let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..100));
/// # let batch = RecordBatch::try_from_iter([("id", ids)])?;
/// # let mut writer = Writer::new(Vec::new(), batch.schema(), WriteOptions::default())?;
/// # writer.write(&batch)?;
/// # let file = bytes::Bytes::from(writer.finish()?.0);
///
/// let size = file.size()?;
/// let mut tail = 8;
/// let metadata = loop {
///     let bytes = file.read(size - tail..size)?;
///     match Metadata::from_tail("ids.parquet", bytes, size, &Limits::default())? {
///         Tail::Complete(metadata) => break metadata,
///         Tail::Incomplete { needed } => tail = needed,
///     }
/// };
/// let options = ScanOptions::default().filter(col("id").lt(3));
/// for mut decoder in ScanPlan::new(Arc::new(metadata), &options)?.decoders() {
///     loop {
///         match decoder.step()? {
///             Step::Need(ranges) => {
///                 for range in ranges {
///                     decoder.supply(range.start, file.read(range)?);
///                 }
///             }
///             Step::Batch(batch) => assert_eq!(batch.num_rows(), 3),
///             Step::Done => break,
///         }
///     }
/// }
/// # Ok::<(), lakebed_parquet::Error>(())
/// ```
#[derive(Clone)]
pub struct ScanPlan(Arc<Plan>);

pub(crate) struct Plan {
    pub metadata: Arc<Metadata>,
    pub options: ScanOptions,
    pub threads: usize,
    pub schema: SchemaRef,
    pub output: Vec<Node>,
    pub filter: Option<PlannedFilter>,
    /// Each row group left, and whether all its rows are known to match.
    row_groups: Vec<(usize, bool)>,
    pub counters: Arc<Counters>,
}

pub(crate) struct PlannedFilter {
    pub filter: Filter,
    /// The columns that it names, cut down to the fields that it names.
    pub nodes: Vec<Node>,
}

impl ScanPlan {
    /// Resolves the scan's names, and rules out row groups by their statistics.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for an unknown column, or a literal that does not suit its column.
    pub fn new(metadata: Arc<Metadata>, options: &ScanOptions) -> Result<Self> {
        Plan::new(metadata.clone(), options)
            .map(|plan| Self(Arc::new(plan)))
            .context(|| &metadata.name)
    }

    /// The schema of the batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.schema
    }

    /// A decoder for each row group that may hold wanted rows, in the order of the file.
    pub fn decoders(&self) -> impl Iterator<Item = RowGroupDecoder> + Send + 'static + use<> {
        let plan = self.0.clone();
        (plan.row_groups.clone().into_iter())
            .map(move |(index, all_match)| RowGroupDecoder::new(plan.clone(), index, all_match))
    }

    /// What the decoders have read so far.
    pub fn metrics(&self) -> ScanMetrics {
        self.0.counters.snapshot(self.0.metadata.row_groups().len())
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.threads
    }
}

impl Plan {
    fn new(metadata: Arc<Metadata>, options: &ScanOptions) -> Result<Self> {
        let hinted =
            options.read_as.as_ref().map(|it| schema::apply_hints(&metadata.roots, it.fields()));
        let roots = hinted.as_ref().unwrap_or(&metadata.roots);
        let output = options
            .columns
            .as_ref()
            .map_or_else(|| Ok(roots.clone()), |it| schema::project(roots, it))?;
        let positions = options
            .row_positions
            .iter()
            .map(|name| Arc::new(Field::new(name, DataType::Int64, false)));
        let fields: Vec<_> =
            output.iter().map(|node| node.field.clone()).chain(positions).collect();

        // A file without columns has nothing to count its rows by.
        let has_rows = |&index: &usize| {
            let group = &metadata.row_groups()[index];
            let rows = group.first_row()..group.first_row() + group.rows();
            let is_selected = options.rows.as_ref().is_none_or(|it| !it.within(rows).is_empty());
            group.rows() > 0 && is_selected && !metadata.leaves.is_empty()
        };
        let indices: Vec<_> = (0..metadata.row_groups().len()).filter(has_rows).collect();
        let (mut filter, mut verdicts) = (None, vec![Verdict::All; indices.len()]);
        if let Some(predicate) = &options.filter {
            let bound = predicate.bind(&Schema::new(schema::fields(roots)))?;
            verdicts = bound.prune(&RowGroups { metadata: &metadata, indices: &indices })?;
            filter = Some(PlannedFilter {
                nodes: schema::project(roots, &bound.columns())?,
                filter: bound,
            });
        }
        // Decoding does not see what a null list of a fixed size will take.
        let row_bytes = fixed_list_bytes(&DataType::Struct(schema::fields(&output)));
        let fitting = options.batch_bytes.checked_div(row_bytes);
        let batch_rows = options.batch_rows.min(fitting.unwrap_or(usize::MAX));
        let left = indices.into_iter().zip(verdicts).filter(|it| it.1 != Verdict::None);
        Ok(Self {
            row_groups: left.map(|(index, verdict)| (index, verdict == Verdict::All)).collect(),
            schema: Arc::new(Schema::new_with_metadata(
                fields,
                metadata.schema().metadata().clone(),
            )),
            options: options.clone().batch_rows(batch_rows),
            threads: parallel::threads(options.threads),
            counters: Arc::default(),
            metadata,
            output,
            filter,
        })
    }
}

/// Some row groups of a file, as the pruner's containers.
pub(crate) struct RowGroups<'a> {
    pub metadata: &'a Metadata,
    pub indices: &'a [usize],
}

impl Statistics for RowGroups<'_> {
    fn containers(&self) -> usize {
        self.indices.len()
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        statistics::of_row_groups(self.metadata, self.indices, column, data_type)
    }
}
