//! One file's share of a scan.

use std::sync::Arc;

use lakebed_core::Scalar;
use serde::{Deserialize, Serialize};

use super::{Bitmap, Footer, ScanSpec};
use crate::ColumnMapping;

/// A data file, and all that is needed to read the table's rows from it.
///
/// A task is a plain value: another process can run it, given the table's root.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScanTask {
    /// The columns and the filter.
    pub spec: Arc<ScanSpec>,
    /// The file, as [`Location::join`](crate::Location::join) takes it.
    pub path: String,
    /// The file's size in bytes. A wrong one costs a request, and no more.
    pub size: u64,
    /// The rows that are not deleted, if the table records that.
    pub rows: Option<u64>,
    /// Top-level columns that have one value throughout, such as partition values. They outrank
    /// the file's own columns. A string is read as the column's type.
    pub constants: Vec<(String, Scalar)>,
    /// Top-level, nullable columns, and what stands in for their nulls.
    pub fallbacks: Vec<(String, Fallback)>,
    /// The rows to leave out.
    pub deletes: Vec<Deletes>,
    /// If set, the only positions to read.
    pub only: Option<Bitmap>,
    /// Whether every row is known to satisfy the filter, which then is not evaluated.
    pub all_match: bool,
    /// For a file that may be replaced under its name, its [`Entry::version`](crate::Entry::version).
    pub version: Option<String>,
    /// The footer, if planning has read it.
    #[serde(skip)]
    pub(crate) footer: Option<Footer>,
}

/// Rows that are in a data file but no longer in its table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Deletes {
    /// A deletion vector: the rows' positions from the start of the file.
    Bitmap(Bitmap),
    /// A Parquet file of `file_path` and `pos` columns, which may serve many data files.
    Positions {
        /// The delete file, as [`Location::join`](crate::Location::join) takes it.
        path: String,
        /// Its size in bytes.
        size: u64,
        /// The task's file, spelled as in `file_path`.
        data_file: String,
    },
    /// A Parquet file of keys. A row with one of them is deleted, and null matches null.
    Equality {
        /// The delete file, as [`Location::join`](crate::Location::join) takes it.
        path: String,
        /// Its size in bytes.
        size: u64,
        /// The key columns alone, in both files. The table need no longer have them.
        keys: Arc<ColumnMapping>,
    },
}

/// The value of a column in the rows that store none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fallback {
    /// The same for each row.
    Value(Scalar),
    /// The row's position in the file, counted from `first`.
    Position {
        /// The value for the file's first row.
        first: i64,
    },
}

impl ScanTask {
    /// A task that reads the whole file.
    pub fn new(spec: &Arc<ScanSpec>, path: impl Into<String>, size: u64) -> Self {
        Self {
            spec: spec.clone(),
            path: path.into(),
            size,
            rows: None,
            constants: Vec::new(),
            fallbacks: Vec::new(),
            deletes: Vec::new(),
            only: None,
            all_match: false,
            version: None,
            footer: None,
        }
    }

    /// Sets [`rows`](Self::rows).
    #[must_use]
    pub fn with_rows(self, rows: u64) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Adds to [`constants`](Self::constants).
    #[must_use]
    pub fn with_constant(mut self, column: impl Into<String>, value: Scalar) -> Self {
        self.constants.push((column.into(), value));
        self
    }

    /// Adds to [`fallbacks`](Self::fallbacks).
    #[must_use]
    pub fn with_fallback(mut self, column: impl Into<String>, fallback: Fallback) -> Self {
        self.fallbacks.push((column.into(), fallback));
        self
    }

    /// Adds to [`deletes`](Self::deletes).
    #[must_use]
    pub fn with_deletes(mut self, deletes: Deletes) -> Self {
        self.deletes.push(deletes);
        self
    }

    /// Sets [`only`](Self::only).
    #[must_use]
    pub fn with_only(self, positions: Bitmap) -> Self {
        Self { only: Some(positions), ..self }
    }

    /// Sets [`all_match`](Self::all_match).
    #[must_use]
    pub fn with_all_match(self, all_match: bool) -> Self {
        Self { all_match, ..self }
    }

    pub(super) fn constant(&self, column: &str) -> Option<&Scalar> {
        self.constants.iter().rfind(|(name, _)| name == column).map(|(_, value)| value)
    }
}
