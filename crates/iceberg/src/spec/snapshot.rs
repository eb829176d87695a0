//! Snapshots, and the branches and tags that name them.

use serde::{Deserialize, Serialize};

use super::Properties;

/// The branch that holds a table's current rows.
pub const MAIN: &str = "main";

/// A table's files after one commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Snapshot {
    /// Its id, which is random.
    pub snapshot_id: i64,
    /// The snapshot that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_snapshot_id: Option<i64>,
    /// Its place among all the table's commits; 0 in format version 1.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub sequence_number: i64,
    /// When it was made, in milliseconds since 1970.
    pub timestamp_ms: i64,
    /// The file that lists its manifests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_list: Option<String>,
    /// Its manifests, as format version 1 may give them in place of a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifests: Option<Vec<String>>,
    /// The `operation`, and counts such as `added-records`.
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    pub summary: Properties,
    /// The table's schema at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_id: Option<i32>,
    /// The first row id that it assigned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_row_id: Option<i64>,
    /// How many row ids it assigned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added_rows: Option<i64>,
    /// The key that its manifest list is encrypted with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

impl Snapshot {
    /// `append`, `overwrite`, `delete`, or `replace` for one that changed no row.
    pub fn operation(&self) -> Option<&str> {
        self.summary.get("operation").map(String::as_str)
    }

    /// A number in the summary, such as `total-records`.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.summary.get(key)?.parse().ok()
    }
}

/// A branch or a tag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SnapshotRef {
    /// The tagged snapshot, or the branch's newest.
    pub snapshot_id: i64,
    /// Which of the two it is.
    #[serde(rename = "type")]
    pub kind: RefKind,
    /// How many of a branch's snapshots never expire.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_snapshots_to_keep: Option<i32>,
    /// The age at which a branch's other snapshots expire.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_snapshot_age_ms: Option<i64>,
    /// The age at which the branch or tag itself expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_ref_age_ms: Option<i64>,
}

impl SnapshotRef {
    /// A branch or tag with the table's own retention.
    pub fn new(kind: RefKind, snapshot_id: i64) -> Self {
        Self {
            snapshot_id,
            kind,
            min_snapshots_to_keep: None,
            max_snapshot_age_ms: None,
            max_ref_age_ms: None,
        }
    }
}

/// Whether a name can be written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RefKind {
    /// It moves with each commit to it.
    Branch,
    /// It stays.
    Tag,
}

/// When a snapshot became the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SnapshotLogEntry {
    /// In milliseconds since 1970.
    pub timestamp_ms: i64,
    /// The snapshot.
    pub snapshot_id: i64,
}
