//! What a snapshot says of its changes, and of the table after them.

use std::collections::HashSet;

use super::Transaction;
use crate::manifest::{Content, Entry, Manifest};
use crate::spec::Properties;

pub(crate) const ENGINE_NAME: &str = "engine-name";
pub(crate) const ENGINE: &str = "lakebed";
/// The caller's name for what made a snapshot, where the specification's four have none for it.
pub(crate) const OPERATION: &str = "lakebed.operation";
/// How many of `added-records` only moved, because their files were rewritten.
pub(crate) const COPIED_ROWS: &str = "lakebed.copied-records";

/// The keys of what was added, what was removed and the total, and each entry's share in them.
type Counter = (&'static str, &'static str, Option<&'static str>, fn(&Entry) -> u64);

fn rows_of(entry: &Entry, content: Content) -> u64 {
    if entry.content == content { entry.rows } else { 0 }
}

const COUNTERS: [Counter; 9] = [
    ("added-data-files", "deleted-data-files", None, |it| (it.content == Content::Data).into()),
    ("added-records", "deleted-records", None, |it| rows_of(it, Content::Data)),
    ("added-files-size", "removed-files-size", Some("total-files-size"), |it| {
        it.blob.map_or(it.size, |blob| blob.1)
    }),
    ("added-delete-files", "removed-delete-files", None, |it| (it.content != Content::Data).into()),
    ("added-dvs", "removed-dvs", None, |it| it.is_vector().into()),
    ("added-position-delete-files", "removed-position-delete-files", None, |it| {
        (it.content == Content::PositionDeletes && !it.is_vector()).into()
    }),
    ("added-equality-delete-files", "removed-equality-delete-files", None, |it| {
        (it.content == Content::EqualityDeletes).into()
    }),
    ("added-position-deletes", "removed-position-deletes", Some("total-position-deletes"), |it| {
        rows_of(it, Content::PositionDeletes)
    }),
    ("added-equality-deletes", "removed-equality-deletes", Some("total-equality-deletes"), |it| {
        rows_of(it, Content::EqualityDeletes)
    }),
];

pub(super) fn total(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.fold(0, u64::saturating_add)
}

impl Transaction {
    /// `manifests` are those of the new snapshot, of whose parent's `replaced` were rewritten.
    pub(super) fn summary(
        &self,
        removed: &[Entry],
        manifests: &[Manifest],
        replaced: usize,
    ) -> Properties {
        let mut counts = Vec::new();
        for (added_key, removed_key, total_key, share) in COUNTERS {
            let (more, less) =
                (total(self.added.iter().map(share)), total(removed.iter().map(share)));
            counts.extend(
                [(added_key, more), (removed_key, less)]
                    .into_iter()
                    .filter(|(_, count)| *count > 0),
            );
            // A total that the parent lacks could only be had by reading every manifest.
            let before = |key| self.next.snapshot().map_or(Some(0), |parent| parent.count(key));
            counts.extend(
                total_key.and_then(|key| {
                    Some((key, before(key)?.checked_add(more)?.checked_sub(less)?))
                }),
            );
        }
        counts.extend((self.copied_rows > 0).then_some((COPIED_ROWS, self.copied_rows)));
        let live = |holds_deletes, count: fn(&Manifest) -> Option<u64>| {
            total(manifests.iter().filter(|it| it.holds_deletes == holds_deletes).filter_map(count))
        };
        let partitions: HashSet<_> =
            self.added.iter().chain(removed).map(Entry::partition_key).collect();
        let created =
            manifests.iter().filter(|it| it.added_snapshot_id == self.snapshot_id).count();
        counts.extend([
            ("total-data-files", live(false, Manifest::live_files)),
            ("total-records", live(false, Manifest::live_rows)),
            ("total-delete-files", live(true, Manifest::live_files)),
            ("changed-partition-count", partitions.len() as u64),
            ("manifests-created", created as u64),
            ("manifests-kept", (manifests.len() - created) as u64),
            ("manifests-replaced", replaced as u64),
        ]);

        let adds_rows = self.added.iter().any(|entry| entry.content == Content::Data);
        let takes_rows =
            !removed.is_empty() || self.added.iter().any(|entry| entry.content != Content::Data);
        let operation = match (adds_rows, takes_rows) {
            _ if !self.changes_rows => "replace",
            (_, false) if !self.restores => "append",
            (false, true) => "delete",
            _ => "overwrite",
        };
        let mut words = vec![
            ("operation", operation),
            (ENGINE_NAME, ENGINE),
            ("engine-version", env!("CARGO_PKG_VERSION")),
        ];
        words.extend(
            self.operation
                .as_deref()
                .filter(|name| *name != operation)
                .map(|name| (OPERATION, name)),
        );
        let counts = counts.into_iter().map(|(key, count)| (key.into(), count.to_string()));
        counts.chain(words.into_iter().map(|(key, word)| (key.into(), word.into()))).collect()
    }
}
