//! File statistics: what is written, and how far other writers' are trusted.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use lakebed_delta::core::parse_type;
use lakebed_delta::{Alter, Location, Table};
use serde_json::json;

use crate::common::*;

async fn written(table: &Table) -> String {
    actions(table, 1, "add").await[0]["stats"].as_str().unwrap().into()
}

/// A table of one file, whose statistics are as some other writer recorded them.
async fn with_stats(rows: RecordBatch, stats: &str) -> Table {
    let table = table_of(rows).await;
    let mut add = actions(&table, 1, "add").await.remove(0);
    add["stats"] = stats.into();
    commit(&table, 1, &[json!({"add": add})]).await.unwrap()
}

#[tokio::test]
async fn every_type_is_recorded_exactly_and_skips_files() {
    let columns =
        "l:long,d:decimal(38,2),s:string,day:date,t:timestamp,n:struct<x:int>,a:array<int>";
    let table = table_of(batch(columns, json!([
        [9007199254740993i64, "-0.05", "a\"b", "2024-02-29", "2024-01-01T00:00:00.456789Z", {"x": 1}, [1]],
        [null, "123456789012345678901234567890.12", "z", null, null, null, [2]],
    ])))
    .await;
    let stats = written(&table).await;
    for part in [
        r#"{"numRecords":2,"minValues":{"l":9007199254740993,"d":-0.05,"s":"a\"b","day":"2024-02-29","#,
        r#""t":"2024-01-01T00:00:00.456Z","n":{"x":1}},"maxValues":{"l":9007199254740993,"#,
        r#""d":123456789012345678901234567890.12,"s":"z","day":"2024-02-29","t":"2024-01-01T00:00:00.457Z""#,
        r#""nullCount":{"l":1,"d":0,"s":0,"day":1,"t":1,"n":{"x":1}"#,
    ] {
        assert!(stats.contains(part), "{stats} lacks {part}");
    }
    for (hit, miss) in [
        ("l = 9007199254740993", "l = 9007199254740992"),
        ("d >= 123456789012345678901234567890.12", "d > 123456789012345678901234567890.12"),
        ("s = 'a\"b'", "s < 'a\"b'"),
        ("day = '2024-02-29'", "day > '2024-02-29'"),
        ("t = '2024-01-01 00:00:00.456789'", "t > '2024-01-01 00:00:00.459'"),
        ("n.x = 1", "n.x = 2"),
        ("l IS NULL", "s IS NULL"),
    ] {
        assert_eq!(
            (files_read(&table, hit).await, files_read(&table, miss).await),
            (1, 0),
            "{hit}"
        );
    }
}

