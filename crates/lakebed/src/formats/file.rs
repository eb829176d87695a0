//! One Parquet file.

use std::fs::File;
use std::ops::Range;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use lakebed_core::Context;
use lakebed_partition::{ColumnMapping, FileWriter, WriteSpec};
use tokio::runtime::Handle;

use super::Landed;
use crate::parquet::anatomy::Anatomy;
use crate::parquet::{Reader, Source};
use crate::write::Sink;
use crate::{Error, Format, Limits, Location, Mode, Result, WriteOptions};

pub async fn sink(
    file: &Location,
    exists: bool,
    schema: &SchemaRef,
    options: WriteOptions,
) -> Result<Sink> {
    let spec = spec(exists, schema, &options).context(|| file)?;
    let writer = match options.mode {
        Mode::Overwrite => FileWriter::replace(file, spec, &options.resources).await?,
        _ => FileWriter::create(file, spec, &options.resources).await?,
    };
    Ok(Sink::File(Box::new(writer)))
}

fn spec(exists: bool, schema: &SchemaRef, options: &WriteOptions) -> Result<WriteSpec> {
    let parquet = options.for_plain_files(Format::Parquet)?;
    let partitioning = options.partition_fields(schema, Format::Parquet)?.unwrap_or_default();
    match options.mode {
        _ if !partitioning.is_empty() => Err(Error::invalid_input(
            "one Parquet file cannot be partitioned; --format hive writes a folder of them",
        )),
        Mode::Append if exists => Err(Error::conflict(
            "already exists, and a file cannot be appended to; --mode overwrite replaces it",
        )),
        Mode::Append | Mode::Overwrite => {
            let spec = WriteSpec::new(ColumnMapping::new(schema.clone()));
            Ok(spec.sort_by(options.sort_keys(schema)?).parquet(parquet))
        }
        _ => Err(Error::unsupported("a Parquet file is replaced whole, with --mode overwrite")),
    }
}

pub async fn commit(writer: FileWriter) -> Result<Landed> {
    Ok(Landed::plain_files(Format::Parquet, &[writer.finish().await?], 0))
}

pub async fn anatomy(file: &Location, limits: Limits) -> Result<Anatomy> {
    let (location, runtime) = (file.clone(), Handle::current());
    let walk = tokio::task::spawn_blocking(move || {
        let name = location.to_string();
        let reader = match location.local_path() {
            Some(path) => Reader::with_limits(&name, File::open(path).context(|| &name)?, &limits),
            None => Reader::with_limits(&name, Remote { location, runtime }, &limits),
        };
        reader?.anatomy()
    });
    walk.await.map_err(Error::storage)?
}

/// A file on an object store, for a reader that blocks.
struct Remote {
    location: Location,
    runtime: Handle,
}

impl Source for Remote {
    fn size(&self) -> Result<u64> {
        let entry = self.runtime.block_on(self.location.head())?;
        entry.map(|entry| entry.size).ok_or_else(|| Error::not_found("no such file"))
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.runtime.block_on(self.location.get_range(range))
    }
}
