//! Which rows a filter matches.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, ListArray, NullArray, RecordBatch, StructArray};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, TimeUnit};
use lakebed_core::{ColumnPath, Predicate, col};

use crate::{batch, bind, column, matches, strings};

#[track_caller]
fn check_batch(batch: &RecordBatch, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let filter = bind(text, batch).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(&matches(&filter, batch), expected, "{text}");
        let printed = filter.to_predicate().to_string();
        assert_eq!(&matches(&bind(&printed, batch).unwrap(), batch), expected, "{printed}");
    }
}

#[track_caller]
fn check(x: ArrayRef, cases: &[(&str, &str)]) {
    check_batch(&batch([("x", x)]), cases);
}

#[test]
fn nulls_follow_three_valued_logic() {
    let cases = [
        ("x != 1", "010"),
        ("x IN (1, NULL)", "100"),
        ("x NOT IN (1, NULL)", "000"),
        ("NOT (x = 1 OR x = NULL)", "000"),
        ("x NOT BETWEEN NULL AND 1", "010"),
        ("NOT (x = NULL)", "000"),
        ("NOT NULL", "000"),
        ("(x = 1) IS NOT TRUE", "011"),
        ("(x = 1) IS FALSE", "010"),
        ("x IS DISTINCT FROM 1", "011"),
        ("x <=> NULL", "001"),
        ("1 = 1 AND 2 > x", "100"),
        ("x = 3 - 1", "010"),
    ];
    check(column("int", "1,2,_"), &cases);
}

#[test]
fn nan_satisfies_only_not_equal_and_isnan() {
    for name in ["float16", "float", "double"] {
        let cases = [
            ("x != 3", "01110"),
            ("NOT (x <= 3)", "01010"),
            ("x > 3", "00010"),
            ("x = 0.0", "00100"),
            ("x < 0", "00000"),
            ("x = 'NaN'", "00000"),
            ("x != 'NaN'", "11110"),
            ("x IN (0, 1, 2, 4, 5, 'NaN')", "00100"),
            ("x = x", "10110"),
            ("NOT isnan(x)", "10110"),
        ];
        check(column(name, "3,NaN,-0.0,inf,_"), &cases);
    }
}

#[test]
fn a_decimal_literal_is_the_nearest_float_of_the_column() {
    for name in ["float16", "float", "double"] {
        let cases = [
            ("x = 0.1", "100"),
            ("x > 0.1", "001"),
            ("x >= 1e-999", "101"),
            ("x > -1e-999", "111"),
            ("x = 1e999", "000"),
            ("x <= 1e999", "110"),
        ];
        let rows = batch([("x", column(name, "0.1,0,inf"))]);
        check_batch(&rows, &cases);
        assert_eq!(matches(&col("x").eq(0.1).bind(rows.schema_ref()).unwrap(), &rows), "100");
    }
}

#[test]
fn numbers_compare_by_value() {
    let tiny =
        [("x > 1.5", "0011"), ("x = 1.0", "0100"), ("x < 1000", "1111"), ("x > -128.5", "1111")];
    check(column("tinyint", "-128,1,2,127"), &tiny);
    check(column("uint32", "1,3000000000"), &[("x = 3000000000", "01"), ("x > -1", "11")]);
    let huge = [("x = 18446744073709551615", "01"), ("x > 18446744073709551614.5", "01")];
    check(column("uint64", "18446744073709551614,18446744073709551615"), &huge);
    let odd = [("x = 9007199254740993", "0"), ("x < 9007199254740993", "1")];
    check(column("double", "9007199254740992"), &odd);
    check(column("bigint", "1"), &[("x < 1e400", "1"), ("x > '-inf'", "1"), ("x != 'NaN'", "1")]);

    let decimals = column("decimal(5,2)", "-1.25,1.25,1.26");
    for to in [DataType::Decimal32(5, 2), DataType::Decimal64(5, 2), DataType::Decimal256(50, 2)] {
        let cases = [("x > 1.255", "001"), ("x <= -1.245", "100"), ("x IN (1.250,2,3,4,5)", "010")];
        check(cast(&decimals, &to).unwrap(), &cases);
    }
    let long = "9".repeat(60);
    let wide = column("decimal(76,1)", &format!("{long}.1,{long}.2"));
    check(wide, &[(&format!("x = {long}.2"), "01"), (&format!("x < {long}.15"), "10")]);
}

