//! Whether rows of one schema can be added to a table of another.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use lakebed_core::{Error, Result, type_name};

use super::{Nesting, Wanted, child_path, children, locate, retyped, value_type, with_children};

/// The table's schema after rows of `incoming` are appended.
///
/// Names match in any letter case and order, and nullable columns may be left out. A column may come
/// in another type of its kind, such as `long` for `int`; [`conform`] then checks that each value
/// fits. With `evolve`, new columns and struct fields are added at the end, as nullable.
///
/// ```
/// use arrow_schema::{DataType, Field, Schema};
///
/// let table = Schema::new(vec![Field::new("id", DataType::Int64, true)]);
/// let incoming = Schema::new(vec![Field::new("ID", DataType::Utf8, true)]);
/// let error = lakebed_partition::check_append(&table, &incoming, false).unwrap_err();
/// assert!(error.to_string().starts_with("column `id` is "));
/// ```
///
/// # Errors
/// `InvalidInput`, naming the column, if its type is of another kind, if it is new and `evolve` is
/// off, if it comes twice, or if it is required and missing.
///
/// [`conform`]: crate::conform
pub fn check_append(table: &Schema, incoming: &Schema, evolve: bool) -> Result<SchemaRef> {
    let fields = check_fields(table.fields(), incoming.fields(), evolve, "")?;
    Ok(Arc::new(Schema::new_with_metadata(fields, table.metadata().clone())))
}

fn check_fields(
    table: &[FieldRef],
    incoming: &[FieldRef],
    evolve: bool,
    parent: &str,
) -> Result<Vec<FieldRef>> {
    let refuse = |field: &Field, why: &str| {
        Err(Error::invalid_input(format!("column `{}` {why}", child_path(parent, field.name()))))
    };
    let mut is_new = vec![true; incoming.len()];
    let mut fields = Vec::with_capacity(table.len());
    for (field, found) in table.iter().zip(locate(&Wanted::all(table, table), incoming, false)) {
        fields.push(match found {
            Some(at) => {
                is_new[at] = false;
                check_field(field, &incoming[at], evolve, parent, false)?
            }
            None if field.is_nullable() => field.clone(),
            None => return refuse(field, "is NOT NULL, but the new rows lack it"),
        });
    }
    for (field, _) in incoming.iter().zip(is_new).filter(|(_, is_new)| *is_new) {
        let lowercase = field.name().to_lowercase();
        if fields.iter().any(|other| other.name().to_lowercase() == lowercase) {
            return refuse(field, "comes twice, counting names that differ only by case");
        }
        if !evolve {
            return refuse(field, "is not in the table; --evolve-schema adds it");
        }
        fields.push(Arc::new(field.as_ref().clone().with_nullable(true)));
    }
    Ok(fields)
}

/// `is_entries` marks a map's struct of key and value, which pair by position.
fn check_field(
    field: &FieldRef,
    incoming: &Field,
    evolve: bool,
    parent: &str,
    is_entries: bool,
) -> Result<FieldRef> {
    let (ours, theirs) = (field.data_type(), incoming.data_type());
    let path = if is_entries { parent.to_owned() } else { child_path(parent, field.name()) };
    let inner = match Nesting::shared(ours, theirs) {
        Some(Nesting::Struct) if !is_entries => {
            check_fields(children(ours), children(theirs), evolve, &path)?
        }
        Some(nesting) => (children(ours).iter().zip(children(theirs)))
            .map(|(ours, theirs)| check_field(ours, theirs, evolve, &path, nesting == Nesting::Map))
            .collect::<Result<_>>()?,
        None if can_hold(&value_type(ours), &value_type(theirs)) => return Ok(field.clone()),
        // A column that has only ever been null has no type to keep.
        None if ours.is_null() && evolve => return Ok(retyped(field, theirs.clone())),
        None => {
            let (ours, theirs) = (type_name(ours), type_name(theirs));
            let message =
                format!("column `{path}` is {ours} in the table, but {theirs} in the new rows");
            return Err(Error::invalid_input(message));
        }
    };
    Ok(retyped(field, with_children(ours, inner)))
}

/// Whether values of `theirs` mean the same in `ours`, if they fit.
fn can_hold(ours: &DataType, theirs: &DataType) -> bool {
    use DataType::*;
    match (ours, theirs) {
        (_, Null) => true,
        _ if ours.is_integer() => theirs.is_numeric() && !theirs.is_floating(),
        _ if ours.is_numeric() => theirs.is_numeric(),
        (Date32 | Date64 | Timestamp(..), Date32 | Date64) | (Timestamp(..), Timestamp(..)) => true,
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) | (Duration(_), Duration(_)) => true,
        (BinaryView | FixedSizeBinary(_), BinaryView | FixedSizeBinary(_)) => true,
        _ => ours == theirs,
    }
}
