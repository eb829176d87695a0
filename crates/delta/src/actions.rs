//! The actions of the log, as the protocol spells them. Unknown fields are ignored.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::protocol::Protocol;

/// A map of the log whose values may be null.
pub(crate) type TextMap = BTreeMap<String, Option<String>>;

/// Writers differ on whether an empty collection is left out or written as null.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn without_nulls<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let map: TextMap = or_default(deserializer)?;
    Ok(map.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

/// A table's identity, schema, partitioning and properties.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Metadata {
    /// Tells this table from any other that lay at the same place.
    pub id: String,
    /// The name that its creator gave the table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What the table holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) format: Format,
    /// The schema in Delta's JSON form.
    // Databricks' pipelines create a table without one, and give it in the next version.
    #[serde(default, deserialize_with = "or_default")]
    pub schema_string: String,
    /// The names of the partition columns.
    #[serde(default, deserialize_with = "or_default")]
    pub partition_columns: Vec<String>,
    /// When the table was created, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_time: Option<i64>,
    /// The table's properties.
    #[serde(default, deserialize_with = "without_nulls")]
    pub configuration: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Format {
    pub provider: String,
    #[serde(default, deserialize_with = "or_default")]
    pub options: TextMap,
}

impl Default for Format {
    fn default() -> Self {
        Self { provider: "parquet".into(), options: TextMap::new() }
    }
}

/// Where the bitmap of a file's deleted rows lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    pub size_in_bytes: u32,
    pub cardinality: u64,
}

/// What identifies a logical file: its path, and the place of its deletion vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileKey<'a> {
    /// Decoded, because writers differ on which characters they escape.
    pub path: std::borrow::Cow<'a, str>,
    pub vector: Option<(&'a str, Option<u32>)>,
}

impl<'a> FileKey<'a> {
    pub fn new(path: &'a str, vector: Option<(&'a str, Option<u32>)>) -> Self {
        // `/a`, `file:/a` and `file:///a` are one file.
        let path = path.strip_prefix("file://").or(path.strip_prefix("file:")).unwrap_or(path);
        let path = match memchr::memchr(b'%', path.as_bytes()) {
            Some(_) => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
            None => path.into(),
        };
        Self { path, vector }
    }

    fn of(path: &'a str, vector: &'a Option<DeletionVector>) -> Self {
        Self::new(path, vector.as_ref().map(|v| (v.path_or_inline_dv.as_str(), v.offset)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Add {
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub partition_values: TextMap,
    pub size: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub modification_time: i64,
    pub data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<TextMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_row_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_row_commit_version: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clustering_provider: Option<String>,
}

impl Add {
    pub fn key(&self) -> FileKey<'_> {
        FileKey::of(&self.path, &self.deletion_vector)
    }

    /// The action that takes this file out of the table.
    pub fn removal(&self, now: i64) -> Remove {
        Remove {
            path: self.path.clone(),
            deletion_timestamp: Some(now),
            data_change: true,
            extended_file_metadata: Some(true),
            partition_values: Some(self.partition_values.clone()),
            size: Some(self.size),
            deletion_vector: self.deletion_vector.clone(),
            base_row_id: self.base_row_id,
            default_row_commit_version: self.default_row_commit_version,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Remove {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<i64>,
    #[serde(default, deserialize_with = "or_default")]
    pub data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extended_file_metadata: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_values: Option<TextMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_row_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_row_commit_version: Option<i64>,
}

impl Remove {
    pub fn key(&self) -> FileKey<'_> {
        FileKey::of(&self.path, &self.deletion_vector)
    }
}

/// A change data file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cdc {
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub partition_values: TextMap,
    pub size: u64,
    #[serde(default)]
    pub data_change: bool,
}

/// How far an application has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Txn {
    pub app_id: String,
    pub version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_updated: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DomainMetadata {
    pub domain: String,
    #[serde(default, deserialize_with = "or_default")]
    pub configuration: String,
    pub removed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sidecar {
    pub path: String,
    pub size_in_bytes: u64,
    #[serde(default)]
    pub modification_time: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckpointMetadata {
    pub version: u64,
}

/// One line of a commit, or one row of a checkpoint, for writing.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Action<'a> {
    CommitInfo(&'a serde_json::Value),
    Protocol(&'a Protocol),
    MetaData(&'a Metadata),
    Txn(&'a Txn),
    DomainMetadata(&'a DomainMetadata),
    Remove(&'a Remove),
    Add(&'a Add),
    Cdc(&'a Cdc),
    Sidecar(&'a Sidecar),
    CheckpointMetadata(&'a CheckpointMetadata),
}
