//! The Gregorian calendar over the whole range of Arrow's dates and timestamps.
//!
//! `chrono` stops at the year 262,142, but the calendar repeats every 400 years, so a far date is
//! moved into the first cycle and back.

use chrono::{Datelike, NaiveDate};

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
const DAYS_PER_CYCLE: i64 = 146_097;

/// Days since 1970, if the date exists.
pub(crate) fn days(year: i64, month: u32, day: u32) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(year.rem_euclid(400) as i32, month, day)?;
    Some(i64::from(date.to_epoch_days()) + year.div_euclid(400) * DAYS_PER_CYCLE)
}

/// The year, month and day that lie `days` after 1970 began.
pub(crate) fn date(days: i64) -> (i64, u32, u32) {
    let in_cycle = days.rem_euclid(DAYS_PER_CYCLE) as i32;
    let date = NaiveDate::from_epoch_days(in_cycle).unwrap_or_default();
    (i64::from(date.year()) + days.div_euclid(DAYS_PER_CYCLE) * 400, date.month(), date.day())
}

/// Nanoseconds in one `unit`.
pub(crate) fn nanos_in(unit: arrow_schema::TimeUnit) -> i64 {
    match unit {
        arrow_schema::TimeUnit::Second => NANOS_PER_SECOND,
        arrow_schema::TimeUnit::Millisecond => 1_000_000,
        arrow_schema::TimeUnit::Microsecond => 1_000,
        arrow_schema::TimeUnit::Nanosecond => 1,
    }
}
