//! The one place where work fans out over rayon's pool.

use std::cmp::Reverse;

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

/// As [`map`], starting the largest items first, so that no thread is left alone with one at the end.
pub(crate) fn map_largest_first<T: Send, R: Send>(
    items: &mut [T],
    in_parallel: bool,
    size: impl Fn(&T) -> usize,
    work: impl Fn(&mut T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    if !in_parallel {
        return map(items, false, work);
    }
    let mut by_size = Vec::from_iter(items.iter_mut().enumerate());
    by_size.sort_by_cached_key(|(_, item)| Reverse(size(item)));
    let mut results = map(&mut by_size, true, |(position, item)| Ok((*position, work(item))))?;
    results.sort_unstable_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}
