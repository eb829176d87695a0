//! Scalars to and from text.

use std::fmt::{self, Display};

use arrow_array::types::Date32Type;
use arrow_cast::parse::{self, Parser};
use arrow_schema::DataType;
use chrono::{DateTime, NaiveDateTime, Utc};

use super::Scalar;
use super::number::Digits;
use crate::domain::{Clock, Domain, NANOS_PER_DAY, NANOS_PER_SECOND};

impl Scalar {
    /// Reads quoted text as a value to compare with a column of this type.
    pub(super) fn parse_as(text: &str, data_type: &DataType) -> Option<Self> {
        let trimmed = text.trim();
        match Domain::of(data_type) {
            Domain::Boolean => match trimmed.to_ascii_lowercase().as_str() {
                "true" | "t" | "1" => Some(Self::Boolean(true)),
                "false" | "f" | "0" => Some(Self::Boolean(false)),
                _ => None,
            },
            // A decimal's zero has no sign.
            Domain::Float if Digits::parse(trimmed).is_some_and(|digits| digits.is_zero()) => {
                trimmed.parse().ok().map(Self::Float)
            }
            // Only NaN and the infinities are left to the float parser.
            Domain::Exact { .. } | Domain::Float => Self::parse_number(trimmed).or_else(|| {
                let is_word = !trimmed.contains(|c: char| c.is_ascii_digit());
                trimmed.parse().ok().filter(|_| is_word).map(Self::Float)
            }),
            Domain::Binary => {
                let uuid = parse_uuid(text).filter(|_| data_type == &DataType::FixedSizeBinary(16));
                Some(Self::Binary(uuid.unwrap_or_else(|| text.into())))
            }
            Domain::Temporal { .. } if is_finer_than_nanoseconds(trimmed) => None,
            Domain::Temporal { clock: Clock::Instant, .. } => {
                let nanos = parse_instant(trimmed)?;
                let is_date = matches!(data_type, DataType::Date32 | DataType::Date64);
                Some(match is_date && nanos % NANOS_PER_DAY == 0 {
                    true => Self::Date((nanos / NANOS_PER_DAY).try_into().ok()?),
                    false => Self::Timestamp(nanos),
                })
            }
            Domain::Temporal { clock: Clock::TimeOfDay, .. } => {
                parse::string_to_time_nanoseconds(trimmed).ok().map(Self::Time)
            }
            Domain::Temporal { clock: Clock::Duration, .. } => {
                parse_duration(trimmed).map(Self::Duration)
            }
            Domain::Null | Domain::String | Domain::Unordered => None,
        }
    }
}

/// Arrow's parsers drop such digits, which would change what a comparison means.
fn is_finer_than_nanoseconds(text: &str) -> bool {
    text.split_once('.').is_some_and(|(_, fraction)| {
        fraction.bytes().take_while(u8::is_ascii_digit).skip(9).any(|digit| digit != b'0')
    })
}

fn parse_instant(text: &str) -> Option<i128> {
    // Arrow wants seconds and a four-digit year.
    let formats = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S%.f"];
    let instant = parse::string_to_datetime(&Utc, text).ok().or_else(|| {
        let parsed = formats.iter().find_map(|f| NaiveDateTime::parse_from_str(text, f).ok());
        parsed.map(|naive| naive.and_utc())
    });
    match instant {
        Some(at) => Some(
            i128::from(at.timestamp()) * NANOS_PER_SECOND + i128::from(at.timestamp_subsec_nanos()),
        ),
        None if text.contains([':', 'T', ' ']) => None,
        None => Date32Type::parse(text).map(|days| i128::from(days) * NANOS_PER_DAY),
    }
}

/// Reads `1 day 2.5 hours`, or `PT90S` as scans print it. Months have no fixed length.
fn parse_duration(text: &str) -> Option<i128> {
    let iso = text.replacen("PT", "", 1);
    let seconds = iso.strip_suffix('S').or_else(|| text.strip_suffix(" seconds"));
    if let Some(digits) = seconds.and_then(Digits::parse) {
        return digits.floor(9).filter(|(_, exact)| *exact)?.0.to_i128();
    }
    // Without a unit, Arrow counts months.
    let interval = parse::parse_interval_month_day_nano(text).ok()?;
    let has_months = interval.months != 0 || text.to_ascii_lowercase().contains("mon");
    (!has_months && text.ends_with(char::is_alphabetic))
        .then(|| i128::from(interval.days) * NANOS_PER_DAY + i128::from(interval.nanoseconds))
}

fn parse_uuid(text: &str) -> Option<Vec<u8>> {
    parse_hex(&text.replace('-', "")).filter(|bytes| bytes.len() == 16)
}

pub(crate) fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (pairs, odd) = text.as_bytes().as_chunks();
    let bytes = pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?));
    bytes.collect::<Option<_>>().filter(|_| odd.is_empty())
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Decimal { unscaled, scale } => f.write_str(&decimal(*unscaled, *scale)),
            Self::BigDecimal(text) => f.write_str(text),
            Self::Float(value) if value.is_finite() => write!(f, "{value:?}"),
            Self::Float(value) => write!(f, "DOUBLE '{value}'"),
            Self::String(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Binary(bytes) => {
                f.write_str("X'")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}"))?;
                f.write_str("'")
            }
            Self::Date(days) => match civil(i128::from(*days) * NANOS_PER_DAY) {
                Some(at) => write!(f, "DATE '{}'", at.date()),
                None => write!(f, "DATE '1970-01-01' + {days}"),
            },
            Self::Time(nanos) => match civil(i128::from(*nanos)) {
                Some(at) if (0..NANOS_PER_DAY).contains(&i128::from(*nanos)) => {
                    write!(f, "TIME '{}'", at.time())
                }
                _ => write!(f, "TIME '00:00:00' + {}", Self::Duration(i128::from(*nanos))),
            },
            Self::Timestamp(nanos) => match civil(*nanos) {
                Some(at) => write!(f, "TIMESTAMP '{at}'"),
                None => write!(f, "TIMESTAMP '1970-01-01' + {}", Self::Duration(*nanos)),
            },
            Self::Duration(nanos) => {
                let seconds = decimal(*nanos, 9);
                let seconds = seconds.trim_end_matches('0').trim_end_matches('.');
                write!(f, "INTERVAL '{seconds} seconds'")
            }
        }
    }
}

fn decimal(unscaled: i128, scale: i8) -> String {
    let Ok(scale @ 1..) = usize::try_from(scale) else {
        return format!("{unscaled}{}", "0".repeat(scale.unsigned_abs().into()));
    };
    let digits = format!("{:0>1$}", unscaled.unsigned_abs(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}.{fraction}", if unscaled < 0 { "-" } else { "" })
}

/// The date and time in UTC, if it is within the calendar's 262,000 years.
fn civil(nanos: i128) -> Option<NaiveDateTime> {
    let seconds = nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?;
    let at = DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS_PER_SECOND) as u32)?;
    Some(at.naive_utc())
}
