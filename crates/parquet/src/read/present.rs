//! Turns a decoded leaf array into the type that the schema promises, where those differ.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, Decimal128Array, Decimal256Array};
use arrow_buffer::i256;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use lakebed_core::Result;

use super::values::sign_extend;
use crate::schema::{decimal, same_values, value_type};

pub(crate) fn present(mut array: ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    if array.data_type() == wanted {
        return Ok(array);
    }
    if let Some(keyed) = array.as_any_dictionary_opt() {
        if key_capacity(wanted).is_some_and(|capacity| keyed.values().len() <= capacity) {
            return cast(&array, wanted);
        }
        array = arrow_select::take::take(keyed.values(), keyed.keys(), None)?;
    }
    if let (Some(bytes), Some((precision, scale))) =
        (array.as_binary_view_opt(), decimal(value_type(wanted)))
    {
        array = decimals(bytes, precision, scale)?;
    }
    array = cast(&array, value_type(wanted))?;
    if let (DataType::Dictionary(key, _), DataType::Duration(_)) = (wanted, array.data_type()) {
        // Arrow makes dictionaries of integers, but not of durations.
        let integers = DataType::Dictionary(key.clone(), Box::new(DataType::Int64));
        array = cast(&cast(&array, &DataType::Int64)?, &integers)?;
    }
    cast(&array, wanted)
}

/// A cast that fails where Arrow's default would put a null.
pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn decimals(bytes: &BinaryViewArray, precision: u8, scale: i8) -> Result<ArrayRef> {
    fn each<T, A: FromIterator<Option<T>>, const N: usize>(
        bytes: &BinaryViewArray,
        convert: fn([u8; N]) -> T,
    ) -> Result<A> {
        bytes.iter().map(|value| value.map(|it| sign_extend(it).map(convert)).transpose()).collect()
    }
    Ok(if precision <= 38 {
        let array: Decimal128Array = each(bytes, i128::from_be_bytes)?;
        Arc::new(array.with_precision_and_scale(precision, scale)?)
    } else {
        let array: Decimal256Array = each(bytes, i256::from_be_bytes)?;
        Arc::new(array.with_precision_and_scale(precision, scale)?)
    })
}

/// How many entries a dictionary type can have.
fn key_capacity(data_type: &DataType) -> Option<usize> {
    let DataType::Dictionary(key, _) = data_type else { return None };
    let bits = key.primitive_width()? as u32 * 8 - u32::from(key.is_signed_integer());
    Some(1usize.checked_shl(bits).unwrap_or(usize::MAX) - 1)
}

/// How many of `array`'s slots one batch can take, if not all: their bytes must fit the `budget`,
/// and their distinct values the keys of a `wanted` dictionary. No value is above `longest`.
pub(super) fn slots_that_fit(
    array: &ArrayRef,
    longest: usize,
    wanted: &DataType,
    budget: usize,
) -> Option<usize> {
    let distinct = array.as_any_dictionary_opt().map_or(array.len(), |it| it.values().len());
    let by_keys = key_capacity(wanted).filter(|&capacity| distinct > capacity);
    if longest.saturating_mul(array.len()) <= budget {
        return by_keys;
    }
    // Keys count as their entries, which whoever prints or converts the batch must spell out.
    let spelled = [DataType::Utf8View, DataType::BinaryView]
        .iter()
        .find(|views| same_values(array.data_type(), views))
        .and_then(|views| cast(array, views).ok());
    let Some(array) = spelled else { return by_keys };
    let strings = array.as_string_view_opt().map(|it| it.views());
    let views = strings.or_else(|| array.as_binary_view_opt().map(|it| it.views()))?;
    let mut bytes = 0;
    let by_bytes = views.iter().position(|&view| {
        bytes += view as u32 as usize;
        bytes > budget
    });
    by_keys.into_iter().chain(by_bytes).min()
}
