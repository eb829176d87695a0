//! Checked arithmetic on numbers, dates and timestamps.

use arrow_arith::numeric;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type};
use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::{ArrowError, DataType};

use super::value::{Value, is_true};
use crate::cast::{relabel, ticks};
use crate::compare::{common_type, decimal_type, unit_of};
use crate::domain::{Clock, Domain};
use crate::mask::is_valid;
use crate::{Comparison, Error, Result, Scalar, cast_lossless, type_name};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub(super) fn apply(self, a: Value, b: Value, rows: usize) -> Result<ArrayRef> {
        let (left, right) = (a.data_type(), b.data_type());
        let result = match (Domain::of(&left), Domain::of(&right)) {
            (Domain::Null, _) => Some(new_null_array(&right, rows)),
            (_, Domain::Null) => Some(new_null_array(&left, rows)),
            (x, y) if x.is_number() && y.is_number() => Some(self.on_numbers(a, b, rows)?),
            _ => self.on_times(a.into_array(rows)?, b.into_array(rows)?)?,
        };
        result.ok_or_else(|| {
            let symbol = ['+', '-', '*', '/', '%'][self as usize];
            let (left, right) = (type_name(&left), type_name(&right));
            Error::invalid_input(format!("cannot compute {left} {symbol} {right}"))
        })
    }

    fn kernel(self, a: &ArrayRef, b: &ArrayRef) -> Result<ArrayRef> {
        let kernel = match self {
            Self::Add => numeric::add,
            Self::Subtract => numeric::sub,
            Self::Multiply => numeric::mul,
            Self::Divide => numeric::div,
            Self::Remainder => numeric::rem,
        };
        kernel(a, b).map_err(|error| match error {
            ArrowError::ArithmeticOverflow(message) => Error::invalid_input(message.to_lowercase()),
            other => other.into(),
        })
    }

    fn on_numbers(self, a: Value, b: Value, rows: usize) -> Result<ArrayRef> {
        let (left, right) = (a.data_type(), b.data_type());
        let common = common_type(&left, &right)?;
        let (left, right) = match (Domain::of(&left), Domain::of(&right)) {
            _ if self == Self::Divide && left.is_integer() && right.is_integer() => {
                (DataType::Float64, DataType::Float64)
            }
            _ if common.is_integer() && common != DataType::UInt64 => {
                (DataType::Int64, DataType::Int64)
            }
            (
                Domain::Exact { precision: p, scale: s },
                Domain::Exact { precision: q, scale: t },
            ) => {
                // Both get room for any result. Arrow's quotient has four more digits than the dividend.
                let (p, q) = (i16::from(p), i16::from(q));
                let room = p + q + i16::from(s).abs() + i16::from(t).abs() + 4;
                match decimal_type(room, 0) {
                    DataType::Decimal128(..) => {
                        (DataType::Decimal128(p as u8, s), DataType::Decimal128(q as u8, t))
                    }
                    _ => (DataType::Decimal256(p as u8, s), DataType::Decimal256(q as u8, t)),
                }
            }
            _ => (DataType::Float64, DataType::Float64),
        };
        let (a, b) = (a.into_type(&left, rows)?, b.into_type(&right, rows)?);
        if matches!(self, Self::Divide | Self::Remainder) {
            let zero = Value::Literal(Scalar::Int(0));
            let by_zero = is_true(&Value::Array(b.clone()).compare(Comparison::Eq, &zero, rows)?);
            if (&by_zero & &is_valid(&a)).count_set_bits() > 0 {
                return Err(Error::invalid_input("division by zero"));
            }
        }
        let result = self.kernel(&a, &b)?;
        match result.data_type() {
            DataType::Decimal128(precision, _) => {
                result.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision)?;
            }
            DataType::Decimal256(precision, _) => {
                result.as_primitive::<Decimal256Type>().validate_decimal_precision(*precision)?;
            }
            _ => {}
        }
        Ok(result)
    }

    /// `None` if the operator has no meaning for these types.
    fn on_times(self, a: ArrayRef, b: ArrayRef) -> Result<Option<ArrayRef>> {
        use Clock::{Duration, Instant};
        use DataType::{Date32, Int32, Int64, Timestamp};
        let (left, right) = (a.data_type(), b.data_type());
        let is_sum = matches!(self, Self::Add | Self::Subtract);
        let counts = |array: &ArrayRef| match array.data_type().is_integer() {
            true => cast_lossless(array, &Int64),
            false => ticks(array),
        };
        let on_counts = |a: &ArrayRef, b: &ArrayRef| self.kernel(&counts(a)?, &counts(b)?);
        Ok(Some(match (Domain::of(left), Domain::of(right)) {
            _ if (self, left, right) == (Self::Subtract, &Date32, &Date32) => on_counts(&a, &b)?,
            _ if is_sum && left == &Date32 && right.is_integer() => {
                relabel(&cast_lossless(&on_counts(&a, &b)?, &Int32)?, &Date32)?
            }
            (Domain::Temporal { clock: Duration, .. }, _)
                if self == Self::Multiply && right.is_integer() =>
            {
                relabel(&on_counts(&a, &b)?, left)?
            }
            (
                Domain::Exact { .. } | Domain::Temporal { clock: Duration, .. },
                Domain::Temporal { clock: Instant, .. },
            ) if self == Self::Add => return self.on_times(b, a),
            (Domain::Temporal { clock: x, tick: s }, Domain::Temporal { clock: y, tick: t }) => {
                let unit = unit_of(s.min(t));
                let zone = if let Timestamp(_, zone) = left { zone.clone() } else { None };
                let type_on = |clock| match clock {
                    Instant => Timestamp(unit, zone.clone()),
                    _ => DataType::Duration(unit),
                };
                let result = match (x, y) {
                    (Instant | Duration, Duration) if is_sum => type_on(x),
                    (Instant, Instant) if self == Self::Subtract => type_on(Duration),
                    _ => return Ok(None),
                };
                let (a, b) = (cast_lossless(&a, &type_on(x))?, cast_lossless(&b, &type_on(y))?);
                relabel(&on_counts(&a, &b)?, &result)?
            }
            _ => return Ok(None),
        }))
    }
}
