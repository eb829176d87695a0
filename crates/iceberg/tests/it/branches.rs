//! Time travel, tags, branches and restoring.

use lakebed_iceberg::{Alter, At, ErrorKind, Location, Mode, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

fn named(name: &str) -> At {
    At::Ref(name.into())
}

fn operations(table: &Table) -> String {
    Vec::from_iter(table.history(None).into_iter().map(|entry| entry.operation.unwrap())).join(" ")
}

#[tokio::test]
async fn the_past_is_found_by_id_time_and_tag() {
    let mut table = table(&[]).await;
    fails(alter(&mut table, |it| it.tag("early", At::Latest)).await, "nothing has been written");
    table.append(ids("a", [1])).await.unwrap();
    alter(&mut table, |it| it.tag("first", At::Latest)).await.unwrap();
    table.overwrite(ids("a", [2])).await.unwrap();
    let [second, first] = &table.history(None)[..] else { panic!() };
    for at in [
        At::Version(first.version),
        At::Time(first.timestamp),
        At::Time(second.timestamp - 1),
        named("first"),
    ] {
        let mut past = Table::open_at(table.location(), at).await.unwrap();
        assert_eq!((&*rows(&past).await, &*operations(&past)), ("1,a", "append"));
        fails(past.append(ids("a", [3])).await, "read-only");
    }
    assert_eq!(table.at(At::Time(i64::MAX)).unwrap().version(), Some(second.version));
    fails(table.at(At::Time(first.timestamp - 1)), "snapshot log starts at 20");
    fails(table.at(At::Version(1)), &second.version.to_string());
    fails(table.at(named("second")), "[first, main]");
    fails(table.write(ids("a", [3]), WriteOptions::default().branch("first")).await, "is a tag");
    fails(alter(&mut table, |it| it.tag("first", At::Latest)).await, "already");
}

#[tokio::test]
async fn a_load_on_a_branch_is_invisible_until_it_is_published() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    alter(&mut table, |it| it.branch("audit", At::Latest)).await.unwrap();
    table.write(ids("a", [2]), WriteOptions::default().branch("audit")).await.unwrap();
    let mut audit = table.at(named("audit")).unwrap();
    audit.append(ids("a", [3])).await.unwrap();
    assert_eq!((&*rows(&table).await, &*rows(&audit).await), ("1,a", "1,a 2,a 3,a"));
    assert_eq!(reread(&table).await.unwrap(), "1,a");

    table.refresh().await.unwrap();
    alter(&mut table, |it| it.fast_forward("main", named("audit")).drop_ref("audit"))
        .await
        .unwrap();
    assert_eq!(reread(&table).await.unwrap(), "1,a 2,a 3,a");
    assert_eq!((&*operations(&table), table.metadata().refs.len()), ("append append append", 1));
    fails(alter(&mut table, |it| it.drop_ref("main")).await, "cannot be dropped");
    fails(alter(&mut table, |it| it.drop_ref("audit")).await, "no branch or tag `audit`");
}

#[tokio::test]
async fn a_branch_that_has_fallen_behind_is_not_published() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.write(ids("a", [2]), WriteOptions::default().branch("audit")).await.unwrap();
    let mut stale = table.clone();
    table.append(ids("a", [3])).await.unwrap();
    for (table, why) in
        [(&mut table, "cannot be fast-forwarded"), (&mut stale, "has changed `main`")]
    {
        let published = alter(table, |it| it.fast_forward("main", named("audit"))).await;
        assert_eq!(fails(published, why).kind(), ErrorKind::Conflict);
    }
    assert_eq!(reread(&table).await.unwrap(), "1,a 3,a");
}

#[tokio::test]
async fn a_restore_is_a_new_snapshot_with_the_old_rows_deletes_and_schema() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1, 2])).await.unwrap();
    let mut table = delete_rows(&table, &[0]).await.unwrap();
    let old = table.version().unwrap();
    alter(&mut table, |it| it.partition_by([""]).drop_column("p")).await.unwrap();
    let undone = table.overwrite([]).await.unwrap().version.unwrap();
    let restored = table.restore(At::Version(old)).await.unwrap().version.unwrap();
    assert!(restored != old && table.version() == Some(restored));
    assert_eq!(reread(&table).await.unwrap(), "2,a");
    assert_eq!(operations(&table), "restore delete delete append");
    assert_eq!(counts(&table, ["total-records", "total-position-deletes"]), [2, 1]);
    table.append(ids("b", [3])).await.unwrap();
    assert_eq!(
        (&*rows(&table).await, &*rows(&table.at(At::Version(undone)).unwrap()).await),
        ("2,a 3,b", "")
    );
}

#[tokio::test]
async fn a_branch_cannot_replace_the_schema_that_main_has_too() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    alter(&mut table, |it| it.branch("audit", At::Latest)).await.unwrap();
    let replace = WriteOptions::default().mode(Mode::Overwrite).replace_schema(true);
    let other = || [batch("x:int", json!([[1]]))];
    fails(table.write(other(), replace.clone().branch("audit")).await, "share one schema");
    fails(table.at(named("audit")).unwrap().write(other(), replace).await, "share one schema");
    assert_eq!(reread(&table).await.unwrap(), "1,a");
}

#[tokio::test]
async fn a_restore_keeps_the_partitioning_as_far_as_the_old_schema_allows() {
    let columns = "p:string,d:date";
    let row = || [batch(columns, json!([["a", "2024-01-02"]]))];
    let mut table = create(&Location::memory(), columns, "p", &[V3]).await;
    let old = At::Version(table.append(row()).await.unwrap().version.unwrap());
    let replace = WriteOptions::default().mode(Mode::Overwrite).replace_schema(true);
    table.write([batch("p:int", json!([[1]]))], replace).await.unwrap();
    table.restore(old.clone()).await.unwrap();
    assert_eq!(table.partitioning(), ["p"]);

    let instant = lakebed_iceberg::core::parse_type("timestamp_ntz").unwrap();
    let changes = Alter::default().widen_column("d", instant).rename_column("p", "q");
    table.alter(changes.partition_by(["q,hour(d)"])).await.unwrap();
    table.restore(old).await.unwrap();
    assert_eq!(table.partitioning(), ["p"]);
    table.append(row()).await.unwrap();
    assert_eq!(rows(&table).await, "a,2024-01-02 a,2024-01-02");
}
