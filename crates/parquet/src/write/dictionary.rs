//! Builds a column chunk's dictionary.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow_array::BinaryViewArray;
use bytemuck::Pod;
use foldhash::fast::RandomState;

use super::hash_table::{EMPTY, HashTable};
use super::values::{INLINE, Values, bytes_of};
use crate::encoding::{bitpack, plain};
use crate::kernel;

pub(super) struct Dictionary {
    /// The entries, as the dictionary page holds them.
    plain: Vec<u8>,
    /// Where each entry starts in `plain`, and where the last ends.
    starts: Vec<u32>,
    /// The column's.
    width: Option<usize>,
    limit: usize,
    /// Set when an entry was refused for lack of room.
    overflowed: bool,
    lookup: Lookup,
}

/// What finds the entries, and is of no use once the last is in.
#[derive(Default)]
struct Lookup {
    hasher: RandomState,
    table: HashTable,
    /// The view of each byte array. Short ones are compared by this alone.
    views: Vec<u128>,
    /// Integers of a small range need no hashing: this has the entries of those from `window_start`.
    window: Vec<u32>,
    window_start: i64,
}

impl Dictionary {
    /// It takes up to `limit` bytes, or one entry of any size.
    pub fn new(width: Option<usize>, limit: usize) -> Self {
        Self {
            plain: Vec::new(),
            starts: vec![0],
            width,
            limit,
            overflowed: false,
            lookup: Lookup::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    /// The bits of an index.
    pub fn index_width(&self) -> usize {
        bitpack::width_of(self.len().saturating_sub(1) as u64).max(1)
    }

    pub fn memory(&self) -> usize {
        let Lookup { table, views, window, .. } = &self.lookup;
        self.plain.capacity()
            + table.bytes()
            + 16 * views.capacity()
            + 4 * (window.len() + self.starts.capacity())
    }

    /// Appends the index of each value in `range`, adding entries as needed. If they do not fit,
    /// it adds and appends nothing, returns false, and can take no more.
    pub fn intern(&mut self, values: &Values, range: Range<usize>, indices: &mut Vec<u32>) -> bool {
        let (entries, appended) = (self.len(), indices.len());
        match values {
            Values::Booleans(flags) => self.intern_numbers(&flags[range], indices),
            Values::Four(values) => self.intern_numbers(&values[range], indices),
            Values::Eight(values) => self.intern_numbers(&values[range], indices),
            Values::Views(views, array) => self.intern_views(&views[range], array, indices),
        }
        if self.overflowed {
            self.plain.truncate(self.starts[entries] as usize);
            self.starts.truncate(entries + 1);
            self.lookup = Lookup::default();
            indices.truncate(appended);
        }
        !self.overflowed
    }

    /// Whether the value at position `at` has an entry.
    pub fn contains(&self, values: &Values, at: usize) -> bool {
        let Lookup { hasher, table, .. } = &self.lookup;
        let (hash, bytes) = match values {
            Values::Booleans(all) => (hasher.hash_one(i64::from(all[at])), &all[at..=at]),
            Values::Four(all) => {
                (hasher.hash_one(i64::from(all[at])), bytemuck::bytes_of(&all[at]))
            }
            Values::Eight(all) => (hasher.hash_one(all[at]), bytemuck::bytes_of(&all[at])),
            Values::Views(views, array) => match bytes_of(&views[at], array) {
                short if short.len() <= INLINE => (hasher.hash_one(views[at]), short),
                long => (hasher.hash_one(long), long),
            },
        };
        let prefix = if self.width.is_some() { 0 } else { plain::LENGTH_BYTES };
        table.find(hash as u32, |entry| self.stored(entry)[prefix..] == *bytes).is_some()
    }

    /// Whether it looks set to overflow, by how rarely `seen` values have repeated: among `n` random
    /// draws from `N` values, about `n² / 2N` do.
    pub fn will_overflow(&self, seen: usize) -> bool {
        let repeats = seen.saturating_sub(self.len()).max(1);
        let distinct = (seen as f64).powi(2) / (2 * repeats) as f64;
        repeats < seen / 8
            && distinct * self.plain.len() as f64 > self.limit as f64 * self.len() as f64
    }

    /// The entries for `indices`, as PLAIN.
    pub fn gather(&self, indices: &[u32]) -> Vec<u8> {
        fn fixed<const N: usize>(plain: &[u8], indices: &[u32]) -> Vec<u8> {
            let entries = plain.as_chunks::<N>().0;
            Vec::from_iter(indices.iter().map(|&index| entries[index as usize])).into_flattened()
        }
        match self.width {
            Some(4) => fixed::<4>(&self.plain, indices),
            Some(8) => fixed::<8>(&self.plain, indices),
            _ => Vec::from_iter(indices.iter().map(|&index| self.stored(index as usize))).concat(),
        }
    }

    /// `indices` without repeats.
    pub fn distinct(&self, indices: &[u32]) -> Vec<u32> {
        let mut used = vec![false; self.len()];
        if self.len() * 8 < indices.len() {
            indices.iter().for_each(|&index| used[index as usize] = true);
            return (0..).zip(used).filter_map(|(index, used)| used.then_some(index)).collect();
        }
        let (mut distinct, mut count) = (vec![0; indices.len() + 1], 0);
        for &index in indices {
            distinct[count] = index;
            count += usize::from(!std::mem::replace(&mut used[index as usize], true));
        }
        distinct.truncate(count);
        distinct
    }

    /// An entry as PLAIN, with its length if it has one.
    #[inline(always)]
    pub fn stored(&self, entry: usize) -> &[u8] {
        &self.plain[self.starts[entry] as usize..self.starts[entry + 1] as usize]
    }

    fn intern_numbers<T: Pod + Ord + Into<i64>>(&mut self, values: &[T], indices: &mut Vec<u32>) {
        if !self.lookup.move_window_over(values) {
            return indices.extend(values.iter().map(|&value| self.number(value)));
        }
        let (mut window, start) =
            (std::mem::take(&mut self.lookup.window), self.lookup.window_start);
        let slots = &mut window[..];
        indices.extend(values.iter().map(|&value| {
            let entry = &mut slots[value.into().wrapping_sub(start) as usize];
            if *entry == EMPTY {
                *entry = self.number_outside_window(value);
            }
            *entry
        }));
        self.lookup.window = window;
    }

    #[cold]
    fn number_outside_window<T: Pod + Into<i64>>(&mut self, value: T) -> u32 {
        self.number(value)
    }

    #[inline(always)]
    fn number<T: Pod + Into<i64>>(&mut self, value: T) -> u32 {
        let (hash, bytes) =
            (self.lookup.hasher.hash_one(value.into()) as u32, bytemuck::bytes_of(&value));
        let is_it = |entry: usize| self.plain[entry * bytes.len()..][..bytes.len()] == *bytes;
        self.lookup.table.find(hash, is_it).unwrap_or_else(|| self.add(hash, bytes))
    }

    fn intern_views(&mut self, views: &[u128], array: &BinaryViewArray, indices: &mut Vec<u32>) {
        let mut last_long = (0, 0);
        indices.extend(views.iter().map(|view| {
            if *view as u32 as usize <= INLINE {
                let hash = self.lookup.hasher.hash_one(view) as u32;
                let found = self.lookup.table.find(hash, |entry| self.lookup.views[entry] == *view);
                return found.unwrap_or_else(|| self.add_view(hash, view, array));
            }
            // One view repeated may stand for far more bytes than there is time to hash.
            if last_long.0 != *view && !self.overflowed {
                last_long = (*view, self.long_view(view, array));
            }
            last_long.1
        }));
    }

    #[inline(always)]
    fn long_view(&mut self, view: &u128, array: &BinaryViewArray) -> u32 {
        let value = bytes_of(view, array);
        let hash = self.lookup.hasher.hash_one(value) as u32;
        let is_it = |entry: usize| {
            self.lookup.views[entry] as u64 == *view as u64 && self.stored(entry).ends_with(value)
        };
        self.lookup.table.find(hash, is_it).unwrap_or_else(|| self.add_view(hash, view, array))
    }

    #[inline(never)]
    fn add_view(&mut self, hash: u32, view: &u128, array: &BinaryViewArray) -> u32 {
        self.lookup.views.push(*view);
        self.add(hash, bytes_of(view, array))
    }

    /// Once it has overflowed, the index that it returns means nothing.
    #[inline(never)]
    fn add(&mut self, hash: u32, value: &[u8]) -> u32 {
        let entry = self.len() as u32;
        let limit = if entry == 0 { i32::MAX as usize } else { self.limit };
        self.overflowed |= self.plain.len() + value.len() > limit;
        if !self.overflowed {
            match self.width {
                Some(_) => self.plain.extend_from_slice(value),
                None => plain::push_byte_array(value, &mut self.plain),
            }
            self.starts.push(self.plain.len() as u32);
            self.lookup.table.insert(hash, entry);
        }
        entry
    }
}

impl Lookup {
    /// Returns false if `values` are too far apart for a window to be worth its filling.
    fn move_window_over<T: Copy + Ord + Into<i64>>(&mut self, values: &[T]) -> bool {
        let Some(&first) = values.first() else { return false };
        let (low, high) = kernel::vectorized(
            #[inline(always)]
            || values.iter().fold((first, first), |(low, high), &it| (low.min(it), high.max(it))),
        );
        let (low, high): (i64, i64) = (low.into(), high.into());
        if low >= self.window_start && high.abs_diff(self.window_start) < self.window.len() as u64 {
            return true;
        }
        let span = high.abs_diff(low);
        if span > (16 * values.len()).min(1 << 18) as u64 {
            return false;
        }
        // The next values are likely to reach a little further.
        let margin = span / 8 + 8;
        self.window_start = low.saturating_sub_unsigned(margin);
        self.window.clear();
        self.window.resize((span + 2 * margin) as usize, EMPTY);
        true
    }
}
