//! Turns a query into one scan task for each file that may hold a row of it.

use std::sync::Arc;

use lakebed_core::{Context, Error, Result, Scalar};
use lakebed_partition::{Deletes, Plan, Query, ScanSpec, ScanStream, ScanTask, path_from_uri};

use super::prune::Pruner;
use super::replay::{Detail, Reconciled, Totals};
use crate::actions::{Add, TextMap};
use crate::definition::Definition;
use crate::{Table, stats};

impl Table {
    /// The scan tasks of `query`, oldest file first. No data file is opened.
    ///
    /// # Errors
    /// Fails if the query names an unknown column, or if the log is damaged.
    pub async fn plan(&self, query: &Query) -> Result<Plan> {
        let table = &*self.definition;
        let spec = ScanSpec::new(table.layout(&table.fields)?, query)?;
        let pruner = Pruner::new(table, spec.filter());
        let mut tasks = Vec::new();
        let totals = self
            .visit_files(&pruner, Detail::Scan(&pruner.leaves), |add, all_match| {
                tasks.push(table.task(&spec, &add)?.with_all_match(all_match));
                Ok(())
            })
            .await?;
        let plan = Plan::new(self.root.clone(), spec.schema().clone(), tasks);
        Ok(plan.with_totals(totals.files, totals.bytes))
    }

    /// The rows of `query`, as a stream of Arrow batches.
    ///
    /// # Errors
    /// As [`Table::plan`]. A missing or damaged data file or deletion vector is an error of the
    /// stream.
    pub async fn scan(&self, query: &Query) -> Result<ScanStream> {
        Ok(self.plan(query).await?.scan().stream())
    }

    /// Calls `visit` with each live file that `pruner` keeps, and whether all its rows match.
    pub(crate) async fn visit_files(
        &self,
        pruner: &Pruner<'_>,
        detail: Detail<'_>,
        mut visit: impl FnMut(Add, bool) -> Result<()>,
    ) -> Result<Totals> {
        let tail = Reconciled::new(&self.tail);
        let mut replay = self.replay(&tail, detail);
        while let Some(mut files) = replay.next().await? {
            let all_match = pruner.prune(&mut files)?;
            for (row, all_match) in files.live.iter().zip(all_match) {
                visit(files.action(*row), all_match)?;
            }
        }
        Ok(replay.totals)
    }

    /// Every live file.
    pub(crate) async fn files(&self) -> Result<Vec<Add>> {
        let mut files = Vec::new();
        let keep = |add, _| {
            files.push(add);
            Ok(())
        };
        self.visit_files(&Pruner::new(&self.definition, None), Detail::Full, keep).await?;
        Ok(files)
    }
}

impl Definition {
    /// The task that reads the live rows of a file.
    pub(crate) fn task(&self, spec: &Arc<ScanSpec>, add: &Add) -> Result<ScanTask> {
        let mut task = ScanTask::new(spec, path_from_uri(&add.path)?, add.size);
        let values = self.partition_of(&add.partition_values).context(|| &task.path)?;
        task.constants =
            self.partitions.iter().map(|column| column.name.clone()).zip(values).collect();
        task.rows = add.stats.as_deref().and_then(stats::rows);
        if let Some(vector) = &add.deletion_vector {
            if task.rows.is_some_and(|rows| rows < vector.cardinality) {
                let why = "bad deletion vector: it deletes more rows than the file has";
                return Err(Error::corrupt(why).context(&task.path));
            }
            task.rows = task.rows.map(|rows| rows - vector.cardinality);
            task.deletes = vec![Deletes::Bitmap(vector.bitmap().context(|| &task.path)?)];
        }
        Ok(task)
    }

    /// A file's partition values, in the order of the partition columns.
    pub(crate) fn partition_of(&self, values: &TextMap) -> Result<Vec<Scalar>> {
        let entries = || values.iter().map(|(key, value)| (key.as_str(), value.as_deref()));
        self.partitions.iter().map(|column| column.value(entries())).collect()
    }
}
