//! Turns a query into one scan task for each file that may hold a row of it.

use std::collections::hash_map::Entry as Slot;
use std::sync::Arc;

use foldhash::HashMap;
use lakebed_core::{Context, Error, Result};
use lakebed_partition::{
    Bitmap, ColumnMapping, Deletes, Fallback, Plan, Query, ScanSpec, ScanStream, ScanTask,
    Transform,
};

use super::mapping::{self, LAST_UPDATED, ROW_ID, lineage_fields};
use super::survey::{LiveFile, Survey};
use crate::Table;
use crate::manifest::{Content, Entry, PARQUET};
use crate::spec::Field;

/// The length and the checksum around a deletion vector.
const FRAME_BYTES: u64 = 8;

impl Table {
    /// The scan tasks of `query`, oldest file first. No data file is opened.
    ///
    /// From format version 3 on, a query may also name `_row_id` and
    /// `_last_updated_sequence_number`.
    ///
    /// # Errors
    /// Fails if the query names an unknown column, if a manifest is missing or damaged, or if a
    /// file that it needs is not Parquet.
    pub async fn plan(&self, query: &Query) -> Result<Plan> {
        let tasks = Tasks::new(self, query, false)?;
        let survey = self.survey(tasks.spec.filter()).await?;
        tasks.plan(&survey)
    }

    /// The rows of `query`, as a stream of Arrow batches.
    ///
    /// # Errors
    /// As [`Table::plan`]. A missing or damaged data or delete file is an error of the stream.
    pub async fn scan(&self, query: &Query) -> Result<ScanStream> {
        Ok(self.plan(query).await?.scan().stream())
    }
}

/// Makes the tasks of one query.
pub(crate) struct Tasks<'a> {
    table: &'a Table,
    pub spec: Arc<ScanSpec>,
    has_lineage: bool,
    /// By spec id, the positions of the partition values that are those of top-level columns.
    identities: HashMap<i32, Vec<(usize, String)>>,
    keys: HashMap<Vec<i32>, Arc<ColumnMapping>>,
}

impl<'a> Tasks<'a> {
    /// `with_lineage` counts the lineage columns among all the table's.
    pub fn new(table: &'a Table, query: &Query, with_lineage: bool) -> Result<Self> {
        Self::with_columns(table, query, with_lineage, &[])
    }

    /// Also with the columns `added`, which the caller gives each task as constants.
    pub fn with_columns(
        table: &'a Table,
        query: &Query,
        with_lineage: bool,
        added: &[Field],
    ) -> Result<Self> {
        let schema = table.fields()?;
        let filtered = query.filter.as_ref().map(|filter| filter.columns()).unwrap_or_default();
        let mut named = query.select.iter().flatten().chain(&filtered);
        let has_lineage = table.has_lineage()
            && (with_lineage || named.any(|path| [ROW_ID, LAST_UPDATED].contains(&path.root())));
        let (mut fields, mut query) = (schema.fields.clone(), query.clone());
        if has_lineage {
            if !with_lineage && query.select.is_none() {
                query = query.select(fields.iter().map(|field| &field.name));
            }
            fields.extend(lineage_fields());
        }
        fields.extend_from_slice(added);
        let spec = ScanSpec::new(mapping::for_reading(&table.metadata, &fields)?, &query)?;
        let identities = table.metadata.partition_specs.iter().map(|spec| {
            let columns = spec.fields.iter().enumerate().filter_map(|(at, field)| {
                let (source, _) =
                    field.known().filter(|(_, transform)| *transform == Transform::Identity)?;
                Some((at, schema.fields.iter().find(|column| column.id == source)?.name.clone()))
            });
            (spec.spec_id, columns.collect())
        });
        Ok(Self {
            table,
            spec,
            has_lineage,
            identities: identities.collect(),
            keys: HashMap::default(),
        })
    }

    pub fn plan(mut self, survey: &Survey) -> Result<Plan> {
        let tasks = survey.files.iter().map(|file| self.task(file)).collect::<Result<_>>()?;
        let plan = Plan::new(self.table.root.clone(), self.spec.schema().clone(), tasks);
        Ok(plan
            .with_totals(survey.files_total, survey.bytes_total)
            .with_manifests(survey.manifests))
    }

    pub fn task(&mut self, file: &LiveFile) -> Result<ScanTask> {
        let LiveFile { entry, all_match, deletes } = file;
        let mut task =
            ScanTask::new(&self.spec, self.readable(entry)?, entry.size).with_all_match(*all_match);
        let identities = self.identities.get(&entry.spec_id).into_iter().flatten();
        task.constants.extend(
            identities
                .filter_map(|(at, name)| Some((name.clone(), entry.partition.get(*at)?.clone()))),
        );
        for delete in deletes {
            task.deletes.push(self.deletes(delete, entry).context(|| &delete.path)?);
        }
        task.rows = match &deletes[..] {
            [] => Some(entry.rows),
            [only] if only.is_vector() => entry.rows.checked_sub(only.rows),
            _ => None,
        };
        if self.has_lineage
            && let Some(first) = entry.first_row_id
        {
            let updated = Fallback::Value(entry.sequence_number.into());
            task = task
                .with_fallback(ROW_ID, Fallback::Position { first })
                .with_fallback(LAST_UPDATED, updated);
        }
        Ok(task)
    }

    /// The path of a file that a scan can read.
    fn readable(&self, entry: &Entry) -> Result<String> {
        let is_vector = entry.is_vector() && entry.content == Content::PositionDeletes;
        let why = match &*entry.format {
            // A Parquet file says for itself whether it is encrypted, and some with a key are not.
            _ if is_vector && entry.key_metadata.is_some() => "is encrypted".into(),
            format if format == PARQUET || is_vector => {
                return Ok(self.table.paths.relative(&entry.path));
            }
            format => format!("is in the format {format}, and only Parquet files can be scanned"),
        };
        Err(Error::unsupported(format!("{} {why}", entry.path)))
    }

    fn deletes(&mut self, delete: &Entry, data: &Entry) -> Result<Deletes> {
        let (path, size) = (self.readable(delete)?, delete.size);
        if delete.content == Content::EqualityDeletes {
            let keys = match self.keys.entry(delete.equality_ids.clone()) {
                Slot::Occupied(known) => known.get().clone(),
                Slot::Vacant(slot) => {
                    let keys =
                        mapping::keys(&self.table.metadata, self.table.schema_id, slot.key())?;
                    slot.insert(Arc::new(keys)).clone()
                }
            };
            return Ok(Deletes::Equality { path, size, keys });
        }
        if !delete.is_vector() {
            return Ok(Deletes::Positions { path, size, data_file: data.path.clone() });
        }
        let place = delete.blob.and_then(|(offset, length)| {
            Some((offset, length.checked_sub(FRAME_BYTES)?.try_into().ok()?))
        });
        let (offset, size) = place
            .ok_or_else(|| Error::corrupt("a deletion vector lacks its offset or its size"))?;
        Ok(Deletes::Bitmap(Bitmap::Stored { path, offset, size, cardinality: delete.rows }))
    }
}
