//! What a writer reports of each file, for a table format to commit.

use arrow_array::{ArrayRef, UInt64Array};
use arrow_schema::{DataType, FieldRef};
use lakebed_core::{ColumnPath, Result, Scalar};
use lakebed_parquet::Metadata;
use serde::{Deserialize, Serialize};

/// A finished, durable data file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataFile {
    /// The path from the root, as [`Location::join`](crate::Location::join) takes it.
    pub path: String,
    /// The size in bytes.
    pub size: u64,
    /// How many rows it holds.
    pub rows: u64,
    /// Its value of each partition field.
    pub partition: Vec<Scalar>,
    /// Where each row group starts.
    pub split_offsets: Vec<u64>,
    /// The stored columns in order, with each struct replaced by its fields.
    pub columns: Vec<ColumnSummary>,
}

/// The statistics of one column in one file. `None` means unknown, as it is for lists and maps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column, by the table's names.
    pub column: ColumnPath,
    /// No value is lower, NaN aside. A long string is cut short.
    pub min: Option<Scalar>,
    /// No value is higher, NaN aside. A long string is cut short and raised.
    pub max: Option<Scalar>,
    /// How many rows are null.
    pub null_count: Option<u64>,
    /// How many rows are NaN.
    pub nan_count: Option<u64>,
    /// Its stored size.
    pub bytes: Option<u64>,
}

/// A column that gets a summary.
pub(super) struct Summarised {
    column: ColumnPath,
    /// Its path in the file, unless it is a list or a map.
    stored: Option<ColumnPath>,
}

impl Summarised {
    pub fn all(fields: &[FieldRef], stored: &[FieldRef]) -> Vec<Self> {
        Self::under(fields, stored, &[], &[])
    }

    fn under(
        fields: &[FieldRef],
        stored: &[FieldRef],
        path: &[&str],
        stored_path: &[&str],
    ) -> Vec<Self> {
        let columns = fields.iter().zip(stored).flat_map(|(field, stored)| {
            let path = [path, &[field.name().as_str()]].concat();
            let stored_path = [stored_path, &[stored.name().as_str()]].concat();
            match (field.data_type(), stored.data_type()) {
                (DataType::Struct(fields), DataType::Struct(stored)) => {
                    Self::under(fields, stored, &path, &stored_path)
                }
                (leaf, _) => {
                    let stored = (!leaf.is_nested()).then(|| ColumnPath::new(stored_path));
                    vec![Self { column: ColumnPath::new(path), stored }]
                }
            }
        });
        columns.collect()
    }

    pub fn summary(&self, footer: &Metadata) -> Result<ColumnSummary> {
        let statistics = self.stored.as_ref().map(|stored| footer.statistics(stored));
        let statistics = statistics.transpose()?.unwrap_or_default();
        let bound = |bounds: Option<ArrayRef>| {
            Scalar::from_array(&bounds?, 0).ok().filter(|bound| !bound.is_null())
        };
        let count = |counts: Option<UInt64Array>| counts?.iter().next()?;
        Ok(ColumnSummary {
            column: self.column.clone(),
            min: bound(statistics.min),
            max: bound(statistics.max),
            null_count: count(statistics.null_count),
            nan_count: count(statistics.nan_count),
            bytes: self.stored.as_ref().map(|stored| footer.column_bytes(stored)).transpose()?,
        })
    }
}
