//! Appends and the three kinds of overwrite.

use lakebed_delta::{Alter, At, ErrorKind, Location, Mode, Predicate, Query, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

fn mode(mode: Mode) -> WriteOptions {
    WriteOptions::default().mode(mode)
}

pub fn replace_where(sql: &str) -> WriteOptions {
    mode(Mode::ReplaceWhere(Predicate::parse(sql).unwrap()))
}

#[tokio::test]
async fn appends_and_overwrites_each_make_a_version() {
    let mut table = table(&[]).await;
    let committed = table.append([ids("a", [1, 2]), ids("a", [3])].concat()).await.unwrap();
    assert_eq!((committed.version, committed.files_added, committed.rows_added), (Some(1), 1, 3));
    table.append(ids("b", [4])).await.unwrap();
    assert_eq!(table.append([]).await.unwrap().version, None);
    assert_eq!(table.overwrite(ids("c", [5])).await.unwrap().files_removed, 2);
    assert_eq!(rows(&table).await, "5,c");
    assert_eq!(rows(&table.at(At::Version(2)).await.unwrap()).await, "1,a 2,a 3,a 4,b");
    let again = Table::create(table.location(), schema(ID_P)).await;
    assert_eq!(fails(again, "already").kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn a_partition_overwrite_replaces_only_the_partitions_that_get_rows() {
    let mut table = table(&[]).await;
    for (p, id) in [("a", 1), ("b", 2), ("a", 3)] {
        table.append(ids(p, [id])).await.unwrap();
    }
    table.write(ids("a", [4]), mode(Mode::OverwritePartitions)).await.unwrap();
    assert_eq!(rows(&table).await, "2,b 4,a");
}

#[tokio::test]
async fn replace_where_rewrites_only_files_that_partly_match() {
    let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
    let mixed = batch(ID_P, json!([[0, "a"], [1, "a"], [5, "a"], [null, "a"]]));
    for rows in [[mixed], ids("b", [4, 6]), ids("c", [3, 9]), ids("d", [20])] {
        table.append(rows).await.unwrap();
    }
    table = delete_rows(&table, &[0]).await.unwrap().table;
    let committed = table.write(ids("e", [4]), replace_where("id BETWEEN 4 AND 6")).await.unwrap();
    assert_eq!((committed.files_removed, committed.files_added), (2, 2));
    assert_eq!(rows(&table).await, "3,c 9,c 20,d 4,e 1,a null,a");
    table.write([], replace_where("p = 'c'")).await.unwrap();
    assert_eq!(rows(&table).await, "20,d 4,e 1,a null,a");
}

#[tokio::test]
async fn replace_where_refuses_new_rows_outside_it() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let before = listing(&table, "").await;
    let outside = [ids("a", [2]), [batch(ID_P, json!([[null, "a"]]))]].concat();
    fails(table.write(outside, replace_where("id < 5")).await, "does not match --replace-where");
    fails(table.write(ids("a", [2]), replace_where("idd < 5")).await, "idd");
    assert_eq!(listing(&table, "").await, before);
}

#[tokio::test]
async fn a_repeated_batch_is_a_no_op() {
    let mut table = table(&[]).await;
    let mut stale = table.clone();
    let numbered = |number| WriteOptions::default().app_version("job", number);
    table.write(ids("a", [1]), numbered(7)).await.unwrap();
    assert_eq!(table.write(ids("a", [1]), numbered(7)).await.unwrap().version, None);
    assert_eq!(stale.write(ids("a", [1]), numbered(7)).await.unwrap().version, None);
    assert_eq!(table.write(ids("a", [0]), numbered(6)).await.unwrap().version, None);
    table.write(ids("a", [2]), numbered(8)).await.unwrap();
    assert_eq!((rows(&table).await.as_str(), listing(&table, "p=").await.len()), ("1,a 2,a", 2));
}

#[tokio::test]
async fn new_columns_need_schema_evolution() {
    let mut table = table_of(batch("id:int,s:struct<a:int>", json!([[1, {"a": 1}]]))).await;
    let wider =
        batch("extra:string,S:struct<b:int,a:int>,ID:long", json!([["x", {"b": 3, "a": 2}, 2]]));
    fails(table.append([wider.clone()]).await, "--evolve-schema");
    let evolve = WriteOptions::default().evolve_schema(true);
    table.write([wider], evolve.clone()).await.unwrap();
    table.append([batch("id:int", json!([[3]]))]).await.unwrap();
    assert_eq!(rows(&table).await, "1,{a: 1, b: null},null 2,{a: 2, b: 3},x 3,null,null");

    fails(table.write([batch("id:long", json!([[1i64 << 40]]))], evolve.clone()).await, "id");
    let local = batch("at:timestamp_ntz", json!([["2024-01-01T00:00:00"]]));
    fails(table.write([local.clone()], evolve.clone()).await, "--upgrade-protocol");
    table.write([local], evolve.upgrade_protocol(true)).await.unwrap();
}

#[tokio::test]
async fn schema_evolution_widens_where_the_table_allows_it() {
    let create = Table::create(Location::memory(), schema("id:int"));
    let mut table = create.property("delta.enableTypeWidening", "true").await.unwrap();
    table.append([batch("id:int", json!([[1]]))]).await.unwrap();
    let big = batch("id:long", json!([[1i64 << 40]]));
    table.write([big], WriteOptions::default().evolve_schema(true)).await.unwrap();
    assert_eq!(rows(&table).await, "1 1099511627776");
}

#[tokio::test]
async fn only_an_overwrite_changes_partitioning_or_replaces_the_schema() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    fails(
        table.write(ids("a", [2]), mode(Mode::Append).partition_by(["id"])).await,
        "partitioned by [p]",
    );
    table.write(ids("b", [2]), mode(Mode::Overwrite).partition_by(["id"])).await.unwrap();
    assert_eq!(
        (rows(&table).await.as_str(), table.partition_columns()),
        ("2,b", &["id".into()][..])
    );

    let other = [batch("id:string,x:double", json!([["k", 0.5]]))];
    fails(table.write(other.clone(), mode(Mode::Append).replace_schema(true)).await, "overwrite");
    table.write(other, mode(Mode::Overwrite).replace_schema(true)).await.unwrap();
    assert_eq!(rows(&table).await, "k,0.5");
}

#[tokio::test]
async fn a_writer_that_failed_commits_nothing() {
    let table = table(&[]).await;
    let mut writer = table.writer(&schema(ID_P), WriteOptions::default()).await.unwrap();
    writer.write(ids("a", [1])[0].clone()).await.unwrap();
    fails(writer.write(batch("id:string", json!([["x"]]))).await, "id");
    fails(writer.commit().await, "an earlier batch failed");
    assert_eq!(listing(&table, "").await.len(), 1);
}

#[tokio::test]
async fn a_writer_dropped_after_closing_its_files_leaves_none() {
    let table = table(&[]).await;
    let mut writer = table.writer(&schema(ID_P), WriteOptions::default()).await.unwrap();
    writer.write(ids("a", [1])[0].clone()).await.unwrap();
    writer.finish().await.unwrap();
    assert_eq!(listing(&table, "p=a").await.len(), 1);
    drop(writer);
    lakebed_delta::partition::wait_for_cleanup().await;
    assert_eq!(listing(&table, "p=a").await.len(), 0);
}

#[tokio::test]
async fn operations_can_run_in_spawned_tasks() {
    let work = tokio::spawn(async {
        let mut table = Table::create(Location::memory(), schema(ID_P)).await?;
        table.append(ids("a", [1, 2])).await?;
        table.write(ids("a", [3]), replace_where("id > 1")).await?;
        table.alter(Alter::default().add_constraint("positive", "id > 0")).await?;
        table.restore(At::Version(2)).await?;
        table.refresh().await?;
        table.history(None).await?;
        run(table.changes(Some(0), Some(1), &Query::default().select(["id"])).await?).await
    });
    assert_eq!(work.await.unwrap().unwrap(), "1 2");
}

#[tokio::test]
async fn rows_that_replace_where_only_copies_do_not_count_as_added() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1, 2, 3])).await.unwrap();
    assert_eq!(table.write(ids("a", [2]), replace_where("id = 2")).await.unwrap().rows_added, 1);
    let metrics = table.history(Some(1)).await.unwrap().remove(0).metrics;
    assert_eq!([&metrics["numOutputRows"], &metrics["numCopiedRows"]], ["1", "2"]);
}
