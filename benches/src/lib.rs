//! What the Rust halves of the benchmarks share. The Python modules beside this crate drive them.

use std::time::{Duration, Instant};

/// The best time of `work` in milliseconds, over at least three runs and a second.
pub fn best_time(work: impl FnMut()) -> f64 {
    best_time_after(|| {}, work)
}

/// As [`best_time`], with `prepare` run before each run, off the clock.
pub fn best_time_after(mut prepare: impl FnMut(), mut work: impl FnMut()) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_secs(1) {
        prepare();
        let run = Instant::now();
        work();
        (best, runs) = (best.min(run.elapsed()), runs + 1);
    }
    best.as_secs_f64() * 1000.0
}
