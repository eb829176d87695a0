//! Creating tables and writing rows.

use lakebed_iceberg::{ErrorKind, Location, Mode, Predicate, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

fn replacing(sql: &str) -> WriteOptions {
    WriteOptions::default().mode(Mode::ReplaceWhere(Predicate::parse(sql).unwrap()))
}

#[tokio::test]
async fn appends_are_scanned_in_order_and_summed_up() {
    let mut table = table(&[]).await;
    assert_eq!((table.version(), rows(&table).await), (None, String::new()));
    table.append([ids("b", [1, 2]), ids("a", [3])].concat()).await.unwrap();
    let committed = table.append(ids("a", [4])).await.unwrap();
    assert_eq!(
        (committed.version, committed.files_added, committed.rows_added),
        (table.version(), 1, 1)
    );
    assert_eq!(reread(&table).await.unwrap(), "1,b 2,b 3,a 4,a");
    let keys = [
        "added-data-files",
        "added-records",
        "total-data-files",
        "total-records",
        "total-files-size",
    ];
    assert_eq!(counts(&table, keys), [1, 1, 3, 4, plan(&table, "true").await.bytes_total]);
    assert_eq!(table.snapshot().unwrap().sequence_number, 2);
}

#[tokio::test]
async fn no_rows_make_no_snapshot() {
    let mut table = table(&[]).await;
    let committed = table.append([]).await.unwrap();
    assert_eq!((committed.changed, committed.version, table.version()), (false, None, None));
}

#[tokio::test]
async fn an_overwrite_replaces_all_rows() {
    let mut table = table(&[]).await;
    table.append([ids("a", [1, 2]), ids("b", [3])].concat()).await.unwrap();
    assert_eq!(table.overwrite(ids("c", [4])).await.unwrap().files_removed, 2);
    assert_eq!(rows(&table).await, "4,c");
    assert_eq!(table.snapshot().unwrap().operation(), Some("overwrite"));
    assert_eq!(
        counts(&table, ["deleted-data-files", "deleted-records", "total-records"]),
        [2, 3, 1]
    );
    table.overwrite([]).await.unwrap();
    assert_eq!((&*rows(&table).await, table.snapshot().unwrap().operation()), ("", Some("delete")));
    assert_eq!(counts(&table, ["total-files-size"]), [0]);
}

#[tokio::test]
async fn a_partition_overwrite_spares_other_partitions() {
    let mut table = table(&[]).await;
    let options = WriteOptions::default().mode(Mode::OverwritePartitions);
    table.append([ids("a", [1]), ids("b", [2])].concat()).await.unwrap();
    table.write(ids("a", [3]), options.clone()).await.unwrap();
    assert_eq!(rows(&table).await, "2,b 3,a");
    alter(&mut table, |it| it.partition_by(["bucket(2,id)"])).await.unwrap();
    fails(table.write(ids("a", [4]), options).await, "earlier partitioning");
    assert_eq!(files(&table, ".parquet").await.len(), 3);
}

#[tokio::test]
async fn replace_where_rewrites_only_files_that_partly_match() {
    let mut table =
        table_of(ID_P, "p", json!([[1, "a"], [5, "a"], [null, "a"], [6, "b"], [2, "c"], [9, "c"]]))
            .await;
    let committed = table.write(ids("d", [7]), replacing("id BETWEEN 5 AND 7")).await.unwrap();
    assert_eq!((committed.files_removed, committed.files_added), (2, 2));
    assert_eq!(rows(&table).await, "2,c 9,c 7,d 1,a null,a");
    fails(table.write(ids("d", [8]), replacing("id < 8")).await, "does not match");
}

#[tokio::test]
async fn a_table_and_its_first_rows_are_one_commit() {
    let root = Location::memory();
    let create =
        || Table::create(&root, schema(ID_P)).description("orders").writer(WriteOptions::default());
    let mut dropped = create().await.unwrap();
    dropped.write(ids("a", [1])[0].clone()).await.unwrap();
    dropped.finish().await.unwrap();
    drop(dropped);
    lakebed_iceberg::partition::wait_for_cleanup().await;
    assert_eq!(root.list_all().await.unwrap(), []);

    let mut writer = create().await.unwrap();
    writer.write(ids("a", [2])[0].clone()).await.unwrap();
    let table = writer.commit().await.unwrap().table;
    assert_eq!((&*rows(&table).await, table.description()), ("2,a", Some("orders")));
    assert_eq!(files(&table, ".metadata.json").await.len(), 1);
    assert_eq!(
        fails(Table::create(&root, schema(ID_P)).await, "already").kind(),
        ErrorKind::Conflict
    );
}

#[tokio::test]
async fn every_write_follows_the_sort_order() {
    let create =
        Table::create(Location::memory(), schema(ID_P)).sort_by(["p desc nulls first, id"]);
    let mut table = create.await.unwrap();
    assert_eq!(table.sort_order(), ["p desc nulls first", "id"]);
    table.append([batch(ID_P, json!([[2, "a"], [1, "a"], [3, null], [4, "b"]]))]).await.unwrap();
    table.write(ids("c", [5, 6]), WriteOptions::default().sort_by(["id desc"])).await.unwrap();
    assert_eq!(rows(&table).await, "3,null 4,b 1,a 2,a 6,c 5,c");
}

#[tokio::test]
async fn a_repeated_batch_is_skipped() {
    let mut table = table(&[]).await;
    let mut stale = table.clone();
    let numbered = |version| WriteOptions::default().app_version("load", version);
    assert!(table.write(ids("a", [1]), numbered(7)).await.unwrap().changed);
    assert!(!table.write(ids("a", [2]), numbered(7)).await.unwrap().changed);
    assert!(!stale.write(ids("a", [3]), numbered(6)).await.unwrap().changed);
    assert_eq!((&*reread(&table).await.unwrap(), stale.app_version("load")), ("1,a", Some(7)));
    assert_eq!(files(&table, ".parquet").await.len(), 1);
}

#[tokio::test]
async fn types_become_the_nearest_of_iceberg() {
    let columns = "a:tinyint,b:uint32,c:time(3),d:timestamp(9),e:fixed(3),f:array<float16>,g:map<string,date>";
    for (version, instant) in [("2", "timestamptz"), ("3", "timestamptz_ns")] {
        let table = create(&Location::memory(), columns, "", &[("format-version", version)]).await;
        let types: Vec<_> = table.metadata().schemas[0]
            .all_fields()
            .map(|it| format!("{}:{}", it.id, it.field_type))
            .collect();
        assert_eq!(
            types.join(" "),
            format!(
                "1:int 2:long 3:time 4:{instant} 5:fixed[3] 6:list 8:float 7:map 9:string 10:date"
            )
        );
    }
}

#[tokio::test]
async fn a_definition_that_cannot_hold_is_refused() {
    let create = |columns| Table::create(Location::memory(), schema(columns));
    fails(create("d:duration").await, "column `d`: Iceberg has no type");
    fails(create("a:int,A:int").await, "differ only by case");
    fails(create(ID_P).partition_by(["day(id)"]).await, "day is not defined on");
    fails(create("ts:timestamp").partition_by(["day(ts),hour(ts)"]).await, "repeats");
    fails(create(ID_P).property("format-version", "1").await, "use 2 or 3");
    fails(create(ID_P).property("format-version", "4").await, "format version 4");
    fails(create(ID_P).property("write.parquet.compression-codec", "zip").await, "not `zip`");
}

#[tokio::test]
async fn rows_that_do_not_fit_leave_the_table_as_it_was() {
    let mut table = create(&Location::memory(), "id:int,ts:timestamp", "", &[]).await;
    fails(table.append([batch("id:long", json!([[1], [3_000_000_000_i64]]))]).await, "column `id`");
    fails(
        table.append([batch("ts:timestamp(9)", json!([["2024-01-01T00:00:00.000000001Z"]]))]).await,
        "column `ts`",
    );
    fails(table.append([batch("other:int", json!([[1]]))]).await, "--evolve-schema");
    fails(
        table.write([], WriteOptions::default().partition_by(["id"])).await,
        "alter partition-by",
    );
    assert_eq!(files(&table, "").await.len(), 2);
}
