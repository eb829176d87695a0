//! The values of `=` and `IN`: hashed to test rows, and sorted to test ranges.

use std::cmp::Ordering;
use std::hash::Hash;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, ScalarBuffer, i256};
use arrow_ord::ord::make_comparator;
use arrow_schema::{DataType, SortOptions};
use hashbrown::HashSet;

use crate::mask::{filled, mask};
use crate::scalar::{Place, Stored, build_array};
use crate::{Comparison, Result, Scalar, cast_lossless, compare};

/// Up to this many values, a vector comparison with each beats a lookup.
const FEW: usize = 4;

#[derive(Debug)]
pub(crate) struct ValueSet {
    /// Ascending and distinct, without null or NaN. A float zero is there with both signs, so that
    /// equal values are values with equal bits.
    values: ArrayRef,
    index: Index,
}

#[derive(Debug)]
enum Index {
    Few,
    Bits8(HashSet<u8>),
    Bits16(HashSet<u16>),
    Bits32(HashSet<u32>),
    Bits64(HashSet<u64>),
    Bits128(HashSet<i128>),
    Bits256(HashSet<i256>),
    Bytes(HashSet<Vec<u8>>),
}

impl ValueSet {
    /// The set of those typed literals that the type can hold, if there are any.
    pub fn new(literals: &[Scalar], data_type: &DataType) -> Result<Option<Self>> {
        let is_fixed = matches!(data_type, DataType::FixedSizeBinary(_));
        let mut stored = Vec::with_capacity(literals.len());
        for literal in literals {
            match literal.place(data_type)? {
                Place::At(value) if !is_fixed || value.fits(data_type) => stored.push(Some(value)),
                _ => {}
            }
        }
        if stored.is_empty() {
            return Ok(None);
        }
        stored.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        stored.dedup();
        if let Some(zero) = stored.iter().position(|value| value == &Some(Stored::Float(0.0))) {
            stored.splice(zero..=zero, [-0.0, 0.0].map(|zero| Some(Stored::Float(zero))));
        }
        let values = build_array(&stored, data_type)?;
        let index = match data_type.primitive_width() {
            _ if values.len() <= FEW => Index::Few,
            Some(1) => Index::Bits8(bits(&values).iter().copied().collect()),
            Some(2) => Index::Bits16(bits(&values).iter().copied().collect()),
            Some(4) => Index::Bits32(bits(&values).iter().copied().collect()),
            Some(8) => Index::Bits64(bits(&values).iter().copied().collect()),
            Some(16) => Index::Bits128(bits(&values).iter().copied().collect()),
            Some(_) => Index::Bits256(bits(&values).iter().copied().collect()),
            None => {
                let bytes = |value| if let Some(Stored::Bytes(b)) = value { Some(b) } else { None };
                Index::Bytes(stored.into_iter().filter_map(bytes).collect())
            }
        };
        Ok(Some(Self { values, index }))
    }

    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    /// The rows whose value is in the set. The array has the set's type, in any layout.
    pub fn contains(&self, array: &ArrayRef) -> Result<BooleanBuffer> {
        Ok(match &self.index {
            Index::Few => {
                self.any(array.len(), |value| compare::with_value(Comparison::Eq, array, value))?
            }
            Index::Bits8(set) => look_up(set, array),
            Index::Bits16(set) => look_up(set, array),
            Index::Bits32(set) => look_up(set, array),
            Index::Bits64(set) => look_up(set, array),
            Index::Bits128(set) => look_up(set, array),
            Index::Bits256(set) => look_up(set, array),
            Index::Bytes(set) => mask_bytes(array, |bytes| set.contains(bytes)),
        })
    }

    /// The ranges `min[i]..=max[i]` that hold a value of the set. A null end gives any bit.
    pub fn meets(&self, min: &ArrayRef, max: &ArrayRef) -> Result<BooleanBuffer> {
        if matches!(self.index, Index::Few) {
            return self.any(min.len(), |value| {
                let above_min = compare::with_value(Comparison::Le, min, value.clone())?;
                Ok(&above_min & &compare::with_value(Comparison::Ge, max, value)?)
            });
        }
        let order_with = |bounds| -> Result<_> {
            let bounds = cast_lossless(bounds, self.values.data_type())?;
            Ok(make_comparator(&self.values, &bounds, SortOptions::default())?)
        };
        let (with_min, with_max) = (order_with(min)?, order_with(max)?);
        let positions: Vec<usize> = (0..self.values.len()).collect();
        let found = BooleanBuffer::collect_bool(min.len(), |range| {
            let first = positions.partition_point(|&value| with_min(value, range).is_lt());
            first < positions.len() && with_max(first, range).is_le()
        });
        // The comparator's total order sees nothing from a minimum of 0.0 to a maximum of -0.0.
        Ok(if min.data_type().is_floating() { &found | &self.contains(min)? } else { found })
    }

    /// The least and greatest values, as one-row arrays.
    pub fn ends(&self) -> (ArrayRef, ArrayRef) {
        (self.values.slice(0, 1), self.values.slice(self.values.len() - 1, 1))
    }

    fn any(
        &self,
        len: usize,
        test: impl Fn(ArrayRef) -> Result<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        (0..self.values.len())
            .try_fold(filled(len, false), |any, i| Ok(&any | &test(self.values.slice(i, 1))?))
    }
}

/// A primitive array's values as integers of the same width.
fn bits<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn look_up<T: ArrowNativeType + Hash + Eq>(set: &HashSet<T>, array: &dyn Array) -> BooleanBuffer {
    mask(&bits::<T>(array), |value| set.contains(&value))
}

/// Tests the bytes of each row of a string or binary array.
fn mask_bytes(array: &dyn Array, test: impl Fn(&[u8]) -> bool) -> BooleanBuffer {
    macro_rules! each {
        ($typed:expr) => {{
            let typed = $typed;
            BooleanBuffer::collect_bool(array.len(), |row| test(typed.value(row).as_ref()))
        }};
    }
    match array.data_type() {
        DataType::Utf8 => each!(array.as_string::<i32>()),
        DataType::LargeUtf8 => each!(array.as_string::<i64>()),
        DataType::Utf8View => each!(array.as_string_view()),
        DataType::Binary => each!(array.as_binary::<i32>()),
        DataType::LargeBinary => each!(array.as_binary::<i64>()),
        DataType::BinaryView => each!(array.as_binary_view()),
        _ => each!(array.as_fixed_size_binary()),
    }
}
