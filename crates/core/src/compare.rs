//! Comparisons of arrays: by value across types, and by IEEE 754 on floats.
//!
//! The bitmaps returned here say nothing about null rows, which the caller masks.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float16Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Datum};
use arrow_buffer::BooleanBuffer;
use arrow_ord::cmp;
use arrow_schema::{DataType, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::cast::{decoded, strict_cast, ticks};
use crate::domain::{Clock, Domain, nanos, value_type};
use crate::mask::{filled, mask};
use crate::{Error, Result, cast_lossless, type_name};

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    /// `=`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Comparison {
    /// The operator that gives the same answer with its operands swapped.
    #[must_use]
    pub fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Eq | Self::Ne => self,
        }
    }

    /// Whether the operator holds of operands in this order. `None` means that one is NaN.
    fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(
            self == Self::Ne,
            match self {
                Self::Eq => Ordering::is_eq,
                Self::Ne => Ordering::is_ne,
                Self::Lt => Ordering::is_lt,
                Self::Le => Ordering::is_le,
                Self::Gt => Ordering::is_gt,
                Self::Ge => Ordering::is_ge,
            },
        )
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Eq => "=",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        })
    }
}

/// Compares an array with an array or a scalar of the same plain type.
pub(crate) fn same_type(op: Comparison, a: &ArrayRef, b: &dyn Datum) -> Result<BooleanBuffer> {
    // Arrow's kernels put floats in total order, where NaN is greatest and -0.0 is below 0.0.
    let kernel = match (a.data_type(), op) {
        (DataType::Float16, _) => return Ok(floats::<Float16Type>(op, a, b)),
        (DataType::Float32, _) => return Ok(floats::<Float32Type>(op, a, b)),
        (DataType::Float64, _) => return Ok(floats::<Float64Type>(op, a, b)),
        (_, Comparison::Eq) => cmp::eq,
        (_, Comparison::Ne) => cmp::neq,
        (_, Comparison::Lt) => cmp::lt,
        (_, Comparison::Le) => cmp::lt_eq,
        (_, Comparison::Gt) => cmp::gt,
        (_, Comparison::Ge) => cmp::gt_eq,
    };
    Ok(kernel(a, b)?.into_parts().0)
}

fn floats<T: ArrowPrimitiveType>(op: Comparison, a: &dyn Array, b: &dyn Datum) -> BooleanBuffer {
    fn each<N: Copy>(a: &[N], b: &[N], test: impl Fn(&N, &N) -> bool) -> BooleanBuffer {
        match *b {
            [b] => mask(a, |a| test(&a, &b)),
            _ => BooleanBuffer::collect_bool(a.len(), |row| test(&a[row], &b[row])),
        }
    }
    let (a, b) = (a.as_primitive::<T>().values(), b.get().0.as_primitive::<T>().values());
    match op {
        Comparison::Eq => each(a, b, PartialEq::eq),
        Comparison::Ne => each(a, b, PartialEq::ne),
        Comparison::Lt => each(a, b, PartialOrd::lt),
        Comparison::Le => each(a, b, PartialOrd::le),
        Comparison::Gt => each(a, b, PartialOrd::gt),
        Comparison::Ge => each(a, b, PartialOrd::ge),
    }
}

/// Compares a plain array with a one-row array, which for strings may be of another layout.
pub(crate) fn with_value(
    op: Comparison,
    array: &ArrayRef,
    value: ArrayRef,
) -> Result<BooleanBuffer> {
    let (array, value) = match array.data_type() {
        same if same == value.data_type() => (array.clone(), value),
        DataType::FixedSizeBinary(_) => (cast_lossless(array, value.data_type())?, value),
        layout => (array.clone(), cast_lossless(&value, layout)?),
    };
    same_type(op, &array, &arrow_array::Scalar::new(value))
}

