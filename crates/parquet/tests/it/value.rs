//! Values free of layout and unit, so that arrays compare by what they mean.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, downcast_run_array};
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// Also booleans, unscaled decimals, and times in nanoseconds.
    Integer(i256),
    /// Also floats and intervals, so that NaN equals itself and the zeros differ.
    Bytes(Vec<u8>),
    /// A list's items, a map's entries, or the fields of a struct or a row.
    Parts(Vec<Value>),
}

/// Every row of `batches`, which must be valid Arrow.
pub fn rows(batches: &[RecordBatch]) -> Vec<Value> {
    let of_batch = |batch: &RecordBatch| {
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        values(&arrow_array::StructArray::from(batch.clone()))
    };
    batches.iter().flat_map(of_batch).collect()
}

/// Names the first row that differs, where `assert_eq` would print them all.
#[track_caller]
pub fn assert_same(found: &[Value], expected: &[Value]) {
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "row {row}");
    }
    assert_eq!(found.len(), expected.len(), "the number of rows");
}

pub fn values(array: &dyn Array) -> Vec<Value> {
    use DataType::*;
    let nulls = array.logical_nulls();
    let each = |value: &dyn Fn(usize) -> Value| {
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        (0..array.len()).map(|row| if is_null(row) { Value::Null } else { value(row) }).collect()
    };
    let bytes = |bytes: &[u8]| Value::Bytes(bytes.to_vec());
    let parts = |items: &dyn Array| Value::Parts(values(items));
    match array.data_type() {
        Null => vec![Value::Null; array.len()],
        Boolean => each(&|row| Value::Integer(i32::from(array.as_boolean().value(row)).into())),
        Utf8 => each(&|row| bytes(array.as_string::<i32>().value(row).as_bytes())),
        LargeUtf8 => each(&|row| bytes(array.as_string::<i64>().value(row).as_bytes())),
        Utf8View => each(&|row| bytes(array.as_string_view().value(row).as_bytes())),
        Binary => each(&|row| bytes(array.as_binary::<i32>().value(row))),
        LargeBinary => each(&|row| bytes(array.as_binary::<i64>().value(row))),
        BinaryView => each(&|row| bytes(array.as_binary_view().value(row))),
        FixedSizeBinary(_) => each(&|row| bytes(array.as_fixed_size_binary().value(row))),
        List(_) => each(&|row| parts(&array.as_list::<i32>().value(row))),
        LargeList(_) => each(&|row| parts(&array.as_list::<i64>().value(row))),
        ListView(_) => each(&|row| parts(&array.as_list_view::<i32>().value(row))),
        LargeListView(_) => each(&|row| parts(&array.as_list_view::<i64>().value(row))),
        FixedSizeList(..) => each(&|row| parts(&array.as_fixed_size_list().value(row))),
        Map(..) => each(&|row| parts(&array.as_map().value(row))),
        Struct(_) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(|it| values(it)).collect();
            each(&|row| Value::Parts(fields.iter().map(|field| field[row].clone()).collect()))
        }
        Dictionary(..) => {
            let keyed = array.as_any_dictionary();
            values(&arrow_select::take::take(keyed.values(), keyed.keys(), None).unwrap())
        }
        RunEndEncoded(..) => downcast_run_array! {
            array => {
                let runs = values(array.values());
                each(&|row| runs[array.get_physical_index(row)].clone())
            },
            _ => unreachable!(),
        },
        primitive => {
            let (data, width) = (array.to_data(), primitive.primitive_width().unwrap());
            let stored = &data.buffers()[0][data.offset() * width..];
            each(&|row| number(primitive, &stored[row * width..][..width]))
        }
    }
}

fn number(data_type: &DataType, bytes: &[u8]) -> Value {
    use DataType::*;
    let nanos: i64 = match data_type {
        Float16 | Float32 | Float64 | Interval(_) => return Value::Bytes(bytes.to_vec()),
        Date32 => 86_400_000_000_000,
        Date64 => 1_000_000,
        Time32(unit) | Time64(unit) | Timestamp(unit, _) | Duration(unit) => match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        },
        _ => 1,
    };
    let is_negative = !data_type.is_unsigned_integer() && bytes[bytes.len() - 1] >= 0x80;
    let mut wide = [if is_negative { 0xFF } else { 0 }; 32];
    wide[..bytes.len()].copy_from_slice(bytes);
    Value::Integer(i256::from_le_bytes(wide).wrapping_mul(nanos.into()))
}
