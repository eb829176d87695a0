//! Inference loses nothing, and says so when it cannot tell.

use lakebed_import::{DateOrder, DecimalMark, ReadOptions, Result};

use crate::common::*;

fn column_with(cells: &[&str], options: ReadOptions) -> Result<(String, Vec<String>)> {
    let text: String = cells.iter().map(|cell| format!("k,{cell}\n")).collect();
    let mut read = read_with("in.csv", format!("k,v\n{text}"), options)?;
    read.batch.remove_column(0);
    Ok((read.types()[2..].to_owned(), read.rows()))
}

#[track_caller]
fn assert_column(cells: &[&str], data_type: &str, values: &[&str]) {
    let (found_type, found) = column_with(cells, ReadOptions::default()).unwrap();
    assert_eq!(found_type, data_type, "{cells:?}");
    assert_eq!(found, values);
}

#[track_caller]
fn assert_text(cells: &[&str]) {
    assert_column(cells, "string", cells);
}

#[test]
fn codes_stay_text() {
    assert_text(&["12345", "01234"]);
    assert_text(&["1", "9223372036854775808"]);
    assert_text(&["+441234567", "+15551234"]);
    assert_text(&["+44", "+1"]);
    assert_text(&["5551234", "+4930123"]);
    assert_text(&["192.168.100.200"]);
    assert_text(&["555 123 456"]);
    assert_text(&["1.2.3", "2024.1.5"]);
    assert_text(&["1e400"]);
    assert_text(&["2026-02-30"]);
    assert_text(&["yes", "no"]);
}

#[test]
fn numbers_keep_every_digit() {
    let extremes = ["9223372036854775807", "-9223372036854775808", "0"];
    assert_column(&extremes, "bigint", &extremes);
    assert_column(&["1", "2.5", "NaN", "-inf"], "double", &["1.0", "2.5", "NaN", "-inf"]);
    assert_column(&["0.30000000000000004"], "double", &["0.30000000000000004"]);
    assert_column(&["9007199254740993", "0.5"], "decimal(38,1)", &["9007199254740993.0", "0.5"]);
    assert_column(&["12345678901234567.89"], "decimal(38,2)", &["12345678901234567.89"]);
}

#[test]
fn a_plus_is_a_sign_beside_other_numbers() {
    assert_column(&["+5", "-7", "0"], "bigint", &["5", "-7", "0"]);
    assert_column(&["+5", "+0.5"], "double", &["5.0", "0.5"]);
}

#[test]
fn two_digit_years_stay_text_and_name_the_flag() {
    for (date, pattern) in
        [("3/14/26", "%m/%d/%y"), ("14-Mar-26", "%d-%b-%y"), ("14.03.26", "%d.%m.%y")]
    {
        let text = format!("d\n{date}\n");
        let read = csv(&text);
        assert_eq!(read.rows(), [date]);
        assert!(read.notes[0].ends_with(&format!("--date-format, such as '{pattern}'")));
        let options = ReadOptions::default().date_format(pattern).unwrap();
        assert_eq!(read_with("in.csv", text, options).unwrap().rows(), ["2026-03-14"]);
    }
    assert!(csv("release\n1.2.10\n").notes.is_empty());
}

#[test]
fn timestamps_keep_their_zone_and_precision() {
    let cells = ["2026-03-14T10:00:00Z", "2026-03-14 12:30:00.5+02:00"];
    assert_column(&cells, "timestamp", &["2026-03-14T10:00:00Z", "2026-03-14T10:30:00.500Z"]);
    let cells = ["2026-03-14", "3/14/2026 1:05 PM"];
    assert_column(&cells, "timestamp_ntz", &["2026-03-14T00:00:00", "2026-03-14T13:05:00"]);
    let nanos = ["2026-03-14T10:00:00.123456789"];
    assert_eq!(column_with(&nanos, ReadOptions::default()).unwrap().1, nanos);
    assert_text(&["2026-03-14T10:00:00Z", "2026-03-14T10:00:00"]);
}

#[test]
fn na_is_null_except_in_text() {
    assert_column(&["1", "NA"], "bigint", &["1", "∅"]);
    assert_column(&["NA", "2026-03-14"], "date", &["∅", "2026-03-14"]);
    assert_column(&["true", "NA"], "boolean", &["true", "∅"]);
    assert_text(&["DE", "NA", "null"]);
    assert_text(&["NA"]);
    let (_, values) = column_with(&["DE", "NA"], ReadOptions::default().null("NA")).unwrap();
    assert_eq!(values, ["DE", "∅"]);
    let (data_type, values) = column_with(&["1", "-"], ReadOptions::default().null("-")).unwrap();
    assert_eq!((&*data_type, values), ("bigint", vec!["1".to_owned(), "∅".to_owned()]));
}

