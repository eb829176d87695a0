//! Where a literal falls among the values that a column's type can store.
//!
//! Comparing by value across types comes down to this: `x > 1.5` on integers is `x > 1`, because
//! 1.5 falls just after 1.

use std::cmp::Ordering;

use arrow_buffer::i256;
use arrow_schema::DataType;
use half::f16;

use super::Scalar;
use super::number::Digits;
use crate::domain::{Clock, Domain, NANOS_PER_DAY, stored_range};
use crate::{Error, Result, type_name};

/// A value as some type stores it. Values of one type order as the type does.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Stored {
    /// A boolean, an integer, an unscaled decimal or a count of ticks.
    Integer(i256),
    Float(f64),
    Bytes(Vec<u8>),
}

pub(crate) enum Place {
    At(Stored),
    /// Between this value and the next, or past the last.
    After(Stored),
    /// Between this value and the one before, or before the first.
    Before(Stored),
    /// NaN, which is neither less than, equal to nor greater than anything.
    Unordered,
    Null,
}

impl Scalar {
    /// What this literal means against a column of a plain (not encoded) type: quoted text is read
    /// as that type, and a decimal becomes the nearest of a floating-point column's floats.
    pub(crate) fn typed(self, data_type: &DataType) -> Result<Self> {
        Ok(match (self, Domain::of(data_type)) {
            (any, Domain::Null) | (any @ Self::String(_), Domain::String) => any,
            (Self::String(text), _) => match Self::parse_as(&text, data_type) {
                Some(parsed) => parsed.typed(data_type)?,
                None => return Err(Self::String(text).mismatch(data_type)),
            },
            (Self::Binary(bytes), Domain::String) => match String::from_utf8(bytes) {
                Ok(text) => Self::String(text),
                Err(error) => return Err(Self::Binary(error.into_bytes()).mismatch(data_type)),
            },
            (decimal @ (Self::Decimal { .. } | Self::BigDecimal(_)), Domain::Float) => {
                decimal.nearest_float(data_type).map_or(decimal, Self::Float)
            }
            (other, _) => other,
        })
    }

    /// Places a [typed](Self::typed) literal.
    pub(crate) fn place(&self, data_type: &DataType) -> Result<Place> {
        let integer = |value: i128| Stored::Integer(i256::from_i128(value));
        let place = match (self, Domain::of(data_type)) {
            (Self::Null, _) | (_, Domain::Null) => Some(Place::Null),
            (Self::Boolean(value), Domain::Boolean) => Some(Place::At(integer((*value).into()))),
            (Self::String(text), Domain::String) => {
                Some(Place::At(Stored::Bytes(text.clone().into())))
            }
            (Self::Binary(bytes), Domain::Binary) => Some(Place::At(Stored::Bytes(bytes.clone()))),
            (Self::Float(v), domain) if v.is_nan() && domain.is_number() => Some(Place::Unordered),
            (_, Domain::Exact { scale, .. }) => self.place_exact(scale, data_type),
            (_, Domain::Float) => self.place_float(data_type),
            (_, Domain::Temporal { clock, tick }) => self.nanos_on(clock).map(|nanos| {
                let ticks = i256::from_i128(nanos.div_euclid(tick));
                within(data_type, ticks, nanos % tick == 0)
            }),
            _ => None,
        };
        place.ok_or_else(|| self.mismatch(data_type))
    }

    fn mismatch(&self, data_type: &DataType) -> Error {
        let hint = match Domain::of(data_type) {
            Domain::String if self.number_text().is_some() => "; put text in single quotes",
            _ => "",
        };
        Error::invalid_input(format!("{self} is not a valid {}{hint}", type_name(data_type)))
    }

    fn nanos_on(&self, clock: Clock) -> Option<i128> {
        match (self, clock) {
            (Self::Date(days), Clock::Instant) => Some(i128::from(*days) * NANOS_PER_DAY),
            (Self::Time(nanos), Clock::TimeOfDay) => Some((*nanos).into()),
            (Self::Timestamp(nanos), Clock::Instant) | (Self::Duration(nanos), Clock::Duration) => {
                Some(*nanos)
            }
            _ => None,
        }
    }

    fn place_exact(&self, column_scale: i8, data_type: &DataType) -> Option<Place> {
        let beyond = |negative| match (negative, stored_range(data_type)) {
            (true, (min, _)) => Place::Before(Stored::Integer(min)),
            (false, (_, max)) => Place::After(Stored::Integer(max)),
        };
        let whole = |value: &i128| within(data_type, i256::from_i128(*value), true);
        Some(match self {
            Self::Int(value) if column_scale == 0 => whole(value),
            Self::Decimal { unscaled, scale } if *scale == column_scale => whole(unscaled),
            Self::Float(value) if value.is_infinite() => beyond(*value < 0.0),
            _ => {
                let digits = Digits::parse(&self.number_text()?)?;
                match digits.floor(column_scale) {
                    Some((floor, exact)) => within(data_type, floor, exact),
                    None => beyond(digits.negative),
                }
            }
        })
    }

    fn place_float(&self, data_type: &DataType) -> Option<Place> {
        let (nearest, side) = match self {
            Self::Float(value) => {
                let nearest = narrow(*value, data_type);
                (nearest, value.partial_cmp(&nearest)?)
            }
            Self::Int(value) => match narrow(*value as f64, data_type) {
                past if past >= i128::MAX as f64 => (past, Ordering::Less),
                past if past.is_infinite() => (past, Ordering::Greater),
                nearest => (nearest, value.cmp(&(nearest as i128))),
            },
            // A decimal that `typed` left alone is too small or too large for the type.
            _ => {
                let value: f64 = self.number_text()?.parse().ok()?;
                let nearest = narrow(value, data_type);
                let is_greater = value.is_sign_negative() == nearest.is_infinite();
                (nearest, if is_greater { Ordering::Greater } else { Ordering::Less })
            }
        };
        Some(match side {
            Ordering::Less => Place::Before(Stored::Float(nearest)),
            Ordering::Equal => Place::At(Stored::Float(nearest)),
            Ordering::Greater => Place::After(Stored::Float(nearest)),
        })
    }

    /// The nearest float of this type, unless rounding would overflow or flush the number to zero.
    fn nearest_float(&self, data_type: &DataType) -> Option<f64> {
        let text = self.number_text()?;
        let nearest = match data_type {
            DataType::Float32 => text.parse::<f32>().ok()?.into(),
            _ => narrow(text.parse().ok()?, data_type),
        };
        let flushed = nearest == 0.0 && !Digits::parse(&text)?.is_zero();
        (nearest.is_finite() && !flushed).then_some(nearest)
    }
}

fn narrow(value: f64, data_type: &DataType) -> f64 {
    match data_type {
        DataType::Float16 => f16::from_f64(value).to_f64(),
        DataType::Float32 => f64::from(value as f32),
        _ => value,
    }
}

fn within(data_type: &DataType, floor: i256, exact: bool) -> Place {
    match stored_range(data_type) {
        (min, _) if floor < min => Place::Before(Stored::Integer(min)),
        (_, max) if floor > max => Place::After(Stored::Integer(max)),
        _ if exact => Place::At(Stored::Integer(floor)),
        _ => Place::After(Stored::Integer(floor)),
    }
}
