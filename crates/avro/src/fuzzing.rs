//! Entry points for the fuzz targets. They may fail in any way but a panic.

use lakebed_core::{Error, Limits, Result};

use crate::{Decoder, Reader, Schema, Select, Value};

/// Reads a container as Arrow batches, and again through a decoder.
pub fn container(bytes: &[u8]) {
    let limits = Limits::default()
        .with_columns(1 << 10)
        .with_expansion(1 << 10)
        .with_page_bytes(1 << 20)
        .with_row_bytes(1 << 16);
    if let Ok(batches) = Reader::with_limits(bytes, limits).and_then(Reader::into_batches) {
        batches.batch_rows(64).take(16).for_each(drop);
    }
    let _ = Reader::with_limits(bytes, limits).and_then(decode_every_other_field);
}

fn decode_every_other_field(mut reader: Reader<&[u8]>) -> Result<()> {
    let Schema::Record(record) = reader.schema() else { return Ok(()) };
    let selects = record.fields.iter().step_by(2).map(|field| Select::name(&field.name));
    let decoder = Decoder::new(reader.schema(), selects)?;
    let mut fuel = 1 << 14;
    reader.for_each(&decoder, |values| {
        [Value::Null].iter().chain(values).try_for_each(|value| visit(*value, &mut fuel))
    })
}

fn visit(value: Value, fuel: &mut usize) -> Result<()> {
    *fuel = fuel.checked_sub(1).ok_or_else(|| Error::limit_exceeded("enough values"))?;
    match value {
        Value::Record(record) => record.fields().try_for_each(|field| visit(field?.1, fuel)),
        Value::Array(_) => value.items()?.try_for_each(|item| visit(item?, fuel)),
        Value::Map(_) => value.entries()?.try_for_each(|entry| visit(entry?.1, fuel)),
        _ => Ok(()),
    }
}
