//! Edits through a handle that has missed another writer's commit.

use lakebed::ErrorKind::Conflict;

use super::{Setup, sql};
use crate::common::{ORDERS, assert_error, order, rows};

super::suite![
    an_edit_whose_rows_changed_is_run_again,
    a_row_that_appeared_meanwhile_is_seen,
    retries_are_bounded,
    other_partitions_do_not_conflict,
];

async fn an_edit_whose_rows_changed_is_run_again(setup: Setup) {
    let mut first = setup.orders().await;
    let mut second = first.clone();
    first.update(sql("id = 1")).set("amount", "amount + 1").await.unwrap();
    let done = second.update(sql("id = 1")).set("amount", "amount * 2").await.unwrap();
    assert_eq!((done.retries, done.rows_updated), (1, 1));
    assert_eq!(rows(second.scan()).await[..2], ["1 82 north", ORDERS[1]]);
}

async fn a_row_that_appeared_meanwhile_is_seen(setup: Setup) {
    let mut table = setup.orders().await;
    let (mut merger, mut deleter) = (table.clone(), table.clone());
    table.append([order(8, 1, "west"), order(9, 1, "west")]).await.unwrap();
    let done = merger.merge([order(8, 2, "west")]).on(["id"]).await.unwrap();
    assert_eq!((done.rows_inserted, done.rows_updated), (0, 1));
    assert_eq!(deleter.delete(sql("id = 9")).await.unwrap().rows_deleted, 1);
    assert_eq!(rows(deleter.scan().filter(sql("id > 4"))).await, ["8 2 west"]);
}

async fn retries_are_bounded(setup: Setup) {
    let mut first = setup.orders().await;
    let mut second = first.clone();
    first.delete(sql("id = 1")).await.unwrap();
    let before = setup.place.listing().await;
    let lost = second.update(sql("id = 1")).set("amount", "0").retries(0).await;
    assert_error(lost, Conflict, &["gave up after 0 retries"]);
    assert_eq!(setup.place.listing().await, before);
}

async fn other_partitions_do_not_conflict(setup: Setup) {
    let mut north = setup.orders().await;
    let (mut south, mut east) = (north.clone(), north.clone());
    north.delete(sql("region = 'north' AND id = 1")).retries(0).await.unwrap();
    south.update(sql("region = 'south'")).set("id", "4").retries(0).await.unwrap();
    east.merge([order(4, 9, "east")]).on(["region", "id"]).retries(0).await.unwrap();
    assert_eq!(rows(east.scan()).await, [ORDERS[2], "4 1200 south", "4 9 east"]);
}
