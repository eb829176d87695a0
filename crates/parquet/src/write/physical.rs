//! How each Arrow type becomes its column's physical type. A value that would change is an error.

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, IntervalDayTime, IntervalMonthDayNano, ScalarBuffer, i256,
};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use lakebed_core::{Error, Result};

use super::shred::{flags, unpack};
use super::values::Values;
use crate::format::Type;
use crate::read::cast;
use crate::schema::{Leaf, decimal};

const MILLIS_PER_DAY: i64 = 86_400_000;

/// The values of `array` that are not null, as `leaf` stores them in PLAIN.
pub(crate) fn plain_values(array: &dyn Array, leaf: &Leaf) -> Result<Vec<u8>> {
    let array = unpack(array.slice(0, array.len()))?;
    let values = to_values(&array, array.logical_nulls().as_ref().map(|it| it.inner()), leaf)?;
    let mut plain = Vec::new();
    values.append_plain(0..values.len(), leaf.width, &mut plain);
    Ok(plain)
}

/// Any kind of string or binary array as binary views, and another array as it is.
pub(super) fn as_views(array: ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => as_views(cast(&array, &DataType::Utf8View)?),
        DataType::Utf8View => Ok(Arc::new(array.as_string_view().clone().to_binary_view())),
        DataType::Binary | DataType::LargeBinary => cast(&array, &DataType::BinaryView),
        _ => Ok(array),
    }
}

/// The values in the slots that `kept` marks, or else in all.
pub(super) fn to_values(
    array: &ArrayRef,
    kept: Option<&BooleanBuffer>,
    leaf: &Leaf,
) -> Result<Values> {
    use DataType::*;
    let array = as_views(array.clone())?;
    let slots = Slots { array: &array, kept };
    // Without an annotation, the stored number is Arrow's own.
    let annotated = leaf.annotation.is_some();
    Ok(match (array.data_type(), leaf.physical) {
        (Null, _) => Values::Four(ScalarBuffer::default()),
        (Boolean, _) => {
            Values::Booleans(keep(flags(array.as_boolean().values()).into(), kept).to_vec())
        }
        (BinaryView, _) => {
            let array = array.as_binary_view();
            Values::Views(keep(array.views().clone(), kept), array.clone())
        }
        (FixedSizeBinary(_), _) => {
            let all = BinaryViewArray::from_iter(array.as_fixed_size_binary());
            Values::Views(keep(all.views().clone(), kept), all)
        }
        (Int8, _) => Values::Four(slots.widened::<i8>()),
        (Int16, _) => Values::Four(slots.widened::<i16>()),
        (UInt8, _) => Values::Four(slots.widened::<u8>()),
        (UInt16, _) => Values::Four(slots.widened::<u16>()),
        (Float16, _) => slots.fixed(2, |bits: u16| Some(bits.to_le_bytes()))?,
        (Time32(TimeUnit::Second), _) if annotated => {
            Values::Four(slots.checked(|it: i32| it.checked_mul(1000))?)
        }
        (Timestamp(TimeUnit::Second, _), _) if annotated => {
            Values::Eight(slots.checked(|it: i64| it.checked_mul(1000))?)
        }
        (Date64, Type::INT32) => Values::Four(slots.checked(|millis: i64| {
            (millis / MILLIS_PER_DAY).try_into().ok().filter(|_| millis % MILLIS_PER_DAY == 0)
        })?),
        (Interval(IntervalUnit::YearMonth), _) => {
            slots.fixed(12, |months| Some(interval([months, 0, 0])))?
        }
        (Interval(IntervalUnit::DayTime), _) => {
            slots.fixed(12, |it: IntervalDayTime| Some(interval([0, it.days, it.milliseconds])))?
        }
        (Interval(IntervalUnit::MonthDayNano), _) => {
            slots.fixed(12, |it: IntervalMonthDayNano| {
                let millis = (it.nanoseconds / 1_000_000).try_into().ok()?;
                (it.nanoseconds % 1_000_000 == 0).then(|| interval([it.months, it.days, millis]))
            })?
        }
        (Decimal32(..), _) => slots.decimals(leaf, |it: i32| Some(it.into()), i256::from)?,
        (Decimal64(..), _) => slots.decimals(leaf, |it: i64| Some(it), i256::from)?,
        (Decimal128(..), _) => {
            slots.decimals(leaf, |it: i128| it.try_into().ok(), i256::from_i128)?
        }
        (Decimal256(..), _) => {
            slots.decimals(leaf, |it: i256| it.to_i128()?.try_into().ok(), |it| it)?
        }
        (other, Type::INT32 | Type::FLOAT) if other.primitive_width() == Some(4) => {
            Values::Four(slots.native())
        }
        (other, Type::INT64 | Type::DOUBLE) if other.primitive_width() == Some(8) => {
            Values::Eight(slots.native())
        }
        (other, physical) => {
            return Err(Error::invalid_input(format!("{other} cannot be stored as {physical}")));
        }
    })
}

