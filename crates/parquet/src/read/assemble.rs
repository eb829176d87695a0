//! Builds structs, lists and maps over their leaves' arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, ListArray, MapArray, StructArray, UInt32Array,
};
use arrow_schema::DataType;
use lakebed_core::{Error, Limits, Result};

use super::leaf_batch::LeafBatch;
use super::present::{cast, present};
use crate::schema::{Node, Shape, fields};

/// The array of `node`, whose leaves' batches are taken off the front of `leaves`.
pub(super) fn assemble(
    node: &Node,
    leaves: &mut &[LeafBatch],
    limits: &Limits,
) -> Result<ArrayRef> {
    // Every leaf below a field records that field's nulls and lengths, so the first will do.
    let first = &leaves[0];
    let data_type = node.field.data_type();
    match &node.shape {
        Shape::Leaf(_) => {
            *leaves = &leaves[1..];
            present(first.values.clone(), data_type)
        }
        Shape::Struct(children) => {
            let arrays = children
                .iter()
                .map(|child| assemble(child, leaves, limits))
                .collect::<Result<_>>()?;
            let nulls = first.structure().nulls(node.levels);
            Ok(Arc::new(
                StructArray::try_new(fields(children), arrays, nulls).map_err(Error::corrupt)?,
            ))
        }
        Shape::List(item) => {
            let offsets = first.structure().offsets(node.levels, item.levels)?;
            let nulls = first.structure().nulls(node.levels);
            let all = *leaves;
            let (field, items) = (item.field.clone(), assemble(item, leaves, limits)?);
            for other in all[1..all.len() - leaves.len()].iter().map(LeafBatch::structure) {
                if !other.repeats_as(first.structure())
                    && other.offsets(node.levels, item.levels)? != offsets
                {
                    return Err(Error::corrupt("the fields of a list disagree on its lengths"));
                }
            }
            if let DataType::Map(_, sorted) = data_type {
                let map =
                    MapArray::try_new(field, offsets, items.as_struct().clone(), nulls, *sorted);
                return Ok(Arc::new(map.map_err(Error::corrupt)?));
            }
            let list = ListArray::try_new(field, offsets, items, nulls).map_err(Error::corrupt)?;
            match data_type {
                DataType::List(_) => Ok(Arc::new(list)),
                DataType::FixedSizeList(_, size) => fixed_size(list, *size, limits),
                other => cast(&list, other),
            }
        }
    }
}

/// A null list has no items in Parquet, and a full set of them in Arrow.
fn fixed_size(list: ListArray, size: i32, limits: &Limits) -> Result<ArrayRef> {
    let rows = list.len();
    if let Some(row) = (0..rows).find(|&row| list.is_valid(row) && list.value_length(row) != size) {
        return Err(Error::corrupt(format!(
            "a list of fixed size {size} has {} items",
            list.value_length(row)
        )));
    }
    let (field, offsets, mut items, nulls) = list.into_parts();
    if items.len() != rows * size as usize {
        if (rows * size as usize).saturating_mul(slot_bytes(field.data_type())) > limits.row_bytes {
            let message = format!(
                "null lists of fixed size {size} are above the limit of {} bytes",
                limits.row_bytes
            );
            return Err(Error::limit_exceeded(message));
        }
        let indices = offsets.windows(2).flat_map(|ends| {
            (0..size).map(move |item| (ends[1] - ends[0] == size).then(|| (ends[0] + item) as u32))
        });
        items = arrow_select::take::take(&items, &indices.collect::<UInt32Array>(), None)?;
    }
    let array = FixedSizeListArray::try_new_with_length(field, size, items, nulls, rows);
    Ok(Arc::new(array.map_err(Error::corrupt)?))
}

/// About the bytes that the fixed-size lists in a value of this type take, even where it is null.
pub(super) fn fixed_list_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(..) => slot_bytes(data_type),
        DataType::Struct(fields) => {
            fields.iter().map(|it| fixed_list_bytes(it.data_type())).fold(0, usize::saturating_add)
        }
        _ => 0,
    }
}

/// No less than the bytes that a null of this type takes, with its index.
fn slot_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeList(item, size) => {
            slot_bytes(item.data_type()).saturating_mul(*size as usize + 1)
        }
        DataType::Struct(fields) => {
            fields.iter().fold(4, |sum, it| slot_bytes(it.data_type()).saturating_add(sum))
        }
        DataType::FixedSizeBinary(width) => *width as usize + 4,
        other => other.primitive_width().unwrap_or(16) + 4,
    }
}
