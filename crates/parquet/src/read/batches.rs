//! Drives a plan's decoders, a few row groups ahead of the caller, and keeps their batches in order.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use lakebed_core::Result;

use super::{RowGroupDecoder, ScanMetrics, ScanPlan, Source, Step};

/// A row group stops decoding when this many of its bytes wait for the caller. Further ahead, its
/// batches would have left the cache before they are used.
const LOOKAHEAD_BYTES: usize = 16 << 20;

/// The batches of a scan, in the order of the file at any number of threads. It ends at an error.
pub struct Batches {
    plan: ScanPlan,
    decoders: Box<dyn Iterator<Item = RowGroupDecoder> + Send>,
    lanes: VecDeque<Arc<Lane>>,
}

impl Batches {
    pub(super) fn new(plan: ScanPlan, source: Arc<dyn Source>) -> Self {
        let decoders = Box::new(plan.decoders().map(move |it| it.with_source(source.clone())));
        Self { plan, decoders, lanes: VecDeque::new() }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> &SchemaRef {
        self.plan.schema()
    }

    /// What has been read so far, and what was skipped.
    pub fn metrics(&self) -> ScanMetrics {
        self.plan.metrics()
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        // A thread of the pool must not wait for the pool, which may have no other thread free.
        let ahead = self.plan.threads() > 1 && rayon::current_thread_index().is_none();
        loop {
            let width = if ahead { self.plan.threads() } else { 1 };
            let added = self.decoders.by_ref().take(width.saturating_sub(self.lanes.len()));
            self.lanes.extend(added.map(Lane::new));
            if ahead {
                self.lanes.iter().for_each(Lane::resume);
            }
            match self.lanes.front()?.next() {
                Some(Ok(batch)) => return Some(Ok(batch)),
                Some(Err(error)) => {
                    (self.decoders, self.lanes) = (Box::new(std::iter::empty()), VecDeque::new());
                    return Some(Err(error));
                }
                None => drop(self.lanes.pop_front()),
            }
        }
    }
}

/// One row group on its way to the caller.
struct Lane {
    state: Mutex<LaneState>,
    changed: Condvar,
}

#[derive(Default)]
struct LaneState {
    /// The decoder, while no thread runs it.
    paused: Option<RowGroupDecoder>,
    /// What it has given, with the size of each. `None` is the end.
    results: VecDeque<(Option<Result<RecordBatch>>, usize)>,
    bytes: usize,
}

impl Lane {
    fn new(decoder: RowGroupDecoder) -> Arc<Self> {
        let state = LaneState { paused: Some(decoder), ..LaneState::default() };
        Arc::new(Self { state: Mutex::new(state), changed: Condvar::new() })
    }

    fn lock(&self) -> MutexGuard<'_, LaneState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the pool run the decoder, if it is paused and there is room.
    fn resume(self: &Arc<Self>) {
        let mut state = self.lock();
        if state.bytes <= LOOKAHEAD_BYTES / 2
            && let Some(decoder) = state.paused.take()
        {
            let lane = self.clone();
            rayon::spawn(move || lane.run(decoder));
        }
    }

    fn run(&self, mut decoder: RowGroupDecoder) {
        loop {
            let result = next_batch(&mut decoder);
            let batch = result.as_ref().and_then(|it| it.as_ref().ok());
            let bytes = batch.map(|it| it.get_array_memory_size() + size_of::<RecordBatch>());
            let mut state = self.lock();
            state.results.push_back((result, bytes.unwrap_or(0)));
            state.bytes += bytes.unwrap_or(0);
            self.changed.notify_one();
            match bytes {
                None => return,
                Some(_) if state.bytes >= LOOKAHEAD_BYTES => return state.paused = Some(decoder),
                Some(_) => {}
            }
        }
    }

    fn next(&self) -> Option<Result<RecordBatch>> {
        let mut state = self.lock();
        loop {
            if let Some((result, bytes)) = state.results.pop_front() {
                state.bytes -= bytes;
                return result;
            }
            if let Some(decoder) = &mut state.paused {
                return next_batch(decoder);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// A decoder that has a source never needs bytes.
fn next_batch(decoder: &mut RowGroupDecoder) -> Option<Result<RecordBatch>> {
    decoder
        .step()
        .map(|step| if let Step::Batch(batch) = step { Some(batch) } else { None })
        .transpose()
}
