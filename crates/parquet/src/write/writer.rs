//! The writer: takes batches, and cuts them into row groups.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use lakebed_core::{Context, Error, Result};

use super::column::ColumnWriter;
use super::file::FileLayout;
use super::{WriteOptions, route, settings};
use crate::format::{ColumnOrder, FileMetaData, KeyValue};
use crate::schema::{self, ARROW_SCHEMA_KEY};
use crate::writer_version::CREATED_BY;
use crate::{Metadata, parallel};

/// With several threads, batches wait until they have this many rows or bytes, since the threads
/// meet after each step.
const STEP_ROWS: usize = 128 << 10;
const STEP_BYTES: usize = 16 << 20;

/// Fewer values than this are not worth waking another thread for.
const PARALLEL_VALUES: usize = 16 << 10;

/// Writes batches as one Parquet file. The file is whole only after [`finish`](Self::finish).
///
/// ```
/// # use std::sync::Arc;
/// use lakebed_parquet::arrow_array::{ArrayRef, Int32Array, RecordBatch};
/// use lakebed_parquet::{WriteOptions, Writer};
///
/// let ids: ArrayRef = Arc::new(Int32Array::from(vec![1, 2, 3]));
/// let batch = RecordBatch::try_from_iter([("id", ids)])?;
/// let mut writer = Writer::new(Vec::new(), batch.schema(), WriteOptions::new())?;
/// writer.write(&batch)?;
/// let (bytes, metadata) = writer.finish()?;
/// assert_eq!((metadata.rows(), metadata.file_size()), (3, bytes.len() as u64));
/// # Ok::<(), lakebed_parquet::Error>(())
/// ```
pub struct Writer<W> {
    schema: SchemaRef,
    options: WriteOptions,
    threads: usize,
    file: FileLayout<W>,
    columns: Vec<ColumnWriter>,
    /// The rows that `columns` hold.
    rows: usize,
    waiting: VecDeque<RecordBatch>,
    waiting_rows: usize,
    waiting_bytes: usize,
    /// After a failure the columns are out of step, and a footer would describe a wrong file.
    failed: bool,
}

impl Writer<BufWriter<File>> {
    /// Writes to `path`, replacing any file that is there.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), and if the file cannot be created.
    pub fn create(
        path: impl AsRef<Path>,
        schema: SchemaRef,
        options: WriteOptions,
    ) -> Result<Self> {
        // A schema that cannot be written must not cost the file that is there.
        Writer::new(std::io::sink(), schema.clone(), options.clone())?;
        let file = File::create(&path).context(|| path.as_ref().display().to_string())?;
        Self::new(BufWriter::with_capacity(64 << 10, file), schema, options)
    }
}

impl<W: Write> Writer<W> {
    /// Starts a file in `sink`.
    ///
    /// # Errors
    ///
    /// `Unsupported` for a type that Parquet cannot hold, such as a union, `InvalidInput` for
    /// options that do not suit the schema, and `LimitExceeded` for a schema too deep or wide.
    pub fn new(sink: W, schema: SchemaRef, options: WriteOptions) -> Result<Self> {
        let elements = schema::to_parquet(&schema)?;
        let (_, leaves) = schema::from_parquet(&elements, &options.limits)?;
        let columns = route::routes(schema.fields())
            .into_iter()
            .zip(settings::resolve(&options, &schema, &leaves)?);
        let footer = FileMetaData {
            version: 1,
            schema: elements,
            key_value_metadata: Some(key_values(&schema, &options)).filter(|it| !it.is_empty()),
            created_by: Some(CREATED_BY.into()),
            column_orders: Some(vec![ColumnOrder::TypeDefined; leaves.len()]),
            ..FileMetaData::default()
        };
        Ok(Self {
            file: FileLayout::start(
                sink,
                footer,
                settings::sorting_columns(&options, &schema, &leaves)?,
            )?,
            columns: columns.map(|(route, settings)| ColumnWriter::new(route, settings)).collect(),
            threads: parallel::threads(options.threads),
            schema,
            options,
            rows: 0,
            waiting: VecDeque::new(),
            waiting_rows: 0,
            waiting_bytes: 0,
            failed: false,
        })
    }

