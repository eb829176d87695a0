//! Text is read as the types of the table that it is added to.

use lakebed_import::{ReadOptions, Result};

use crate::common::*;

fn onto(columns: &str, name: &str, text: &str) -> Result<Read> {
    read_paths(&[Folder::new().file(name, text)], &schema(columns), ReadOptions::default())
}

#[test]
fn headers_and_keys_match_in_any_letter_case() {
    let table = "id: int, Zip: string";
    for (name, text) in [("in.csv", "ID, zip \n1,12345\n"), ("in.jsonl", r#"{"ID":1,"ZIP":12345}"#)]
    {
        let read = onto(table, name, text).unwrap();
        assert_eq!(read.types(), "id int, Zip string");
        assert_eq!(read.rows(), ["1|12345"]);
    }
}

#[test]
fn a_known_type_takes_more_spellings() {
    let table = "n: int, x: double, ok: boolean, day: date, tags: array<string>";
    let read =
        onto(table, "in.csv", "n,x,ok,day,tags\n007,3,yes,20260314,\"[\"\"a\"\"]\"\n2.0,NA,0,,\n");
    assert_eq!(read.unwrap().rows(), ["7|3.0|true|2026-03-14|[a]", "2|∅|false|∅|∅"]);
}

#[test]
fn a_value_of_another_type_names_the_column_and_both_types() {
    let fails =
        |table, cell, parts| assert_fails(onto(table, "in.csv", &format!("v\n\n{cell}\n")), parts);
    fails("v: bigint", "abc", &["in.csv: line 3", "`v` is bigint", "string \"abc\""]);
    fails("v: bigint", "1.5", &["`v` is bigint", "double"]);
    fails("v: int", "3000000000", &["`v` is int", "bigint"]);
    fails("v: date", "2026-03-14 10:00", &["`v` is date", "timestamp"]);
    fails("v: double", "$5", &["--types 'v:double' drops the currency sign"]);
    fails("v: double", "9007199254740993", &["--types 'v:double'"]);
    fails("v: timestamp", "2026-03-14T10:00:00.123456789Z", &["--types 'v:timestamp'"]);
}

#[test]
fn a_file_without_a_header_takes_the_names_of_the_table() {
    let folder = Folder::new();
    let options = ReadOptions::default().header(false);
    let read = read_paths(&[folder.file("in.csv", "1,2\n")], &schema("a: int, b: string"), options);
    assert_eq!(read.unwrap().types(), "a int, b string");
}