#[test]
fn an_odd_value_in_a_typed_column_is_pointed_out() {
    let read = csv("id,n\n1,5\n2,6\nTotal,11\n");
    assert_eq!(read.types(), "id string, n bigint");
    assert!(read.notes[0].ends_with("line 4: column `id` is text because of \"Total\""));
}

#[test]
fn ambiguous_dates_name_the_column_and_the_flag() {
    let cells = ["03/04/2026", "05/06/2026"];
    assert_fails(
        column_with(&cells, ReadOptions::default()),
        &["line 2", "column `v`", "--date-order"],
    );
    let under = |order| column_with(&cells, ReadOptions::default().date_order(order)).unwrap().1;
    assert_eq!(under(DateOrder::DayFirst), ["2026-04-03", "2026-06-05"]);
    assert_eq!(under(DateOrder::MonthFirst), ["2026-03-04", "2026-05-06"]);
    assert_text(&["13/04/2026", "04/13/2026"]);
}

#[test]
fn ambiguous_numbers_name_the_column_and_the_flag() {
    let cells = ["7", "\"1,234\""];
    assert_fails(
        column_with(&cells, ReadOptions::default()),
        &["line 3", "column `v`", "--decimal"],
    );
    assert_fails(read("in.csv", "k;v\na;1.234\n"), &["column `v`", "--decimal"]);
    let under = |mark| column_with(&cells, ReadOptions::default().decimal_mark(mark)).unwrap().1;
    assert_eq!(under(DecimalMark::Point), ["7", "1234"]);
    assert_eq!(under(DecimalMark::Comma), ["7.0", "1.234"]);
    assert_column(&["\"1,234\"", "\"1,234,567\""], "bigint", &["1234", "1234567"]);
    assert_column(&["1.234"], "double", &["1.234"]);
}

#[test]
fn other_columns_may_show_what_a_comma_means() {
    assert_eq!(csv("a,b\n\"1,200\",\"1,234.5\"\n").rows(), ["1200|1234.5"]);
    assert_eq!(csv("a\tb\n1,200\t0,5\n").rows(), ["1.2|0.5"]);
    assert_eq!(csv("a;b\n1.200;0,5\n").rows(), ["1200|0.5"]);
    for text in ["a,b\n\"1,200\",0.5\n", "a\tb\n1.200\t0,5\n"] {
        assert_fails(read("in.csv", text), &["column `a`", "--decimal"]);
    }
}

#[test]
fn currency_signs_go_only_on_request() {
    let text = "price\n\"$1,234.50\"\n-$3\n($2.25)\n7.5 €\n";
    let read = csv(text);
    assert_eq!(read.types(), "price string");
    assert!(read.notes[0].contains("--types 'price:double'"));
    let options = ReadOptions::default().types("price:double").unwrap();
    assert_eq!(
        read_with("in.csv", text, options).unwrap().rows(),
        ["1234.5", "-3.0", "-2.25", "7.5"]
    );
}

#[test]
fn declared_types_override_inference() {
    let types = |list| ReadOptions::default().types(list).unwrap();
    let text = "zip,amount,when,\"a,b\"\n12345,1.5,03/04/2026,007\n";
    let options = types("ZIP:string, amount:decimal(10,2),when:string,\"a,b\":int");
    let read = read_with("in.csv", text, options).unwrap();
    assert_eq!(read.types(), "zip string, amount decimal(10,2), when string, a,b int");
    assert_eq!(read.rows(), ["12345|1.50|03/04/2026|7"]);

    let too_fine = column_with(&["1.5", "1.555"], types("v:decimal(10,2)"));
    assert_fails(too_fine, &["line 3", "column `v` is decimal(10,2)", "1.555"]);
    assert_fails(read_with("in.csv", "zip\n1\n", types("zipp:string")), &["--types", "zipp"]);
    assert_fails(ReadOptions::default().types("zip"), &["COLUMN:TYPE"]);
    assert_fails(ReadOptions::default().types("zip:strng"), &["column `zip`", "strng"]);
}
