//! What a listing of the log shows: which versions there are, and which checkpoints are whole.

use std::ops::RangeInclusive;

use lakebed_core::{Error, Result};
use lakebed_partition::Location;

use super::names::{self, Kind};

#[derive(Debug)]
pub(crate) struct LogFile {
    pub version: u64,
    pub kind: Kind,
    /// From the table's root.
    pub path: String,
    pub modified: i64,
}

/// The log's files from some version on, by version and kind.
#[derive(Debug)]
pub(crate) struct Listing {
    pub files: Vec<LogFile>,
}

impl Listing {
    pub async fn since(root: &Location, version: u64) -> Result<Self> {
        let entries = root.join(names::LOG)?.list_after(&format!("{version:020}")).await?;
        let files = entries.into_iter().filter_map(|entry| {
            let (version, kind) = names::parse(&entry.path)?;
            let path = format!("{}/{}", names::LOG, entry.path);
            Some(LogFile { version, kind, path, modified: entry.modified })
        });
        let mut files: Vec<LogFile> = files.collect();
        files.sort_by_key(|file| (file.version, file.kind));
        Ok(Self { files })
    }

    /// The newest version that any file proves to have been committed. A checksum or a piece of
    /// a checkpoint counts, so that a lost last commit is an error and not a shorter table.
    pub fn latest(&self) -> Option<u64> {
        let versions = self.files.iter().map(|file| match file.kind {
            Kind::Compaction { last } => last,
            _ => file.version,
        });
        versions.max()
    }

    /// The oldest version that can be rebuilt, in a listing of the whole log.
    pub fn earliest(&self) -> u64 {
        match self.has(0, Kind::Commit) {
            true => 0,
            false => self.checkpoints(u64::MAX).last().map_or(0, |(version, _)| *version),
        }
    }

    /// The versions that can be rebuilt, in a listing of the whole log.
    pub fn versions(&self, root: &Location) -> Result<RangeInclusive<u64>> {
        let latest = self.latest().ok_or_else(|| {
            Error::not_found(format!("{root} is not a Delta table: it has no {}", names::commit(0)))
        })?;
        Ok(self.earliest()..=latest)
    }

    fn at(&self, version: u64) -> &[LogFile] {
        let from = &self.files[self.files.partition_point(|file| file.version < version)..];
        &from[..from.partition_point(|file| file.version == version)]
    }

    pub fn has(&self, version: u64, kind: Kind) -> bool {
        self.at(version).iter().any(|file| file.kind == kind)
    }

    /// The versions and paths of the checkpoints that have all their parts, newest first.
    pub fn checkpoints(&self, at_most: u64) -> Vec<(u64, Vec<String>)> {
        let same_checkpoint = |a: &LogFile, b: &LogFile| match (a.kind, b.kind) {
            (Kind::Checkpoint { parts: m, .. }, Kind::Checkpoint { parts: n, .. }) => {
                a.version == b.version && m == n && n > 1
            }
            _ => false,
        };
        let whole = self.files.chunk_by(same_checkpoint).filter(|files| {
            matches!(files[0].kind, Kind::Checkpoint { parts, .. } if parts == files.len() as u64)
                && files[0].version <= at_most
        });
        let paths = |files: &[LogFile]| files.iter().map(|file| file.path.clone()).collect();
        whole.rev().map(|files| (files[0].version, paths(files))).collect()
    }

    /// The longest compaction from `first` that ends by `at_most`: its last version and path.
    pub fn compaction(&self, first: u64, at_most: u64) -> Option<(u64, &str)> {
        self.at(first).iter().rev().find_map(|file| match file.kind {
            Kind::Compaction { last } if last <= at_most => Some((last, file.path.as_str())),
            _ => None,
        })
    }

    /// Each commit's version and time by its file, made to rise where clocks disagreed.
    pub fn commit_times(&self) -> Vec<(u64, i64)> {
        let commits = self.files.iter().filter(|file| file.kind == Kind::Commit);
        let rising = commits.scan(i64::MIN, |time, file| {
            *time = file.modified.max(time.saturating_add(1));
            Some((file.version, *time))
        });
        rising.collect()
    }
}
