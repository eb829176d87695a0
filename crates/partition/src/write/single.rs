//! Writing exactly one Parquet file.

use std::path::Path;

use arrow_array::RecordBatch;
use lakebed_core::{Context, Error, Result};
use tempfile::TempPath;

use super::upload::Publish;
use super::{DataFile, Naming, PartitionedWriter, WriteSpec, sync_folder};
use crate::runtime::blocking;
use crate::{Location, Resources};

/// Writes one Parquet file, which appears whole or not at all.
///
/// Until [`finish`](Self::finish) succeeds, whatever was at the location stays as it was.
pub struct FileWriter {
    writer: PartitionedWriter,
    file: Location,
    publish: Publish,
}

impl FileWriter {
    /// Starts a new file. The spec's sort order, constraints and Parquet settings apply.
    ///
    /// # Errors
    /// `Conflict` if the file exists, now or at `finish`; `InvalidInput` if the spec is partitioned.
    pub async fn create(file: &Location, spec: WriteSpec, resources: &Resources) -> Result<Self> {
        if file.head().await?.is_some() {
            return Err(Error::conflict("already exists").context(file));
        }
        Self::new(file, spec, resources, Publish::Create)
    }

    /// Starts a file that replaces any that exists.
    ///
    /// # Errors
    /// `InvalidInput` if the spec is partitioned.
    pub async fn replace(file: &Location, spec: WriteSpec, resources: &Resources) -> Result<Self> {
        Self::new(file, spec, resources, Publish::Replace)
    }

    fn new(
        file: &Location,
        spec: WriteSpec,
        resources: &Resources,
        publish: Publish,
    ) -> Result<Self> {
        if !spec.partitioning.is_empty() {
            return Err(Error::invalid_input("a single file cannot be partitioned").context(file));
        }
        let is_folder = file.local_path().is_some_and(|path| path.is_dir());
        let folder = file.parent().filter(|_| !is_folder);
        let folder = folder.ok_or_else(|| Error::invalid_input("is a folder").context(file))?;
        // An upload is invisible until it is complete, but a local file must be renamed into place.
        let name = match file.is_local() {
            true => format!(".lakebed-{}.tmp", uuid::Uuid::new_v4().simple()),
            false => file.name().to_owned(),
        };
        let (spec, naming) = (spec.target_file_bytes(u64::MAX), Naming::Single(name, publish));
        let writer = PartitionedWriter::with_naming(&folder, spec, resources, naming)?;
        Ok(Self { writer, file: file.clone(), publish })
    }

    /// Adds rows.
    ///
    /// # Errors
    /// As [`PartitionedWriter::write`].
    pub async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.writer.write(batch).await
    }

    /// Writes the rest, which is the long part of a sorted write. A local file is not yet in place
    /// after this, but an upload is.
    ///
    /// # Errors
    /// As [`finish`](Self::finish).
    pub async fn close(&mut self) -> Result<()> {
        self.writer.close().await.map(drop)
    }

    /// Puts the file in place, durably, even if it has no rows. The result's path is its name.
    ///
    /// # Errors
    /// As [`PartitionedWriter::write`], and `Conflict` if a new file's name has been taken.
    pub async fn finish(mut self) -> Result<DataFile> {
        let written = self.writer.close().await?.first().cloned();
        let written =
            written.ok_or_else(|| Error::storage("no file was written").context(&self.file))?;
        if let Some(target) = self.file.local_path() {
            let (staged, publish) = (target.with_file_name(&written.path), self.publish);
            blocking(move || rename(&staged, &target, publish)).await.context(|| &self.file)?;
        }
        self.writer.outputs.keep();
        Ok(DataFile { path: self.file.name().to_owned(), ..written })
    }

    /// Gives the file up, and waits until nothing of it is left.
    pub async fn abort(self) {
        self.writer.abort().await;
    }
}

fn rename(staged: &Path, target: &Path, publish: Publish) -> Result<()> {
    // A file that was private stays so.
    if let Ok(old) = target.metadata() {
        std::fs::set_permissions(staged, old.permissions())?;
    }
    let staged = TempPath::try_from_path(staged)?;
    let renamed = match publish {
        Publish::Replace => staged.persist(target),
        Publish::Create | Publish::Unique => staged.persist_noclobber(target),
    };
    renamed.map_err(|failure| failure.error)?;
    Ok(target.parent().map_or(Ok(()), sync_folder)?)
}
