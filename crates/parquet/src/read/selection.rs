//! Sets of rows: those that a caller selects, and the spans of them that become batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

/// A set of rows, by their positions in a file, counted from 0.
///
/// ```
/// use lakebed_parquet::RowSelection;
///
/// assert_eq!(RowSelection::from_positions([7, 2, 3]), RowSelection::from_ranges([2..4, 7..8]));
/// assert_eq!(RowSelection::except([0, 5], 9), RowSelection::from_ranges([1..5, 6..9]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowSelection {
    /// In order, with a gap after each.
    ranges: Arc<[Range<u64>]>,
}

impl RowSelection {
    /// The rows in `ranges`, which may overlap and come in any order.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        Self { ranges: merged(ranges, 0).into() }
    }

    /// The rows at `positions`.
    pub fn from_positions(positions: impl IntoIterator<Item = u64>) -> Self {
        // Neighbours are joined as they come, so that a long run takes no memory.
        let mut runs: Vec<Range<u64>> = Vec::new();
        for row in positions {
            match runs.last_mut() {
                Some(run) if run.end == row => run.end = row.saturating_add(1),
                _ => runs.push(row..row.saturating_add(1)),
            }
        }
        Self::from_ranges(runs)
    }

    /// The first `total_rows` rows, less those at `positions`.
    pub fn except(positions: impl IntoIterator<Item = u64>, total_rows: u64) -> Self {
        let left_out = Self::from_positions(positions);
        let starts = std::iter::once(0).chain(left_out.ranges.iter().map(|range| range.end));
        let ends = left_out.ranges.iter().map(|range| range.start).chain([total_rows]);
        Self::from_ranges(starts.zip(ends).map(|(start, end)| start..end.min(total_rows)))
    }

    /// The part within `rows`, counted from its start.
    pub(crate) fn within(&self, rows: Range<u64>) -> Vec<Range<u64>> {
        let first = self.ranges.partition_point(|range| range.end <= rows.start);
        let inside = self.ranges[first..].iter().take_while(|range| range.start < rows.end);
        let relative = |row: u64| row.clamp(rows.start, rows.end) - rows.start;
        inside.map(|range| relative(range.start)..relative(range.end)).collect()
    }
}

/// Joins sorted ranges that are at most `gap` apart.
pub(crate) fn merged(ranges: impl IntoIterator<Item = Range<u64>>, gap: u64) -> Vec<Range<u64>> {
    let mut merged: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start.saturating_sub(last.end) <= gap => {
                last.end = last.end.max(range.end)
            }
            _ => merged.push(range),
        }
    }
    merged
}

/// What two sorted lists of ranges share.
pub(crate) fn intersection(mut left: &[Range<u64>], mut right: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut shared = Vec::new();
    while let ([a, ..], [b, ..]) = (left, right) {
        shared.extend(Some(a.start.max(b.start)..a.end.min(b.end)).filter(|it| !it.is_empty()));
        if a.end <= b.end { left = &left[1..] } else { right = &right[1..] }
    }
    shared
}

/// Up to this many unwanted rows cost less to decode and drop than to skip.
pub(crate) const BRIDGED_GAP: u64 = 32;

/// Rows to decode together, and which of them to keep.
#[derive(Default)]
pub(crate) struct Span {
    pub ranges: Vec<Range<u64>>,
    /// A bit for each row of `ranges`. `None` keeps them all.
    pub mask: Option<BooleanBuffer>,
}

impl Span {
    /// Takes up to `rows` rows off the front of `wanted`.
    pub fn take(wanted: &mut VecDeque<Range<u64>>, rows: usize) -> Self {
        let (mut ranges, mut mask) = (Vec::<Range<u64>>::new(), BooleanBufferBuilder::new(0));
        while mask.len() < rows
            && let Some(next) = wanted.front_mut()
        {
            let length = (next.end - next.start).min((rows - mask.len()) as u64);
            match ranges.last_mut() {
                Some(last) if next.start - last.end <= BRIDGED_GAP => {
                    mask.append_n((next.start - last.end) as usize, false);
                    last.end = next.start + length;
                }
                _ => ranges.push(next.start..next.start + length),
            }
            mask.append_n(length as usize, true);
            next.start += length;
            wanted.pop_front_if(|next| next.is_empty());
        }
        Self { ranges, mask: Some(mask.finish()).filter(BooleanBuffer::has_false) }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The number of rows kept.
    pub fn kept(&self) -> usize {
        self.mask.as_ref().map_or_else(|| row_count(&self.ranges), BooleanBuffer::count_set_bits)
    }

    /// The rows kept.
    pub fn positions(&self) -> impl Iterator<Item = u64> {
        let rows = self.ranges.iter().flat_map(Range::clone).enumerate();
        rows.filter(|(index, _)| self.mask.as_ref().is_none_or(|mask| mask.value(*index)))
            .map(|it| it.1)
    }

    /// Takes off the first `rows` of the rows to decode.
    pub fn split_front(&mut self, rows: usize) -> Self {
        let total = row_count(&self.ranges);
        if rows == total {
            return std::mem::take(self);
        }
        let front = self.slices([(0, rows)], |mask| Some(mask.slice(0, rows)));
        *self = self.slices([(rows, total)], |mask| Some(mask.slice(rows, total - rows)));
        front
    }

    /// Keeps only the rows set in `mask`. If they lie in few enough runs, no others are decoded.
    pub fn narrow(mut self, mask: BooleanBuffer) -> Self {
        let run_starts =
            mask.bit_chunks().iter_padded().map(|word| (word & !(word << 1)).count_ones());
        // Each word may continue a run of the one before, which this counts again.
        let runs = (run_starts.sum::<u32>() as usize).saturating_sub(mask.count_set_bits() / 64);
        if runs <= 1 + mask.len() / (2 * BRIDGED_GAP as usize) {
            return self.slices(mask.set_slices(), |_| None);
        }
        self.mask = Some(mask);
        self
    }

    /// The rows whose indices among those to decode lie in `slices`, which are in order.
    fn slices(
        &self,
        slices: impl IntoIterator<Item = (usize, usize)>,
        mask: impl FnOnce(&BooleanBuffer) -> Option<BooleanBuffer>,
    ) -> Self {
        let (mut rest, mut passed, mut ranges) = (&self.ranges[..], 0, Vec::new());
        for (mut start, end) in slices.into_iter().map(|(start, end)| (start as u64, end as u64)) {
            while let (true, [range, later @ ..]) = (start < end, rest) {
                let stop = end.min(passed + range.end - range.start);
                if start < stop {
                    ranges.push(range.start + start - passed..range.start + stop - passed);
                    start = stop;
                } else {
                    (rest, passed) = (later, passed + range.end - range.start);
                }
            }
        }
        Self { ranges, mask: self.mask.as_ref().and_then(mask) }
    }
}

pub(crate) fn row_count(ranges: &[Range<u64>]) -> usize {
    ranges.iter().map(|range| (range.end - range.start) as usize).sum()
}
