//! How far an import has come.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

/// What an import is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Finding the sources, and reading their start.
    #[default]
    Opening,
    /// Reading all of the input to settle its types, because its start was not enough.
    Inferring,
    /// Reading rows and writing them.
    Writing,
    /// Every row is read; sorted rows and the last files are being written.
    Finishing,
    /// The files are written and the commit has begun. It is too late to stop cleanly.
    Committing,
}

/// A view of an import's progress that any thread may poll. The counts start again when a pass
/// over the input does.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    phase: Mutex<Phase>,
    rows: AtomicU64,
    bytes: AtomicU64,
    /// Zero if unknown.
    total_bytes: AtomicU64,
    abandoned: AtomicBool,
}

impl Progress {
    /// What the import is doing.
    pub fn phase(&self) -> Phase {
        *self.0.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Rows given to the target's writer.
    pub fn rows(&self) -> u64 {
        self.0.rows.load(Relaxed)
    }

    /// Bytes of the sources read, as stored.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    /// The size of the sources, if they are all CSV or JSON files.
    pub fn total_bytes(&self) -> Option<u64> {
        Some(self.0.total_bytes.load(Relaxed)).filter(|&total| total > 0)
    }

    pub(crate) fn enter(&self, phase: Phase) {
        *self.0.phase.lock().unwrap_or_else(PoisonError::into_inner) = phase;
        if matches!(phase, Phase::Inferring | Phase::Writing) {
            self.0.rows.store(0, Relaxed);
            self.0.bytes.store(0, Relaxed);
        }
    }

    pub(crate) fn set_total_bytes(&self, total: Option<u64>) {
        self.0.total_bytes.store(total.unwrap_or(0), Relaxed);
    }

    pub(crate) fn add_rows(&self, rows: usize) {
        self.0.rows.fetch_add(rows as u64, Relaxed);
    }

    /// Counts bytes read. Fails once nobody waits for them, which ends the reading thread.
    pub(crate) fn add_bytes(&self, bytes: u64) -> io::Result<()> {
        self.0.bytes.fetch_add(bytes, Relaxed);
        if self.0.abandoned.load(Relaxed) {
            Err(io::Error::other("the import was stopped"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn abandon(&self) {
        self.0.abandoned.store(true, Relaxed);
    }
}
