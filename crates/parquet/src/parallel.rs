//! The one place where work fans out over rayon's pool.

use lakebed_core::Result;
use rayon::prelude::*;

/// `requested`, or else the size of the current pool, which is not started unless it is needed.
pub(crate) fn threads(requested: Option<usize>) -> usize {
    match requested {
        Some(1) => 1,
        _ => rayon::current_num_threads().min(requested.unwrap_or(usize::MAX)),
    }
}

/// Runs `work` on each item. The error is that of the first item to have one, however they ran.
pub(crate) fn map<T: Send, R: Send>(
    items: &mut [T],
    in_parallel: bool,
    work: impl Fn(&mut T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    if !in_parallel || items.len() < 2 {
        return items.iter_mut().map(work).collect();
    }
    // Items differ widely in cost, so each must be free to move to an idle thread.
    let piece = items.len().div_ceil(64);
    let results: Vec<_> = items.par_iter_mut().with_max_len(piece).map(work).collect();
    results.into_iter().collect()
}
