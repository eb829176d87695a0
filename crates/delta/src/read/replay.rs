//! Action reconciliation: the live files of a version, oldest first.
//!
//! The commits since the checkpoint are few, and are reconciled in memory by borrowed keys. The
//! checkpoint is streamed past them a batch at a time.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use foldhash::fast::RandomState;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use lakebed_core::{ColumnPath, Error, Result};
use serde::Deserialize;

use super::files::Files;
use crate::Table;
use crate::actions::{Add, FileKey, Remove};
use crate::checkpoint::schema::BATCH_ROWS;
use crate::log::entry::Entry;
use crate::log::{absent_as_none, names};
use crate::stats::{self, Leaf};

/// What the commits since the checkpoint come to.
#[derive(Default)]
pub(crate) struct Reconciled<'a> {
    pub adds: Vec<&'a Add>,
    pub removes: Vec<&'a Remove>,
    keys: HashSet<FileKey<'a>, RandomState>,
    /// The paths among those keys, and whether each was added. A data file is live under one
    /// deletion vector only: that of its newest add.
    paths: HashMap<Cow<'a, str>, bool, RandomState>,
}

impl<'a> Reconciled<'a> {
    pub fn new(tail: &'a [Arc<Entry>]) -> Self {
        let mut state = Self::default();
        for entry in tail.iter().rev() {
            for add in entry.adds.iter().rev() {
                let key = add.key();
                let newest = state.paths.insert(key.path.clone(), true) != Some(true);
                if state.keys.insert(key) && newest {
                    state.adds.push(add);
                }
            }
            for remove in &entry.removes {
                let key = remove.key();
                state.paths.entry(key.path.clone()).or_insert(false);
                if state.keys.insert(key) {
                    state.removes.push(remove);
                }
            }
        }
        state.adds.reverse();
        state
    }

    pub fn mentions(&self, key: &FileKey<'_>) -> bool {
        self.keys.contains(key)
    }

    fn supersedes(&self, key: &FileKey<'_>) -> bool {
        self.paths.get(&*key.path).is_some_and(|added| *added || self.mentions(key))
    }
}

/// How much of each file's action is read from the checkpoint.
#[derive(Clone, Copy)]
pub(crate) enum Detail<'a> {
    /// What a scan needs, with the statistics of these leaves.
    Scan(&'a [Leaf]),
    Full,
}

impl Detail<'_> {
    fn columns(self) -> Vec<ColumnPath> {
        let Self::Scan(leaves) = self else { return vec!["add".into()] };
        let plain = ["path", "partitionValues", "size", "deletionVector", "stats"];
        let mut columns = plain.map(|name| ColumnPath::from(["add", name])).to_vec();
        columns.push(["add", "stats_parsed", stats::ROWS].into());
        for kind in [stats::MIN, stats::MAX, stats::NULLS] {
            columns.extend(leaves.iter().map(|leaf| {
                let physical = leaf.physical.iter().map(String::as_str);
                ColumnPath::new(["add", "stats_parsed", kind].into_iter().chain(physical))
            }));
        }
        columns
    }
}

/// How many files a version has, and their size. A version's checksum file records both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(crate) struct Totals {
    #[serde(rename = "numFiles")]
    pub files: u64,
    #[serde(rename = "tableSizeBytes")]
    pub bytes: u64,
}

pub(crate) struct Replay<'a> {
    table: &'a Table,
    tail: &'a Reconciled<'a>,
    leaves: Vec<Leaf>,
    checkpoint: Option<BoxStream<'static, Result<RecordBatch>>>,
    newer: std::slice::Chunks<'a, &'a Add>,
    pub totals: Totals,
}

impl Table {
    pub(crate) fn replay<'a>(&'a self, tail: &'a Reconciled<'a>, detail: Detail<'_>) -> Replay<'a> {
        Replay {
            table: self,
            tail,
            leaves: match detail {
                Detail::Scan(leaves) => leaves.to_vec(),
                Detail::Full => Leaf::all(&self.definition),
            },
            checkpoint: self.checkpoint.as_ref().map(|files| files.scan(detail.columns())),
            newer: tail.adds.chunks(BATCH_ROWS),
            totals: Totals::default(),
        }
    }
}

impl Replay<'_> {
    /// The next batch of live files. The end comes only once their totals are found right.
    pub async fn next(&mut self) -> Result<Option<Files>> {
        let files = match self.next_of_checkpoint().await? {
            Some(files) => files,
            None => match self.newer.next() {
                Some(adds) => Files::from_adds(adds)?,
                None => return self.verify().await.map(|()| None),
            },
        };
        self.totals.files += files.live.len() as u64;
        let sizes = files.live.iter().map(|row| files.size(*row));
        self.totals.bytes = sizes.fold(self.totals.bytes, u64::saturating_add);
        Ok(Some(files))
    }

    async fn next_of_checkpoint(&mut self) -> Result<Option<Files>> {
        let Some(batches) = &mut self.checkpoint else { return Ok(None) };
        let Some(batch) = batches.try_next().await? else {
            self.checkpoint = None;
            return Ok(None);
        };
        let add = batch.column_by_name("add").and_then(|add| add.as_struct_opt());
        let add =
            add.ok_or_else(|| Error::corrupt("the checkpoint's add column is not a struct"))?;
        let mut files = Files::from_checkpoint(add, &self.leaves)?;
        if !self.tail.keys.is_empty() {
            let mut live = std::mem::take(&mut files.live);
            live.retain(|row| !self.tail.supersedes(&files.key(*row)));
            files.live = live;
        }
        Ok(Some(files))
    }

    async fn verify(&mut self) -> Result<()> {
        if !self.table.has_checksum {
            return Ok(());
        }
        let file = self.table.root.join(&names::checksum(self.table.version))?;
        let bytes = absent_as_none(file.get().await)?;
        // Checksums are optional, so one that cannot be read proves nothing.
        match bytes.and_then(|bytes| serde_json::from_slice::<Totals>(&bytes).ok()) {
            Some(recorded) if recorded != self.totals => Err(Error::corrupt(format!(
                "{file}: the checksum says {} files of {} bytes, but the log gives {} files of {} \
                 bytes",
                recorded.files, recorded.bytes, self.totals.files, self.totals.bytes
            ))),
            _ => Ok(()),
        }
    }
}
