//! Columns of statistics, gathered from the JSON of many files.

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray, UInt64Array, new_null_array};
use arrow_cast::parse::parse_decimal;
use lakebed_core::ColumnStatistics;

use super::scanner::{Wanted, unquote};
use super::{Leaf, MAX, MIN, NULLS, ROWS};
use crate::schema::Type;
use crate::schema::mapping::Mapping;
use crate::text;

/// What a recorded bound is to become.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    /// No more than any value in the file, however the writer rounded.
    Lower,
    /// No less than any value in the file, however the writer rounded or cut.
    Upper,
    AsRecorded,
}

/// The texts of the statistics of some leaves, in a sequence of files.
pub(crate) struct Recorded<'a> {
    /// For each file, its row count and then each leaf's minimum, maximum and null count.
    texts: Vec<Option<&'a str>>,
    stride: usize,
}

impl<'a> Recorded<'a> {
    pub fn new(leaves: &[Leaf], files: impl ExactSizeIterator<Item = Option<&'a str>>) -> Self {
        let mut wanted = Wanted::default();
        wanted.insert([ROWS], 0);
        for (index, leaf) in leaves.iter().enumerate() {
            for (offset, kind) in [MIN, MAX, NULLS].into_iter().enumerate() {
                let path = [kind].into_iter().chain(leaf.physical.iter().map(String::as_str));
                wanted.insert(path, 1 + 3 * index + offset);
            }
        }
        let stride = 1 + 3 * leaves.len();
        let mut texts = vec![None; stride * files.len()];
        for (json, slots) in files.zip(texts.chunks_exact_mut(stride)) {
            wanted.scan(json.unwrap_or_default(), slots);
        }
        Self { texts, stride }
    }

    fn slot(&self, slot: usize) -> impl ExactSizeIterator<Item = Option<&'a str>> {
        self.texts.chunks_exact(self.stride).map(move |slots| slots[slot])
    }

    fn counts(&self, slot: usize) -> UInt64Array {
        self.slot(slot).map(|text| text?.parse().ok()).collect()
    }

    pub fn rows(&self) -> UInt64Array {
        self.counts(0)
    }

    pub fn nulls(&self, index: usize) -> UInt64Array {
        self.counts(3 + 3 * index)
    }

    pub fn min(&self, index: usize, leaf: &Leaf, bound: Bound) -> ArrayRef {
        parse(self.slot(1 + 3 * index), leaf, bound)
    }

    pub fn max(&self, index: usize, leaf: &Leaf, bound: Bound) -> ArrayRef {
        parse(self.slot(2 + 3 * index), leaf, bound)
    }

    /// What the pruner may rely on for the leaf at `index`.
    ///
    /// Counts are of the whole data file. The pruner only asks whether a null count is zero or
    /// equals the row count, and both stay true when rows are deleted, tight bounds or not.
    pub fn sound(&self, index: usize, leaf: &Leaf) -> ColumnStatistics {
        let known = ColumnStatistics::default().with_row_count(self.rows());
        // Writers disagree on what the null count of a list or a map counts.
        if !leaf.data_type.is_primitive() {
            return known;
        }
        let (min, max) = (self.min(index, leaf, Bound::Lower), self.max(index, leaf, Bound::Upper));
        known.with_bounds(min, max).with_null_count(self.nulls(index))
    }
}

fn parse<'a>(
    texts: impl ExactSizeIterator<Item = Option<&'a str>>,
    leaf: &Leaf,
    bound: Bound,
) -> ArrayRef {
    let data_type = leaf.data_type.to_arrow(Mapping::None);
    let files = texts.len();
    macro_rules! column {
        ($arrow:ty, $parse:expr) => {{
            let values: PrimitiveArray<$arrow> = texts.map(|text| text.and_then($parse)).collect();
            Arc::new(values.with_data_type(data_type))
        }};
    }
    match leaf.data_type {
        Type::Boolean => Arc::new(texts.map(|text| text?.parse().ok()).collect::<BooleanArray>()),
        Type::Byte => column!(Int8Type, |text| text.parse().ok()),
        Type::Short => column!(Int16Type, |text| text.parse().ok()),
        Type::Integer => column!(Int32Type, |text| text.parse().ok()),
        Type::Long => column!(Int64Type, |text| text.parse().ok()),
        Type::Float => {
            column!(Float32Type, |text| text.parse().ok().filter(|x: &f32| x.is_finite()))
        }
        Type::Double => column!(Float64Type, |text| double(text, leaf.was_float, bound)),
        Type::Decimal(precision, scale) => {
            column!(Decimal128Type, |text| decimal(text, precision, scale as i8, bound))
        }
        Type::Date => column!(Date32Type, |text| text::parse_date(&unquote(text)?)),
        Type::Timestamp | Type::TimestampNtz => {
            column!(TimestampMicrosecondType, |text| timestamp(text, bound))
        }
        Type::String => {
            // A maximum may be a bare prefix of the greatest value. Older Spark adds U+FFFD to
            // the prefix, which sorts below emoji.
            let (mark, suffix): (&[char], _) = match bound {
                Bound::Upper => (&['\u{FFFD}'], "\u{10FFFF}\u{10FFFF}"),
                _ => (&[], ""),
            };
            let (mut strings, mut scratch) =
                (StringViewBuilder::with_capacity(files), String::new());
            for text in texts {
                strings.append_option(text.and_then(unquote).map(|text| {
                    scratch.clear();
                    scratch.extend([text.trim_end_matches(mark), suffix]);
                    &scratch
                }));
            }
            Arc::new(strings.finish())
        }
        _ => new_null_array(&data_type, files),
    }
}

fn double(text: &str, was_float: bool, bound: Bound) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    // The float 0.1 is printed as 0.1, and is 0.10000000149 once widened.
    let value = match bound {
        Bound::Lower if was_float => (value as f32).next_down().into(),
        Bound::Upper if was_float => (value as f32).next_up().into(),
        _ => value,
    };
    Some(value).filter(|value| value.is_finite())
}

fn decimal(text: &str, precision: u8, scale: i8, bound: Bound) -> Option<i128> {
    let text = text.trim_matches('"');
    let unscaled = parse_decimal::<Decimal128Type>(text, precision, scale).ok()?;
    // Some writers pass decimals through a double. That shows as at most 17 significant digits,
    // or as a whole double cast to a long, and costs nothing below 15 digits.
    let long = text.parse::<i64>().ok();
    if matches!(long, Some(i64::MIN | i64::MAX)) {
        // The cast saturates.
        return None;
    }
    let mantissa = text.split(['e', 'E']).next()?.trim_matches(['-', '0', '.']);
    let exact = mantissa.bytes().filter(u8::is_ascii_digit).count() > 17
        && long.is_none_or(|long| long as f64 as i64 != long);
    let slack = if exact { 0 } else { unscaled.abs() / 1_000_000_000_000_000 };
    let most = 10i128.pow(precision.into()) - 1;
    Some(match bound {
        Bound::Lower => (unscaled - slack).max(-most),
        Bound::Upper => (unscaled + slack).min(most),
        Bound::AsRecorded => unscaled,
    })
}

fn timestamp(text: &str, bound: Bound) -> Option<i64> {
    let micros = text::parse_timestamp(&unquote(text)?)?;
    // Writers cut to milliseconds, and some of them towards 1970.
    Some(match bound {
        Bound::Upper if micros % 1000 == 0 => micros + 999,
        Bound::Lower if micros % 1000 == 0 && micros <= 0 => micros - 999,
        _ => micros,
    })
}
