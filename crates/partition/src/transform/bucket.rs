//! The bucket transform: 32-bit Murmur3 over each value's canonical bytes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{ArrayRef, Int32Array, Int64Array};
use arrow_schema::DataType;
use lakebed_core::{Result, cast_lossless};

use super::time::{tick, ticks};

pub(super) fn apply(count: u32, values: &ArrayRef) -> Result<ArrayRef> {
    use DataType::*;
    let bucket = |bytes: &[u8]| ((murmur3(bytes) & i32::MAX as u32) % count) as i32;
    let of_longs = |longs: &Int64Array| longs.unary(|long| bucket(&long.to_le_bytes()));
    let buckets = match *values.data_type() {
        Utf8View => Int32Array::from_unary(values.as_string_view(), |text| bucket(text.as_bytes())),
        BinaryView => Int32Array::from_unary(values.as_binary_view(), bucket),
        FixedSizeBinary(_) => Int32Array::from_unary(values.as_fixed_size_binary(), bucket),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale) => {
            let decimals = cast_lossless(values, &Decimal128(precision, scale))?;
            (decimals.as_primitive::<Decimal128Type>())
                .unary(|unscaled| bucket(&unscaled.to_be_bytes()[sign_bytes(unscaled)..]))
        }
        Date32 | Date64 => of_longs(&ticks(&cast_lossless(values, &Date32)?)?),
        // Times hash as microseconds, so that a finer unit keeps its rows in their buckets.
        Time32(_) | Time64(_) | Timestamp(..) => {
            let tick = i128::from(tick(values.data_type()));
            of_longs(
                &ticks(values)?.unary(|ticks| (i128::from(ticks) * tick).div_euclid(1000) as i64),
            )
        }
        _ => of_longs(cast_lossless(values, &Int64)?.as_primitive::<Int64Type>()),
    };
    Ok(Arc::new(buckets))
}

/// How many leading bytes of a number in two's complement only repeat its sign.
fn sign_bytes(value: i128) -> usize {
    (value.leading_zeros().max(value.leading_ones()) as usize - 1) / 8
}

/// The x86 variant, with a seed of 0.
fn murmur3(bytes: &[u8]) -> u32 {
    let scramble =
        |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (words, tail) = bytes.as_chunks();
    let mut hash = words.iter().fold(0_u32, |hash, word| {
        let mixed = (hash ^ scramble(u32::from_le_bytes(*word))).rotate_left(13);
        mixed.wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    hash ^= scramble(tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    hash ^= bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
