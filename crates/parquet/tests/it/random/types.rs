//! Random Arrow types: all that Parquet can hold.

use std::sync::Arc;

use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use fastrand::Rng;

use super::pick;

/// Every type without children, with decimals at the edges of each physical type.
pub fn leaf_types() -> Vec<DataType> {
    use {DataType::*, IntervalUnit::*, TimeUnit::*};
    let mut types = vec![Null, Boolean, Float16, Float32, Float64, Date32, Date64];
    types.extend([Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64]);
    types.extend([Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView]);
    types.extend([1, 3, 16, 70].map(FixedSizeBinary));
    types.extend([Time32(Second), Time32(Millisecond), Time64(Microsecond), Time64(Nanosecond)]);
    for unit in [Second, Millisecond, Microsecond, Nanosecond] {
        let zoned = Timestamp(unit, Some("Asia/Tokyo".into()));
        types.extend([Timestamp(unit, None), zoned, Duration(unit)]);
    }
    types.extend([YearMonth, DayTime, MonthDayNano].map(Interval));
    types.extend([Decimal32(1, 0), Decimal32(9, 2), Decimal64(9, 9), Decimal64(18, 4)]);
    types.extend([Decimal128(5, 2), Decimal128(10, 0), Decimal128(19, 3), Decimal128(38, 10)]);
    types.extend([Decimal256(7, 1), Decimal256(20, 0), Decimal256(39, 5), Decimal256(76, 20)]);
    types
}

/// A field with at most `depth` lists, maps and structs around a leaf.
pub fn field(random: &mut Rng, name: &str, depth: usize) -> Field {
    let data_type =
        if depth == 0 || random.u8(..4) == 0 { leaf(random) } else { nested(random, depth - 1) };
    let nullable = data_type.is_null() || random.u8(..3) > 0;
    Field::new(name, data_type, nullable)
}

fn leaf(random: &mut Rng) -> DataType {
    use DataType::*;
    // Strings and floats have the most paths through the code.
    let values = match random.u8(..4) {
        0 => pick(random, &[Utf8, Utf8View, Binary, Float64, Int32]),
        _ => pick(random, &leaf_types()),
    };
    match random.u8(..12) {
        _ if values.is_null() => values,
        0 | 1 => {
            let keys = pick(random, &[Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64]);
            Dictionary(Box::new(keys), Box::new(values))
        }
        2 => {
            let ends = Field::new("run_ends", pick(random, &[Int32, Int64]), false);
            RunEndEncoded(Arc::new(ends), Arc::new(Field::new("values", values, true)))
        }
        _ => values,
    }
}

fn nested(random: &mut Rng, depth: usize) -> DataType {
    use DataType::*;
    let name = pick(random, &["item", "element", "array"]);
    let item = Arc::new(field(random, name, depth));
    match random.u8(..11) {
        0 | 1 => List(item),
        2 => LargeList(item),
        3 => ListView(item),
        4 => LargeListView(item),
        5 => FixedSizeList(item, random.i32(0..4)),
        6 => {
            let key = Field::new("key", pick(random, &[Utf8, Int32, Date32]), false);
            let value = Field::clone(&item).with_name("value");
            Map(Arc::new(Field::new_struct("entries", vec![key, value], false)), false)
        }
        _ => {
            let others = (0..random.usize(..3)).map(|it| field(random, &format!("f{it}"), depth));
            Struct(others.map(Arc::new).chain([item]).collect())
        }
    }
}
