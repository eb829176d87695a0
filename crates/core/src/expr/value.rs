//! What an expression evaluates to, and how such values compare and convert.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};

use crate::cast::{relabel, strict_cast, ticks};
use crate::compare::{self, common_type, decimal_type, widen};
use crate::domain::{Clock, Domain, value_type};
use crate::filter::Test;
use crate::mask::{is_nan, is_valid};
use crate::{Comparison, Error, Result, Scalar, cast_lossless, type_name};

#[derive(Clone)]
pub(super) enum Value {
    /// It has no type until it meets a column.
    Literal(Scalar),
    /// Of a plain type, with an entry per row.
    Array(ArrayRef),
}

impl Value {
    /// The array's type, or the one that a literal has when nothing else decides.
    pub fn data_type(&self) -> DataType {
        let value = match self {
            Self::Array(array) => return array.data_type().clone(),
            Self::Literal(value) => value,
        };
        let unit =
            |n: i128| if n % 1000 == 0 { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
        let digits = |value: &i128| value.unsigned_abs().checked_ilog10().unwrap_or(0) as i16 + 1;
        match value {
            Scalar::Null => DataType::Null,
            Scalar::Boolean(_) => DataType::Boolean,
            Scalar::Int(value) if i32::try_from(*value).is_ok() => DataType::Int32,
            Scalar::Int(value) if i64::try_from(*value).is_ok() => DataType::Int64,
            Scalar::Int(value) => decimal_type(digits(value), 0),
            Scalar::Decimal { unscaled, scale: scale @ ..=76 } => {
                decimal_type(digits(unscaled).max((*scale).into()), *scale)
            }
            Scalar::Decimal { .. } | Scalar::BigDecimal(_) | Scalar::Float(_) => DataType::Float64,
            Scalar::String(_) => DataType::Utf8View,
            Scalar::Binary(_) => DataType::BinaryView,
            Scalar::Date(_) => DataType::Date32,
            Scalar::Time(nanos) => DataType::Time64(unit((*nanos).into())),
            Scalar::Timestamp(nanos) => DataType::Timestamp(unit(*nanos), Some("UTC".into())),
            Scalar::Duration(nanos) => DataType::Duration(unit(*nanos)),
        }
    }

    fn is_quoted(&self) -> bool {
        matches!(self, Self::Literal(Scalar::String(_)))
    }

    pub fn into_array(self, rows: usize) -> Result<ArrayRef> {
        match &self {
            Self::Array(array) => Ok(array.clone()),
            Self::Literal(value) => value.to_array(&self.data_type(), rows),
        }
    }

    /// Converts without loss, except that a number is rounded to a floating-point type.
    pub fn into_type(self, to: &DataType, rows: usize) -> Result<ArrayRef> {
        match &self {
            Self::Literal(value) if self.is_quoted() || !to.is_floating() => {
                value.to_array(to, rows)
            }
            Self::Literal(value @ (Scalar::Decimal { .. } | Scalar::BigDecimal(_))) => {
                value.to_array(to, rows)
            }
            _ if to.is_floating() => {
                let array = self.into_array(rows)?;
                no_new_infinity(&array, widen(&array, to)?)
            }
            _ => cast_lossless(&self.into_array(rows)?, to),
        }
    }

    pub fn into_condition(self, rows: usize) -> Result<BooleanArray> {
        match self.data_type() {
            DataType::Boolean | DataType::Null => {
                Ok(self.into_type(&DataType::Boolean, rows)?.as_boolean().clone())
            }
            other => Err(Error::invalid_input(format!("{} is not a condition", type_name(&other)))),
        }
    }

    /// The type that holds all of these values. Quoted literals take the type of the others.
    pub fn common_type<'a>(values: impl Iterator<Item = &'a Self> + Clone) -> Result<DataType> {
        let mut typed = values.clone().filter(|value| !value.is_quoted());
        Ok(match typed.try_fold(DataType::Null, |all, v| common_type(&all, &v.data_type()))? {
            DataType::Null if values.into_iter().any(Self::is_quoted) => DataType::Utf8View,
            common => common,
        })
    }

