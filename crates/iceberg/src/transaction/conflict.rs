//! Moves a transaction on top of the commits that got in before it, if they changed nothing that
//! it read.
//!
//! Its reads are made again and must find the same files with the same deletes. Unlike a walk
//! through the snapshots in between, that holds up when those have expired or been rolled back.

use std::collections::{HashMap, HashSet};

use lakebed_core::{Error, Filter, Result};

use super::Transaction;
use crate::Table;
use crate::catalog::{Commit, Update};
use crate::read::{LiveFile, Survey};
use crate::spec::TableMetadata;

/// The part of a table that a commit depends on.
#[derive(Debug)]
pub(crate) enum Read {
    /// The rows that match a filter, or all.
    Rows(Option<Filter>),
    /// These partitions of the current spec.
    Partitions(HashSet<String>),
}

impl Read {
    pub(super) async fn survey(&self, table: &Table) -> Result<Survey> {
        let keys = match self {
            Self::Rows(filter) => return table.survey(filter.as_ref()).await,
            Self::Partitions(keys) => keys,
        };
        let mut survey = table.survey(None).await?;
        if !keys.is_empty()
            && survey.files.iter().any(|file| file.entry.spec_id != table.metadata.default_spec_id)
        {
            return Err(Error::invalid_input(
                "some files have an earlier partitioning, so whole partitions cannot be replaced; use --replace-where",
            ));
        }
        survey.files.retain(|file| keys.contains(&file.entry.partition_key()));
        Ok(survey)
    }
}

fn conflict(what: impl std::fmt::Display) -> Error {
    Error::conflict(format!("another commit has {what}; nothing was changed"))
}

/// Whether `updates` would change nothing of `table`.
pub(super) fn is_in_effect(table: &TableMetadata, updates: &[Update]) -> bool {
    let after = table.clone().updated(updates);
    after.is_ok_and(|after| {
        TableMetadata { last_updated_ms: table.last_updated_ms, ..after } == *table
    })
}

impl Transaction {
    pub(super) async fn rebase(&mut self, newer: Table) -> Result<()> {
        if self.definition.is_create() {
            self.join(&newer.metadata)?;
        } else if newer.metadata.table_uuid != self.base.metadata.table_uuid
            && !self.base.metadata.table_uuid.is_empty()
        {
            return Err(conflict("replaced the table"));
        } else if !self.definition.updates.is_empty()
            && is_in_effect(&newer.metadata, &self.definition.updates)
        {
            self.definition = Commit::default();
        }
        self.definition
            .requirements
            .iter()
            .try_for_each(|requirement| requirement.check(&newer.metadata))?;
        let mut next = newer.after(&self.definition)?;
        if self.restores {
            if newer.snapshot_id != self.base.snapshot_id {
                return Err(conflict("changed the table"));
            }
            next.snapshot_id = self.next.snapshot_id;
            next.snapshot().ok_or_else(|| conflict("expired the snapshot"))?;
        }
        self.check_definition(&next)?;
        (self.base, self.next) = (newer, next);
        match self.is_repeat() {
            true => Ok(()),
            false => self.check_reads().await,
        }
    }

    /// Turns the creation of a table into an append to the one that is there.
    fn join(&mut self, there: &TableMetadata) -> Result<()> {
        let ours = &self.next.metadata;
        let is_equal = ours.location == there.location
            && ours.schema(ours.current_schema_id)?.is_like(there.schema(there.current_schema_id)?)
            && ours.spec(ours.default_spec_id)? == there.spec(there.default_spec_id)?
            && ours.sort_order(ours.default_sort_order_id)?
                == there.sort_order(there.default_sort_order_id)?;
        if !(self.may_join && is_equal) {
            return Err(Error::conflict("there is an Iceberg table already"));
        }
        self.definition.requirements.clear();
        self.definition.updates.retain(|update| matches!(update, Update::SetProperties { .. }));
        Ok(())
    }

    /// Checks that what was written and read means the same in `next`. Field ids keep new files
    /// valid under any schema, but a filter goes by names.
    fn check_definition(&self, next: &Table) -> Result<()> {
        let (ours, theirs) = (&self.next.metadata, &next.metadata);
        let specs: HashSet<_> = self.added.iter().map(|entry| entry.spec_id).collect();
        match () {
            _ if ours.format_version != theirs.format_version => {
                Err(conflict("changed the format version"))
            }
            _ if specs.iter().any(|id| ours.spec(*id).ok() != theirs.spec(*id).ok()) => {
                Err(conflict("changed the partitioning"))
            }
            _ if !self.reads.is_empty() && !self.next.fields()?.is_like(next.fields()?) => {
                Err(conflict("changed the schema"))
            }
            _ => Ok(()),
        }
    }

    async fn check_reads(&mut self) -> Result<()> {
        let mut found = HashMap::new();
        for read in &self.reads {
            let files = read.survey(&self.next).await?.files;
            found.extend(
                files.into_iter().map(|file| (self.next.paths.relative(&file.entry.path), file)),
            );
        }
        if let Some(path) =
            found.keys().find(|path| self.changes_rows && !self.planned.contains_key(*path))
        {
            return Err(conflict(format!(
                "added {path}, which may hold rows that this one is about"
            )));
        }
        for (path, before) in self
            .planned
            .iter()
            .filter(|(path, _)| self.changes_rows || self.losses.contains_key(*path))
        {
            let now =
                found.get(path).ok_or_else(|| conflict(format!("removed or rewritten {path}")))?;
            if deletes(now) != deletes(before) {
                return Err(conflict(format!("deleted rows of {path}")));
            }
        }
        // The files may have moved to other manifests.
        self.planned = found;
        Ok(())
    }
}

fn deletes(file: &LiveFile) -> HashSet<(&str, Option<u64>)> {
    file.deletes.iter().map(|delete| delete.key()).collect()
}
