//! What a write does to the rows that are there.

use lakebed_core::Predicate;

/// Which of a table's rows a write replaces, in any format.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Mode {
    /// None.
    #[default]
    Append,
    /// All.
    Overwrite,
    /// Those of the partitions that get new rows.
    OverwritePartitions,
    /// Those that match a predicate, which every new row must match too. In a Hive folder it may
    /// name only partition columns.
    ReplaceWhere(Predicate),
}
