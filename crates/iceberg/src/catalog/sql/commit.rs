//! Commits: write the next metadata file, then swap the table's pointer to it.

use std::collections::HashSet;
use std::sync::Arc;

use lakebed_core::{Context, Error, ErrorKind, Result};
use lakebed_partition::Location;

use super::rows::{Rows, no_table};
use super::{SqliteCatalog, places};
use crate::catalog::{Commit, LoadedTable, TableName, metadata_file};
use crate::spec::MetadataLogEntry;

/// How often a commit is applied anew when another swaps first yet its requirements still hold.
const ATTEMPTS: usize = 10;

const DELETE_AFTER_COMMIT: &str = "write.metadata.delete-after-commit.enabled";

/// One table's part in an attempt.
struct Change {
    name: TableName,
    base: Option<LoadedTable>,
    next: LoadedTable,
    /// The new metadata file; none if the commit only has requirements.
    written: Option<Location>,
}

impl SqliteCatalog {
    /// Applies commits to several tables, all or none, and gives the tables in the same order.
    ///
    /// # Errors
    /// As [`commit_table`](crate::catalog::Catalog::commit_table), and `InvalidInput` if a table
    /// comes twice.
    pub async fn commit_tables(
        &self,
        commits: &[(&TableName, &Commit)],
    ) -> Result<Vec<LoadedTable>> {
        let mut seen = HashSet::new();
        if let Some((name, _)) = commits.iter().find(|(name, _)| !seen.insert(*name)) {
            return Err(Error::invalid_input(format!("one transaction changes {name} twice")));
        }
        for _ in 0..ATTEMPTS {
            let mut changes = Vec::new();
            let swapped = self.attempt(commits, &mut changes).await;
            match swapped {
                Ok(true) => {
                    for change in &changes {
                        self.delete_old_metadata(change).await;
                    }
                    return Ok(changes.into_iter().map(|change| change.next).collect());
                }
                Err(error) if error.kind() == ErrorKind::CommitUnknown => return Err(error),
                _ => {}
            }
            for file in changes.iter().filter_map(|change| change.written.as_ref()) {
                // Nothing points to it, so at worst it is left for a vacuum.
                let _ = file.delete().await;
            }
            swapped?;
        }
        Err(Error::conflict("other commits keep changing the table"))
    }

    /// Whether the pointers were swapped; they are not if one has moved since it was read.
    async fn attempt(
        &self,
        commits: &[(&TableName, &Commit)],
        changes: &mut Vec<Change>,
    ) -> Result<bool> {
        for (name, commit) in commits {
            changes.push(self.prepare(name, commit).await?);
        }
        let file = |table: &LoadedTable| table.metadata_location.clone();
        let swaps: Vec<_> = changes
            .iter()
            .map(|it| (it.name.clone(), it.base.as_ref().and_then(file), file(&it.next)))
            .collect();
        let swap_all = move |rows: &Rows| {
            for (name, from, _) in &swaps {
                if rows.pointer(name)? != *from {
                    return Ok(false);
                }
            }
            for swap in &swaps {
                match swap {
                    (name, None, Some(to)) => rows.insert_table(name, to)?,
                    (name, Some(from), Some(to)) if from != to => rows.move_pointer(name, to)?,
                    _ => {}
                }
            }
            Ok(true)
        };
        self.database.write(swap_all).await
    }

    async fn prepare(&self, name: &TableName, commit: &Commit) -> Result<Change> {
        let (name, base) = (name.clone(), self.find(name).await?);
        if base.is_none() && !commit.is_create() {
            return Err(no_table(&name));
        }
        let previous = base.as_ref().and_then(|base| base.metadata_location.as_deref());
        let metadata = commit
            .apply(base.as_ref().map(|base| &*base.metadata).zip(previous))
            .context(|| &name)?;
        if let Some(next) = base.clone().filter(|_| commit.updates.is_empty()) {
            return Ok(Change { name, base, next, written: None });
        }
        let root = self.places.locate_table(&metadata.location)?;
        let (file, recorded) = metadata_file::write(&root, &metadata, previous).await?;
        let next =
            LoadedTable { metadata: Arc::new(metadata), metadata_location: Some(recorded), root };
        Ok(Change { name, base, next, written: Some(file) })
    }

    /// Deletes the files that the commit pushed out of the metadata log, if the table asks for that.
    async fn delete_old_metadata(&self, Change { base, next, .. }: &Change) {
        let Some(base) =
            base.as_ref().filter(|_| places::says(&next.metadata, DELETE_AFTER_COMMIT, "true"))
        else {
            return;
        };
        let is_dropped = |entry: &&MetadataLogEntry| !next.metadata.metadata_log.contains(entry);
        let dropped = base.metadata.metadata_log.iter().filter(is_dropped);
        let paths =
            dropped.filter_map(|entry| self.places.path_in(&entry.metadata_file, &next.root));
        let paths: Vec<_> = paths.filter(|path| metadata_file::stem(path).is_some()).collect();
        // The commit has landed, whatever becomes of these.
        let _ = next.root.delete_all(paths).await;
    }
}
