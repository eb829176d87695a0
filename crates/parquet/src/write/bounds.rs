//! The minimum and maximum of a page or chunk, as the format wants them written.

use std::cmp::Ordering;

use super::settings::Settings;
use crate::encoding::{bitpack, plain};
use crate::kernel;
use crate::order::{compare, float, is_nan};
use crate::schema::SortOrder;

/// A PLAIN value without its length.
#[derive(Clone)]
pub(super) struct Bound {
    pub value: Vec<u8>,
    pub exact: bool,
}

#[derive(Clone)]
pub(super) struct Bounds {
    pub min: Bound,
    pub max: Bound,
}

impl Bounds {
    /// The bounds of the PLAIN values in `page` that are not NaN, if there are any, and whether
    /// some are NaN.
    pub fn of(page: &[u8], settings: &Settings) -> (Option<Self>, bool) {
        let (order, width) = (settings.order, settings.leaf.width);
        let values = || plain::values(page, width);
        let by_order = |a: &&[u8], b: &&[u8]| compare(order, a, b);
        let mut has_nan = false;
        let extremes = match (order, width) {
            (SortOrder::Undefined, _) => None,
            // A fixed length cannot be cut.
            (SortOrder::Bytes, Some(width)) if width > settings.bound_bytes.max(1) => None,
            (SortOrder::Bytes, _) => {
                byte_extremes(page, width).map(|it| (it.0.to_vec(), it.1.to_vec()))
            }
            _ => {
                let quick = number_extremes(page, order, width);
                quick
                    .filter(|it| order != SortOrder::Float || !is_nan(&it.0) && !is_nan(&it.1))
                    .or_else(|| {
                        has_nan = order == SortOrder::Float && values().any(is_nan);
                        let numbers = || values().filter(|it| !has_nan || !is_nan(it));
                        Some((
                            numbers().min_by(by_order)?.to_vec(),
                            numbers().max_by(by_order)?.to_vec(),
                        ))
                    })
            }
        };
        (extremes.map(|(min, max)| Self::written(min, max, settings)), has_nan)
    }

    fn written(mut min: Vec<u8>, mut max: Vec<u8>, settings: &Settings) -> Self {
        if settings.order == SortOrder::Float {
            // A bound of zero covers both zeros.
            for (bound, sign) in [(&mut min, 0x80), (&mut max, 0)] {
                if let (0.0, Some(last)) = (float(bound), bound.last_mut()) {
                    *last = sign;
                }
            }
        }
        let too_long = |it: &[u8]| settings.leaf.width.is_none() && it.len() > settings.bound_bytes;
        let cut_min = too_long(&min).then(|| prefix(&min, settings).to_vec());
        let cut_max = too_long(&max).then(|| raise(&max, settings)).flatten();
        let bound =
            |cut: Option<_>, whole| Bound { exact: cut.is_none(), value: cut.unwrap_or(whole) };
        Self { min: bound(cut_min, min), max: bound(cut_max, max) }
    }

    pub fn merge(self, other: Self, order: SortOrder) -> Self {
        let outer = |a: Bound, b: Bound, beyond| match compare(order, &b.value, &a.value) {
            Ordering::Equal => Bound { exact: a.exact || b.exact, ..a },
            ordering if ordering == beyond => b,
            _ => a,
        };
        Self {
            min: outer(self.min, other.min, Ordering::Less),
            max: outer(self.max, other.max, Ordering::Greater),
        }
    }
}

fn is_text(settings: &Settings) -> bool {
    settings.leaf.data_type == arrow_schema::DataType::Utf8View
}

/// As much of `value` as a bound may hold. Text is cut between characters.
fn prefix<'a>(value: &'a [u8], settings: &Settings) -> &'a [u8] {
    let cut = &value[..value.len().min(settings.bound_bytes)];
    match std::str::from_utf8(cut) {
        Err(error) if is_text(settings) => &cut[..error.valid_up_to()],
        _ => cut,
    }
}

/// A short value above all that start as `value` does, if there is one.
fn raise(value: &[u8], settings: &Settings) -> Option<Vec<u8>> {
    let cut = prefix(value, settings);
    match std::str::from_utf8(cut) {
        Ok(text) if is_text(settings) => text.char_indices().rev().find_map(|(at, last)| {
            let next = (last..=char::MAX)
                .nth(1)
                .filter(|it| at + it.len_utf8() <= settings.bound_bytes)?;
            Some(format!("{}{next}", &text[..at]).into_bytes())
        }),
        _ => cut
            .iter()
            .rposition(|&byte| byte < 0xFF)
            .map(|at| [&cut[..at], &[cut[at] + 1]].concat()),
    }
}

/// For numbers of four or eight bytes. Each order is mapped to that of signed integers, by a
/// change of bits that undoes itself. NaN lies beyond the infinities.
fn number_extremes(
    page: &[u8],
    order: SortOrder,
    width: Option<usize>,
) -> Option<(Vec<u8>, Vec<u8>)> {
    macro_rules! extremes {
        ($type:ty) => {
            match order {
                SortOrder::Signed => extremes!($type, |it| it),
                SortOrder::Unsigned => extremes!($type, |it| it ^ <$type>::MIN),
                SortOrder::Float => {
                    extremes!($type, |it| it ^ (it >> (<$type>::BITS - 1) & <$type>::MAX))
                }
                _ => None,
            }
        };
        ($type:ty, |$it:ident| $key:expr) => {{
            let key = |$it: $type| $key;
            let (low, high) = kernel::vectorized(
                #[inline(always)]
                || {
                    let keys =
                        page.as_chunks().0.iter().map(|&bytes| key(<$type>::from_le_bytes(bytes)));
                    keys.fold((<$type>::MAX, <$type>::MIN), |(low, high), it| {
                        (low.min(it), high.max(it))
                    })
                },
            );
            (low <= high)
                .then(|| (key(low).to_le_bytes().to_vec(), key(high).to_le_bytes().to_vec()))
        }};
    }
    match width {
        Some(4) => extremes!(i32),
        Some(8) => extremes!(i64),
        _ => None,
    }
}

/// Most values are ruled out by their first 16 bytes, compared as one number.
fn byte_extremes(page: &[u8], width: Option<usize>) -> Option<(&[u8], &[u8])> {
    let mut position = 0;
    let mut keyed = plain::values(page, width).map(|value| {
        position += width.unwrap_or(plain::LENGTH_BYTES + value.len());
        let head = u128::from_be_bytes(bitpack::padded(page, position - value.len()));
        (head & KEY_MASKS[value.len().min(16)], value)
    });
    let first = keyed.next()?;
    let (min, max) = keyed.fold((first, first), |(min, max), it| {
        let below = it.0 < min.0 || it.0 == min.0 && it.1 < min.1;
        let above = it.0 > max.0 || it.0 == max.0 && it.1 > max.1;
        (if below { it } else { min }, if above { it } else { max })
    });
    Some((min.1, max.1))
}

/// By length: the leading bytes of a key that belong to the value.
static KEY_MASKS: [u128; 17] = {
    let mut masks = [0; 17];
    let mut length = 1;
    while length <= 16 {
        masks[length] = u128::MAX << (8 * (16 - length));
        length += 1;
    }
    masks
};