/// Compares two arrays of equal length and any comparable types, row by row.
pub(crate) fn arrays(op: Comparison, a: &ArrayRef, b: &ArrayRef) -> Result<BooleanBuffer> {
    let common = common_type(a.data_type(), b.data_type())?;
    let (a, b) = (decoded(a)?, decoded(b)?);
    match (Domain::of(a.data_type()), Domain::of(b.data_type())) {
        (Domain::Null, _) | (_, Domain::Null) => Ok(filled(a.len(), false)),
        (Domain::Unordered, _) => Err(incomparable(a.data_type(), b.data_type())),
        (Domain::Exact { .. }, Domain::Float) if a.data_type().is_integer() => {
            integers_with_floats(op, &a, &b)
        }
        (Domain::Float, Domain::Exact { .. }) if b.data_type().is_integer() => {
            integers_with_floats(op.swapped(), &b, &a)
        }
        // No one unit holds both the far dates of a coarse column and the digits of a fine one.
        (Domain::Temporal { tick: x, .. }, Domain::Temporal { tick: y, .. }) if x != y => {
            let (a, b) = (ticks(&a)?, ticks(&b)?);
            let (a, b) = (a.as_primitive::<Int64Type>(), b.as_primitive::<Int64Type>());
            Ok(BooleanBuffer::collect_bool(a.len(), |row| {
                let (a, b) = (i128::from(a.value(row)) * x, i128::from(b.value(row)) * y);
                op.holds(Some(a.cmp(&b)))
            }))
        }
        _ => same_type(op, &widen(&a, &common)?, &widen(&b, &common)?),
    }
}

fn integers_with_floats(op: Comparison, a: &dyn Array, b: &dyn Array) -> Result<BooleanBuffer> {
    let a = strict_cast(a, &DataType::Decimal128(38, 0))?;
    let b = strict_cast(b, &DataType::Float64)?;
    let (a, b) = (a.as_primitive::<Decimal128Type>(), b.as_primitive::<Float64Type>());
    Ok(BooleanBuffer::collect_bool(a.len(), |row| {
        let (integer, float) = (a.value(row), b.value(row));
        // Rounding keeps the order, but may make a tie of what is none.
        let rounded = (integer as f64).partial_cmp(&float);
        op.holds(rounded.map(|order| order.then_with(|| integer.cmp(&(float as i128)))))
    }))
}

/// Converts to a [`common_type`]. Only a number that becomes a float may be rounded.
pub(crate) fn widen(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match Domain::of(array.data_type()).is_number() && to.is_floating() {
        true => strict_cast(array, to),
        false => cast_lossless(array, to),
    }
}

/// The plain type in which values of two types meet.
pub(crate) fn common_type(a: &DataType, b: &DataType) -> Result<DataType> {
    let (a, b) = (value_type(a), value_type(b));
    let fits_long = |t: &DataType| t.is_integer() && t != &DataType::UInt64;
    Ok(match (Domain::of(a), Domain::of(b)) {
        _ if a == b => a.clone(),
        (Domain::Null, _) => b.clone(),
        (_, Domain::Null) => a.clone(),
        (Domain::String, Domain::String) => DataType::Utf8View,
        (Domain::Binary, Domain::Binary) => DataType::BinaryView,
        _ if fits_long(a) && fits_long(b) => DataType::Int64,
        (Domain::Exact { precision: p, scale: s }, Domain::Exact { precision: q, scale: t }) => {
            let whole = (i16::from(p) - i16::from(s)).max(i16::from(q) - i16::from(t));
            decimal_type(whole + i16::from(s.max(t)), s.max(t))
        }
        (x, y) if x.is_number() && y.is_number() => DataType::Float64,
        (Domain::Temporal { clock, tick: x }, Domain::Temporal { clock: other, tick: y })
            if clock == other =>
        {
            let unit = unit_of(x.min(y));
            match (clock, a, b) {
                (Clock::TimeOfDay, ..) => (if x < y { a } else { b }).clone(),
                (Clock::Duration, ..) => DataType::Duration(unit),
                (_, DataType::Timestamp(_, zone), _) | (_, _, DataType::Timestamp(_, zone)) => {
                    DataType::Timestamp(unit, zone.clone())
                }
                _ => DataType::Date64,
            }
        }
        _ => return Err(incomparable(a, b)),
    })
}

pub(crate) fn decimal_type(precision: i16, scale: i8) -> DataType {
    match precision.clamp(1, 76) as u8 {
        precision @ ..=38 => DataType::Decimal128(precision, scale),
        precision => DataType::Decimal256(precision, scale),
    }
}

/// The coarsest unit that counts ticks of this many nanoseconds.
pub(crate) fn unit_of(tick: i128) -> TimeUnit {
    let units = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond];
    units.into_iter().find(|unit| tick % nanos(*unit) == 0).unwrap_or(TimeUnit::Nanosecond)
}

pub(crate) fn incomparable(a: &DataType, b: &DataType) -> Error {
    Error::invalid_input(format!("cannot compare {} with {}", type_name(a), type_name(b)))
}
