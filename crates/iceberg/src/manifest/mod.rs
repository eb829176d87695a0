//! Manifests, which list files, and manifest lists, which list a snapshot's manifests.

mod avro;
pub(crate) mod list;
mod partitioning;
pub(crate) mod read;
pub(crate) mod write;

use std::borrow::Cow;
use std::sync::Arc;

use lakebed_core::Scalar;

pub(crate) use list::{FieldSummary, Manifest};
pub(crate) use partitioning::Partitioning;

pub(crate) const PARQUET: &str = "PARQUET";
pub(crate) const PUFFIN: &str = "PUFFIN";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    Existing = 0,
    #[default]
    Added = 1,
    Deleted = 2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Content {
    #[default]
    Data = 0,
    PositionDeletes = 1,
    EqualityDeletes = 2,
}

/// A data file, a delete file or a deletion vector, with all that it inherits from its manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    /// The location of the manifest that it was read from.
    pub manifest: Arc<str>,
    pub spec_id: i32,
    pub status: Status,
    pub snapshot_id: i64,
    /// Which deletes apply goes by this. It is `None` only until the entry is committed.
    pub sequence_number: Option<i64>,
    pub file_sequence_number: Option<i64>,
    pub content: Content,
    /// As recorded.
    pub path: String,
    /// In upper case.
    pub format: Cow<'static, str>,
    pub partition: Vec<Scalar>,
    pub rows: u64,
    pub size: u64,
    pub key_metadata: Option<Vec<u8>>,
    pub equality_ids: Vec<i32>,
    pub first_row_id: Option<i64>,
    pub referenced_data_file: Option<String>,
    /// The offset and the length of a deletion vector in its Puffin file.
    pub blob: Option<(u64, u64)>,
    /// Planning leaves these out of data files' entries.
    pub metrics: Option<Box<Metrics>>,
}

/// What a manifest says of a file's columns, by field id.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metrics {
    pub column_sizes: Vec<(i32, i64)>,
    pub value_counts: Vec<(i32, i64)>,
    pub null_counts: Vec<(i32, i64)>,
    pub nan_counts: Vec<(i32, i64)>,
    pub lower_bounds: Vec<(i32, Vec<u8>)>,
    pub upper_bounds: Vec<(i32, Vec<u8>)>,
    pub split_offsets: Vec<i64>,
    pub sort_order_id: Option<i32>,
}

impl Entry {
    /// What tells it from every other live entry. Deletion vectors share files.
    pub fn key(&self) -> (&str, Option<u64>) {
        (&self.path, self.blob.map(|(offset, _)| offset))
    }

    /// Equal for the entries of one partition of one spec. Unlike `==`, it takes NaN to be NaN and
    /// tells the zeros apart, as the specification does.
    pub fn partition_key(&self) -> String {
        format!("{}{:?}", self.spec_id, self.partition)
    }

    pub fn is_live(&self) -> bool {
        self.status != Status::Deleted
    }

    pub fn is_vector(&self) -> bool {
        self.format == PUFFIN
    }
}
