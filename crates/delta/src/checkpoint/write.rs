//! Writes a checkpoint a batch at a time: classic, or v2 with a sidecar.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, StructArray, new_null_array};
use arrow_schema::{Field, Fields, Schema, SchemaRef};
use futures::TryStreamExt;
use lakebed_core::{ColumnPath, ErrorKind, Result};
use lakebed_partition::{ColumnMapping, FileWriter, Resources, WriteSpec};
use serde_json::json;

use super::read::{Checkpoint, extend};
use super::schema::{BATCH_ROWS, file_columns, table_columns, to_batch};
use crate::actions::{Action, CheckpointMetadata, Remove, Sidecar};
use crate::log::entry::Entry;
use crate::log::names;
use crate::properties::{self, DAY};
use crate::protocol::Feature;
use crate::read::files::Files;
use crate::read::replay::{Detail, Reconciled};
use crate::schema::mapping::Mapping;
use crate::stats::{self, Leaf};
use crate::write::spec::parquet_options;
use crate::{Table, text};

impl Table {
    /// Writes a checkpoint of this version, so that readers need not replay the commits before
    /// it. Commits do this by themselves, every `delta.checkpointInterval` versions.
    ///
    /// # Errors
    /// Fails on a read-only table, and if the log cannot be read or written.
    pub async fn checkpoint(&mut self) -> Result<()> {
        self.definition.protocol.check_writable()?;
        if self.checkpoint.as_ref().is_some_and(|current| current.version == self.version) {
            return Ok(());
        }
        let v2 = self.definition.protocol.supports(Feature::V2_CHECKPOINT)
            && self.definition.properties().is(properties::CHECKPOINT_POLICY, "v2");
        let (path, actions) =
            if v2 { self.write_v2().await? } else { self.write_classic().await? };
        // Reading it back proves it whole before anything points to it.
        let (checkpoint, _) = Checkpoint::open(&self.root, self.version, &[path]).await?;
        (self.checkpoint, self.tail) = (Some(checkpoint), Vec::new());
        let hint = json!({"version": self.version, "size": actions}).to_string();
        self.root.join(names::LAST_CHECKPOINT)?.put(hint.into()).await
    }

    async fn write_classic(&self) -> Result<(String, u64)> {
        let path = names::checkpoint(self.version);
        let written = self.write_file(&path, Some(&self.table_actions())).await;
        match written {
            Ok(file) => Ok((path, file.0)),
            // Replacing another writer's checkpoint would break those who are reading it.
            Err(error) if error.kind() == ErrorKind::Conflict => {
                let theirs = lakebed_partition::ParquetFile::open(&self.root.join(&path)?).await?;
                Ok((path, theirs.metadata().rows()))
            }
            Err(error) => Err(error),
        }
    }

    async fn write_v2(&self) -> Result<(String, u64)> {
        let id = uuid::Uuid::new_v4();
        let name = format!("{:020}.checkpoint.{id}", self.version);
        let sidecar = format!("{name}.parquet");
        let (rows, size) = self.write_file(&format!("{}/{sidecar}", names::SIDECARS), None).await?;
        let files = Entry {
            checkpoint: Some(CheckpointMetadata { version: self.version }),
            sidecars: vec![Sidecar {
                path: sidecar,
                size_in_bytes: size,
                modification_time: text::now(),
            }],
            ..Entry::default()
        };
        // The metadata goes last, so that a file cut between two lines never opens.
        let mut table = self.table_actions();
        let last = Entry { metadata: table.metadata.take(), ..Entry::default() };
        let (mut json, mut actions) = (Vec::new(), rows);
        for entry in [files, table, last] {
            json.extend(entry.to_json()?);
            actions += entry.actions().count() as u64;
        }
        let path = format!("{}/{name}.json", names::LOG);
        self.root.join(&path)?.put(json.into()).await?;
        Ok((path, actions))
    }

    fn table_actions(&self) -> Entry {
        let cutoff =
            self.definition.properties().cutoff(properties::TXN_RETENTION, None, text::now());
        let txns = self.txns.values().filter(|txn| txn.last_updated.is_none_or(|at| at > cutoff));
        Entry {
            protocol: Some(self.definition.protocol.clone()),
            metadata: Some(self.definition.metadata.clone()),
            txns: txns.cloned().collect(),
            domains: self.domains.values().cloned().collect(),
            ..Entry::default()
        }
    }

