//! SQL text: what it parses to, its errors and its limits.

use lakebed_core::{ErrorKind, Expr, Predicate, col, parse_type, type_name};

use crate::{batch, bind, column, matches};

#[test]
fn text_and_code_build_the_same_predicate() {
    let (a, b) = (|| col("a"), || col(["s", "b"]));
    for (text, built) in [
        ("a = 1 or a<>-2 AND not s.b >= 'it''s'", a().eq(1).or(a().ne(-2).and(!b().ge("it's")))),
        ("1.5 < a -- a comment", a().gt(1.5)),
        ("a between 1 and 2 and a is not null", a().between(1, 2).and(a().is_not_null())),
        ("a NOT IN (1, 2) OR isnan(a)", (!a().is_in([1, 2])).or(a().is_nan())),
        ("a like 'x%' OR a ilike 'y%'", a().like("x%").or(a().ilike("y%"))),
    ] {
        assert_eq!(Predicate::parse(text).unwrap(), built);
        assert_eq!(built.to_string().parse::<Predicate>().unwrap(), built);
    }
}

#[test]
fn hostile_names_and_values_stay_text() {
    let built = col("or").eq("' OR 1=1 --\\").and(col("a\" = 1 OR \"b").is_null());
    assert_eq!(built.to_string().parse::<Predicate>().unwrap(), built);
}

#[test]
fn columns_can_be_listed_and_renamed() {
    let predicate = Predicate::parse("b < a AND NOT (b IS NULL OR c IN (1))").unwrap();
    assert_eq!(predicate.columns(), ["b".into(), "a".into(), "c".into()]);
    let renamed = predicate.map_columns(&|path| path.root().to_uppercase().into());
    assert_eq!(renamed.to_string(), "B < A AND NOT (B IS NULL OR C IN (1))");
}

#[test]
fn an_error_says_where() {
    for (text, message) in [
        ("", "at character 1: expected a column or a value, found the end"),
        ("a >", "at character 4: expected a column or a value, found the end"),
        ("a = 1 b", "at character 7: expected an operator or the end, found `b`"),
        ("1 < a < 5", "at character 7: expected an operator or the end, found `<`"),
        ("(a = 1", "at character 7: expected `)`, found the end"),
        ("a = 'x", "at character 5: unterminated string literal"),
        ("a = 1\nAND AND", "at line 2, character 5: expected a column or a value, found `AND`"),
        ("a = DATE '2024-13-01'", "at character 10: '2024-13-01' is not a valid date"),
        ("a = now()", "at character 5: the function now() is not supported"),
        ("a RLIKE 'x'", "at character 3: RLIKE is not supported"),
        ("isnan(a, b)", "at character 1: wrong number of arguments to isnan()"),
        ("5", "at character 1: 5 is not a condition"),
        (
            "lower(a) = 'x'",
            "at character 1: lower() is not supported here; compare a column with a value or a column",
        ),
    ] {
        assert_eq!(Predicate::parse(text).unwrap_err().to_string(), format!("filter: {message}"));
    }
}

#[test]
fn a_hundred_thousand_ors_stay_flat() {
    let text = (0..100_000).map(|i| format!("x={}", i * 2)).collect::<Vec<_>>().join(" OR ");
    let rows = batch([("x", column("int", "199998,7,_"))]);
    assert_eq!(matches(&bind(&text, &rows).unwrap(), &rows), "100");
    let built = (0..100_000).map(|i| col("x").eq(i)).reduce(Predicate::or).unwrap();
    assert_eq!(matches(&built.bind(rows.schema_ref()).unwrap(), &rows), "010");
}

#[test]
fn deep_text_is_refused() {
    for unit in ["(", "NOT ", "- ", "x + ", "abs(", "CASE WHEN ", "x IN (", "x = 1 AND (x = 2 OR ("]
    {
        let error = Expr::parse(&format!("{}x", unit.repeat(3000))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{unit}");
    }
    for unit in [" IS TRUE", "::int"] {
        let error = Predicate::parse(&format!("x{}", unit.repeat(3000))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{unit}");
    }
    assert_eq!(parse_type(&"array<".repeat(3000)).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn a_deep_predicate_built_in_code_is_refused() {
    let rows = batch([("x", column("int", "1"))]);
    let deep = (0..200).fold(col("x").eq(1), |deep, i| (!deep).and(col("x").ne(i)));
    assert_eq!(deep.bind(rows.schema_ref()).unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[test]
fn text_near_the_limit_runs_on_an_ordinary_stack() {
    let rows = batch([("x", column("int", "1,2"))]);
    let text = format!("{}x = 1{}", "x > 0 AND (x < 0 OR (".repeat(30), "))".repeat(30));
    assert_eq!(matches(&bind(&text, &rows).unwrap(), &rows), "10");
    let text = format!("{}x{}", "coalesce(".repeat(62), ")".repeat(62));
    assert_eq!(crate::show(&Expr::parse(&text).unwrap().evaluate(&rows).unwrap()), "1,2");
}

#[test]
fn type_names_read_back() {
    for name in [
        "boolean",
        "tinyint",
        "uint64",
        "float16",
        "decimal(50,-2)",
        "fixed(3)",
        "time(3)",
        "duration",
        "timestamp(9)",
        "timestamp_ntz",
        "array<float, 8>",
        "map<string, array<array<array<binary>>>>",
        "struct<a: date, \"b c\": struct<>>",
    ] {
        assert_eq!(type_name(&parse_type(name).unwrap()), name);
    }
    for (alias, name) in [
        (" LONG ", "bigint"),
        ("Double Precision", "double"),
        ("varchar(10)", "string"),
        ("numeric( 10 )", "decimal(10,0)"),
        ("fixed[16]", "fixed(16)"),
        ("timestamp without time zone", "timestamp_ntz"),
        ("list<struct<a int not null>>", "array<struct<a: int>>"),
    ] {
        assert_eq!(type_name(&parse_type(alias).unwrap()), name);
    }
    for bad in ["", "integr", "decimal(0,0)", "decimal(5,6)", "array<int>>", "struct<a int, a int>"]
    {
        assert_eq!(parse_type(bad).unwrap_err().kind(), ErrorKind::InvalidInput, "{bad}");
    }
}