fn interval(parts: [i32; 3]) -> [u8; 12] {
    bytemuck::cast(parts)
}

/// The kept slots of a primitive array.
struct Slots<'a> {
    array: &'a ArrayRef,
    kept: Option<&'a BooleanBuffer>,
}

impl Slots<'_> {
    /// `T` is of the array's width.
    fn native<T: ArrowNativeType>(&self) -> ScalarBuffer<T> {
        let data = self.array.to_data();
        keep(ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()), self.kept)
    }

    fn widened<T: ArrowNativeType + Into<i32>>(&self) -> ScalarBuffer<i32> {
        self.native::<T>().iter().map(|&value| value.into()).collect()
    }

    /// The loop has no exit, so that it vectorises. The value at fault is found afterwards.
    fn checked<T: ArrowNativeType, P: ArrowNativeType>(
        &self,
        convert: impl Fn(T) -> Option<P>,
    ) -> Result<ScalarBuffer<P>> {
        let (values, mut fit) = (self.native::<T>(), true);
        let converted = values.iter().map(|&value| {
            let converted = convert(value);
            fit &= converted.is_some();
            converted.unwrap_or_default()
        });
        let converted: Vec<P> = converted.collect();
        match values.iter().take_while(|_| !fit).find(|&&value| convert(value).is_none()) {
            Some(value) => Err(self.unfit(value)),
            None => Ok(converted.into()),
        }
    }

    /// Fixed-length byte arrays: the last `width` bytes of what `convert` gives.
    fn fixed<T: ArrowNativeType, const N: usize>(
        &self,
        width: usize,
        convert: impl Fn(T) -> Option<[u8; N]>,
    ) -> Result<Values> {
        let values = self.native::<T>();
        let mut builder = BinaryViewBuilder::with_capacity(values.len());
        for value in &values {
            builder.append_value(&convert(*value).ok_or_else(|| self.unfit(value))?[N - width..]);
        }
        let array = builder.finish();
        Ok(Values::Views(array.views().clone(), array))
    }

    fn decimals<T: ArrowNativeType>(
        &self,
        leaf: &Leaf,
        narrow: impl Fn(T) -> Option<i64>,
        widen: impl Fn(T) -> i256,
    ) -> Result<Values> {
        let precision = decimal(&leaf.data_type).map_or(0, |it| u32::from(it.0));
        let limit = 10u64.saturating_pow(precision);
        let narrow = |value| narrow(value).filter(|it| it.unsigned_abs() < limit);
        match (leaf.physical, leaf.width) {
            (Type::INT32, _) => {
                self.checked(|value| narrow(value).map(|it| it as i32)).map(Values::Four)
            }
            (Type::INT64, _) => self.checked(narrow).map(Values::Eight),
            (_, Some(width @ ..=32)) => {
                let limit = i256::from(10).wrapping_pow(precision);
                let fits = |value: &i256| limit.wrapping_neg() < *value && *value < limit;
                self.fixed(width, |value| Some(widen(value)).filter(fits).map(i256::to_be_bytes))
            }
            _ => Err(Error::unsupported("decimals are not written in byte arrays of this length")),
        }
    }

    fn unfit(&self, value: &impl Debug) -> Error {
        let reason = match self.array.data_type() {
            DataType::Date64 => "is not a whole number of days",
            DataType::Interval(_) => "does not fit whole milliseconds, as Parquet stores intervals",
            DataType::Time32(_) | DataType::Timestamp(..) => {
                "is too large to store in milliseconds"
            }
            _ => "has more digits than its precision",
        };
        Error::invalid_input(format!("the {} value {value:?} {reason}", self.array.data_type()))
    }
}

fn keep<T: ArrowNativeType>(
    values: ScalarBuffer<T>,
    kept: Option<&BooleanBuffer>,
) -> ScalarBuffer<T> {
    let Some(kept) = kept else { return values };
    let mut dense = Vec::with_capacity(kept.count_set_bits());
    for (mut word, block) in kept.bit_chunks().iter_padded().zip(values.chunks(64)) {
        if word == u64::MAX {
            dense.extend_from_slice(block);
            continue;
        }
        dense.extend((0..word.count_ones()).map(|_| {
            let value = block[word.trailing_zeros() as usize];
            word &= word - 1;
            value
        }));
    }
    dense.into()
}
