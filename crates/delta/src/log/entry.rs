//! The actions of one log file, and their form as lines of JSON.

use std::collections::HashSet;
use std::hash::Hash;

use lakebed_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::actions::{
    Action, Add, Cdc, CheckpointMetadata, DomainMetadata, Metadata, Remove, Sidecar, Txn,
};
use crate::protocol::Protocol;

/// The key of `commitInfo` that holds how many other actions follow it. Without it, a commit
/// that was cut between two lines would look whole.
pub(crate) const ACTION_COUNT: &str = "lakebedActions";

/// The actions of a commit, a compaction or a checkpoint.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    /// Free-form provenance; null where there is none.
    pub info: Value,
    pub protocol: Option<Protocol>,
    pub metadata: Option<Metadata>,
    pub txns: Vec<Txn>,
    pub domains: Vec<DomainMetadata>,
    pub removes: Vec<Remove>,
    pub adds: Vec<Add>,
    pub changes: Vec<Cdc>,
    pub sidecars: Vec<Sidecar>,
    pub checkpoint: Option<CheckpointMetadata>,
    /// Whether a second protocol or metadata action replaced the first.
    pub redefined: bool,
    /// A checksum of the file, to know it again.
    pub digest: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an action")]
struct Line {
    commit_info: Option<Value>,
    protocol: Option<Protocol>,
    meta_data: Option<Metadata>,
    txn: Option<Txn>,
    domain_metadata: Option<DomainMetadata>,
    remove: Option<Remove>,
    add: Option<Add>,
    cdc: Option<Cdc>,
    sidecar: Option<Sidecar>,
    checkpoint_metadata: Option<CheckpointMetadata>,
}

impl Entry {
    /// Parses a whole log file, which must be neither empty nor cut short.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut entry = Self { digest: crc32fast::hash(bytes), ..Self::default() };
        let lines = entry.extend_from_json(bytes)?;
        if lines == 0 {
            return Err(Error::corrupt("the file is empty"));
        }
        match entry.info[ACTION_COUNT].as_u64() {
            Some(count) if count >= lines => Err(Error::corrupt(format!(
                "the file is cut short: it holds {} of its {count} actions",
                lines - 1
            ))),
            _ => Ok(entry),
        }
    }

    /// Adds the actions of `bytes`, and returns how many lines there were.
    pub fn extend_from_json(&mut self, bytes: &[u8]) -> Result<u64> {
        let mut lines = 0;
        for line in serde_json::Deserializer::from_slice(bytes).into_iter::<Line>() {
            let line = line.map_err(|error| match error.is_eof() {
                true => Error::corrupt(format!("the file is cut short in line {}", error.line())),
                false => Error::corrupt(format!("not a valid action: {error}")),
            })?;
            lines += 1;
            if let Some(info) = line.commit_info {
                self.info = info;
            }
            self.redefined |= (self.protocol.is_some() && line.protocol.is_some())
                || (self.metadata.is_some() && line.meta_data.is_some());
            self.protocol = line.protocol.or(self.protocol.take());
            self.metadata = line.meta_data.or(self.metadata.take());
            self.checkpoint = line.checkpoint_metadata.or(self.checkpoint.take());
            self.txns.extend(line.txn);
            self.domains.extend(line.domain_metadata);
            self.removes.extend(line.remove);
            self.adds.extend(line.add);
            self.changes.extend(line.cdc);
            self.sidecars.extend(line.sidecar);
        }
        Ok(lines)
    }

    /// Whether no action supersedes another, so that their order does not matter.
    pub fn is_reconciled(&self) -> bool {
        fn distinct<T: Hash + Eq>(mut keys: impl Iterator<Item = T>) -> bool {
            let mut seen = HashSet::new();
            keys.all(|key| seen.insert(key))
        }
        !self.redefined
            && distinct(self.adds.iter().map(|add| add.key().path))
            && distinct(self.adds.iter().map(Add::key).chain(self.removes.iter().map(Remove::key)))
            && distinct(self.txns.iter().map(|txn| &txn.app_id))
            && distinct(self.domains.iter().map(|domain| &domain.domain))
    }

    /// Every action but the provenance.
    pub fn actions(&self) -> impl Iterator<Item = Action<'_>> {
        (self.checkpoint.iter().map(Action::CheckpointMetadata))
            .chain(self.protocol.iter().map(Action::Protocol))
            .chain(self.metadata.iter().map(Action::MetaData))
            .chain(self.txns.iter().map(Action::Txn))
            .chain(self.domains.iter().map(Action::DomainMetadata))
            .chain(self.removes.iter().map(Action::Remove))
            .chain(self.adds.iter().map(Action::Add))
            .chain(self.changes.iter().map(Action::Cdc))
            .chain(self.sidecars.iter().map(Action::Sidecar))
    }

    /// The commit file. Provenance comes first, as in-commit timestamps require.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let info = (!self.info.is_null()).then_some(Action::CommitInfo(&self.info));
        for action in info.into_iter().chain(self.actions()) {
            serde_json::to_writer(&mut bytes, &action).map_err(Error::invalid_input)?;
            bytes.push(b'\n');
        }
        Ok(bytes)
    }

    pub fn in_commit_timestamp(&self) -> Option<i64> {
        self.info["inCommitTimestamp"].as_i64()
    }
}
