//! An Avro container file.

use arrow_array::RecordBatchReader;
use lakebed_avro::Reader;
use lakebed_core::{Context, Result};

use super::Opened;
use crate::ReadOptions;
use crate::input::Input;

pub(super) fn open(input: &Input, options: &ReadOptions) -> Result<Opened> {
    let name = input.name.clone();
    let reader = Reader::with_limits(input.open()?, options.limits);
    let batches = reader.and_then(Reader::into_batches).context(|| &name)?;
    Ok((batches.schema(), Box::new(batches.map(move |batch| batch.context(|| &name)))))
}
