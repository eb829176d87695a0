//! Where a file's bytes go. They can wait, so that writing one row group overlaps encoding the next.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use lakebed_core::Result;

pub(super) struct Sink<W> {
    pub inner: W,
    /// The length of the file so far, with what waits.
    pub position: u64,
    waiting: VecDeque<Vec<u8>>,
    waiting_bytes: usize,
}

impl<W: Write> Sink<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, position: 0, waiting: VecDeque::new(), waiting_bytes: 0 }
    }

    pub fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    /// Queues `bytes`, and returns their offset in the file.
    pub fn put(&mut self, bytes: Vec<u8>) -> u64 {
        let offset = self.position;
        self.position += bytes.len() as u64;
        self.waiting_bytes += bytes.len();
        self.waiting.push_back(bytes);
        offset
    }

    /// Writes until no more than `bytes` wait.
    pub fn write_down_to(&mut self, bytes: usize) -> Result<()> {
        self.write_while(|sink| sink.waiting_bytes > bytes)
    }

    /// Runs `work` on rayon's pool, and writes for as long as it takes.
    pub fn write_during(&mut self, work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
        let (mut worked, is_done) = (Ok(()), AtomicBool::new(false));
        let written = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                worked = work();
                is_done.store(true, Ordering::Relaxed);
            });
            self.write_while(|_| !is_done.load(Ordering::Relaxed))
        });
        written.and(worked)
    }

    fn write_while(&mut self, goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        while goes_on(self)
            && let Some(bytes) = self.waiting.pop_front()
        {
            self.waiting_bytes -= bytes.len();
            self.inner.write_all(&bytes)?;
        }
        Ok(())
    }
}
