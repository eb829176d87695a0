//! A Hive folder.

use arrow_schema::SchemaRef;
use lakebed_partition::{HiveFolder, HiveWriteOptions, HiveWriter};

use super::Landed;
use crate::write::Sink;
use crate::{Format, Location, Mode, Result, Target, WriteOptions};

pub fn folder(target: &Target, root: &Location) -> HiveFolder {
    let is_asked_for = target.format == Some(Format::Hive);
    let folder = HiveFolder::new(root).limits(target.limits).allow_tables(is_asked_for);
    let declared = target.partition_types.iter().cloned();
    declared.fold(folder, |folder, (name, data_type)| folder.declare(name, data_type))
}

pub async fn sink(
    folder: &HiveFolder,
    exists: bool,
    incoming: &SchemaRef,
    options: WriteOptions,
) -> Result<Sink> {
    // Only a sort needs the folder's own spelling of its columns, which takes every footer to learn.
    let columns = match exists && options.mode != Mode::Overwrite && !options.sort_by.is_empty() {
        true => options.columns(&*folder.schema().await?, incoming).into(),
        false => incoming.clone(),
    };
    let mut hive = HiveWriteOptions::default()
        .parquet(options.for_plain_files(Format::Hive)?)
        .sort_by(options.sort_keys(&columns)?)
        .evolve_schema(options.evolve_schema);
    if let Some(fields) = options.partition_fields(incoming, Format::Hive)? {
        hive = hive.partition_by(fields);
    }
    if let Some(bytes) = options.target_file_bytes {
        hive = hive.target_file_bytes(bytes);
    }
    let writer =
        folder.writer(incoming, hive.mode(options.mode).resources(options.resources)).await?;
    Ok(Sink::Hive(Box::new(writer)))
}

pub async fn commit(writer: HiveWriter) -> Result<Landed> {
    let written = writer.finish().await?;
    Ok(Landed::plain_files(Format::Hive, &written.added, written.removed.len()))
}