#[test]
fn columns_compare_by_value() {
    let rows = batch([
        ("i", column("bigint", "9007199254740993,-1")),
        ("f", column("double", "9007199254740992,NaN")),
        ("u", column("uint64", "9007199254740993,18446744073709551615")),
        ("d", column("date", "9999-12-31,1970-01-01")),
        ("t", column("timestamp(9)", "2000-01-01,1970-01-01")),
    ]);
    let cases =
        [("i > f", "10"), ("f != i", "11"), ("i = u", "10"), ("i < u", "01"), ("d > t", "10")];
    check_batch(&rows, &cases);
}

#[test]
fn quoted_literals_take_the_type_of_the_column() {
    let dates = [
        ("x = '2024-03-01'", "01"),
        ("x < '2024-03-01 00:01'", "11"),
        ("DATE '1969-12-31' = x", "10"),
        ("x > TIMESTAMP '1969-12-31 12:00:00'", "01"),
        ("x = DATE '2024-03-08' - 7", "01"),
    ];
    check(column("date", "1969-12-31,2024-03-01"), &dates);

    let instants = column("timestamp(3)", "2024-03-01,2024-03-01 00:00:00.001");
    let in_tokyo = DataType::Timestamp(TimeUnit::Millisecond, Some("Asia/Tokyo".into()));
    let cases = [
        ("x > '2024-03-01 00:00:00.0005'", "01"),
        ("x = '2024-03-01 00:00:00.0005'", "00"),
        ("x = '2024-03-01T01:00:00+01:00'", "10"),
    ];
    check(cast(&instants, &in_tokyo).unwrap(), &cases);
    check(column("timestamp(9)", "2024-03-01"), &[("x < '9999-12-31'", "1")]);
    check(column("time(0)", "09:00,17:30"), &[("x > '09:00:00.5'", "01")]);
    let durations = [("x = '1 minute'", "10"), ("x > INTERVAL 1 HOUR", "01")];
    check(column("duration(3)", "PT60S,1 day"), &durations);
    let flags = [("x", "100"), ("NOT x", "010"), ("x = 'false'", "010"), ("x IS NOT FALSE", "101")];
    check(column("boolean", "true,false,_"), &flags);
    check(column("binary", "ab,c"), &[("x = X'6162'", "10"), ("x > 'b'", "01")]);
    check(
        column("fixed(2)", "ab,cd"),
        &[("x = 'abc'", "00"), ("x > 'abc'", "01"), ("x = 'cd'", "01")],
    );
    let id = "123e4567-e89b-12d3-a456-426614174000";
    let ids = [(&*format!("x = '{id}'"), "10"), ("x < X'13'", "10")];
    check(column("uuid", &format!("{id},sixteen letters!")), &ids);
}

#[test]
fn like_has_wildcards_and_escapes() {
    let cases = [
        ("x LIKE 'a%'", "11110"),
        ("x LIKE 'a_c'", "11110"),
        (r"x LIKE 'a\_c'", "01000"),
        (r"x LIKE '%\\%'", "00100"),
        ("x LIKE '_!_%' ESCAPE '!'", "01000"),
        (r"x LIKE 'a\%' ESCAPE ''", "00100"),
        ("x NOT LIKE '%é%'", "01111"),
        ("x ILIKE 'AÉC'", "10000"),
        ("x LIKE ''", "00001"),
    ];
    check(strings(&["aéc", "a_c", r"a\c", "a\nc", ""]), &cases);
}

