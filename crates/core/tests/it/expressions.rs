//! What expressions compute.

use arrow_array::RecordBatch;
use lakebed_core::{Expr, parse_type};

use crate::{batch, column, show};

fn rows() -> RecordBatch {
    batch([
        ("a", column("int", "7,-7,_")),
        ("b", column("bigint", "2,0,1")),
        ("u", column("uint64", "18446744073709551615,0,1")),
        ("f", column("float", "2.5,-0.5,NaN")),
        ("price", column("decimal(10,2)", "10.25,-1.50,_")),
        ("s", column("string", " Héllo ,,_")),
        ("d", column("date", "2024-02-29,1969-12-31,_")),
        ("ts", column("timestamp", "2024-02-29 23:30:00,1969-12-31 23:59:59,_")),
    ])
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let expr = Expr::parse(text).unwrap();
        let values = expr.evaluate(&rows()).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(&show(&values), expected, "{text}");
        let none = expr.evaluate(&rows().slice(0, 0)).unwrap();
        assert_eq!(none.data_type(), values.data_type(), "{text}");
    }
}

#[test]
fn arithmetic_keeps_every_digit() {
    check(&[
        ("a + b * 2 - 1", "10,-8,_"),
        ("-(a) % 4", "-3,3,_"),
        ("a / 2", "3.5,-3.5,_"),
        ("a * 2147483647", "15032385529,-15032385529,_"),
        ("u + 1", "18446744073709551616,1,2"),
        ("price * 1.1", "11.275,-1.650,_"),
        ("price / 4", "2.562500,-0.375000,_"),
        ("f + 1", "3.5,0.5,NaN"),
        ("a + NULL", "_,_,_"),
        ("abs(price)", "10.25,1.50,_"),
        ("round(price, 1)", "10.3,-1.5,_"),
        ("round(a, -1) = 10", "true,false,_"),
        ("floor(price)", "10,-2,_"),
        ("ceil(price)", "11,-1,_"),
        ("round(f)", "3.0,-1.0,NaN"),
        ("greatest(a, b, 1)", "7,1,1"),
        ("least(a, b)", "2,-7,1"),
    ]);
}

#[test]
fn a_guard_keeps_rows_from_failing() {
    check(&[
        ("b != 0 AND a / b > 1", "true,false,_"),
        ("b = 0 OR a % b = 0", "false,true,_"),
        ("CASE WHEN b = 0 THEN 0 WHEN a > 0 THEN if(b > 1, 10 % b + 5, 1 % 0) END", "5,0,_"),
        ("CASE b WHEN 0 THEN 'none' WHEN 1 THEN 'one' ELSE 'many' END", "many,none,one"),
        ("coalesce(a, 10 % b, 0)", "7,-7,0"),
        ("coalesce(d, '2000-01-01')", "2024-02-29,1969-12-31,2000-01-01"),
        ("a / nullif(b, 0)", "3.5,_,_"),
        ("CASE WHEN a > 0 THEN NULL END", "_,_,_"),
    ]);
}

#[test]
fn conditions_take_any_operands() {
    check(&[
        ("a + 1 BETWEEN b AND 8", "true,false,_"),
        ("b IN (a - 5, 0)", "true,true,_"),
        ("a IS DISTINCT FROM 7", "false,true,true"),
        ("trim(s) LIKE 'H%o'", "true,false,_"),
        ("isnotnull(a) AND NOT isnan(f)", "true,true,false"),
        ("'2024-01-01' < DATE '2024-01-02'", "true,true,true"),
    ]);
}

#[test]
fn strings_count_characters() {
    check(&[
        ("length(s)", "7,0,_"),
        ("upper(trim(s)) || '-' || a", "HÉLLO-7,--7,_"),
        ("lower(rtrim(s))", " héllo,,_"),
        ("substring(s, 3, 2)", "él,,_"),
        ("substring(ltrim(s) FROM -3 FOR 2)", "lo,,_"),
        ("replace(s, 'l', '')", " Héo ,,_"),
        ("contains(s, 'é') AND starts_with(s, ' ') AND ends_with(s, ' ')", "true,false,_"),
    ]);
}

#[test]
fn dates_and_times_are_in_utc() {
    check(&[
        ("year(ts) * 100 + month(d)", "202402,196912,_"),
        ("EXTRACT(HOUR FROM ts)", "23,23,_"),
        ("dayofweek(d)", "5,4,_"),
        ("1 + d", "2024-03-01,1970-01-01,_"),
        ("d - DATE '1970-01-01'", "19782,-1,_"),
        ("ts + INTERVAL '1' HOUR", "2024-03-01T00:30:00Z,1970-01-01T00:59:59Z,_"),
        ("ts - d > '23 hours 45 minutes'", "false,true,_"),
        ("CAST(ts AS date) = d", "true,true,_"),
    ]);
}

#[test]
fn casts_round_as_sql_does() {
    check(&[
        ("CAST(price AS int)", "10,-1,_"),
        ("price::decimal(3,1)", "10.3,-1.5,_"),
        ("a::string::double", "7.0,-7.0,_"),
        ("CAST(b AS boolean)", "true,false,true"),
    ]);
}

#[test]
fn what_cannot_be_computed_is_an_error() {
    for (text, part) in [
        ("b * 9223372036854775807", "overflow"),
        ("a / b", "division by zero"),
        ("CAST(a * 100 AS tinyint)", "700"),
        ("CAST(1e300 * f AS float)", "does not fit the type float"),
        ("s + 1", "cannot compute string + int"),
        ("a AND TRUE", "int is not a condition"),
        ("year(a)", "year(): expected a date or a time, found int"),
        ("prise", "did you mean `price`?"),
        ("d + INTERVAL '1' MONTH", "'1 month' is not a valid duration"),
        ("sha1(s)", "the function sha1() is not supported"),
    ] {
        let error = Expr::parse(text).and_then(|expr| expr.evaluate(&rows())).unwrap_err();
        assert!(error.to_string().contains(part), "{text}: {error}");
    }
}

#[test]
fn a_value_to_store_takes_the_type_of_its_column() {
    let stored = |text, name| Expr::parse(text)?.evaluate_as(&rows(), &parse_type(name)?);
    assert_eq!(show(&stored("f * 1.1", "float").unwrap()), "2.75,-0.55,NaN");
    assert_eq!(show(&stored("'2024-01-01'", "date").unwrap().slice(0, 1)), "2024-01-01");
    assert_eq!(show(&stored("a + 1", "int").unwrap()), "8,-6,_");
    let error = stored("price * 1.1", "decimal(10,2)").unwrap_err();
    assert_eq!(error.to_string(), "`price * 1.1`: 11.275 does not fit the type decimal(10,2)");
}

#[test]
fn spark_quoting_survives_serialization() {
    let expr =
        Expr::parse_spark(r#"`s` != "" AND s != 'it\'s' AND price < 10.5BD AND b < 3L"#).unwrap();
    let sent: Expr = serde_json::from_str(&serde_json::to_string(&expr).unwrap()).unwrap();
    assert_eq!(sent.columns(), ["s".into(), "price".into(), "b".into()]);
    assert_eq!(show(&sent.evaluate(&rows()).unwrap()), "true,false,_");
}
