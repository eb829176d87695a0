//! The way from a batch down to each of its Parquet columns, and which batches fit a schema.

use arrow_schema::{DataType, Field, Fields};
use lakebed_core::{Error, Result};

use crate::schema::{element, same_values, value_type};

/// One field on the way to a leaf.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    /// Its place among the batch's columns or its struct's fields.
    pub position: usize,
    pub optional: bool,
    /// Whether it is a dictionary whose order has a meaning.
    pub ordered: bool,
}

/// The route to each leaf of `fields`, in the order of the file's columns.
pub(super) fn routes(fields: &Fields) -> Vec<Vec<Hop>> {
    let mut routes = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        extend(Vec::new(), position, field, &mut routes);
    }
    routes
}

fn extend(mut route: Vec<Hop>, position: usize, field: &Field, routes: &mut Vec<Vec<Hop>>) {
    let data_type = value_type(field.data_type());
    let optional = field.is_nullable() || data_type.is_null();
    route.push(Hop { position, optional, ordered: field.dict_is_ordered() == Some(true) });
    match (data_type, element(data_type)) {
        (DataType::Struct(children), _) => {
            for (position, child) in children.iter().enumerate() {
                extend(route.clone(), position, child, routes);
            }
        }
        (DataType::Map(entries, _), _) => {
            extend(route, 0, &Field::clone(entries).with_nullable(false), routes);
        }
        (_, Some(item)) => extend(route, 0, item, routes),
        (_, None) => routes.push(route),
    }
}

/// Checks that `given` has the file's columns, in any layout of their types.
pub(super) fn check_fields(given: &Fields, file: &Fields) -> Result<()> {
    let names = |fields: &Fields| Vec::from_iter(fields.iter().map(|field| field.name().clone()));
    if names(given) != names(file) {
        let message =
            format!("the batch has columns {:?}, and the file {:?}", names(given), names(file));
        return Err(Error::invalid_input(message));
    }
    match given.iter().zip(file).find(|(a, b)| !fits(a.data_type(), b.data_type(), true)) {
        None => Ok(()),
        Some((given, file)) => Err(Error::invalid_input(format!(
            "column {:?} is {} in the batch, and {} in the file",
            file.name(),
            given.data_type(),
            file.data_type()
        ))),
    }
}

/// `named` is false for the entries of a map, whose key and value go by position.
fn fits(given: &DataType, file: &DataType, named: bool) -> bool {
    use DataType::*;
    let (given, file) = (value_type(given), value_type(file));
    match (given, file, element(given).zip(element(file))) {
        (Struct(given), Struct(file), _) => {
            given.len() == file.len()
                && given.iter().zip(file).all(|(a, b)| {
                    (!named || a.name() == b.name()) && fits(a.data_type(), b.data_type(), true)
                })
        }
        (_, FixedSizeList(_, size), _) if !matches!(given, FixedSizeList(_, it) if it == size) => {
            false
        }
        (_, _, Some((a, b))) => fits(a.data_type(), b.data_type(), !matches!(file, Map(..))),
        _ => same_values(given, file),
    }
}
