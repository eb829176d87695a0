//! Decides whether a commit still holds after another writer's has gone before it.

use std::collections::HashSet;
use std::sync::Arc;

use lakebed_core::{Error, Filter, Result};
use lakebed_partition::path_from_uri;

use super::Transaction;
use crate::Table;
use crate::actions::Add;
use crate::definition::Definition;
use crate::log::entry::Entry;
use crate::log::try_commit;
use crate::read::files::Files;
use crate::read::prune::Pruner;

/// A part of the table that a transaction depends on.
#[derive(Debug)]
pub(crate) enum Read {
    /// The rows that match a filter, or all.
    Rows(Option<Filter>),
    /// Whole partitions, by [`partition_key`].
    Partitions(HashSet<String>),
}

/// Equal for files of one partition, however their writers spelled its values.
pub(crate) fn partition_key(table: &Definition, file: &Add) -> Result<String> {
    Ok(format!("{:?}", table.partition_of(&file.partition_values)?))
}

impl Read {
    pub fn partitions_of(table: &Definition, files: &[Add]) -> Result<Self> {
        files
            .iter()
            .map(|file| partition_key(table, file))
            .collect::<Result<_>>()
            .map(Self::Partitions)
    }

    pub fn filter(&self) -> Option<&Filter> {
        match self {
            Self::Rows(filter) => filter.as_ref(),
            Self::Partitions(_) => None,
        }
    }

    /// Whether a file that the filter did not rule out is part of this read.
    pub fn covers(&self, table: &Definition, file: &Add) -> Result<bool> {
        match self {
            Self::Rows(_) => Ok(true),
            Self::Partitions(keys) => Ok(keys.contains(&partition_key(table, file)?)),
        }
    }
}

impl Transaction {
    /// Moves the base over all commits made since it, unless one of them conflicts.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        let mut base = match self.base.clone() {
            Some(base) => base,
            None if Table::exists(&self.root).await? => self.join().await?,
            None => return Ok(()),
        };
        let mut verified = false;
        while !self.is_repeat(&base) {
            let version = base.version + 1;
            let winner = try_commit(&self.root, version).await?;
            // Checked after the next version was found free: clean-up frees numbers too.
            if (winner.is_none() || !verified) && !base.is_in_log().await? {
                let latest = Table::load(&self.root, None).await?;
                self.check_unseen(&base, &latest)?;
                if std::mem::replace(&mut base, latest).version == base.version {
                    break;
                }
                continue;
            }
            verified = true;
            let Some(winner) = winner else { break };
            let reason = self.conflict(&base.definition, &winner)?;
            let operation = winner.info["operation"].as_str().unwrap_or("a commit").to_string();
            base = base.advanced(vec![winner], version)?;
            if let Some(reason) = reason.filter(|_| !self.is_repeat(&base)) {
                return Err(self.lost(format!("version {version} ({operation}) {reason}")));
            }
        }
        self.base = Some(base);
        Ok(())
    }

    /// Whether `table` already has the batch that this transaction's application ids name.
    pub(crate) fn is_repeat(&self, table: &Table) -> bool {
        self.entry.txns.iter().any(|txn| table.app_version(&txn.app_id) >= Some(txn.version))
    }

    fn lost(&self, why: impl std::fmt::Display) -> Error {
        Error::conflict(format!("{}: conflict: {why}; nothing was committed", self.root))
    }

    /// Turns the creation of a table into an append to the one that is there by now.
    async fn join(&mut self) -> Result<Table> {
        let table = Table::load(&self.root, None).await?;
        let (ours, theirs) = (&self.definition, &table.definition);
        let alike = ours.protocol == theirs.protocol
            && ours.fields == theirs.fields
            && ours.partitions == theirs.partitions
            && ours.metadata.configuration == theirs.metadata.configuration;
        if !(self.may_join && alike) {
            return Err(self.lost("a table has been created there"));
        }
        self.definition = Arc::clone(theirs);
        Ok(table)
    }

    /// Only a blind append can pass commits that are no longer there to be read.
    fn check_unseen(&self, base: &Table, latest: &Table) -> Result<()> {
        if base.metadata().id != latest.metadata().id {
            return Err(self.lost("the table has been replaced by another"));
        }
        let blind = self.reads.is_empty() && self.entry.domains.is_empty();
        if base.version == latest.version || (blind && base.definition.same_as(&latest.definition))
        {
            return Ok(());
        }
        Err(self.lost(format!("the commits after version {} have been cleaned up", base.version)))
    }

    /// What `winner` did that this transaction cannot follow.
    fn conflict(&self, before: &Definition, winner: &Entry) -> Result<Option<String>> {
        if winner.protocol.as_ref().is_some_and(|protocol| *protocol != before.protocol) {
            return Ok(Some("changed the table's protocol".into()));
        }
        if winner.metadata.as_ref().is_some_and(|metadata| *metadata != before.metadata) {
            return Ok(Some("changed the table's schema or properties".into()));
        }
        for theirs in &winner.domains {
            if self.entry.domains.iter().any(|ours| ours.domain == theirs.domain) {
                return Ok(Some(format!("also changed the domain `{}`", theirs.domain)));
            }
        }
        if self.reads.is_empty() {
            return Ok(None);
        }
        let read_all = self.reads.iter().any(|read| matches!(read, Read::Rows(None)));
        let removed = winner.removes.iter().map(|remove| &remove.path);
        for path in removed.chain(winner.adds.iter().map(|add| &add.path)) {
            let path = path_from_uri(path)?;
            let depends = match self.data_change {
                true => self.read_files.contains_key(&path),
                false => self.deletes.contains_key(&path),
            };
            if depends {
                return Ok(Some(format!("removed or changed {path}, which this operation read")));
            }
        }
        if !self.data_change {
            return Ok(None);
        }
        if let Some(remove) = winner.removes.first().filter(|_| read_all) {
            return Ok(Some(format!("removed {}, which this operation read", remove.path)));
        }
        let added: Vec<&Add> = winner.adds.iter().filter(|add| add.data_change).collect();
        for read in &self.reads {
            let mut files = Files::from_adds(&added)?;
            Pruner::new(&self.definition, read.filter()).prune(&mut files)?;
            for row in files.live {
                if read.covers(&self.definition, added[row])? {
                    let path = &added[row].path;
                    return Ok(Some(format!("added {path}, which this operation would have read")));
                }
            }
        }
        Ok(None)
    }
}
