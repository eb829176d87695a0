//! An ordered parallel map over a stream, in bounded memory.

/// Maps `items` on rayon's current pool, `at_once` at a time, while the calling thread reads the
/// next ones. Ends after the first error.
pub(crate) fn map_in_order<T: Send, U: Send, E: Send>(
    items: impl Iterator<Item = Result<T, E>>,
    at_once: usize,
    work: impl Fn(T) -> Result<U, E> + Sync,
) -> impl Iterator<Item = Result<U, E>> {
    let mut items = until_error(items);
    let mut waiting: Option<Vec<Result<T, E>>> = None;
    let waves = std::iter::from_fn(move || {
        let mut read = || items.by_ref().take(at_once).collect::<Vec<_>>();
        let wave =
            Some(waiting.take().unwrap_or_else(&mut read)).filter(|wave| !wave.is_empty())?;
        let mut results: Vec<Option<Result<U, E>>> = wave.iter().map(|_| None).collect();
        rayon::in_place_scope(|scope| {
            for (item, result) in wave.into_iter().zip(&mut results) {
                let work = &work;
                scope.spawn(move |_| *result = Some(item.and_then(work)));
            }
            waiting = Some(read());
        });
        Some(results.into_iter().flatten())
    });
    until_error(waves.flatten())
}

/// Ends after the first error, without asking `items` for another.
pub(crate) fn until_error<T, E>(
    mut items: impl Iterator<Item = Result<T, E>>,
) -> impl Iterator<Item = Result<T, E>> {
    let mut ended = false;
    std::iter::from_fn(move || {
        let item = if ended { None } else { items.next() };
        ended = !matches!(item, Some(Ok(_)));
        item
    })
}
