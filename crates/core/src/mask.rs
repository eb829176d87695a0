//! Bitmaps with a bit per row.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use arrow_schema::DataType;

use crate::domain::value_type;

pub(crate) fn filled(len: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(len) } else { BooleanBuffer::new_unset(len) }
}

/// Tests each value. Whole words at a time, so that simple tests compile to vector code.
#[inline]
pub(crate) fn mask<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let word = |chunk: &[T]| {
        chunk.iter().enumerate().fold(0, |word, (bit, &v)| word | u64::from(test(v)) << bit)
    };
    let (whole, rest) = values.as_chunks::<64>();
    let words = whole.iter().map(|chunk| word(chunk)).chain([word(rest)]);
    BooleanBuffer::new(words.map(u64::to_le).collect::<Vec<_>>().into(), 0, values.len())
}

/// The rows that are not null, whichever way the array's layout stores nulls.
pub(crate) fn is_valid(array: &dyn Array) -> BooleanBuffer {
    array.logical_nulls().map_or_else(|| filled(array.len(), true), |nulls| nulls.into_inner())
}

/// The rows that hold NaN. The bit of a null row means nothing.
pub(crate) fn is_nan(array: &dyn Array) -> BooleanBuffer {
    match array.data_type() {
        DataType::Float16 => mask(array.as_primitive::<Float16Type>().values(), |v| v.is_nan()),
        DataType::Float32 => mask(array.as_primitive::<Float32Type>().values(), f32::is_nan),
        DataType::Float64 => mask(array.as_primitive::<Float64Type>().values(), f64::is_nan),
        encoded if value_type(encoded).is_floating() => {
            arrow_cast::cast(array, value_type(encoded))
                .map_or_else(|_| filled(array.len(), true), |plain| is_nan(&plain))
        }
        _ => filled(array.len(), false),
    }
}

/// The bit at each of a dictionary's keys. A null key may be out of range, and gives any bit.
pub(crate) fn gather(bits: &BooleanBuffer, keys: &dyn Array) -> BooleanBuffer {
    let bit = |key: usize| key < bits.len() && bits.value(key);
    match bits.count_set_bits() {
        0 => filled(keys.len(), false),
        set if set == bits.len() => filled(keys.len(), true),
        _ => arrow_array::downcast_integer_array!(
            keys => mask(keys.values(), |key| bit(key.as_usize())),
            _ => filled(keys.len(), false),
        ),
    }
}
