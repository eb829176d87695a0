//! Scalars to and from Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BooleanArray, LargeBinaryArray, UInt8Array, make_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use half::f16;

use super::{Place, Scalar, Stored};
use crate::cast::{decoded, strict_cast};
use crate::domain::{Clock, Domain, NANOS_PER_DAY, value_type};
use crate::{Error, Result, type_name};

impl Scalar {
    /// The value in one row of an array.
    ///
    /// # Errors
    /// `Unsupported` for a nested value, and `InvalidInput` for a row past the end.
    pub fn from_array(array: &dyn Array, row: usize) -> Result<Self> {
        use DataType::*;
        if row >= array.len() {
            return Err(Error::invalid_input(format!("no row {row} among {}", array.len())));
        }
        Ok(match array.data_type() {
            Dictionary(..) | RunEndEncoded(..) => {
                Self::from_array(&decoded(&array.slice(row, 1))?, 0)?
            }
            Null => Self::Null,
            _ if array.is_null(row) => Self::Null,
            Boolean => array.as_boolean().value(row).into(),
            Float16 => array.as_primitive::<Float16Type>().value(row).to_f64().into(),
            Float32 => array.as_primitive::<Float32Type>().value(row).into(),
            Float64 => array.as_primitive::<Float64Type>().value(row).into(),
            Utf8 => array.as_string::<i32>().value(row).into(),
            LargeUtf8 => array.as_string::<i64>().value(row).into(),
            Utf8View => array.as_string_view().value(row).into(),
            Binary => array.as_binary::<i32>().value(row).into(),
            LargeBinary => array.as_binary::<i64>().value(row).into(),
            BinaryView => array.as_binary_view().value(row).into(),
            FixedSizeBinary(_) => array.as_fixed_size_binary().value(row).into(),
            Decimal256(_, scale) => {
                let unscaled = array.as_primitive::<Decimal256Type>().value(row);
                match unscaled.to_i128() {
                    Some(unscaled) => Self::Decimal { unscaled, scale: *scale },
                    None => Self::BigDecimal(format!("{unscaled}e{}", -i32::from(*scale))),
                }
            }
            other => Self::from_integer(array, row).ok_or_else(|| {
                Error::unsupported(format!("{} is not a type of single values", type_name(other)))
            })?,
        })
    }

    fn from_integer(array: &dyn Array, row: usize) -> Option<Self> {
        let data_type = array.data_type();
        let value: i128 = match data_type {
            DataType::UInt64 => array.as_primitive::<UInt64Type>().value(row).into(),
            DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value(row),
            _ => arrow_array::downcast_primitive_array!(
                array => array.value(row).to_i64()?.into(),
                _ => return None,
            ),
        };
        Some(match Domain::of(data_type) {
            Domain::Exact { .. } if data_type.is_integer() => Self::Int(value),
            Domain::Exact { scale, .. } => Self::Decimal { unscaled: value, scale },
            Domain::Temporal { tick: NANOS_PER_DAY, .. } => Self::Date(value as i32),
            Domain::Temporal { clock: Clock::Instant, tick } => Self::Timestamp(value * tick),
            Domain::Temporal { clock: Clock::Duration, tick } => Self::Duration(value * tick),
            Domain::Temporal { tick, .. } => Self::Time((value * tick).try_into().ok()?),
            _ => return None,
        })
    }

    /// An array of `len` copies of this value.
    ///
    /// # Errors
    /// As for [`collect`](Self::collect).
    pub fn to_array(&self, data_type: &DataType, len: usize) -> Result<ArrayRef> {
        if self.is_null() {
            return Ok(new_null_array(data_type, len));
        }
        let one = Self::collect([self.clone()], data_type)?;
        Ok(arrow_select::take::take(&one, &UInt8Array::from_value(0, len), None)?)
    }

    /// An array of these values. A string is read as the type, and a decimal becomes the nearest
    /// float of a floating-point type.
    ///
    /// # Errors
    /// `InvalidInput`, showing the first value that the type cannot hold exactly.
    pub fn collect(
        values: impl IntoIterator<Item = Self>,
        data_type: &DataType,
    ) -> Result<ArrayRef> {
        let plain = value_type(data_type);
        let stored = values.into_iter().map(|value| value.typed(plain)?.stored(plain));
        let array = build_array(&stored.collect::<Result<Vec<_>>>()?, plain)?;
        strict_cast(&array, data_type)
    }

    fn stored(&self, data_type: &DataType) -> Result<Option<Stored>> {
        match self.place(data_type)? {
            Place::Null if self.is_null() => Ok(None),
            Place::At(stored) if stored.fits(data_type) => Ok(Some(stored)),
            Place::Unordered if data_type.is_floating() => Ok(Some(Stored::Float(f64::NAN))),
            _ => Err(Error::invalid_input(format!(
                "{self} does not fit the type {}",
                type_name(data_type)
            ))),
        }
    }
}

impl Stored {
    /// Whether the value is within the type's declared precision or length.
    pub(crate) fn fits(&self, data_type: &DataType) -> bool {
        match (self, data_type, Domain::of(data_type)) {
            (Self::Bytes(bytes), DataType::FixedSizeBinary(len), _) => {
                bytes.len() == len.as_usize()
            }
            (Self::Integer(v), _, Domain::Exact { precision, .. }) if !data_type.is_integer() => {
                Decimal256Type::is_valid_decimal_precision(*v, precision)
            }
            _ => true,
        }
    }
}

/// An array of values that were placed in this plain type.
pub(crate) fn build_array(values: &[Option<Stored>], data_type: &DataType) -> Result<ArrayRef> {
    let integers = values.iter().map(|value| match value {
        Some(Stored::Integer(value)) => *value,
        _ => i256::ZERO,
    });
    let floats = values.iter().map(|value| match value {
        Some(Stored::Float(value)) => *value,
        _ => 0.0,
    });
    let bytes = values.iter().map(|value| match value {
        Some(Stored::Bytes(bytes)) => Some(bytes),
        _ => None,
    });
    let nulls = Some(values.iter().map(Option::is_some).collect::<NullBuffer>());
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    let buffer: Buffer = match (Domain::of(data_type), data_type.primitive_width()) {
        (Domain::Null | Domain::Unordered, _) => {
            return Ok(new_null_array(data_type, values.len()));
        }
        (Domain::Boolean, _) => {
            let bits = integers.map(|value| value != i256::ZERO).collect();
            return Ok(Arc::new(BooleanArray::new(bits, nulls)));
        }
        (Domain::Binary, _) => return strict_cast(&LargeBinaryArray::from_iter(bytes), data_type),
        (Domain::String, _) => {
            let text = strict_cast(&LargeBinaryArray::from_iter(bytes), &DataType::LargeUtf8)?;
            return strict_cast(&text, data_type);
        }
        (Domain::Float, Some(2)) => floats.map(f16::from_f64).collect(),
        (Domain::Float, Some(4)) => floats.map(|value| value as f32).collect(),
        (Domain::Float, _) => floats.collect(),
        (_, Some(1)) => integers.map(|value| value.as_i128() as i8).collect(),
        (_, Some(2)) => integers.map(|value| value.as_i128() as i16).collect(),
        (_, Some(4)) => integers.map(|value| value.as_i128() as i32).collect(),
        (_, Some(8)) => integers.map(|value| value.as_i128() as i64).collect(),
        (_, Some(16)) => integers.map(i256::as_i128).collect(),
        _ => integers.collect(),
    };
    let data = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
    Ok(make_array(data.add_buffer(buffer).build()?))
}