    pub fn compare(&self, op: Comparison, other: &Self, rows: usize) -> Result<BooleanArray> {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => {
                Ok(condition(compare::arrays(op, a, b)?, &is_valid(a) & &is_valid(b)))
            }
            (_, Self::Literal(Scalar::Null)) | (Self::Literal(Scalar::Null), _) => {
                Ok(BooleanArray::new_null(rows))
            }
            (Self::Literal(_), Self::Array(_)) => other.compare(op.swapped(), self, rows),
            _ if self.is_quoted() && !other.is_quoted() => other.compare(op.swapped(), self, rows),
            (_, Self::Literal(value)) => {
                let array = self.clone().into_array(rows)?;
                let data_type = array.data_type();
                let (test, inverts) =
                    Test::compare(op, &value.clone().typed(data_type)?, data_type)?;
                let passed = test.passes(&array, data_type)?;
                Ok(condition(if inverts { !&passed } else { passed }, is_valid(&array)))
            }
        }
    }

    /// SQL's `CAST`, which may round or truncate, but fails on what is out of range.
    pub fn cast(self, to: &DataType, rows: usize) -> Result<ArrayRef> {
        let array = self.into_array(rows)?;
        match (Domain::of(array.data_type()), Domain::of(to)) {
            (
                Domain::Temporal { clock: Clock::Instant, tick: old },
                Domain::Temporal { clock: Clock::Instant, tick: new },
            ) if old < new => {
                // Rounds down also before 1970, and takes the day in UTC.
                let per_tick = (new / old) as i64;
                let floored = ticks(&array)?
                    .as_primitive::<Int64Type>()
                    .unary::<_, Int64Type>(|ticks| ticks.div_euclid(per_tick));
                let storage =
                    if to == &DataType::Date32 { DataType::Int32 } else { DataType::Int64 };
                relabel(&strict_cast(&floored, &storage)?, to)
            }
            (from, Domain::Float) if from.is_number() => Self::Array(array).into_type(to, rows),
            (from, Domain::Exact { .. } | Domain::Boolean) if from.is_number() => {
                strict_cast(&array, to)
            }
            (Domain::String, Domain::Exact { .. }) if !to.is_integer() => strict_cast(&array, to),
            _ => cast_lossless(&array, value_type(to)),
        }
    }
}

impl From<BooleanArray> for Value {
    fn from(array: BooleanArray) -> Self {
        Self::Array(Arc::new(array))
    }
}

pub(super) fn condition(values: BooleanBuffer, valid: BooleanBuffer) -> BooleanArray {
    BooleanArray::new(values, Some(NullBuffer::new(valid)))
}

/// The rows in which a condition is true rather than false or null.
pub(super) fn is_true(condition: &BooleanArray) -> BooleanBuffer {
    condition.values() & &is_valid(condition)
}

/// Refuses a conversion to a narrower float that overflowed.
fn no_new_infinity(before: &ArrayRef, after: ArrayRef) -> Result<ArrayRef> {
    if after.data_type() == &DataType::Float64 || !Domain::of(before.data_type()).is_number() {
        return Ok(after);
    }
    // Only an infinity or NaN gives NaN when it is taken from itself.
    let unbounded = |array: &dyn Array| -> Result<_> {
        let wide = strict_cast(array, &DataType::Float64)?;
        Ok(&is_nan(&arrow_arith::numeric::sub(&wide, &wide)?) & &is_valid(array))
    };
    match (&unbounded(&after)? & &!&unbounded(before)?).set_indices().next() {
        Some(row) => Err(Error::invalid_input(format!(
            "{} does not fit the type {}",
            Scalar::from_array(before, row)?,
            type_name(after.data_type())
        ))),
        None => Ok(after),
    }
}
