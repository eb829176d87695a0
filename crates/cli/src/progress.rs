//! A progress bar on standard error, if that is a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends within the first tick shows no bar at all.
const TICK: Duration = Duration::from_millis(150);

/// How far some work has come. Without a total, it shows as a spinner.
pub struct Status {
    pub label: String,
    pub done: u64,
    pub total: Option<u64>,
}

/// Shows progress until it is dropped, and then clears its line.
pub struct Meter(Option<(Sender<()>, JoinHandle<()>)>);

impl Meter {
    pub fn start(status: impl Fn() -> Status + Send + 'static) -> Self {
        Self(stderr().is_terminal().then(|| {
            let (stop, stopped) = mpsc::channel();
            (stop, thread::spawn(move || show(status, &stopped)))
        }))
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn show(status: impl Fn() -> Status, stopped: &Receiver<()>) {
    let style = |template| ProgressStyle::with_template(template).expect("a valid template");
    let measured = style("{bar:32.cyan/dim} {percent:>3}%  {elapsed}  {wide_msg}");
    let measured = measured.progress_chars("█▉▊▋▌▍▎▏·");
    let endless = style("{spinner:.cyan} {elapsed}  {wide_msg}");
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let Status { label, done, total } = status();
        bar.set_style(if total.is_some() { measured.clone() } else { endless.clone() });
        bar.update(|state| {
            state.set_len(total.unwrap_or(u64::MAX));
            state.set_pos(done);
        });
        bar.set_message(label);
    }
}
