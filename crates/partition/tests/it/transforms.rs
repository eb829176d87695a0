//! Transforms against the Iceberg specification's own examples, and their projections.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, FixedSizeBinaryArray, RecordBatch, TimestampNanosecondArray,
};
use arrow_schema::DataType;
use lakebed_partition::Transform::{self, *};
use lakebed_partition::{ErrorKind, PartitionField, Predicate, Projection, Scalar, SortKey};

use crate::common::{assert_fails, batch, lines, typed};

fn apply(transform: Transform, values: &ArrayRef) -> Vec<String> {
    lines(&batch([("", transform.apply(values).unwrap())]))
}

#[test]
fn buckets_hash_as_the_specification_says() {
    let uuid = 0xf79c3e09_677c_4bbd_a479_3f349cb785e7_u128.to_be_bytes();
    let dictionary = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    let examples: [(ArrayRef, i32); 12] = [
        (typed("int", &["34"]), 2017239379),
        (typed("long", &["34"]), 2017239379),
        (typed("decimal(4,2)", &["14.20"]), -500754589),
        (typed("date", &["2017-11-16"]), -653330422),
        (typed("time", &["22:31:08"]), -662762989),
        (typed("timestamp", &["2017-11-16T22:31:08"]), -2047944441),
        (typed("timestamptz", &["2017-11-16T14:31:08.000001-08:00"]), -1207196810),
        (Arc::new(TimestampNanosecondArray::from(vec![1_510_871_468_000_001_001])), -1207196810),
        (typed("string", &["iceberg"]), 1210000089),
        (Scalar::from("iceberg").to_array(&dictionary, 1).unwrap(), 1210000089),
        (Arc::new(FixedSizeBinaryArray::try_from_iter([uuid].iter()).unwrap()), 1488055340),
        (Arc::new(BinaryArray::from_vec(vec![&[0, 1, 2, 3]])), -188683207),
    ];
    for (values, hash) in examples {
        assert_eq!(
            apply(Bucket(i32::MAX as u32), &values),
            [(hash & i32::MAX).to_string()],
            "{values:?}"
        );
        assert_eq!(apply(Bucket(16), &values), [(hash & 15).to_string()]);
    }
    assert_eq!(apply(Bucket(16), &typed("string", &["null"])), ["null"]);
}

#[test]
fn times_before_1970_round_down() {
    let times =
        typed("timestamp", &["1969-12-31 23:59:59", "1970-01-01", "2024-02-29 13:30:00", "null"]);
    assert_eq!(apply(Year, &times), ["-1", "0", "54", "null"]);
    assert_eq!(apply(Month, &times), ["-1", "0", "649", "null"]);
    assert_eq!(apply(Day, &times), ["1969-12-31", "1970-01-01", "2024-02-29", "null"]);
    assert_eq!(apply(Hour, &times), ["-1", "0", "474781", "null"]);
    assert_eq!(apply(Month, &typed("date", &["0001-01-01", "9999-12-31"])), ["-23628", "96359"]);
    let labels = [Year, Month, Hour].map(|transform| transform.label(&(-1).into()));
    assert_eq!(labels, ["1969", "1969-12", "1969-12-31-23"].map(Scalar::from));
}

#[test]
fn truncation_rounds_down_and_cuts_whole_characters() {
    assert_eq!(
        apply(Truncate(10), &typed("int", &["1", "-1", "-10", "null"])),
        ["0", "-10", "-10", "null"]
    );
    assert_eq!(
        apply(Truncate(50), &typed("decimal(4,2)", &["10.65", "-0.01"])),
        ["10.50", "-0.50"]
    );
    assert_eq!(
        apply(Truncate(3), &typed("string", &["iceberg", "é日本語", ""])),
        ["ice", "é日本", ""]
    );
    assert_eq!(apply(Truncate(2), &typed("binary", &["abc", "a"])), ["6162", "61"]);
    assert_eq!(apply(Void, &typed("int", &["1"])), ["null"]);
    assert_fails(
        Truncate(10).apply(&typed("int", &["-2147483648"])),
        ErrorKind::InvalidInput,
        "-2147483650",
    );
}

#[test]
fn fields_and_sort_orders_parse_as_users_write_them() {
    let columns = [("id", "long"), ("ts", "timestamp"), ("a,b", "string"), ("x", "double")];
    let schema = batch(columns.map(|(name, data_type)| (name, typed(data_type, &[])))).schema();
    let parse = |text| PartitionField::parse_list(text, &schema);
    let fields = parse("\"a,b\", DAYS(TS), bucket(16, id), truncate(id,4)").unwrap();
    let shown = Vec::from_iter(fields.iter().map(|field| format!("{field} {}", field.name)));
    assert_eq!(
        shown,
        ["a,b a,b", "day(ts) ts_day", "bucket(16,id) id_bucket", "truncate(4,id) id_trunc"]
    );
    for (text, cause) in [
        ("week(ts)", "expected a column"),
        ("bucket(id)", "bucket(N,c)"),
        ("bucket(0,id)", "must be from 1"),
        ("bucket(4,x)", "not defined on double"),
        ("day(tss)", "did you mean `ts`"),
    ] {
        assert_fails(parse(text), ErrorKind::InvalidInput, cause);
    }
    let keys = SortKey::parse_list("ID desc, day(ts) asc nulls first", &schema).unwrap();
    assert_eq!(
        Vec::from_iter(keys.iter().map(SortKey::to_string)),
        ["id desc", "day(ts) nulls first"]
    );
    assert_eq!("bucket[16]".parse::<Transform>().unwrap().to_string(), "bucket[16]");
    assert_fails("zorder".parse::<Transform>(), ErrorKind::Unsupported, "zorder");
}

