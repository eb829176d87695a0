//! Giving incoming rows the table's schema.

use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use lakebed_core::{Error, Result, cast_lossless, type_name};

use super::{
    Nesting, Reshape, Wanted, check_append, child_path, children, retyped, visible_children,
    with_children,
};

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
        .map_err(|error| with_way_out(error, batch, schema))
}

/// Adds to a failed conversion how to make it anyway, if the cause is a type that tables lack.
fn with_way_out(error: Error, batch: &RecordBatch, table: &Schema) -> Error {
    let hint =
        batch.schema_ref().fields().iter().zip(batch.columns()).find_map(|(field, column)| {
            let other =
                Some(way_out(field.data_type())).filter(|other| other != field.data_type())?;
            let stored =
                table.fields().iter().find(|it| it.name().eq_ignore_ascii_case(field.name()))?;
            cast_lossless(column, stored.data_type()).err()?;
            Some(format!("--types '{}:{}'", field.name(), type_name(&other)))
        });
    match hint {
        Some(hint) => {
            Error::new(error.kind(), format!("{error}; to convert the column, pass {hint}"))
        }
        None => error,
    }
}

/// The nearest type that every table format has.
fn way_out(data_type: &DataType) -> DataType {
    match data_type {
        DataType::UInt64 => DataType::Decimal128(20, 0),
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| "UTC".into()))
        }
        DataType::Dictionary(_, values) if way_out(values) != **values => way_out(values),
        other => {
            let inner =
                children(other).iter().map(|child| retyped(child, way_out(child.data_type())));
            with_children(other, inner.collect())
        }
    }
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
