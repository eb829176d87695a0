//! What a scan has read and skipped.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lakebed_parquet::ScanPlan;
use serde::Serialize;

use super::Plan;
use crate::runtime::lock;
use crate::store::Counters;

/// How many of something were read, out of how many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    /// Those read.
    pub read: u64,
    /// Those read and those skipped.
    pub total: u64,
}

/// A scan's work so far. Each level's total counts only what the level above let through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScanMetrics {
    /// The rows given out.
    pub rows: u64,
    /// The bytes that came from the store: footers, indexes, pages and deletion vectors.
    pub bytes_read: u64,
    /// The size of all the table's data files.
    pub bytes_total: u64,
    /// The requests, or reads of local files, that those bytes took.
    pub requests: u64,
    /// The manifests, for a format that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifests: Option<Count>,
    /// The files opened, of all the table's.
    pub files: Count,
    /// The row groups of the files opened.
    pub row_groups: Count,
    /// The pages of the row groups read.
    pub pages: Count,
    /// Progress: the tasks finished, of those planned.
    pub tasks: Count,
}

/// Watches a scan from any thread, also after it has ended.
#[derive(Clone)]
pub struct ScanMonitor {
    pub(super) io: Arc<Counters>,
    state: Arc<Mutex<State>>,
}

struct State {
    /// Holds the row groups and pages of the finished tasks only.
    metrics: ScanMetrics,
    running: BTreeMap<usize, ScanPlan>,
}

impl ScanMonitor {
    pub(super) fn new(plan: &Plan) -> Self {
        let metrics = ScanMetrics {
            bytes_total: plan.bytes_total,
            manifests: plan.manifests,
            files: Count { read: 0, total: plan.files_total },
            tasks: Count { read: 0, total: plan.tasks.len() as u64 },
            ..ScanMetrics::default()
        };
        let state = Arc::new(Mutex::new(State { metrics, running: BTreeMap::new() }));
        Self { io: Arc::new(Counters::starting_at(plan.io)), state }
    }

    /// The counts at this moment.
    pub fn metrics(&self) -> ScanMetrics {
        let (state, io) = (lock(&self.state), self.io.get());
        let mut metrics =
            ScanMetrics { bytes_read: io.bytes_read, requests: io.requests, ..state.metrics };
        state.running.values().for_each(|file| metrics.add(file));
        metrics
    }

    pub(super) fn opened(&self, task: usize, file: Option<&ScanPlan>) {
        let mut state = lock(&self.state);
        state.metrics.files.read += 1;
        state.running.extend(file.map(|file| (task, file.clone())));
    }

    /// Every task before `task` has given all its rows.
    pub(super) fn finished_before(&self, task: usize) {
        let mut state = lock(&self.state);
        let later = state.running.split_off(&task);
        for file in std::mem::replace(&mut state.running, later).values() {
            state.metrics.add(file);
        }
        state.metrics.tasks.read = task as u64;
    }

    pub(super) fn gave(&self, rows: usize) {
        lock(&self.state).metrics.rows += rows as u64;
    }
}

impl ScanMetrics {
    fn add(&mut self, file: &ScanPlan) {
        let file = file.metrics();
        self.row_groups.read += file.row_groups_read;
        self.row_groups.total += file.row_groups_total;
        self.pages.read += file.pages_read;
        self.pages.total += file.pages_total;
    }
}
