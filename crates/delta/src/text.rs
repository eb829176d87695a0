//! Dates and times as the log spells them, in partition values and in statistics.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::{DateTime, Datelike, Utc};

pub(crate) fn now() -> i64 {
    Utc::now().timestamp_millis()
}

pub(crate) fn parse_date(text: &str) -> Option<i32> {
    Date32Type::parse(text)
}

/// Microseconds since 1970. A time without a zone is taken as UTC.
pub(crate) fn parse_timestamp(text: &str) -> Option<i64> {
    string_to_datetime(&Utc, text).ok().map(|time| time.timestamp_micros())
}

/// `None` outside the years that all readers agree how to spell.
pub(crate) fn format_micros(micros: i128, format: &str) -> Option<String> {
    let time = DateTime::from_timestamp_micros(micros.try_into().ok()?)?;
    (1..=9999).contains(&time.year()).then(|| time.format(format).to_string())
}

pub(crate) fn format_date(days: i32) -> Option<String> {
    format_micros(i128::from(days) * 86_400_000_000, "%Y-%m-%d")
}

/// A commit's time, for messages.
pub(crate) fn format_millis(millis: i64) -> String {
    format_micros(i128::from(millis) * 1000, "%Y-%m-%dT%H:%M:%S%.3fZ")
        .unwrap_or_else(|| format!("{millis} ms"))
}

/// All digits of a decimal.
pub(crate) fn format_decimal(unscaled: i128, scale: i8) -> String {
    let scale = scale.max(0) as usize;
    let digits = format!("{:0>width$}", unscaled.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let (sign, point) = (if unscaled < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
    format!("{sign}{whole}{point}{fraction}")
}
