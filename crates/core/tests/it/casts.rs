//! Conversions that must change no value.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, ListArray, StringArray, StructArray};
use arrow_schema::{DataType, Field, TimeUnit};
use lakebed_core::{cast_lossless, parse_type};

use crate::{column, show};

/// The converted values, or the error's message.
fn cast(array: &ArrayRef, to: &str) -> String {
    let to = parse_type(to).unwrap();
    match cast_lossless(array, &to) {
        Ok(cast) => {
            assert_eq!(cast.data_type(), &to);
            show(&cast)
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn values_that_fit_are_kept() {
    for (from, values, to, expected) in [
        ("bigint", "1,_,-128", "tinyint", "1,_,-128"),
        ("double", "2,-0.0", "int", "2,0"),
        ("double", "0.5,NaN,-inf", "float", "0.5,NaN,-inf"),
        ("decimal(5,2)", "1.50", "decimal(40,1)", "1.5"),
        ("int", "3", "decimal(3,2)", "3.00"),
        ("string", "12,_", "int", "12,_"),
        ("string", "-0.0", "double", "-0.0"),
        ("binary", "é", "string", "é"),
        ("fixed(2)", "ab", "binary", "6162"),
        ("binary", "ab", "fixed(2)", "6162"),
        ("date", "1969-12-31", "timestamp_ntz", "1969-12-31T00:00:00"),
        ("timestamp(9)", "1969-12-31", "date", "1969-12-31"),
        ("time(0)", "01:02", "time", "01:02:00"),
        ("string", "_", "array<int>", "_"),
    ] {
        assert_eq!(cast(&column(from, values), to), expected, "{from} to {to}");
    }
}

#[test]
fn the_first_value_that_would_change_is_shown() {
    for (from, values, to, shown) in [
        ("bigint", "1,128,129", "tinyint", "128"),
        ("int", "-1", "uint64", "-1"),
        ("uint64", "18446744073709551615", "bigint", "18446744073709551615"),
        ("bigint", "9007199254740993", "double", "9007199254740993"),
        ("bigint", "9223372036854775807", "double", "9223372036854775807"),
        ("double", "0.1", "float", "0.1"),
        ("double", "1.5", "int", "1.5"),
        ("double", "NaN", "decimal(5,2)", "DOUBLE 'NaN'"),
        ("decimal(5,2)", "1.25", "decimal(5,1)", "1.25"),
        ("int", "10", "decimal(3,2)", "10"),
        ("int", "2", "boolean", "2"),
        ("string", "1.5", "int", "1.5"),
        ("binary", "abc", "fixed(2)", "X'616263'"),
        ("date", "9999-12-31", "timestamp(9)", "DATE '9999-12-31'"),
        ("time(9)", "00:00:00.000000001", "time", "TIME '00:00:00.000000001'"),
    ] {
        assert_eq!(cast(&column(from, values), to), format!("{shown} does not fit the type {to}"));
    }
    assert_eq!(cast(&column("int", "1"), "date"), "cannot convert int to date");
}

#[test]
fn a_timestamp_without_a_zone_is_in_utc() {
    let tokyo = DataType::Timestamp(TimeUnit::Second, Some("+09:00".into()));
    let zoned = cast_lossless(&column("timestamp_ntz", "2024-01-01"), &tokyo).unwrap();
    assert_eq!(show(&zoned), "2024-01-01T09:00:00+09:00");
}

#[test]
fn dictionaries_are_only_a_layout() {
    let encoded = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    let dictionary = cast_lossless(&column("string", "7,_,7"), &encoded).unwrap();
    assert_eq!(dictionary.data_type(), &encoded);
    assert_eq!(cast(&dictionary, "int"), "7,_,7");
}

#[test]
fn struct_fields_go_by_name() {
    let fields = ["a", "b"].map(|name| Field::new(name, DataType::Int64, true));
    let columns = vec![column("bigint", "1,999"), column("bigint", "2,3")];
    let nulls = Some(vec![true, false].into());
    let array: ArrayRef = Arc::new(StructArray::new(fields.to_vec().into(), columns, nulls));
    assert_eq!(cast(&array, "struct<b: int, c: date, a: tinyint>"), "{b: 2, c: _, a: 1},_");
    assert_eq!(cast(&array, "struct<a: int>"), "field `b` would be lost");
}

#[test]
fn only_the_items_in_sight_must_fit() {
    let lists = [Some(vec![Some(999)]), Some(vec![Some(1), None]), None];
    let array: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists));
    assert_eq!(
        cast(&array, "array<tinyint>"),
        "field `element`: 999 does not fit the type tinyint"
    );
    assert_eq!(cast(&array.slice(1, 2), "array<tinyint>"), "[1, _],_");
    assert_eq!(cast(&array.slice(1, 2), "array<int, 2>"), "[1, _],_");
    assert!(cast_lossless(&array, &parse_type("array<int, 2>").unwrap()).is_err());

    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    for value in [999, 1] {
        maps.keys().append_value("k");
        maps.values().append_value(value);
        maps.append(true).unwrap();
    }
    let maps: ArrayRef = Arc::new(maps.finish());
    assert_eq!(cast(&maps.slice(1, 1), "map<string, tinyint>"), "{k: 1}");
}

#[test]
fn a_dictionarys_strings_are_not_copied_for_each_row() {
    let long = "x".repeat(1 << 20);
    let entries = Arc::new(StringArray::from(vec![long.as_str()]));
    let keyed: ArrayRef = Arc::new(DictionaryArray::new(Int32Array::from(vec![0; 4096]), entries));
    let strings = cast_lossless(&keyed, &DataType::Utf8View).unwrap();
    assert_eq!(strings.as_string_view().value(4095), long);
    assert!(strings.get_buffer_memory_size() < 2 << 20);
}
