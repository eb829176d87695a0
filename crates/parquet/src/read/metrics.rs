//! Counts of what a scan read and skipped.

use std::sync::atomic::{AtomicU64, Ordering};

/// What a scan has read so far, beside what there is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScanMetrics {
    /// The row groups in the file.
    pub row_groups_total: u64,
    /// Those that statistics, bloom filters, the page index and dictionaries could not rule out.
    pub row_groups_read: u64,
    /// The data pages of the wanted columns, in the row groups read.
    pub pages_total: u64,
    /// Those that were decompressed.
    pub pages_read: u64,
    /// The bytes of pages, indexes and bloom filters. The footer is not counted.
    pub bytes_read: u64,
}

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Shared by the decoders of one scan.
#[derive(Default)]
pub(crate) struct Counters {
    pub row_groups_read: Counter,
    pub pages_total: Counter,
    pub pages_read: Counter,
    pub bytes_read: Counter,
}

impl Counters {
    pub fn snapshot(&self, row_groups_total: usize) -> ScanMetrics {
        ScanMetrics {
            row_groups_total: row_groups_total as u64,
            row_groups_read: self.row_groups_read.get(),
            // A footer may declare fewer pages than there turn out to be.
            pages_total: self.pages_total.get().max(self.pages_read.get()),
            pages_read: self.pages_read.get(),
            bytes_read: self.bytes_read.get(),
        }
    }
}
