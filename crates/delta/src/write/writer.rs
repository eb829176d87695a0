//! Appends and overwrites: batches in, one commit out.

use arrow_array::{RecordBatch, StructArray};
use arrow_schema::{Schema, SchemaRef};
use lakebed_core::{Error, Filter, Result};
use lakebed_partition::{PartitionedWriter, Query, ScanSpec, WriteSpec, check_append, conform};

use super::draft::Draft;
use super::spec::{parquet_options, stored};
use crate::definition::Definition;
use crate::reshape::reshape;
use crate::schema::arrow::to_arrow;
use crate::schema::mapping::Mapping;
use crate::schema::{self, Type};
use crate::transaction::{Read, Transaction};
use crate::{Committed, Mode, Table, WriteOptions};

/// Takes batches of any number and size, and commits them as one version.
///
/// Until [`commit`](Self::commit) the table is as it was. An error, or dropping the writer,
/// deletes the files written so far.
pub struct Writer {
    transaction: Transaction,
    options: WriteOptions,
    /// What every new row must match.
    replaced: Option<Filter>,
    state: State,
}

enum State {
    Writing(Box<PartitionedWriter>),
    /// The table has this batch already.
    Repeat(Table),
    Failed,
}

impl Table {
    /// Appends `batches` as one commit, and moves to the new version.
    ///
    /// # Errors
    /// As [`Table::write`].
    pub async fn append(
        &mut self,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<Committed> {
        self.write(batches, WriteOptions::default()).await
    }

    /// Replaces all rows with `batches` as one commit, and moves to the new version.
    ///
    /// # Errors
    /// As [`Table::write`].
    pub async fn overwrite(
        &mut self,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<Committed> {
        self.write(batches, WriteOptions::default().mode(Mode::Overwrite)).await
    }

    /// Writes `batches` as one commit, and moves to the new version.
    ///
    /// # Errors
    /// As [`Table::writer`], [`Writer::write`] and [`Writer::commit`].
    pub async fn write(
        &mut self,
        batches: impl IntoIterator<Item = RecordBatch>,
        options: WriteOptions,
    ) -> Result<Committed> {
        let mut batches = batches.into_iter().peekable();
        let schema = batches.peek().map_or_else(|| self.schema().clone(), RecordBatch::schema);
        let mut writer = self.writer(&schema, options).await?;
        for batch in batches {
            writer.write(batch).await?;
        }
        Ok(self.adopt(writer.commit().await?))
    }

    /// A writer for batches of the schema `incoming`. Columns are matched by name in any case,
    /// and a nullable one that the batches lack is null.
    ///
    /// # Errors
    /// Fails on a read-only table, and if the columns, the partitioning or the mode do not fit it.
    pub async fn writer(&self, incoming: &Schema, options: WriteOptions) -> Result<Writer> {
        let mut transaction = self.transaction("WRITE")?;
        let overwrite = matches!(options.mode, Mode::Overwrite);
        if !matches!(options.mode, Mode::Append) {
            transaction.check_may_delete()?;
        }
        let mut draft = Draft::of(&self.definition);
        options.properties.iter().try_for_each(|(key, value)| draft.set(key, value))?;
        match (options.replace_schema, options.evolve_schema) {
            (true, _) if overwrite => draft.replace_schema(incoming)?,
            (true, _) => {
                return Err(Error::invalid_input("only an overwrite can replace the schema"));
            }
            (false, true) => draft.merge_schema(incoming)?,
            (false, false) => {}
        }
        if let Some(columns) = &options.partition_by {
            let places = |names: &[String]| -> Vec<_> {
                names.iter().map(|name| schema::position(&draft.fields, name)).collect()
            };
            if places(columns) != places(self.partition_columns()) {
                if !overwrite {
                    return Err(Error::invalid_input(format!(
                        "the table is partitioned by [{}], not [{}]; only --mode overwrite can change that",
                        self.partition_columns().join(", "),
                        columns.join(", ")
                    )));
                }
                draft.metadata.partition_columns.clone_from(columns);
            }
        }
        transaction.definition = draft.finish(options.upgrade_protocol)?;
        check_append(&transaction.definition.schema, incoming, false)?;
        transaction.check_new_constraints(Some(&self.definition), !overwrite).await?;
        Writer::new(transaction, Some(self), options)
    }
}

impl WriteOptions {
    /// `spec` with this write's choices of layout.
    pub(crate) fn tune(&self, table: &Definition, mut spec: WriteSpec) -> WriteSpec {
        let mut parquet = self.parquet.clone().unwrap_or_else(|| parquet_options(table));
        if let Some(compression) = self.compression {
            parquet = parquet.compression(compression);
        }
        if let Some(rows) = self.row_group_rows {
            parquet = parquet.row_group_rows(rows);
        }
        spec = spec.parquet(parquet);
        if let Some(bytes) = self.target_file_bytes {
            spec = spec.target_file_bytes(bytes);
        }
        spec
    }
}

impl Writer {
    pub(crate) fn new(
        mut transaction: Transaction,
        base: Option<&Table>,
        options: WriteOptions,
    ) -> Result<Self> {
        let append = matches!(options.mode, Mode::Append);
        transaction.set_parameter("mode", if append { "Append" } else { "Overwrite" });
        let partition_by = serde_json::json!(transaction.definition.metadata.partition_columns);
        transaction.set_parameter("partitionBy", partition_by);
        let mut replaced = None;
        if let Mode::ReplaceWhere(predicate) = &options.mode {
            transaction.set_parameter("predicate", predicate);
            replaced = Some(predicate.bind(&transaction.definition.schema)?);
        }
        if let Some((app_id, version)) = &options.app_version {
            transaction.set_app_version(app_id, *version);
        }
        let state = match base.filter(|base| transaction.is_repeat(base)) {
            Some(base) => State::Repeat(base.clone()),
            None => {
                let spec = options.tune(&transaction.definition, transaction.write_spec()?);
                let spec = spec.sort_by(options.sort_by.clone());
                State::Writing(Box::new(PartitionedWriter::new(
                    transaction.root(),
                    spec,
                    &options.resources,
                )?))
            }
        };
        Ok(Self { transaction, options, replaced, state })
    }

    /// The table's schema once this write is committed.
    pub fn schema(&self) -> &SchemaRef {
        &self.transaction.definition.schema
    }

    /// Writes a batch, converted to the table's types.
    ///
    /// # Errors
    /// `InvalidInput` for a value that its column cannot hold exactly, or a row that breaks a
    /// constraint or lies outside [`Mode::ReplaceWhere`]. Any error fails the whole write.
    pub async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        // Until this batch is written the state says so, also if the future is dropped.
        self.state = match std::mem::replace(&mut self.state, State::Failed) {
            State::Writing(mut files) => match self.prepare(&batch) {
                Ok(batch) => files.write(batch).await.map(|()| State::Writing(files))?,
                Err(error) => {
                    files.abort().await;
                    return Err(error);
                }
            },
            State::Failed => return Err(failed()),
            repeat => repeat,
        };
        Ok(())
    }

    fn prepare(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let conformed = conform(batch, self.schema())?;
        if let (Some(filter), Mode::ReplaceWhere(predicate)) = (&self.replaced, &self.options.mode)
            && filter.evaluate(&conformed)?.count_set_bits() < conformed.num_rows()
        {
            return Err(Error::invalid_input(format!(
                "a new row does not match --replace-where {predicate}"
            )));
        }
        without_voids(&self.transaction.definition, conformed)
    }

    /// Closes the files ahead of [`commit`](Self::commit). This can take long after a sort, and
    /// dropping the writer meanwhile or afterwards still deletes them.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    pub async fn finish(&mut self) -> Result<()> {
        match &mut self.state {
            State::Writing(files) => files.close().await.map(drop),
            State::Repeat(_) => Ok(()),
            State::Failed => Err(failed()),
        }
    }

