//! Compares PLAIN values, without their lengths, in a column's sort order.

use std::cmp::Ordering;

use crate::encoding::bitpack::padded;
use crate::schema::SortOrder;

/// Numbers must be of one width. Floats compare by value, so the two zeros are equal.
pub(crate) fn compare(order: SortOrder, left: &[u8], right: &[u8]) -> Ordering {
    let unsigned = |bytes| u64::from_le_bytes(padded(bytes, 0));
    let signed =
        |bytes: &[u8]| (u64::from_le_bytes(padded(bytes, 0)) << (64 - 8 * bytes.len())) as i64;
    match order {
        SortOrder::Signed => signed(left).cmp(&signed(right)),
        SortOrder::Unsigned => unsigned(left).cmp(&unsigned(right)),
        SortOrder::Float => float(left).partial_cmp(&float(right)).unwrap_or(Ordering::Equal),
        SortOrder::Bytes => left.cmp(right),
        SortOrder::SignedBytes => {
            let length = left.len().max(right.len());
            let by_sign = is_negative(right).cmp(&is_negative(left));
            by_sign.then_with(|| sign_extended(left, length).cmp(sign_extended(right, length)))
        }
        SortOrder::Undefined => Ordering::Equal,
    }
}

/// Whether a float of any width is NaN.
pub(crate) fn is_nan(bytes: &[u8]) -> bool {
    float(bytes).is_nan()
}

/// The value of a float of any width.
pub(crate) fn float(bytes: &[u8]) -> f64 {
    match bytes.len() {
        2 => half::f16::from_le_bytes(padded(bytes, 0)).into(),
        4 => f32::from_le_bytes(padded(bytes, 0)).into(),
        _ => f64::from_le_bytes(padded(bytes, 0)),
    }
}

/// Whether a big-endian two's complement number is below zero.
pub(crate) fn is_negative(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|&first| first >= 0x80)
}

fn sign_extended(bytes: &[u8], length: usize) -> impl Iterator<Item = u8> {
    let fill = if is_negative(bytes) { 0xFF } else { 0 };
    std::iter::repeat_n(fill, length - bytes.len()).chain(bytes.iter().copied())
}
