//! The rows that edits changed, read back.

use arrow_array::record_batch;
use lakebed::ErrorKind::InvalidInput;
use lakebed::{At, Format, Resources, Strategy, Table};

use super::{Setup, numbered, sql};
use crate::common::{assert_error, lines, order, rows};

super::suite![
    only_changed_rows_are_listed,
    a_dropped_file_gives_its_live_rows,
    a_restore_gives_what_it_undid,
    equal_rows_are_counted,
];

async fn since(table: &Table, version: Option<i64>) -> Vec<String> {
    rows(table.changes(version.unwrap(), None).select(["id", "amount", "_change_type"])).await
}

async fn only_changed_rows_are_listed(setup: Setup) {
    let mut table = setup.orders().await;
    let first = table.version();
    table.merge([order(1, 41, "west"), order(5, 50, "north")]).on(["id"]).await.unwrap();
    let merged = table.version();
    table.delete(sql("id = 2")).await.unwrap();
    let expected = match setup.has_identity {
        true => ["1 40 update_preimage", "1 41 update_postimage", "2 1200 delete", "5 50 insert"],
        false => ["1 40 delete", "1 41 insert", "2 1200 delete", "5 50 insert"],
    };
    assert_eq!(since(&table, first).await, expected);
    assert_eq!(since(&table, table.version()).await, [""; 0]);

    let inserts = table.changes(-1, merged).filter(sql("_change_type = 'insert' AND id > 3"));
    let versions = [format!("4 {}", first.unwrap()), format!("5 {}", merged.unwrap())];
    assert_eq!(rows(inserts.select(["id", "_commit_version"])).await, versions);
    let all = table.changes(-1, None).plan().await.unwrap().schema;
    let names: Vec<_> = all.fields().iter().map(|field| field.name()).collect();
    assert_eq!(names[2..], ["region", "_change_type", "_commit_version", "_commit_timestamp"]);
    let backwards = table.changes(merged.unwrap(), first).collect().await;
    assert_error(backwards, InvalidInput, &[&merged.unwrap().to_string()]);
}

async fn a_dropped_file_gives_its_live_rows(setup: Setup) {
    let mut table = setup.orders().await;
    let mut before = table.version();
    for (condition, expected) in [
        ("id = 1 OR region = 'east'", &["1 40 delete", "4 null delete"][..]),
        ("region = 'north'", &["3 3100 delete"]),
        ("true", &["2 1200 delete"]),
    ] {
        table.delete(sql(condition)).await.unwrap();
        assert_eq!(since(&table, before).await, expected);
        before = table.version();
    }
}

async fn a_restore_gives_what_it_undid(setup: Setup) {
    let mut table = setup.orders().await;
    let first = table.version().unwrap();
    table.delete(sql("id = 1")).await.unwrap();
    let deleted = table.version();
    table.restore(At::Version(first)).await.unwrap();
    assert_eq!(since(&table, deleted).await, ["1 40 insert"]);
}

async fn equal_rows_are_counted(setup: Setup) {
    let batch = record_batch!(("id", Int64, [1, 1, 1, 2, 2]), ("amount", Int32, [0, 0, 0, 0, 0]));
    let mut table = setup.with(batch.unwrap(), &[]).await;
    let first = table.version();
    table.update(sql("id = 2")).set("id", "1").await.unwrap();
    let ids = rows(table.changes(first.unwrap(), None).select(["id"])).await;
    assert_eq!(ids, ["1", "1", "2", "2"]);
}

#[tokio::test]
async fn copies_in_another_order_are_found_in_little_memory() {
    let setup = Setup::new(Format::Iceberg, Strategy::CopyOnWrite, false);
    let mut table = setup.with(numbered(0..30_000, |_| 0), &[]).await;
    let first = table.version().unwrap();
    table.overwrite([numbered((1..=30_000).rev(), |id| i64::from(id == 77))]).await.unwrap();
    let scan = table.changes(first, None).resources(Resources::default().with_memory(1 << 20));
    let changes = scan.select(["id", "value", "_change_type"]).collect().await.unwrap();
    assert_eq!(lines(&changes), ["0 0 delete", "77 0 delete", "30000 0 insert", "77 1 insert"]);
}

#[tokio::test]
async fn an_equality_delete_gives_the_rows_that_it_took() {
    let setup = Setup::new(Format::Iceberg, Strategy::MergeOnRead, false);
    let mut table = setup.orders().await;
    let first = table.version();
    let mut delete = table.as_iceberg().unwrap().transaction("delete").unwrap();
    delete.delete_keys(record_batch!(("id", Int64, [3, 9])).unwrap()).await.unwrap();
    delete.commit().await.unwrap();
    table.refresh().await.unwrap();
    assert_eq!(table.delete(sql("region = 'north'")).await.unwrap().rows_deleted, 1);
    assert_eq!(since(&table, first).await, ["1 40 delete", "3 3100 delete"]);
}