    /// Closes the files and commits them.
    ///
    /// # Errors
    /// Fails if a write did, or as [`Transaction::commit`].
    pub async fn commit(mut self) -> Result<Committed> {
        match std::mem::replace(&mut self.state, State::Failed) {
            State::Writing(files) => {
                let prepared = self.stage(*files).await;
                self.transaction.commit_if(prepared).await
            }
            State::Repeat(table) => Ok(Committed::nothing(table)),
            State::Failed => Err(failed()),
        }
    }

    async fn stage(&mut self, files: PartitionedWriter) -> Result<()> {
        let transaction = &mut self.transaction;
        transaction.add(&files.finish().await?)?;
        match &self.options.mode {
            Mode::Append => Ok(()),
            Mode::Overwrite => transaction.remove_all().await,
            Mode::OverwritePartitions => {
                let table = transaction.definition.clone();
                let spec = ScanSpec::new(table.layout(&table.fields)?, &Query::default())?;
                let partitions = Read::partitions_of(&table, &transaction.entry.adds)?;
                let tasks = transaction.read(&spec, partitions).await?;
                tasks.iter().try_for_each(|task| transaction.remove(task))
            }
            Mode::ReplaceWhere(predicate) => {
                transaction.replace_where(predicate, &self.options).await
            }
        }
    }
}

fn failed() -> Error {
    Error::invalid_input("an earlier batch failed, so this write cannot go on")
}

/// A batch of the table's schema as data files hold it.
pub(crate) fn without_voids(table: &Definition, batch: RecordBatch) -> Result<RecordBatch> {
    if !table.has_type(&Type::Void) {
        return Ok(batch);
    }
    let fields = to_arrow(&stored(&table.fields)?, Mapping::None);
    Ok(reshape(&StructArray::from(batch), &fields)?.into())
}
