//! The root of the metadata tree.

use std::collections::{BTreeMap, HashMap};

use lakebed_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{MAIN, PartitionSpec, Schema, Snapshot, SnapshotLogEntry, SnapshotRef, SortOrder};

/// Settings by name.
pub type Properties = BTreeMap<String, String>;

/// One version of a table's metadata file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TableMetadata {
    /// 1, 2 or 3.
    pub format_version: u8,
    /// What tells this table from another at the same place. Empty in some tables of version 1.
    pub table_uuid: String,
    /// The URL under which the table's files are written.
    pub location: String,
    /// The highest sequence number of any snapshot so far.
    pub last_sequence_number: i64,
    /// When this version was made, in milliseconds since 1970.
    pub last_updated_ms: i64,
    /// The highest field id so far.
    pub last_column_id: i32,
    /// The schemas that the table has had.
    pub schemas: Vec<Schema>,
    /// Which of them it has now.
    pub current_schema_id: i32,
    /// The partition specs that the table has had.
    pub partition_specs: Vec<PartitionSpec>,
    /// Which of them new files get.
    pub default_spec_id: i32,
    /// The highest id of a partition field so far.
    pub last_partition_id: i32,
    /// The sort orders that the table has had.
    pub sort_orders: Vec<SortOrder>,
    /// Which of them new files get.
    pub default_sort_order_id: i32,
    /// The table's settings.
    pub properties: Properties,
    /// The snapshots that have not expired.
    pub snapshots: Vec<Snapshot>,
    /// The branches and tags. [`MAIN`] is among them if there is a current snapshot.
    pub refs: BTreeMap<String, SnapshotRef>,
    /// The moves of [`MAIN`], oldest first.
    pub snapshot_log: Vec<SnapshotLogEntry>,
    /// Earlier metadata files, oldest first.
    pub metadata_log: Vec<MetadataLogEntry>,
    /// Statistics files, kept as other engines describe them.
    pub statistics: Vec<Value>,
    /// Partition statistics files, likewise.
    pub partition_statistics: Vec<Value>,
    /// Encryption keys, likewise.
    pub encryption_keys: Vec<Value>,
    /// The lowest row id that is still free, from format version 3 on.
    pub next_row_id: i64,
}

/// An earlier metadata file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MetadataLogEntry {
    /// When it was made, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// Where it is.
    pub metadata_file: String,
}

pub(crate) fn check_version(version: i64) -> Result<u8> {
    match version {
        1..=3 => Ok(version as u8),
        _ => Err(Error::unsupported(format!("Iceberg format version {version} is not 1, 2 or 3"))),
    }
}

impl TableMetadata {
    /// The schema with this id.
    ///
    /// # Errors
    /// `Corrupt` if there is none.
    pub fn schema(&self, id: i32) -> Result<&Schema> {
        self.schemas.iter().find(|it| it.schema_id == id).ok_or_else(|| missing("schema", id))
    }

    /// The partition spec with this id.
    ///
    /// # Errors
    /// `Corrupt` if there is none.
    pub fn spec(&self, id: i32) -> Result<&PartitionSpec> {
        self.partition_specs
            .iter()
            .find(|it| it.spec_id == id)
            .ok_or_else(|| missing("partition spec", id))
    }

    /// The sort order with this id.
    ///
    /// # Errors
    /// `Corrupt` if there is none.
    pub fn sort_order(&self, id: i32) -> Result<&SortOrder> {
        self.sort_orders
            .iter()
            .find(|it| it.order_id == id)
            .ok_or_else(|| missing("sort order", id))
    }

    /// The snapshot with this id, unless it has expired.
    pub fn snapshot(&self, id: i64) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| snapshot.snapshot_id == id)
    }

    /// The id of the snapshot that a branch or tag names.
    pub fn head(&self, name: &str) -> Option<i64> {
        self.refs.get(name).map(|reference| reference.snapshot_id)
    }

    /// The newest snapshot of [`MAIN`], if anything has been written.
    pub fn current_snapshot(&self) -> Option<&Snapshot> {
        self.snapshot(self.head(MAIN)?)
    }

    /// The snapshot `id` and those that it descends from, newest first, as far as they are kept.
    pub fn ancestors(&self, id: Option<i64>) -> impl Iterator<Item = &Snapshot> {
        let mut by_id: HashMap<_, _> =
            self.snapshots.iter().map(|it| (it.snapshot_id, it)).collect();
        // Taking each one out ends the walk even if the parents form a circle.
        let first = id.and_then(|id| by_id.remove(&id));
        std::iter::successors(first, move |child| by_id.remove(&child.parent_snapshot_id?))
    }

    /// Checks that each id which the table points to is there.
    pub(crate) fn check(&self) -> Result<()> {
        self.schema(self.current_schema_id)?;
        self.spec(self.default_spec_id)?;
        self.sort_order(self.default_sort_order_id)?;
        match self.refs.iter().find(|(_, it)| self.snapshot(it.snapshot_id).is_none()) {
            Some((name, it)) => {
                Err(missing("snapshot", it.snapshot_id).context(format!("`{name}`")))
            }
            None => Ok(()),
        }
    }
}

fn missing(what: &str, id: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("the table has no {what} {id}"))
}