#[tokio::test]
async fn infinite_bounds_and_maxima_beside_nan_are_left_out() {
    let column = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
    let columns = [("a", column(vec![f64::NEG_INFINITY, 1.5])), ("b", column(vec![3.0, f64::NAN]))];
    let table = table_of(RecordBatch::try_from_iter(columns).unwrap()).await;
    assert!(written(&table).await.contains(r#""minValues":{"b":3.0},"maxValues":{"a":1.5}"#));
}

#[tokio::test]
async fn a_nan_may_hide_behind_any_bounds() {
    let values = Arc::new(Float64Array::from(vec![3.0, f64::NAN])) as ArrayRef;
    let stats =
        r#"{"numRecords":2,"minValues":{"x":3.0},"maxValues":{"x":3.0},"nullCount":{"x":0}}"#;
    let table = with_stats(RecordBatch::try_from_iter([("x", values)]).unwrap(), stats).await;
    assert_eq!(select(&table, "x != 3").await, "NaN");
    assert_eq!(select(&table, "x = 3").await, "3.0");
    assert_eq!(files_read(&table, "x > 3").await, 0);
}

#[tokio::test]
async fn maxima_that_were_cut_or_rounded_still_cover_their_rows() {
    let rows = batch(
        "t:timestamp,s:string,d:decimal(20,2)",
        json!([["2024-01-01T00:00:00.456789Z", "abc😀", "123456789012345678.91"]]),
    );
    let bounds = r#"{"t":"2023-12-31T16:00:00.456-08:00","s":"abc","d":1.2345678901234566e17}"#;
    let nulls = r#"{"t":0,"s":0,"d":0}"#;
    let stats = format!(
        r#"{{"numRecords":1,"minValues":{bounds},"maxValues":{bounds},"nullCount":{nulls}}}"#
    );
    let table = with_stats(rows, &stats).await;
    for sql in ["t > '2024-01-01 00:00:00.4565'", "s > 'abcz'", "d = 123456789012345678.91"] {
        assert_ne!(select(&table, sql).await, "", "{sql}");
    }
    for sql in ["t <= '2024-01-01 00:00:00.456'", "s = 'abc'"] {
        assert_eq!(select(&table, sql).await, "", "{sql}");
    }
    assert_eq!(files_read(&table, "s >= 'abd' OR t >= '2024-01-01 00:00:00.457'").await, 0);
}

#[tokio::test]
async fn null_counts_do_not_mislead_once_rows_are_deleted() {
    let mut table = table_of(batch("x:int", json!([[null], [null], [1], [2]]))).await;
    table.alter(Alter::default().set("delta.enableDeletionVectors", "true")).await.unwrap();
    // Two rows are left and two nulls are on record, yet not all rows are null.
    table = delete_rows(&table, &[0, 3]).await.unwrap().table;
    let stats = actions(&table, 3, "add").await[0]["stats"].as_str().unwrap().to_string();
    assert!(stats.contains(r#""numRecords":4"#) && stats.contains(r#""tightBounds":false"#));
    assert_eq!(select(&table, "x IS NOT NULL").await, "1");
    assert_eq!(select(&table, "x IS NULL").await, "null");
}

#[tokio::test]
async fn statistics_that_make_no_sense_skip_nothing() {
    for stats in
        ["", "null", r#"{"minValues":{"x":9"#, r#"{"minValues":{"x":"NaN"},"maxValues":[0]}"#]
    {
        let table = with_stats(batch("x:int", json!([[1]])), stats).await;
        assert_eq!(select(&table, "x = 1").await, "1", "{stats}");
    }
}

#[tokio::test]
async fn a_widened_float_keeps_sound_bounds() {
    let stats =
        r#"{"numRecords":1,"minValues":{"x":0.1},"maxValues":{"x":0.1},"nullCount":{"x":0}}"#;
    let mut table = with_stats(batch("x:float", json!([[0.1]])), stats).await;
    let widen = Alter::default().widen_column("x", parse_type("double").unwrap());
    table.alter(widen.upgrade_protocol(true)).await.unwrap();
    assert_eq!(select(&table, "x > 0.1").await, "0.10000000149011612");
}

#[tokio::test]
async fn properties_choose_the_columns_with_statistics() {
    for (key, value, min) in [
        ("delta.dataSkippingNumIndexedCols", "1", r#""minValues":{"a":1},"#),
        ("delta.dataSkippingStatsColumns", "C, `b`.y", r#""minValues":{"b":{"y":3},"c":4},"#),
    ] {
        let rows = batch("a:int,b:struct<x:int,y:int>,c:int", json!([[1, {"x": 2, "y": 3}, 4]]));
        let create = Table::create(Location::memory(), rows.schema()).property(key, value);
        let mut table = create.await.unwrap();
        table.append([rows]).await.unwrap();
        assert!(written(&table).await.contains(min), "{key}");
    }
}

#[tokio::test]
async fn maxima_that_older_writers_got_wrong_hide_no_row() {
    for (column, value, max) in [
        ("x:decimal(38,0)", "1234567890123456789", "1234567890123456768"),
        ("x:decimal(38,0)", "100000000000000000000", "9223372036854775807"),
        ("x:string", "abc😀", "\"abc\u{FFFD}\""),
    ] {
        let stats = format!(r#"{{"numRecords":1,"maxValues":{{"x":{max}}}}}"#);
        let table = with_stats(batch(column, json!([[value]])), &stats).await;
        assert_eq!(select(&table, &format!("x = '{value}'")).await, value);
    }
}