#[test]
fn names_may_be_quoted_nested_or_in_another_case() {
    let zip = column("int", "1,1,_");
    let fields = vec![Field::new("zip", DataType::Int32, true)].into();
    let address = StructArray::new(fields, vec![zip], Some(vec![true, false, true].into()));
    let lists = [Some(vec![Some(1)]), Some(vec![]), None];
    let rows = batch([
        ("address", Arc::new(address)),
        ("a \"b", column("int", "1,2,3")),
        ("p.q", column("int", "1,2,3")),
        ("date", column("int", "1,2,3")),
        ("tags", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
        ("nothing", Arc::new(NullArray::new(3))),
    ]);
    let cases = [
        ("address.zip = 1", "100"),
        ("ADDRESS.Zip IS NULL", "011"),
        ("address IS NULL", "010"),
        (r#""a ""b" = 1 OR `a "b` = 3"#, "101"),
        ("p.q = 2", "010"),
        ("date IN (3)", "001"),
        ("tags IS NOT NULL", "110"),
        ("nothing IS NULL", "111"),
        ("nothing != 1 OR nothing NOT LIKE 'a%' OR nothing != date", "000"),
    ];
    check_batch(&rows, &cases);
}

#[test]
fn a_filter_that_cannot_bind_names_the_column() {
    let rows = batch([
        ("amount", column("int", "1")),
        ("s", strings(&["a"])),
        ("day", column("date", "2024-01-01")),
        ("ab", column("int", "1")),
        ("AB", column("int", "1")),
    ]);
    for (text, message) in [
        ("amuont = 1", "no column `amuont`; did you mean `amount`?"),
        ("Ab = 1", "column `Ab` could be `ab` or `AB`"),
        ("amount.x = 1", "no column `amount.x`; `amount` is not a struct"),
        ("s = \"open\"", "no column `open` (text goes in single quotes)"),
        ("s = 1", "column `s`: 1 is not a valid string; put text in single quotes"),
        ("day = '2024-02-30'", "column `day`: '2024-02-30' is not a valid date"),
        ("amount LIKE 'a'", "column `amount`: LIKE needs a string, not int"),
        ("s < day", "columns `s` and `day`: cannot compare string with date"),
    ] {
        assert_eq!(bind(text, &rows).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_bound_filter_keeps_its_meaning_in_another_width() {
    let rebound = |text: &str, from: ArrayRef, to: ArrayRef| {
        let predicate = bind(text, &batch([("x", from)])).unwrap().to_predicate();
        let rows = batch([("x", to)]);
        matches(&predicate.bind(rows.schema_ref()).unwrap(), &rows)
    };
    assert_eq!(rebound("x < 1000", column("tinyint", "1"), column("int", "999,1000")), "10");
    let (narrow, wide) = (column("float", "0.1"), column("double", "0.1,0.10000000149011612"));
    assert_eq!(rebound("x = 0.1", narrow.clone(), wide.clone()), "01");
    assert_eq!(rebound("x > 0.1", wide, narrow), "1");
}

#[test]
fn a_filter_lists_its_parts() {
    let rows = batch([("a", column("int", "1")), ("b", column("double", "1"))]);
    let filter = bind("NOT (B != 0 OR a NOT IN (3, 1, 3, 1.5)) AND a != 9", &rows).unwrap();
    assert_eq!(filter.columns(), [ColumnPath::from("b"), "a".into()]);
    assert_eq!(filter.conjuncts().len(), 3);
    assert!(bind("TRUE OR a = 1", &rows).unwrap().conjuncts().is_empty());

    let filter = bind("b = 0 AND a IN (3, 1, 3, 1.5) AND a != 9", &rows).unwrap();
    let values: Vec<_> =
        filter.equalities().iter().map(|(_, values)| crate::show(values)).collect();
    assert_eq!(values, ["-0.0,0.0", "1,3"]);
}

#[test]
fn a_column_of_the_wrong_length_is_an_error() {
    let x = column("int", "1,2");
    let filter = Predicate::parse("x = 1").unwrap().bind(&batch([("x", x.clone())]).schema());
    let error = filter.unwrap().evaluate_with(x.len() + 1, &|_| Ok(x.clone())).unwrap_err();
    assert_eq!(error.to_string(), "column `x` has 2 entries, not 3");
}
