//! Checking and converting rows that are appended.

use std::sync::Arc;

use arrow_array::{ListArray, RecordBatch, UInt64Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema};
use lakebed_partition::core::type_name;
use lakebed_partition::{ErrorKind, check_append, conform, unite};

use crate::common::*;

fn table() -> Arc<Schema> {
    let point = DataType::Struct(
        vec![Field::new("x", DataType::Int64, false), field("y", DataType::Int64)].into(),
    );
    let id = Field::new("id", DataType::Int32, false);
    Arc::new(Schema::new(vec![id, field("name", DataType::Utf8), field("at", point)]))
}

#[test]
fn columns_match_in_any_case_and_order() {
    let rows = batch([
        ("AT", structs([("X", typed("int", &["3", "null"]))], &[true, false])),
        ("Id", longs([1, 2])),
    ]);
    assert_eq!(
        lines(&conform(&rows, &table()).unwrap()),
        ["1,null,{x: 3, y: null}", "2,null,null"]
    );
}

#[test]
fn a_mismatch_names_the_column() {
    let id = || ("id", longs([1]));
    let cases: [(RecordBatch, &str); 8] = [
        (
            batch([("id", strings(["1"]))]),
            "column `id` is int in the table, but string in the new rows",
        ),
        (batch([("id", longs([1 << 40]))]), "1099511627776"),
        (batch([("id", typed("int", &["null"]))]), "column `id` is NOT NULL"),
        (batch([("name", strings(["a"]))]), "column `id` is NOT NULL, but the new rows lack it"),
        (batch([id(), ("ID", longs([1]))]), "comes twice"),
        (batch([id(), ("extra", longs([1]))]), "`extra` is not in the table; --evolve-schema"),
        (batch([id(), ("at", structs([("x", strings(["a"]))], &[true]))]), "column `at.x` is"),
        (
            batch([id(), ("at", structs([("x", typed("long", &["null"]))], &[true]))]),
            "`at.x` is NOT NULL",
        ),
    ];
    for (rows, message) in cases {
        assert_fails(conform(&rows, &table()), ErrorKind::InvalidInput, message);
    }
}

#[test]
fn a_type_that_tables_lack_names_the_flag_that_converts_it() {
    let rows = batch([("id", Arc::new(UInt64Array::from(vec![u64::MAX])) as _)]);
    assert_fails(
        conform(&rows, &table()),
        ErrorKind::InvalidInput,
        "pass --types 'id:decimal(20,0)'",
    );
}

#[test]
fn evolving_adds_columns_and_fields_at_the_end() {
    let at = structs([("z", longs([3])), ("x", longs([2]))], &[true]);
    let rows = batch([("extra", longs([4])), ("id", longs([1])), ("at", at)]);
    let evolved = check_append(&table(), &rows.schema(), true).unwrap();
    assert_eq!(lines(&conform(&rows, &evolved).unwrap()), ["1,null,{x: 2, y: null, z: 3},4"]);
}

#[test]
fn fields_inside_lists_are_matched_by_name_too() {
    let list = |items: arrow_array::ArrayRef| {
        let item = Arc::new(field("item", items.data_type().clone()));
        batch([(
            "l",
            Arc::new(ListArray::new(item, OffsetBuffer::from_lengths([0, 1]), items, None)) as _,
        )])
    };
    let table = list(structs([("a", longs([0])), ("b", longs([0]))], &[true])).schema();
    let rows = list(structs([("B", typed("int", &["2"]))], &[true]));
    assert_eq!(lines(&conform(&rows, &table).unwrap()), ["[]", "[{a: null, b: 2}]"]);
}

#[test]
fn united_types_hold_the_values_of_both() {
    let united = |a: &str, b: &str| {
        let [a, b] = [a, b].map(|data_type| batch([("x", typed(data_type, &[]))]).schema());
        unite(a.fields(), b.fields()).map(|fields| type_name(fields[0].data_type()))
    };
    for (a, b, both) in [
        ("int", "long", "long"),
        ("float", "double", "double"),
        ("int", "float", "double"),
        ("decimal(5,2)", "decimal(5,4)", "decimal(7,4)"),
        ("date", "timestamp", "timestamp"),
    ] {
        let both = type_name(typed(both, &[]).data_type());
        assert_eq!([united(a, b).unwrap(), united(b, a).unwrap()], [both.clone(), both]);
    }
    assert_fails(united("int", "string"), ErrorKind::InvalidInput, "`x` is string here, but int");
}
