//! What is known about the values in pages, row groups, files and partitions.

use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;

use crate::mask::{is_nan, is_valid};
use crate::{ColumnPath, Result};

/// Which rows of a container match a filter, as far as its statistics tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// No row matches: skip the container.
    None,
    /// Some rows may match: read the container and filter its rows.
    Some,
    /// Every row matches: the container needs no filtering.
    All,
}

/// The statistics of a sequence of containers: pages, row groups, files or partitions.
pub trait Statistics {
    /// How many containers there are.
    fn containers(&self) -> usize;

    /// The statistics of one column, with bounds of type `data_type`. It is asked once for each
    /// column that a filter names. [`ColumnStatistics::default`] says that nothing is known.
    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics>;

    /// For each container, whether it may hold any of `values`, as a bloom filter would answer.
    /// A floating-point zero is asked about with both of its signs.
    fn may_contain(&self, _column: &ColumnPath, _values: &dyn Array) -> Option<BooleanBuffer> {
        None
    }
}

/// One column's statistics, with an entry per container. `None` or a null entry means unknown.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// No greater than any value that is neither null nor NaN. It need not be tight.
    pub min: Option<ArrayRef>,
    /// No less than any value that is neither null nor NaN. It need not be tight.
    pub max: Option<ArrayRef>,
    /// How many values are null.
    pub null_count: Option<UInt64Array>,
    /// How many values are NaN. Only floating-point columns need it.
    pub nan_count: Option<UInt64Array>,
    /// How many values there are, with nulls and NaNs.
    pub row_count: Option<UInt64Array>,
}

impl ColumnStatistics {
    /// Statistics for containers such as partitions, where every row of container `i` holds
    /// `values[i]`. A test of such columns alone is always judged `None` or `All`.
    pub fn constant(values: &ArrayRef) -> Self {
        let counts = |flags: BooleanBuffer| flags.iter().map(u64::from).collect();
        // One row stands for them all.
        Self::default()
            .with_bounds(values.clone(), values.clone())
            .with_null_count(counts(!&is_valid(values)))
            .with_nan_count(counts(&is_nan(values) & &is_valid(values)))
            .with_row_count(UInt64Array::from_value(1, values.len()))
    }

    /// Sets the lower and upper bounds.
    #[must_use]
    pub fn with_bounds(self, min: ArrayRef, max: ArrayRef) -> Self {
        Self { min: Some(min), max: Some(max), ..self }
    }

    /// Sets the counts of nulls.
    #[must_use]
    pub fn with_null_count(self, null_count: UInt64Array) -> Self {
        Self { null_count: Some(null_count), ..self }
    }

    /// Sets the counts of NaNs.
    #[must_use]
    pub fn with_nan_count(self, nan_count: UInt64Array) -> Self {
        Self { nan_count: Some(nan_count), ..self }
    }

    /// Sets the counts of rows.
    #[must_use]
    pub fn with_row_count(self, row_count: UInt64Array) -> Self {
        Self { row_count: Some(row_count), ..self }
    }
}
