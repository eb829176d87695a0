//! The types of partition values, from their text.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime};
use lakebed_core::{Result, Scalar};

/// The last declaration of the column `name`, in any letter case.
pub(super) fn declared<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    fields.iter().rfind(|field| field.name().to_lowercase() == name.to_lowercase())
}

/// The values, read as `data_type`.
pub(super) fn parse<'a>(
    values: impl IntoIterator<Item = Option<&'a str>>,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let is_text = crate::schema::value_type(data_type) == DataType::Utf8View;
    let scalar = |text: Option<&str>| Scalar::from(text.filter(|text| is_text || !is_blank(text)));
    Scalar::collect(values.into_iter().map(scalar), data_type)
}

/// How some writers spell a null that is not text.
fn is_blank(text: &str) -> bool {
    matches!(text, "" | "NULL")
}

/// The first type that holds the distinct `values` and loses nothing of them, or else text.
pub(super) fn infer(values: &BTreeSet<String>) -> DataType {
    let values: Vec<_> = values.iter().map(String::as_str).filter(|text| !is_blank(text)).collect();
    let all = |test: fn(&str) -> bool| values.iter().all(|text| test(text));
    let integers: BTreeSet<_> = values.iter().filter_map(|text| integer(text)).collect();
    let timestamp = DataType::Timestamp(TimeUnit::Microsecond, None);
    let inferred = match () {
        () if values.is_empty() => DataType::Utf8View,
        () if integers.len() == values.len() => DataType::Int64,
        () if all(is_double) => DataType::Float64,
        () if all(|text| matches!(text, "true" | "false")) => DataType::Boolean,
        () if all(is_date) => DataType::Date32,
        () if all(is_timestamp) => timestamp,
        () if all(is_instant) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        () => DataType::Utf8View,
    };
    parse(values.into_iter().map(Some), &inferred).map_or(DataType::Utf8View, |_| inferred)
}

/// Two digits are a month, a day or an hour. The zeros before a longer number are part of a code.
fn integer(text: &str) -> Option<i64> {
    text.parse()
        .ok()
        .filter(|value: &i64| value.to_string() == text || format!("{value:02}") == text)
}

/// `1.10` is a version, and not the number 1.1.
fn is_double(text: &str) -> bool {
    let shows_as_text = |value: f64| value.to_string() == text || format!("{value:?}") == text;
    text.parse().is_ok_and(|value: f64| value.abs() < 1e15 && shows_as_text(value))
}

fn is_date(text: &str) -> bool {
    text.len() == 10 && NaiveDate::parse_from_str(text, "%Y-%m-%d").is_ok()
}

fn is_timestamp(text: &str) -> bool {
    NaiveDateTime::parse_from_str(&text.replacen('T', " ", 1), "%Y-%m-%d %H:%M:%S%.f").is_ok()
}

/// pyarrow ends it with `Z`, and DuckDB with `+00`.
fn is_instant(text: &str) -> bool {
    DateTime::parse_from_str(&text.replacen('T', " ", 1), "%Y-%m-%d %H:%M:%S%.f%#z").is_ok()
}
