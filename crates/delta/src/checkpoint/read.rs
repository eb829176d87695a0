//! Reads a checkpoint of any kind: its table actions at once, its file actions on demand.

use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StructArray};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{ColumnPath, Context, Error, Predicate, Result, col};
use lakebed_partition::{Location, ParquetFile, Query, Resources, path_from_uri};

use super::schema::BATCH_ROWS;
use crate::log::entry::Entry;
use crate::log::{CONCURRENT_READS, names, read_entry};

/// The columns that describe the table, each with a field that it always has.
const TABLE_ACTIONS: [[&str; 2]; 6] = [
    ["protocol", "minReaderVersion"],
    ["metaData", "id"],
    ["txn", "appId"],
    ["domainMetadata", "domain"],
    ["sidecar", "path"],
    ["checkpointMetadata", "version"],
];

/// Reading ahead gains little, since each batch is used up as fast as it is decoded.
const SCAN_MEMORY: usize = 16 << 20;

/// The Parquet files that hold a checkpoint's file actions.
#[derive(Clone, Default)]
pub(crate) struct Checkpoint {
    pub version: u64,
    files: Vec<ParquetFile>,
    /// The paths of its sidecars, in their folder.
    pub sidecars: Vec<String>,
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "checkpoint {} in {} files", self.version, self.files.len())
    }
}

impl Checkpoint {
    /// Opens the checkpoint made of `parts`. The entry holds its protocol and metadata, and also
    /// its file actions if those are in JSON.
    pub async fn open(
        root: &Location,
        version: u64,
        parts: &[String],
    ) -> Result<(Arc<Self>, Entry)> {
        let mut entry = Entry::default();
        let mut files = Vec::new();
        for part in parts {
            let location = root.join(part)?;
            if part.ends_with(".json") {
                entry = read_entry(&location).await?;
            } else {
                let file = ParquetFile::open(&location).await?;
                read_table_actions(&file, &mut entry).await.context(|| &location)?;
                files.push(file);
            }
        }
        let name = parts.first().map_or("", String::as_str);
        if entry.protocol.is_none() || entry.metadata.is_none() {
            return Err(Error::corrupt(format!("{name} lacks the table's protocol or metadata")));
        }
        if let Some(other) = entry.checkpoint.as_ref().filter(|other| other.version != version) {
            return Err(Error::corrupt(format!("{name} is of version {}", other.version)));
        }
        // A sidecar always lies in this table's own folder, wherever the table was written.
        let sidecars: Vec<String> = (entry.sidecars.iter())
            .map(|sidecar| path_from_uri(sidecar.path.rsplit('/').next().unwrap_or_default()))
            .collect::<Result<_>>()?;
        let folder = root.join(names::SIDECARS)?;
        let opened = stream::iter(sidecars.clone()).map(|name| {
            let location = folder.join(&name);
            async move { ParquetFile::open(&location?).await }
        });
        files.extend(opened.buffered(CONCURRENT_READS).try_collect::<Vec<_>>().await?);
        Ok((Arc::new(Self { version, files, sidecars }), entry))
    }

    /// The `columns` of all its files, as far as each file has them.
    pub fn scan(&self, columns: Vec<ColumnPath>) -> BoxStream<'static, Result<RecordBatch>> {
        let scans = self.files.clone().into_iter().filter_map(move |file| {
            let present = columns.iter().filter(|column| column.field(file.schema()).is_ok());
            let present: Vec<ColumnPath> = present.cloned().collect();
            (!present.is_empty()).then(|| scan(&file, &Query::default().select(present)))
        });
        stream::iter(scans).try_flatten().boxed()
    }
}

fn scan(file: &ParquetFile, query: &Query) -> Result<BoxStream<'static, Result<RecordBatch>>> {
    let resources = Resources::default().with_memory(SCAN_MEMORY);
    Ok(file.plan(query)?.scan().batch_rows(BATCH_ROWS).resources(resources).stream().boxed())
}

async fn read_table_actions(file: &ParquetFile, entry: &mut Entry) -> Result<()> {
    let keys = TABLE_ACTIONS.map(ColumnPath::from);
    let keys: Vec<&ColumnPath> =
        keys.iter().filter(|key| key.field(file.schema()).is_ok()).collect();
    let Some(any) = keys.iter().map(|key| col(*key).is_not_null()).reduce(Predicate::or) else {
        return Ok(());
    };
    let query = Query::default().select(keys.iter().map(|key| key.root())).filter(any);
    let mut batches = scan(file, &query)?;
    while let Some(batch) = batches.try_next().await? {
        extend(entry, &batch)?;
    }
    Ok(())
}

/// Adds the actions in `batch` to `entry`, through the parser that commits use.
pub(crate) fn extend(entry: &mut Entry, batch: &RecordBatch) -> Result<()> {
    for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
        let Some(nulls) = column.as_struct_opt().map(Array::nulls) else { continue };
        let present = match nulls {
            Some(nulls) if nulls.null_count() == column.len() => continue,
            Some(nulls) => {
                let present = arrow_array::BooleanArray::new(nulls.inner().clone(), None);
                arrow_select::filter::filter(column, &present)?
            }
            None => column.clone(),
        };
        let builder = arrow_json::WriterBuilder::new().with_explicit_nulls(true);
        let mut writer = builder.build::<_, arrow_json::writer::LineDelimited>(Vec::new());
        writer.write(&StructArray::from(vec![(field.clone(), present)]).into())?;
        entry.extend_from_json(&writer.into_inner())?;
    }
    Ok(())
}
