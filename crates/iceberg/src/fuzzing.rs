//! The parsers of untrusted bytes, without I/O, for the fuzz targets.

use std::sync::Arc;

use lakebed_core::{Predicate, Result, col};
use lakebed_partition::{Bitmap, Location, Query};
use serde_json::json;

use crate::catalog::{Commit, LoadedTable};
use crate::home::Home;
use crate::manifest::read::{self, Detail};
use crate::manifest::{Manifest, list, write};
use crate::read::prune::Pruner;
use crate::read::{LiveFile, Tasks};
use crate::spec::{MAIN, TableMetadata};
use crate::{At, Table, puffin};

fn table_of(metadata: TableMetadata) -> Result<Table> {
    Table::new(
        Home::File,
        LoadedTable {
            metadata: Arc::new(metadata),
            metadata_location: None,
            root: Location::memory(),
        },
        MAIN,
    )
}

/// A table of `id: long, name: string, ts: timestamptz, amount: decimal(9,2)`, partitioned by
/// `name, day(ts)`. The manifests of any such table are good seeds for [`manifest`].
fn sample() -> Result<Table> {
    let types =
        [("id", "long"), ("name", "string"), ("ts", "timestamptz"), ("amount", "decimal(9,2)")];
    let fields = (1..)
        .zip(types)
        .map(|(id, (name, it))| json!({ "id": id, "name": name, "type": it, "required": false }));
    let metadata = json!({
        "format-version": 3,
        "location": "memory:///t",
        "last-updated-ms": 0,
        "last-column-id": 4,
        "schema": { "type": "struct", "fields": fields.collect::<Vec<_>>() },
        "partition-spec": [
            { "source-id": 2, "name": "name", "transform": "identity" },
            { "source-id": 3, "name": "ts_day", "transform": "day" },
        ],
    });
    table_of(TableMetadata::parse(metadata.to_string().as_bytes())?)
}

/// Takes `bytes` as table metadata, which must survive being written again, or else as a commit.
pub fn table_metadata(bytes: &[u8]) -> Result<()> {
    let metadata = match serde_json::from_slice::<Commit>(bytes) {
        Ok(commit) if !commit.updates.is_empty() => {
            let base = sample()?.metadata;
            commit.apply((!commit.is_create()).then_some((&*base, "v1.metadata.json")))?
        }
        _ => TableMetadata::parse(bytes)?,
    };
    let again = TableMetadata::parse(json!(metadata).to_string().as_bytes())?;
    assert_eq!(
        (&again.schemas, &again.partition_specs),
        (&metadata.schemas, &metadata.partition_specs)
    );
    let table = table_of(metadata)?;
    drop((table.history(None), table.partitioning(), table.sort_order(), table.at(At::Time(0))));
    let columns = table.schema.fields().iter().take(8).map(|field| col(field.name()).is_null());
    let tasks =
        Tasks::new(&table, &Query::default().filter(Predicate::Or(columns.collect())), true)?;
    let mut specs = table.metadata.partition_specs.iter();
    specs.try_for_each(|spec| Pruner::new(&table, spec.spec_id, tasks.spec.filter()).map(drop))
}

/// Takes `bytes` as a manifest list or a manifest, prunes it, and writes it again.
pub fn manifest(bytes: &[u8]) -> Result<()> {
    let table = sample()?;
    let filter = Predicate::parse("id > 5 AND name < 'x' OR ts >= '2024-01-01' AND amount = 1.5")?;
    let mut tasks = Tasks::new(&table, &Query::default().filter(filter), true)?;
    let pruner = Pruner::new(&table, 0, tasks.spec.filter())?;
    if let Ok(manifests) = list::parse(bytes) {
        return pruner.manifests(&manifests.iter().collect::<Vec<_>>()).map(drop);
    }
    let parse = |bytes: &[u8], holds_deletes, detail| {
        let manifest = Manifest { holds_deletes, first_row_id: Some(7), ..Manifest::default() };
        read::parse(bytes, &manifest, &pruner.partitioning, detail)
    };
    if let Ok(deletes) = parse(bytes, true, Detail::Full) {
        let deletes = deletes.entries.into_iter().map(Arc::new).collect();
        let entry = crate::manifest::Entry {
            format: crate::manifest::PARQUET.into(),
            ..Default::default()
        };
        return tasks.task(&LiveFile { entry, all_match: false, deletes }).map(drop);
    }
    pruner.files(&parse(bytes, false, Detail::Columns(&pruner.measured))?)?;
    let entries = parse(bytes, false, Detail::Full)?.entries;
    let (written, _) = write::encode(&table.metadata, &entries)?;
    assert_eq!(
        parse(&written, false, Detail::Full).map(|it| it.entries).ok().as_ref(),
        Some(&entries)
    );
    entries.into_iter().try_for_each(|entry| {
        tasks.task(&LiveFile { entry, all_match: false, deletes: Vec::new() }).map(drop)
    })
}

/// Takes `bytes` as a Puffin file, and each of its blobs as a deletion vector.
pub fn puffin(bytes: &[u8]) -> Result<()> {
    puffin::blobs(bytes)?
        .into_iter()
        .try_for_each(|(_, blob)| Bitmap::decode_stored(blob).map(drop))
}
