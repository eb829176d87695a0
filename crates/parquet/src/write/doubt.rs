//! Tells a dictionary that will overflow from one whose values come round in long cycles.
//!
//! Both start with hardly a repeat. So hashing stops, and a few of the next values are looked up
//! among the entries so far, until any cycle that fits would have come round.

use std::ops::Range;

use super::dictionary::Dictionary;
use super::values::Values;

/// One value in this many is looked up.
const STRIDE: usize = 61;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Doubt {
    /// Of the chunk so far, as a trial counts them.
    pub values: usize,
    pub plain_bytes: usize,
    hits: usize,
}

impl Doubt {
    pub fn new(values: usize, plain_bytes: usize) -> Self {
        Self { values, plain_bytes, hits: 0 }
    }

    /// Takes in the next values, which are `bytes` long as PLAIN.
    pub fn watch(&mut self, of: &Dictionary, values: &Values, range: Range<usize>, bytes: usize) {
        let to_next = self.values.next_multiple_of(STRIDE) - self.values;
        let probes = range.clone().skip(to_next).step_by(STRIDE);
        self.hits += probes.filter(|&at| of.contains(values, at)).count();
        self.values += range.len();
        self.plain_bytes += bytes;
    }

    /// Whether most of the entries seem to have come again.
    pub fn is_refuted(&self, of: &Dictionary) -> bool {
        self.hits * STRIDE >= of.len() / 4 * 3
    }

    /// Whether two cycles of any dictionary within `limit` have gone by.
    pub fn is_confirmed(&self, limit: usize) -> bool {
        self.plain_bytes / 2 > limit
    }
}
