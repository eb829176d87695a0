//! Judges a filter against batches of files, by their partition values and statistics.

use arrow_schema::DataType;
use lakebed_core::{ColumnPath, ColumnStatistics, Filter, Result, Statistics, Verdict};

use super::files::Files;
use crate::definition::Definition;
use crate::stats::Leaf;
use crate::stats::bounds::Recorded;

pub(crate) struct Pruner<'a> {
    table: &'a Definition,
    filter: Option<&'a Filter>,
    /// The parts of the filter that partition values alone decide.
    by_partition: Vec<Filter>,
    /// The stored columns that the filter names.
    pub leaves: Vec<Leaf>,
}

impl<'a> Pruner<'a> {
    pub fn new(table: &'a Definition, filter: Option<&'a Filter>) -> Self {
        let columns = filter.map(Filter::columns).unwrap_or_default();
        let mut leaves = if columns.is_empty() { Vec::new() } else { Leaf::all(table) };
        leaves.retain(|leaf| columns.iter().any(|column| column.parts() == leaf.path));
        let mut by_partition = filter.map(Filter::conjuncts).unwrap_or_default();
        by_partition.retain(|part| {
            let columns = part.columns();
            !leaves.is_empty()
                && columns.iter().all(|column| table.partition(column.root()).is_some())
        });
        Self { table, filter, by_partition, leaves }
    }

    /// Keeps the files that may hold a matching row, and says of each whether all its rows match.
    pub fn prune(&self, files: &mut Files) -> Result<Vec<bool>> {
        let Some(filter) = self.filter else { return Ok(vec![true; files.live.len()]) };
        // Partition values go first, so that the files they rule out cost no JSON.
        for part in &self.by_partition {
            self.apply(part, &[], files)?;
        }
        self.apply(filter, &self.leaves, files)
    }

    fn apply(&self, filter: &Filter, leaves: &[Leaf], files: &mut Files) -> Result<Vec<bool>> {
        let json = files.live.iter().map(|row| files.stats(*row).filter(|_| !leaves.is_empty()));
        let recorded = Recorded::new(leaves, json);
        let verdicts = filter.prune(&Known { table: self.table, files, leaves, recorded })?;
        let kept = files.live.iter().zip(verdicts).filter(|(_, verdict)| *verdict != Verdict::None);
        let (live, all_match) = kept.map(|(row, verdict)| (*row, verdict == Verdict::All)).unzip();
        files.live = live;
        Ok(all_match)
    }
}

struct Known<'a> {
    table: &'a Definition,
    files: &'a Files,
    leaves: &'a [Leaf],
    recorded: Recorded<'a>,
}

impl Statistics for Known<'_> {
    fn containers(&self) -> usize {
        self.files.live.len()
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        if let Some(partition) = self.table.partition(column.root()) {
            return Ok(ColumnStatistics::constant(
                &self.files.partition_values(partition, data_type)?,
            ));
        }
        let index = self.leaves.iter().position(|leaf| leaf.path == column.parts());
        Ok(index.map(|index| self.recorded.sound(index, &self.leaves[index])).unwrap_or_default())
    }
}
