//! Single values in the specification's binary and JSON forms.

use lakebed_core::{Error, Result, Scalar};
use serde_json::Value;

use crate::spec::Type;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

impl Type {
    /// The value that is stored as `number`, if this type is stored as an integer and can hold it.
    pub(crate) fn integer_value(&self, number: i64) -> Option<Scalar> {
        Some(match self {
            Self::Int => i32::try_from(number).ok()?.into(),
            Self::Long => number.into(),
            Self::Date => Scalar::Date(number.try_into().ok()?),
            Self::Time => Scalar::Time(number.checked_mul(1000)?),
            Self::Timestamp | Self::Timestamptz => Scalar::Timestamp(i128::from(number) * 1000),
            Self::TimestampNs | Self::TimestamptzNs => Scalar::Timestamp(number.into()),
            _ => return None,
        })
    }

    /// The inverse of `integer_value`.
    pub(crate) fn integer_of(&self, value: &Scalar) -> Option<i64> {
        let number = match (self, value) {
            (Self::Int | Self::Long, Scalar::Int(number)) => *number,
            (Self::Date, Scalar::Date(days)) => (*days).into(),
            (Self::Time, Scalar::Time(nanos)) => (nanos / 1000).into(),
            (Self::Timestamp | Self::Timestamptz, Scalar::Timestamp(nanos)) => nanos / 1000,
            (Self::TimestampNs | Self::TimestamptzNs, Scalar::Timestamp(nanos)) => *nanos,
            _ => return None,
        };
        number.try_into().ok()
    }

    /// Reads a bound. Its length tells if it was written before the column was widened.
    pub(crate) fn decode(&self, bytes: &[u8]) -> Option<Scalar> {
        let short = || bytes.try_into().ok().map(i32::from_le_bytes);
        match self {
            Self::Boolean => Some((*bytes.first()? != 0).into()),
            Self::Float | Self::Double if bytes.len() == 4 => {
                Some(f32::from_le_bytes(bytes.try_into().ok()?).into())
            }
            Self::Double => Some(f64::from_le_bytes(bytes.try_into().ok()?).into()),
            Self::Decimal(precision, scale) => {
                let mut wide = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 16];
                wide[16_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
                let unscaled = i128::from_be_bytes(wide);
                let fits = unscaled.unsigned_abs() < 10_u128.checked_pow((*precision).into())?;
                fits.then_some(Scalar::Decimal { unscaled, scale: *scale })
            }
            Self::String => str::from_utf8(bytes).ok().map(Scalar::from),
            Self::Binary => Some(bytes.into()),
            Self::Uuid => (bytes.len() == 16).then(|| bytes.into()),
            Self::Fixed(len) => (bytes.len() == *len as usize).then(|| bytes.into()),
            Self::Timestamp | Self::TimestampNs if bytes.len() == 4 => {
                let midnight = Scalar::Timestamp(i128::from(short()?) * NANOS_PER_DAY);
                self.integer_of(&midnight).map(|_| midnight)
            }
            _ => self.integer_value(
                short().map(i64::from).or(bytes.try_into().ok().map(i64::from_le_bytes))?,
            ),
        }
    }

    /// Writes a bound, unless the value is null or not of this type.
    pub(crate) fn encode(&self, value: &Scalar) -> Option<Vec<u8>> {
        Some(match (self, value) {
            (Self::Boolean, Scalar::Boolean(value)) => vec![u8::from(*value)],
            (Self::Float, Scalar::Float(value)) => (*value as f32).to_le_bytes().into(),
            (Self::Double, Scalar::Float(value)) => value.to_le_bytes().into(),
            (Self::Decimal(_, scale), Scalar::Decimal { unscaled, scale: same })
                if scale == same =>
            {
                let sign_bits = unscaled.leading_zeros().max(unscaled.leading_ones());
                unscaled.to_be_bytes()[(sign_bits as usize - 1) / 8..].into()
            }
            (Self::String, Scalar::String(text)) => text.as_bytes().into(),
            (Self::Binary | Self::Uuid | Self::Fixed(_), Scalar::Binary(bytes)) => bytes.clone(),
            (Self::Int | Self::Date, _) => {
                i32::try_from(self.integer_of(value)?).ok()?.to_le_bytes().into()
            }
            _ => self.integer_of(value)?.to_le_bytes().into(),
        })
    }

