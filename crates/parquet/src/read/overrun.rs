//! A batch holds whole rows, so its last may run past its bytes. The limits say by how much.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lakebed_core::{Error, Limits, Result};

/// One column's part in the overrun of a batch.
pub(crate) struct Overrun {
    /// That of all the columns that are read together.
    total: Arc<AtomicUsize>,
    own: usize,
    /// The size of the column's chunk in the file.
    stored_bytes: usize,
    limits: Limits,
}

impl Overrun {
    pub fn new(total: Arc<AtomicUsize>, stored_bytes: u64, limits: Limits) -> Self {
        Self { total, own: 0, stored_bytes: stored_bytes as usize, limits }
    }

    /// Starts on the next batch, for which `total` was set to zero.
    pub fn reset(&mut self) {
        self.own = 0;
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        let added = bytes.saturating_sub(self.own);
        self.own += added;
        let (stored, Limits { row_bytes, expansion, .. }) = (self.stored_bytes, self.limits);
        let message = if self.total.fetch_add(added, Ordering::Relaxed) + added > row_bytes {
            format!("one row is above the limit of {row_bytes} bytes")
        } else if bytes > stored.saturating_mul(expansion) {
            format!("one row expands {stored} bytes by more than the limit of {expansion} times")
        } else {
            return Ok(());
        };
        Err(Error::limit_exceeded(message))
    }
}
