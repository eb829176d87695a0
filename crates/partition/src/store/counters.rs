//! Counts of the I/O performed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;

/// Requests made and bytes received. A read of a local file counts as a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IoCounts {
    /// Requests of every kind.
    pub requests: u64,
    /// Bytes of files that came from the store, and so not from the cache.
    pub bytes_read: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Counters {
    requests: AtomicU64,
    bytes_read: AtomicU64,
}

impl Counters {
    pub fn starting_at(counts: IoCounts) -> Self {
        Self { requests: counts.requests.into(), bytes_read: counts.bytes_read.into() }
    }

    pub fn request(&self, bytes_read: usize) {
        self.requests.fetch_add(1, Relaxed);
        self.bytes_read.fetch_add(bytes_read as u64, Relaxed);
    }

    pub fn add(&self, counts: IoCounts) {
        self.requests.fetch_add(counts.requests, Relaxed);
        self.bytes_read.fetch_add(counts.bytes_read, Relaxed);
    }

    pub fn get(&self) -> IoCounts {
        IoCounts {
            requests: self.requests.load(Relaxed),
            bytes_read: self.bytes_read.load(Relaxed),
        }
    }
}