    /// Adds the rows of `batch`. Its columns are the schema's, in any layout: a string column takes
    /// views, large strings or a dictionary of strings alike.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for other columns, which leaves the writer as it was. After any other error
    /// the file cannot be finished: a failure of the sink, a null in a column that is not nullable,
    /// or a value that its Parquet type would change. Those may be reported by a later call.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.schema_ref().fields() != self.schema.fields() {
            route::check_fields(batch.schema_ref().fields(), self.schema.fields())?;
        }
        self.guarded(|writer| {
            writer.waiting.push_back(batch.clone());
            writer.waiting_rows += batch.num_rows();
            if writer.threads > 1
                && writer.waiting_rows < STEP_ROWS.min(writer.options.row_group_rows - writer.rows)
            {
                writer.waiting_bytes += batch.get_array_memory_size();
                if writer.waiting_bytes < STEP_BYTES.min(writer.options.row_group_bytes / 8) {
                    return Ok(());
                }
            }
            writer.encode_waiting()
        })
    }

    /// Ends the current row group, if it has rows, and frees its memory.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write).
    pub fn flush_row_group(&mut self) -> Result<()> {
        self.guarded(|writer| {
            writer.encode_waiting()?;
            writer.end_row_group()?;
            writer.file.sink.write_down_to(0)
        })
    }

    /// The memory that [`flush_row_group`](Self::flush_row_group) would free.
    pub fn buffered_bytes(&self) -> usize {
        self.waiting_bytes + self.row_group_memory() + self.file.sink.waiting_bytes()
    }

    /// About how large the file would be if it were finished now.
    pub fn estimated_size(&self) -> u64 {
        let encoded = self.file.sink.position
            + self.columns.iter().map(|it| it.estimated_size() as u64).sum::<u64>();
        let waiting =
            (encoded * self.waiting_rows as u64).checked_div(self.file.rows() + self.rows as u64);
        encoded + waiting.unwrap_or(0)
    }

    /// The sink, so that what has reached it can be taken away. Writing to it spoils the file.
    pub fn sink_mut(&mut self) -> &mut W {
        &mut self.file.sink.inner
    }

    /// Writes the last row group and the footer. Returns the sink, flushed, and that footer.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), and `LimitExceeded` for a footer that readers would refuse.
    pub fn finish(mut self) -> Result<(W, Metadata)> {
        self.flush_row_group()?;
        let limits = self.options.limits;
        let (sink, footer) = self.file.finish(limits.footer_bytes)?;
        Ok((
            sink.inner,
            Metadata::parse("the written file", footer.into(), sink.position, &limits)?,
        ))
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if std::mem::replace(&mut self.failed, true) {
            return Err(Error::invalid_input("the file cannot be written further after an error"));
        }
        work(self)?;
        self.failed = false;
        Ok(())
    }

    fn encode_waiting(&mut self) -> Result<()> {
        while self.waiting_rows > 0 {
            let rows = self.next_step_rows();
            self.encode(rows)?;
            self.rows += rows;
            if self.row_group_memory() >= self.options.row_group_bytes {
                // With thousands of columns, their hash tables would leave room for very few rows.
                self.columns.iter_mut().try_for_each(ColumnWriter::drop_useless_dictionary)?;
            }
            if self.rows == self.options.row_group_rows
                || self.row_group_memory() >= self.options.row_group_bytes
            {
                self.end_row_group()?;
            }
            // What waits shares the row group's memory, and gains nothing without other threads.
            let room = self.options.row_group_bytes.saturating_sub(self.row_group_memory());
            self.file.sink.write_down_to(if self.threads > 1 { room } else { 0 })?;
        }
        self.waiting.clear();
        self.waiting_bytes = 0;
        Ok(())
    }

    fn encode(&mut self, rows: usize) -> Result<()> {
        let (batches, in_parallel) = (self.take_waiting(rows), self.in_parallel(rows));
        let write = |column: &mut ColumnWriter| column.write(&batches, in_parallel);
        let mut encode = || {
            parallel::map_largest_first(&mut self.columns, in_parallel, ColumnWriter::memory, write)
                .map(drop)
        };
        if in_parallel { self.file.sink.write_during(encode) } else { encode() }
    }

    /// As many rows as should fit in the row group, going by those so far. The first steps are
    /// small, since a row may be of any size.
    fn next_step_rows(&self) -> usize {
        let used = self.row_group_memory().max(1) as f64;
        let fitting =
            (self.options.row_group_bytes as f64 / used - 1.0).min(15.0) * self.rows as f64;
        let rows = (fitting as usize + 16).min(STEP_ROWS).min(self.waiting_rows);
        rows.min(self.options.row_group_rows - self.rows)
    }

    fn take_waiting(&mut self, mut rows: usize) -> Vec<RecordBatch> {
        self.waiting_rows -= rows;
        let mut batches = Vec::new();
        while let Some(batch) = self.waiting.pop_front_if(|_| rows > 0) {
            if batch.num_rows() > rows {
                self.waiting.push_front(batch.slice(rows, batch.num_rows() - rows));
                batches.push(batch.slice(0, rows));
                break;
            }
            rows -= batch.num_rows();
            batches.push(batch);
        }
        batches
    }

    fn end_row_group(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let in_parallel = self.in_parallel(self.rows);
        let chunks =
            parallel::map(&mut self.columns, in_parallel, |column| column.finish(in_parallel))?;
        self.file.sink.write_down_to(0)?;
        self.file.add_row_group(chunks, std::mem::take(&mut self.rows))
    }

    fn in_parallel(&self, rows: usize) -> bool {
        self.threads > 1 && rows * self.columns.len() >= PARALLEL_VALUES
    }

    fn row_group_memory(&self) -> usize {
        if self.rows == 0 { 0 } else { self.columns.iter().map(ColumnWriter::memory).sum() }
    }
}

impl<W> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Writer").field("schema", &self.schema).finish_non_exhaustive()
    }
}

fn key_values(schema: &Schema, options: &WriteOptions) -> Vec<KeyValue> {
    let mut entries: BTreeMap<_, _> =
        schema.metadata().iter().map(|(k, v)| (k.clone(), v.clone())).collect();
    entries.extend(options.key_values.iter().cloned());
    entries.remove(ARROW_SCHEMA_KEY);
    if options.arrow_schema {
        // Some readers take the file's metadata from this schema alone.
        let stored = Schema::new_with_metadata(schema.fields().clone(), entries.clone());
        entries.insert(ARROW_SCHEMA_KEY.into(), schema::encode_arrow_schema(&stored));
    }
    entries
        .into_iter()
        .map(|(key, value)| KeyValue { key: key.into(), value: Some(value.into()) })
        .collect()
}