    /// Reads a default value.
    pub(crate) fn parse_default(&self, json: &Value) -> Result<Scalar> {
        let bad = || Error::corrupt(format!("the default {json} is not a value of type {self}"));
        let value = match (self, json) {
            (Self::Struct(_) | Self::List(_) | Self::Map(_), _) => {
                return Err(Error::unsupported(format!(
                    "a {self} cannot have a default other than null"
                )));
            }
            (Self::Binary | Self::Fixed(_), Value::String(hex)) => {
                let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
                Scalar::Binary(
                    (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>().ok_or_else(bad)?,
                )
            }
            // A date's default stays as it was written when the column becomes a timestamp.
            (_, Value::String(text)) => text.into(),
            (_, Value::Bool(_) | Value::Number(_)) => json.to_string().into(),
            _ => return Err(bad()),
        };
        Scalar::from_array(&value.to_array(&self.to_arrow(), 1).map_err(|_| bad())?, 0)
    }
}

/// A lower bound of at most `length` characters or bytes.
pub(crate) fn cut_lower(value: &Scalar, length: usize) -> Scalar {
    match value {
        Scalar::String(text) => Scalar::String(text.chars().take(length).collect()),
        Scalar::Binary(bytes) => bytes[..length.min(bytes.len())].into(),
        other => other.clone(),
    }
}

/// An upper bound of at most `length` characters or bytes, or null if there is none.
pub(crate) fn cut_upper(value: &Scalar, length: usize) -> Scalar {
    fn raised<T: Copy>(mut start: Vec<T>, next: impl Fn(T) -> Option<T>) -> Option<Vec<T>> {
        let last = std::iter::from_fn(|| start.pop()).find_map(next)?;
        start.push(last);
        Some(start)
    }
    match value {
        Scalar::String(text) if text.chars().count() > length => {
            let start = text.chars().take(length).collect();
            raised(start, |last| (last..=char::MAX).nth(1)).map(String::from_iter).into()
        }
        Scalar::Binary(bytes) if bytes.len() > length => {
            raised(bytes[..length].to_vec(), |last| last.checked_add(1)).into()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_bound_is_big_endian_and_as_short_as_its_sign_allows() {
        let cases: [(i128, &[u8]); 6] = [
            (0, &[0]),
            (-1, &[0xff]),
            (127, &[0x7f]),
            (128, &[0, 0x80]),
            (-129, &[0xff, 0x7f]),
            (1420, &[5, 0x8c]),
        ];
        for (unscaled, bytes) in cases {
            let value = Scalar::Decimal { unscaled, scale: 2 };
            assert_eq!(Type::Decimal(9, 2).encode(&value).unwrap(), bytes);
            assert_eq!(Type::Decimal(9, 2).decode(bytes), Some(value));
        }
    }

    #[test]
    fn a_short_bound_is_of_the_type_before_widening() {
        assert_eq!(Type::Long.decode(&(-2_i32).to_le_bytes()), Some(Scalar::Int(-2)));
        assert_eq!(Type::Double.decode(&1.5_f32.to_le_bytes()), Some(Scalar::Float(1.5)));
        assert_eq!(Type::Timestamp.decode(&[1, 0, 0, 0]), Some(Scalar::Timestamp(NANOS_PER_DAY)));
        assert_eq!(Type::TimestampNs.decode(&i32::MAX.to_le_bytes()), None);
        assert_eq!(Type::Long.decode(&[1, 2, 3]), None);
    }

    #[test]
    fn a_cut_upper_bound_is_raised() {
        assert_eq!(cut_upper(&"abcz".into(), 3), "abd".into());
        assert_eq!(cut_upper(&"abc".into(), 3), "abc".into());
        assert_eq!(cut_upper(&"a\u{d7ff}z".into(), 2), "a\u{e000}".into());
        assert_eq!(cut_upper(&"a\u{10ffff}z".into(), 2), "b".into());
        assert_eq!(cut_upper(&vec![1, 255, 0].into(), 2), vec![2].into());
        assert_eq!(cut_upper(&vec![255, 255, 0].into(), 2), Scalar::Null);
    }
}
