//! What cannot be read is reported with its file, line and cause.

use lakebed_import::{ErrorKind, Limits, ReadOptions};
use proptest::prelude::*;

use crate::common::*;

#[test]
fn malformed_csv() {
    for (text, line, cause) in [
        ("a,b\n1,2\n3\n", 3, "expected 2 columns but found 1"),
        ("a,b\r\n1,2\r\n\r\n3,4,5\r\n", 4, "expected 2 columns but found 3"),
        ("a,b\n1,2,3\n4,5\n", 2, "expected 2 columns but found 3"),
        ("a,b\n\"x\ny\",2\n3,\"open\n4,5\n", 4, "never closes"),
        ("a,b\n1,\"x\"y\n", 2, "text follows a closing quote"),
    ] {
        assert_fails(read("in.csv", text), &[&format!("in.csv: line {line}:"), cause]);
    }
    let late = long_csv(|row| if row == 11_000 { "1,2".into() } else { "1".into() });
    assert_fails(read("in.csv", late), &["line 11002:", "found 4"]);
}

#[test]
fn malformed_json() {
    for (text, line, cause) in [
        ("{\"a\":1}\n{\"a\":}\n{\"a\":3}\n", 2, "invalid JSON"),
        ("{\"a\":1}\n\n{\"a\":2\n{\"a\":3}\n", 3, "ends inside"),
        ("{\"a\":1}\n42\n", 2, "expected a JSON object"),
        ("{\"a\":1,\"a\":2}\n", 1, "appears twice"),
        ("[{\"a\":1},\n{\"a\":2}", 2, "ends before its array does"),
        ("[{\"a\":1}\n{\"a\":2}]", 2, "expected `,` or `]`"),
        ("[\n{\n\"a\": 1,\n\"b\" 2\n}]", 4, "invalid JSON"),
    ] {
        assert_fails(read("in.json", text), &[&format!("in.json: line {line}:"), cause]);
    }
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let options = || ReadOptions::default().limits(Limits::default().with_line_bytes(100));
    for length in [200, 3 << 20] {
        let long = "x".repeat(length);
        for (name, text) in [
            ("in.csv", format!("a,b\n1,{long}\n")),
            ("in.csv", format!("\n{long}")),
            ("in.jsonl", format!("{{}}\n{{\"a\":\"{long}\"}}\n")),
            ("in.json", format!("[\n{{\"a\":\"{long}\"}}]")),
        ] {
            let result = read_with(name, text, options());
            assert_eq!(result.as_ref().unwrap_err().kind(), ErrorKind::LimitExceeded);
            assert_fails(result, &["line 2", "limit of 100 bytes"]);
        }
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nested = |depth| format!("{{\"a\":{}1{}}}\n", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(read("in.jsonl", nested(63)).unwrap().batch.num_rows(), 1);
    for text in [nested(64), nested(1_000_000), nested(1) + &nested(64)] {
        assert_fails(read("in.jsonl", text), &["in.jsonl: line", "deeper than the limit of 64"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_csv_gives_rows_or_names_its_file(text in "([\",;\t \r\n\n]|\"\"|é|\u{feff}|[a1.\\-]|NA){0,40}") {
        if let Err(error) = read("in.csv", text) {
            prop_assert!(error.to_string().contains("in.csv"), "{error}");
        }
    }

    #[test]
    fn any_json_gives_rows_or_names_its_file(text in r#"\[?(\{"a":|[\[\]{},\n"\\]|,"b":|1|é|NaN|null){0,20}"#) {
        if let Err(error) = read("in.json", text) {
            prop_assert!(error.to_string().contains("in.json"), "{error}");
        }
    }
}