fn project(rows: &RecordBatch, field: &str, condition: &str) -> Projection {
    let schema = rows.schema();
    let filter = Predicate::parse(condition).unwrap().bind(&schema).unwrap();
    Projection::new(&filter, &PartitionField::parse_list(field, &schema).unwrap(), &schema)
}

#[test]
fn projections_are_tight() {
    let rows = batch([
        ("ts", typed("timestamp", &[])),
        ("n", typed("int", &[])),
        ("s", typed("string", &[])),
    ]);
    for (field, condition, inclusive) in [
        ("day(ts)", "ts < '2024-03-02'", "ts_day <= DATE '2024-03-01'"),
        ("day(ts)", "ts > '2024-03-01 23:59:59.999999' AND n = 1", "ts_day >= DATE '2024-03-02'"),
        ("month(ts)", "NOT (ts >= '1970-01-01')", "ts_month <= -1"),
        ("bucket(16,n)", "n IN (34, 34)", "n_bucket IN (3)"),
        ("bucket(16,n)", "n > 34", "TRUE"),
        ("truncate(2,s)", "s LIKE 'abc%'", "s_trunc LIKE 'ab%'"),
        ("void(n)", "n = 1", "TRUE"),
        ("n", "n = 1 OR s = 'a'", "TRUE"),
    ] {
        assert_eq!(project(&rows, field, condition).inclusive.to_string(), inclusive);
    }
    let strict = project(&rows, "day(ts)", "ts >= '2024-03-01' AND ts < '2024-03-02'").strict;
    let days =
        batch([("ts_day", typed("date", &["2024-02-29", "2024-03-01", "2024-03-02", "null"]))]);
    let all_match = strict.bind(&days.schema()).unwrap().evaluate(&days).unwrap();
    assert_eq!(Vec::from_iter(&all_match), [false, true, false, false]);
}

/// Checks, row by row, that strict implies the filter and the filter implies inclusive.
fn assert_sound(
    data_type: &str,
    values: &[&str],
    literals: &[&str],
    fields: &[&str],
    more: &[&str],
) {
    let rows = batch([("x", typed(data_type, values))]);
    let mut tests =
        Vec::from_iter(["x IS NULL", "x = NULL"].iter().chain(more).map(|test| test.to_string()));
    for literal in literals {
        tests.extend(["=", "!=", "<", "<=", ">", ">="].map(|op| format!("x {op} {literal}")));
        tests.extend([literals[0], "NULL"].map(|other| format!("x IN ({literal}, {other})")));
    }
    let matches = |predicate: &Predicate, rows: &RecordBatch| {
        predicate.bind(&rows.schema()).unwrap().evaluate(rows).unwrap()
    };
    for text in fields {
        let field = PartitionField::parse_list(text, &rows.schema()).unwrap().remove(0);
        let values = field.transform.apply(rows.column(0)).unwrap();
        let partitions = RecordBatch::try_from_iter([(&field.name, values)]).unwrap();
        for (test, other) in tests.iter().zip(tests.iter().cycle().skip(11)) {
            for condition in [
                test.clone(),
                format!("NOT ({test})"),
                format!("({test}) IS NOT TRUE"),
                format!("(NOT ({test} OR {other})) IS NOT TRUE"),
            ] {
                let Projection { inclusive, strict, .. } = project(&rows, text, &condition);
                let exact = matches(&Predicate::parse(&condition).unwrap(), &rows);
                let lost = &exact & &!&matches(&inclusive, &partitions);
                let wrong = &matches(&strict, &partitions) & &!&exact;
                assert_eq!(lost.count_set_bits(), 0, "{text}: {condition} gives {inclusive}");
                assert_eq!(wrong.count_set_bits(), 0, "{text}: {condition} gives {strict}");
            }
        }
    }
}

#[test]
fn projections_never_change_a_result() {
    let integers = ["-11", "-10", "-1", "0", "1", "9", "10", "2147483647", "null"];
    let literals = ["-10", "0", "9", "9.5", "2147483647", "-2147483648", "99999999999"];
    assert_sound(
        "int",
        &integers,
        &literals,
        &["x", "bucket(3,x)", "truncate(10,x)", "void(x)"],
        &[],
    );

    let decimals = ["-0.51", "-0.50", "0.00", "0.49", "0.50", "0.99", "1.00", "null"];
    assert_sound(
        "decimal(4,2)",
        &decimals,
        &["1", "0.5", "0.495", "-0.5"],
        &["truncate(50,x)", "bucket(3,x)"],
        &[],
    );

    let texts = ["", "a", "a%", "ab", "abc", "ac", "é日本", "null"];
    let likes = [
        "x LIKE 'a%'",
        "x LIKE 'abc%'",
        "x LIKE 'a_'",
        "x LIKE 'ab'",
        "x LIKE 'a\\%%'",
        "x ILIKE 'A%'",
    ];
    assert_sound(
        "string",
        &texts,
        &["''", "'ab'", "'abb'", "'é日'"],
        &["truncate(2,x)", "bucket(3,x)"],
        &likes,
    );

    let literals = ["'1970-01-01'", "'1969-12-31 23:59:59.9999995'", "'1970-01-31 12:00:00'"];
    let times =
        ["1969-12-31 23:59:59.999999", "1970-01-01", "1970-01-31 12:00:00", "1970-02-01", "null"];
    assert_sound(
        "timestamp",
        &times,
        &literals,
        &["year(x)", "month(x)", "day(x)", "hour(x)"],
        &[],
    );
    let dates = ["1969-12-31", "1970-01-01", "1970-01-31", "1970-02-01", "null"];
    assert_sound("date", &dates, &literals, &["month(x)", "day(x)", "bucket(3,x)"], &[]);
}
