//! One Parquet file.

use lakebed::parquet::Reader;
use lakebed_core::Result;

use super::Opened;
use crate::ReadOptions;
use crate::input::Input;

pub(super) fn open(input: &Input, options: &ReadOptions) -> Result<Opened> {
    let reader = Reader::with_limits(&input.name, input.seekable()?, &options.limits)?;
    Ok((reader.schema().clone(), Box::new(reader.scan().batches()?)))
}
