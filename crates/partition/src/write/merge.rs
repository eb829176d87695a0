//! Merging sorted runs.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_row::Rows;
use lakebed_core::Result;

use super::prefix::{Prefix, leading};
use super::sort::{Order, Sorted};

/// The rows of several runs in order, equal ones in the order of their runs.
pub(super) struct Merge {
    order: Arc<Order>,
    heads: BinaryHeap<Head>,
    runs: Vec<Run>,
    /// The runs' current batches, and those used up since the last output.
    batches: Vec<RecordBatch>,
    batch_rows: usize,
}

struct Run {
    rest: Sorted,
    /// Where in `batches` its current batch is, unless it has ended.
    batch: Option<usize>,
}

/// A run's next row. The least is the greatest, for the heap.
struct Head {
    prefix: Prefix,
    keys: Box<Rows>,
    row: usize,
    run: usize,
}

impl Merge {
    pub fn new(order: Arc<Order>, runs: Vec<Sorted>, batch_rows: usize) -> Result<Self> {
        let mut runs: Vec<_> = runs.into_iter().map(|rest| Run { rest, batch: None }).collect();
        let (mut heads, mut batches) = (BinaryHeap::new(), Vec::new());
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.advance(index, &order, &mut batches)?);
        }
        Ok(Self { order, heads, runs, batches, batch_rows })
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let mut rows = Vec::with_capacity(self.batch_rows);
        while rows.len() < self.batch_rows
            && let Some(mut head) = self.heads.peek_mut()
        {
            let run = &mut self.runs[head.run];
            rows.extend(run.batch.map(|batch| (batch, head.row)));
            if head.row + 1 < head.keys.num_rows() {
                head.row += 1;
                head.prefix = leading(head.keys.row(head.row).data());
                continue;
            }
            match run.advance(head.run, &self.order, &mut self.batches)? {
                Some(next) => *head = next,
                None => drop(PeekMut::pop(head)),
            }
        }
        let merged = self.order.gather(&self.batches, &rows)?;
        let used = std::mem::take(&mut self.batches);
        for batch in self.runs.iter_mut().filter_map(|run| run.batch.as_mut()) {
            self.batches.push(used[*batch].clone());
            *batch = self.batches.len() - 1;
        }
        Ok(merged)
    }
}

impl Iterator for Merge {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.heads.is_empty()).then(|| self.next_batch())
    }
}

impl Run {
    /// Moves on to the run's next batch, which is never empty.
    fn advance(
        &mut self,
        run: usize,
        order: &Order,
        batches: &mut Vec<RecordBatch>,
    ) -> Result<Option<Head>> {
        self.batch = None;
        let Some(batch) = self.rest.next().transpose()? else { return Ok(None) };
        let keys = Box::new(order.keys(&batch)?);
        self.batch = Some(batches.len());
        batches.push(batch);
        Ok(Some(Head { prefix: leading(keys.row(0).data()), keys, row: 0, run }))
    }
}

impl Ord for Head {
    fn cmp(&self, other: &Self) -> Ordering {
        let whole_keys = || other.keys.row(other.row).cmp(&self.keys.row(self.row));
        other.prefix.cmp(&self.prefix).then_with(whole_keys).then(other.run.cmp(&self.run))
    }
}

impl PartialOrd for Head {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head {}
