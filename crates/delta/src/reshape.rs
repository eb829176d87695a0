//! Brings the columns of other writers' checkpoints into the shape that this crate reads.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, MapArray, StructArray, new_null_array};
use arrow_schema::{DataType, Fields};
use lakebed_core::Result;

/// `array` with exactly `fields`: others are dropped, missing ones are null, and a value that
/// does not fit its field's type is null.
pub(crate) fn reshape(array: &StructArray, fields: &Fields) -> Result<StructArray> {
    let columns = fields.iter().map(|field| match array.column_by_name(field.name()) {
        Some(column) => convert(column, field.data_type()),
        None => Ok(new_null_array(field.data_type(), array.len())),
    });
    let (columns, nulls) = (columns.collect::<Result<_>>()?, array.nulls().cloned());
    Ok(StructArray::try_new_with_length(fields.clone(), columns, nulls, array.len())?)
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            Arc::new(reshape(array.as_struct(), fields)?)
        }
        // Keys and values go by position, since writers name them differently.
        (DataType::Map(..), DataType::Map(entry, sorted)) => {
            let map = array.as_map();
            let DataType::Struct(parts) = entry.data_type() else { return Ok(array.clone()) };
            let columns = (map.entries().columns().iter().zip(parts))
                .map(|(column, part)| convert(column, part.data_type()));
            let entries =
                StructArray::try_new(parts.clone(), columns.collect::<Result<_>>()?, None)?;
            let (offsets, nulls) = (map.offsets().clone(), map.nulls().cloned());
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *sorted)?)
        }
        (from, to) if arrow_cast::can_cast_types(from, to) => arrow_cast::cast(array, to)?,
        _ => new_null_array(to, array.len()),
    })
}
