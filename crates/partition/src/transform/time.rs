//! The year, month, day and hour transforms.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, Datelike, NaiveDate};
use lakebed_core::{Error, Result, Scalar};

use super::Transform;

pub(super) const NANOS_PER_DAY: i64 = 24 * NANOS_PER_HOUR;
const NANOS_PER_HOUR: i64 = 3_600_000_000_000;
/// The calendar repeats every 400 years, which have this many days.
const DAYS_PER_CYCLE: i64 = 146_097;

/// The nanoseconds from one value of a date, time or timestamp type to the next.
pub(super) fn tick(data_type: &DataType) -> i64 {
    match data_type {
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) => {
            match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            }
        }
        DataType::Date64 => 1_000_000,
        _ => NANOS_PER_DAY,
    }
}

/// The integers that dates, times or timestamps are stored as.
pub(super) fn ticks(values: &ArrayRef) -> Result<Int64Array> {
    Ok(arrow_cast::cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
}

pub(super) fn apply(transform: Transform, values: &ArrayRef) -> Result<ArrayRef> {
    let unit = if transform == Transform::Hour { NANOS_PER_HOUR } else { NANOS_PER_DAY };
    let ticks_per_unit = unit / tick(values.data_type());
    let counts = ticks(values)?.try_unary::<_, Int32Type, _>(|ticks| {
        let units = ticks.div_euclid(ticks_per_unit);
        let count = match transform {
            Transform::Year => months(units).div_euclid(12),
            Transform::Month => months(units),
            _ => units,
        };
        i32::try_from(count).map_err(|_| {
            Error::invalid_input(format!("a time lies {count} {transform}s from 1970"))
        })
    })?;
    Ok(match transform {
        Transform::Day => Arc::new(counts.reinterpret_cast::<Date32Type>()),
        _ => Arc::new(counts),
    })
}

/// The months from January 1970 to a day, however far off.
fn months(days: i64) -> i64 {
    let date =
        NaiveDate::from_epoch_days(days.rem_euclid(DAYS_PER_CYCLE) as i32).unwrap_or_default();
    let years = days.div_euclid(DAYS_PER_CYCLE) * 400 + i64::from(date.year() - 1970);
    years * 12 + i64::from(date.month0())
}

/// The text of a count of years, months or hours.
pub(super) fn label(transform: Transform, value: &Scalar) -> Option<String> {
    let Scalar::Int(count) = *value else { return None };
    let count = i64::from(i32::try_from(count).ok()?);
    Some(match transform {
        Transform::Year => format!("{:04}", 1970 + count),
        Transform::Month => {
            format!("{:04}-{:02}", 1970 + count.div_euclid(12), count.rem_euclid(12) + 1)
        }
        Transform::Hour => {
            DateTime::from_timestamp(count * 3600, 0)?.format("%Y-%m-%d-%H").to_string()
        }
        _ => return None,
    })
}
