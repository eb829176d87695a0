//! Footers, and a single Parquet file as something to scan.

use std::fmt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use lakebed_core::{Error, Limits, Result};
use lakebed_parquet::{Metadata, Source, Tail};

use super::fetch::{LocalFile, RemoteFile};
use super::{Plan, Query, ScanSpec, ScanTask};
use crate::runtime::compute;
use crate::store::Counters;
use crate::{ColumnMapping, Entry, IoCounts, Location};

/// The footer's length and the magic number.
const TRAILER_BYTES: u64 = 8;

/// A file's parsed footer.
#[derive(Clone)]
pub(crate) struct Footer {
    pub metadata: Arc<Metadata>,
    /// The end of the file, as fetched. It holds the whole of a small remote file.
    pub tail: Bytes,
}

impl Footer {
    pub async fn read(
        location: &Location,
        size: u64,
        version: Option<String>,
        limits: Limits,
        io: &Arc<Counters>,
    ) -> Result<Self> {
        if location.is_local() {
            let (location, io) = (location.clone(), io.clone());
            return compute(move || Self::read_local(&LocalFile::open(location, io)?, &limits))
                .await;
        }
        Self::read_remote(&mut RemoteFile::new(location.clone(), size, version, io.clone()), limits)
            .await
    }

    /// Reads are cheap here, so this takes the footer and not a byte more.
    pub(super) fn read_local(file: &LocalFile, limits: &Limits) -> Result<Self> {
        let (name, size) = (file.location.to_string(), file.size()?);
        let mut tail = file.read(size.saturating_sub(TRAILER_BYTES)..size)?;
        loop {
            match Metadata::from_tail(&name, tail.clone(), size, limits)? {
                Tail::Complete(metadata) => return Ok(Self { metadata: metadata.into(), tail }),
                Tail::Incomplete { needed } => {
                    let before = file.read(size - needed..size - tail.len() as u64)?;
                    tail = [before, tail].concat().into();
                }
            }
        }
    }

    pub(super) async fn read_remote(file: &mut RemoteFile, limits: Limits) -> Result<Self> {
        let mut tail = file.tail().await?;
        loop {
            let (name, bytes, size) = (file.location.to_string(), tail.clone(), file.size);
            match compute(move || Metadata::from_tail(&name, bytes, size, &limits)).await? {
                Tail::Complete(metadata) => return Ok(Self { metadata: metadata.into(), tail }),
                Tail::Incomplete { needed } => {
                    let before = file.read(size - needed..size - tail.len() as u64).await?;
                    tail = [before, tail].concat().into();
                }
            }
        }
    }
}

impl fmt::Debug for Footer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Footer({} rows)", self.metadata.rows())
    }
}

/// One Parquet file on any store, with its footer read.
#[derive(Clone, Debug)]
pub struct ParquetFile {
    location: Location,
    entry: Entry,
    footer: Footer,
    io: IoCounts,
}

impl ParquetFile {
    /// Reads the footer.
    ///
    /// # Errors
    /// `NotFound` if there is no such file, and `Corrupt` if it is not Parquet or is cut off.
    pub async fn open(location: &Location) -> Result<Self> {
        Self::open_with(location, Limits::default()).await
    }

    /// As [`open`](Self::open), under other limits.
    ///
    /// # Errors
    /// Also `LimitExceeded`.
    pub async fn open_with(location: &Location, limits: Limits) -> Result<Self> {
        let entry = location.head().await?;
        let entry = entry.ok_or_else(|| Error::not_found("no such file").context(location))?;
        let io = Arc::new(Counters::default());
        io.request(0);
        let footer = Footer::read(location, entry.size, entry.version.clone(), limits, &io).await?;
        Ok(Self { location: location.clone(), entry, footer, io: io.get() })
    }

    /// The footer.
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.footer.metadata
    }

    /// The file's columns.
    pub fn schema(&self) -> &SchemaRef {
        self.footer.metadata.schema()
    }

    /// A plan with one task, which does not read the footer again.
    ///
    /// # Errors
    /// As [`ScanSpec::new`].
    pub fn plan(&self, query: &Query) -> Result<Plan> {
        let spec = ScanSpec::new(ColumnMapping::new(self.schema().clone()), query)?;
        let task = ScanTask {
            rows: Some(self.metadata().rows()),
            version: self.entry.version.clone(),
            footer: Some(self.footer.clone()),
            ..ScanTask::new(&spec, &self.entry.path, self.entry.size)
        };
        let root = self.location.parent().unwrap_or_else(|| self.location.clone());
        Ok(Plan { io: self.io, ..Plan::new(root, spec.schema().clone(), vec![task]) })
    }
}
