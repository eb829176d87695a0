//! Giving incoming rows the table's schema.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, OffsetSizeTrait, RecordBatch};
use arrow_schema::{DataType, Field, SchemaRef};
use lakebed_core::{Error, Result};

use super::{Nesting, Reshape, Wanted, check_append, child_path, children};

/// The batch's rows under the table's schema.
///
/// Columns and struct fields are matched by name, in any letter case and order. Those that the
/// batch lacks are null, and values are converted where that changes none of them.
///
/// # Errors
/// `InvalidInput`, naming the column, if [`check_append`] refuses the batch's schema, a value does
/// not fit its column's type, or a null is in a column or field that is not nullable.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    // Arrow has checked the nulls against these very fields.
    if batch.schema_ref().fields() == schema.fields() {
        return super::batch_of(schema, batch.columns().to_vec(), batch.num_rows());
    }
    check_append(schema, batch.schema_ref(), false)?;
    let wanted = Wanted::all(schema.fields(), schema.fields());
    Reshape::new(&wanted, batch.schema_ref().fields(), false)
        .with_schema(schema.clone())
        .apply_checked(batch, |array, field| check_not_null(array, field, ""))
}

fn check_not_null(array: &ArrayRef, field: &Field, parent: &str) -> Result<()> {
    let path = child_path(parent, field.name());
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if nulls.is_some() && !field.is_nullable() {
        return Err(Error::invalid_input(format!(
            "column `{path}` is NOT NULL, but a row has no value"
        )));
    }
    let nested_alike = Nesting::shared(array.data_type(), field.data_type()).is_some();
    if !nested_alike || !requires_any(field.data_type()) {
        return Ok(());
    }
    // What lies under a null is not a value.
    let array = match nulls {
        Some(nulls) => {
            arrow_select::filter::filter(array, &BooleanArray::from(nulls.into_inner()))?
        }
        None => array.clone(),
    };
    (visible_children(&array).iter().zip(children(field.data_type())))
        .try_for_each(|(child, field)| check_not_null(child, field, &path))
}

fn requires_any(data_type: &DataType) -> bool {
    let required = |field: &Field| !field.is_nullable() || requires_any(field.data_type());
    match data_type {
        // Arrow itself keeps nulls out of the keys.
        DataType::Map(entries, _) => {
            children(entries.data_type()).iter().skip(1).any(|f| required(f))
        }
        other => children(other).iter().any(|field| required(field)),
    }
}

fn visible_children(array: &ArrayRef) -> Vec<ArrayRef> {
    fn items<O: OffsetSizeTrait>(values: &dyn Array, offsets: &[O]) -> Vec<ArrayRef> {
        let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        vec![values.slice(start, end - start)]
    }
    match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns().to_vec(),
        DataType::List(_) => {
            items(array.as_list::<i32>().values(), array.as_list::<i32>().offsets())
        }
        DataType::LargeList(_) => {
            items(array.as_list::<i64>().values(), array.as_list::<i64>().offsets())
        }
        DataType::FixedSizeList(..) => vec![array.as_fixed_size_list().values().clone()],
        DataType::Map(..) => items(array.as_map().entries(), array.as_map().offsets()),
        _ => Vec::new(),
    }
}
