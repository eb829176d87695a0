//! The writer features that restrict rows.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use lakebed_delta::{Alter, At, Location, Table};
use serde_json::json;

use crate::common::*;
use crate::writes::replace_where;

#[tokio::test]
async fn a_row_that_breaks_a_check_fails_the_whole_write() {
    let mut table = table(&[("delta.constraints.positive", "ID > 0 AND p != \"x\"")]).await;
    fails(table.append([ids("a", [1]), ids("b", [2, 0])].concat()).await, "positive");
    fails(table.append([batch(ID_P, json!([[null, "a"]]))]).await, "positive");
    fails(table.append(ids("x", [1])).await, "positive");
    assert_eq!(listing(&table, "").await.len(), 1);
    table.append(ids("a", [1])).await.unwrap();
    assert_eq!(table.protocol().min_writer_version, 3);
}

#[tokio::test]
async fn a_new_check_must_hold_of_the_rows_that_are_there() {
    let mut table = table(&[]).await;
    let check = |sql: &str| Alter::default().add_constraint("small", sql);
    for (sql, why) in [("idd < 5", "idd"), ("id + 1", "not a condition"), ("id <", "small")] {
        fails(table.alter(check(sql)).await, why);
    }
    table.append(ids("a", [1, 7])).await.unwrap();
    fails(table.alter(check("id < 5")).await, "the table has rows that break id < 5");
    table.alter(check("id < 8")).await.unwrap();
    let rename = Alter::default().rename_column("id", "key").upgrade_protocol(true);
    fails(table.alter(rename).await, "used by the constraint `small`");
    table.alter(Alter::default().unset("delta.constraints.small")).await.unwrap();
    table.append(ids("a", [9])).await.unwrap();
}

#[tokio::test]
async fn not_null_is_enforced() {
    let fields =
        vec![Field::new("id", DataType::Int64, false), Field::new("p", DataType::Utf8, true)];
    let mut table = Table::create(Location::memory(), Arc::new(Schema::new(fields))).await.unwrap();
    fails(table.append([batch(ID_P, json!([[1, "a"], [null, "a"]]))]).await, "`id` is NOT NULL");
    fails(table.append([batch("p:string", json!([["a"]]))]).await, "`id` is NOT NULL");
    assert_eq!(read(table.location()).await.unwrap(), "");
}

#[tokio::test]
async fn an_invariant_is_enforced() {
    let invariant = json!({"expression": {"expression": "id > 3"}}).to_string();
    let mut table =
        crate::features::with_column_metadata(json!({"delta.invariants": invariant})).await;
    fails(table.append(ids("a", [3])).await, "invariant of id");
    table.append(ids("a", [4])).await.unwrap();
}

#[tokio::test]
async fn an_append_only_table_loses_no_rows() {
    let mut table =
        table(&[("delta.appendOnly", "true"), ("delta.enableDeletionVectors", "true")]).await;
    table.append(ids("a", [1, 2])).await.unwrap();
    fails(table.overwrite(ids("a", [3])).await, "delta.appendOnly");
    fails(table.write(ids("a", [3]), replace_where("p = 'a'")).await, "delta.appendOnly");
    fails(table.restore(At::Version(0)).await, "delta.appendOnly");
    fails(delete_rows(&table, &[0]).await, "delta.appendOnly");
    assert_eq!(listing(&table, "").await.len(), 3);
    crate::conflicts::compaction(&table).await.commit().await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), "1,a 2,a");
}

#[tokio::test]
async fn a_double_quoted_column_is_not_taken_for_a_string() {
    let mut table = table_of(batch("Name:string", json!([["a"]]))).await;
    table.alter(Alter::default().add_constraint("named", "\"Name\" != ''")).await.unwrap();
    assert_eq!(table.properties()["delta.constraints.named"], "`Name` != ''");

    let mut metadata = actions(&table, 2, "metaData").await.remove(0);
    metadata["configuration"]["delta.constraints.named"] = "\"Name\" != ''".into();
    let mut table = commit(&table, 3, &[json!({"metaData": metadata})]).await.unwrap();
    fails(table.append([batch("Name:string", json!([[""]]))]).await, "named");
    table.append([batch("Name:string", json!([["b"]]))]).await.unwrap();
    fails(table.alter(Alter::default().unset("delta.constraints.x")).await, "no constraint `x`");
}
