//! Runs blocking readers beside the async runtime.
//!
//! They get threads of their own: a runtime waits for its blocking pool when it shuts down, and a
//! read from a pipe may never return.

use std::panic::resume_unwind;
use std::thread::JoinHandle;

use futures::stream::{self, BoxStream, StreamExt};
use lakebed_core::{Context, Error, Result};
use tokio::sync::{mpsc, oneshot};

use crate::Progress;

/// The result of `work`. If the future is dropped first, reads counted by `progress` start to fail.
pub(crate) async fn run<T: Send + 'static, E: From<Error> + Send + 'static>(
    progress: &Progress,
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    let (sender, receiver) = oneshot::channel();
    let thread = spawn(move || drop(sender.send(work())))?;
    let mut waiting = Waiting(Some(progress));
    let result = receiver.await;
    waiting.0 = None;
    join(thread);
    result.map_err(Error::storage)?
}

/// The items of the iterator that `start` makes, read up to `ahead` before they are asked for.
pub(crate) fn stream<T: Send + 'static, I: Iterator<Item = T>>(
    ahead: usize,
    start: impl FnOnce() -> I + Send + 'static,
) -> Result<BoxStream<'static, T>> {
    let (sender, receiver) = mpsc::channel(ahead);
    let thread = spawn(move || drop(start().try_for_each(|item| sender.blocking_send(item))))?;
    let items = stream::unfold((receiver, thread), async |(mut receiver, thread)| {
        let Some(item) = receiver.recv().await else {
            // A thread that panicked must not pass for the end of the input.
            join(thread);
            return None;
        };
        Some((item, (receiver, thread)))
    });
    Ok(items.boxed())
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let builder = std::thread::Builder::new().name("lakebed-import".into());
    builder.spawn(work).context(|| "starting a thread")
}

fn join(thread: JoinHandle<()>) {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic));
}

struct Waiting<'a>(Option<&'a Progress>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(progress) = self.0 {
            progress.abandon();
        }
    }
}
