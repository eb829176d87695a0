//! The change data feed.

use lakebed_delta::{Alter, At, Location, Mode, Query, Table, WriteOptions};
use serde_json::json;

use crate::common::*;
use crate::writes::replace_where;

const FEED: (&str, &str) = ("delta.enableChangeDataFeed", "true");

/// The changes after a version as sorted `version,change,id,p`.
async fn changes(table: &Table, after: u64) -> String {
    let query = Query::default().select(["_commit_version", "_change_type", "id", "p"]);
    let rows = run(table.changes(Some(after), None, &query).await.unwrap()).await.unwrap();
    let mut rows: Vec<&str> = rows.split(' ').collect();
    rows.sort_unstable();
    rows.join(" ")
}

#[tokio::test]
async fn adds_and_removes_are_inserts_and_deletes() {
    let mut table = table(&[FEED]).await;
    table.append(ids("a", [1])).await.unwrap();
    table = crate::conflicts::compaction(&table).await.commit().await.unwrap().table;
    table.overwrite(ids("b", [2])).await.unwrap();
    assert_eq!(changes(&table, 0).await, "1,insert,1,a 3,delete,1,a 3,insert,2,b");
    assert_eq!(changes(&table, 3).await, "");

    let time = table.history(Some(1)).await.unwrap()[0].timestamp;
    let time = chrono::DateTime::from_timestamp_millis(time).unwrap().to_rfc3339();
    let query = filter(&format!("_commit_timestamp >= '{time}' AND _change_type = 'insert'"))
        .select(["id"]);
    assert_eq!(run(table.changes(Some(0), None, &query).await.unwrap()).await.unwrap(), "2");
    fails(table.changes(Some(2), Some(1), &query).await, "later than");
    fails(table.changes(Some(0), Some(4), &query).await, "versions 0 to 3");
}

#[tokio::test]
async fn a_changed_deletion_vector_gives_only_the_difference() {
    let mut table = table(&[FEED, ("delta.enableDeletionVectors", "true")]).await;
    table.append(ids("a", 0..4)).await.unwrap();
    table = delete_rows(&table, &[1]).await.unwrap().table;
    table = delete_rows(&table, &[2]).await.unwrap().table;
    table.restore(At::Version(2)).await.unwrap();
    table.overwrite([]).await.unwrap();
    assert_eq!(
        changes(&table, 1).await,
        "2,delete,1,a 3,delete,2,a 4,insert,2,a 5,delete,0,a 5,delete,2,a 5,delete,3,a"
    );
}

#[tokio::test]
async fn replace_where_lists_no_copied_row() {
    for mode in ["none", "id"] {
        let mut table = table(&[FEED, ("delta.columnMapping.mode", mode)]).await;
        table.append([ids("a", [1, 5]), ids("b", [6])].concat()).await.unwrap();
        table.write(ids("c", [7]), replace_where("id >= 5")).await.unwrap();
        assert_eq!(listing(&table, "_change_data/").await.len(), 3);
        assert_eq!(changes(&table, 1).await, "2,delete,5,a 2,delete,6,b 2,insert,7,c");
        assert_eq!(rows(&table).await, "7,c 1,a");
    }
}

#[tokio::test]
async fn a_remove_that_names_only_its_path_is_looked_up() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let path = actions(&table, 1, "add").await.remove(0)["path"].clone();
    let table = commit(&table, 2, &[json!({"remove": {"path": path, "dataChange": true}})]).await;
    assert_eq!(changes(&table.unwrap(), 1).await, "2,delete,1,a");
}

#[tokio::test]
async fn changes_follow_a_rename_but_not_a_new_partitioning() {
    let mut table = table(&[FEED]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.alter(Alter::default().rename_column("id", "key").upgrade_protocol(true)).await.unwrap();
    let keys = Query::default().select(["key"]);
    assert_eq!(run(table.changes(Some(0), None, &keys).await.unwrap()).await.unwrap(), "1");
    table
        .write([], WriteOptions::default().mode(Mode::Overwrite).partition_by(["key"]))
        .await
        .unwrap();
    fails(table.changes(Some(2), None, &keys).await, "partition columns");
}

#[tokio::test]
async fn the_feed_needs_its_column_names() {
    let mut table = table_of(batch("_change_type:string", json!([["x"]]))).await;
    fails(table.alter(Alter::default().set(FEED.0, FEED.1)).await, "_change_type");
}

#[tokio::test]
async fn the_feed_can_start_with_the_rows_of_version_0() {
    let create = Table::create(Location::memory(), schema(ID_P));
    let mut writer = create.writer(WriteOptions::default()).await.unwrap();
    writer.write(batch(ID_P, json!([[1, "a"]]))).await.unwrap();
    let mut table = writer.commit().await.unwrap().table;
    table.overwrite(ids("a", [2])).await.unwrap();
    let query = Query::default().select(["_commit_version", "_change_type", "id"]);
    let feed = run(table.changes(None, None, &query).await.unwrap()).await.unwrap();
    assert_eq!(feed, "0,insert,1 1,delete,1 1,insert,2");
}