    /// Writes the file actions, after `head` if there is one. Returns the file's rows and bytes.
    async fn write_file(&self, path: &str, head: Option<&Entry>) -> Result<(u64, u64)> {
        let leaves = stats::write::indexed(&self.definition);
        let add = self.add_column(&Files::from_adds(&[])?, &leaves)?;
        let mut fields = file_columns(add.fields().clone()).to_vec();
        fields.extend(head.iter().flat_map(|_| table_columns().to_vec()));
        let schema: SchemaRef = Arc::new(Schema::new(fields));
        let spec = WriteSpec::new(ColumnMapping::new(schema.clone()))
            .parquet(parquet_options(&self.definition).row_group_bytes(32 << 20));
        let mut writer =
            FileWriter::create(&self.root.join(path)?, spec, &Resources::default()).await?;
        if let Some(head) = head {
            writer.write(to_batch(&head.actions().collect::<Vec<_>>(), &schema)?).await?;
        }
        let tail = Reconciled::new(&self.tail);
        let mut replay = self.replay(&tail, Detail::Full);
        while let Some(files) = replay.next().await? {
            let mut columns: Vec<ArrayRef> = vec![Arc::new(self.add_column(&files, &leaves)?)];
            let others = schema.fields().iter().skip(1);
            columns.extend(others.map(|field| new_null_array(field.data_type(), files.live.len())));
            writer.write(RecordBatch::try_new(schema.clone(), columns)?).await?;
        }
        let properties = self.definition.properties();
        let cutoff = properties.cutoff(properties::FILE_RETENTION, Some(7 * DAY), text::now());
        let columns = vec![ColumnPath::from("remove")];
        let mut older = self.checkpoint.clone().unwrap_or_default().scan(columns);
        while let Some(batch) = older.try_next().await? {
            let mut entry = Entry::default();
            extend(&mut entry, &batch)?;
            let kept = entry.removes.iter().filter(|remove| !tail.mentions(&remove.key()));
            write_tombstones(&mut writer, &schema, kept.collect(), cutoff).await?;
        }
        write_tombstones(&mut writer, &schema, tail.removes.clone(), cutoff).await?;
        let file = writer.finish().await?;
        Ok((file.rows, file.size))
    }

    /// The `add` column for the live files, with statistics in the forms that the table asks for.
    fn add_column(&self, files: &Files, leaves: &[Leaf]) -> Result<StructArray> {
        let properties = self.definition.properties();
        let files = files.compact()?;
        let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
        for (field, column) in files.add.fields().iter().zip(files.add.columns()) {
            match field.name().as_str() {
                "stats" if properties.is(properties::STATS_AS_JSON, "false") => {}
                name @ "dataChange" => {
                    columns.push((name, Arc::new(BooleanArray::from(vec![false; column.len()]))));
                }
                name => columns.push((name, column.clone())),
            }
        }
        if properties.is(properties::STATS_AS_STRUCT, "true") {
            columns
                .push(("stats_parsed", Arc::new(stats::parsed::from_json(&files.stats, leaves)?)));
            let values = self.definition.partitions.iter().map(|column| {
                let values =
                    files.partition_values(column, &column.data_type.to_arrow(Mapping::None))?;
                Ok((column.key.as_str(), values))
            });
            let values: Vec<_> = values.collect::<Result<_>>()?;
            if !values.is_empty() {
                columns.push(("partitionValues_parsed", Arc::new(nullable_struct(values)?)));
            }
        }
        nullable_struct(columns)
    }
}

fn nullable_struct(columns: Vec<(&str, ArrayRef)>) -> Result<StructArray> {
    let field =
        |(name, array): &(&str, ArrayRef)| Field::new(*name, array.data_type().clone(), true);
    let fields: Fields = columns.iter().map(field).collect();
    Ok(StructArray::try_new(fields, columns.into_iter().map(|(_, array)| array).collect(), None)?)
}

async fn write_tombstones(
    writer: &mut FileWriter,
    schema: &SchemaRef,
    mut removes: Vec<&Remove>,
    cutoff: i64,
) -> Result<()> {
    removes.retain(|remove| remove.deletion_timestamp.unwrap_or(0) > cutoff);
    for chunk in removes.chunks(BATCH_ROWS) {
        let actions: Vec<Action> = chunk.iter().copied().map(Action::Remove).collect();
        writer.write(to_batch(&actions, schema)?).await?;
    }
    Ok(())
}
