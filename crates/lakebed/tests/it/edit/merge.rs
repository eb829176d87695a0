//! Upserts, clauses, batches of changes, and sources larger than memory.

use std::collections::BTreeMap;

use arrow_array::record_batch;
use lakebed::ErrorKind::{InvalidInput, NotFound};
use lakebed::{At, Clause, Format, Resources, Strategy};

use super::{Setup, numbered, sql};
use crate::common::{ORDERS, assert_error, lines, order, rows};

super::suite![
    an_upsert_keeps_the_columns_that_the_source_lacks,
    the_first_clause_that_holds_takes_a_row,
    two_source_rows_for_one_row_are_refused,
    the_last_change_to_a_key_wins,
    a_replayed_batch_does_nothing,
    files_without_the_keys_are_not_read,
    a_source_larger_than_memory_is_spilled,
];

async fn an_upsert_keeps_the_columns_that_the_source_lacks(setup: Setup) {
    let mut table = setup.orders().await;
    let ids = [Some(3), Some(5), None];
    let source =
        record_batch!(("Amount", Int64, [1, 2, 3]), ("id", Int32, [ids[0], ids[1], ids[2]]));
    let source = source.unwrap();
    let done = table.merge([source.clone()]).on(["id"]).await.unwrap();
    assert_eq!((done.rows_updated, done.rows_inserted), (1, 2));
    // A null key does not match the null key that is there now.
    table.merge([source]).on(["id"]).await.unwrap();
    let new = ["3 1 north", ORDERS[3], "5 2 null", "null 3 null", "null 3 null"];
    assert_eq!(rows(table.scan()).await, [&ORDERS[..2], &new].concat());

    table.merge([order(1, 7, "north"), order(1, 8, "east")]).on(["region", "id"]).await.unwrap();
    assert_eq!(rows(table.scan().filter(sql("id = 1"))).await, ["1 7 north", "1 8 east"]);
}

async fn the_first_clause_that_holds_takes_a_row(setup: Setup) {
    let mut table = setup.with(numbered(1..7, |id| id * 10), &[]).await;
    let source = record_batch!(("id", Int64, [1, 2, 3, 8, 9]), ("by", Int64, [0, 5, 1, 4, -1]));
    let done = (table.merge([source.unwrap()]).on(["id"]))
        .when_matched(Clause::delete().only_if("by = 0"))
        // The row that would divide by zero does not get this far.
        .when_matched(Clause::update([("value", "target.value + by")]).only_if("value / by < 5"))
        .when_not_matched(
            Clause::insert([("id", "source.id"), ("value", "by"), ("note", "'new'")])
                .only_if("by > 0"),
        )
        .when_not_matched_by_source(Clause::delete().only_if("target.id = 4"))
        .when_not_matched_by_source(Clause::update([("value", "-value")]).only_if("id IN (3, 5)"))
        .await
        .unwrap();
    assert_eq!((done.rows_inserted, done.rows_updated, done.rows_deleted), (1, 2, 2));
    let left = rows(table.scan().select(["id", "value"])).await;
    assert_eq!(left, ["2 25", "3 30", "5 -50", "6 60", "8 4"]);

    let keep = table.merge([numbered([2, 6], |_| 0)]).on(["id"]);
    keep.when_not_matched_by_source(Clause::delete()).await.unwrap();
    assert_eq!(rows(table.scan().select(["id", "value"])).await, ["2 25", "6 60"]);
}

async fn two_source_rows_for_one_row_are_refused(setup: Setup) {
    let mut table = setup.orders().await;
    let before = setup.place.listing().await;
    let twice = [order(2, 1, "south"), order(9, 1, "west"), order(2, 2, "south")];
    let refused = table.merge(twice.clone()).on(["id", "region"]).await;
    assert_error(refused, InvalidInput, &["id = 2, region = 'south'", "--order-by"]);
    assert_eq!(setup.place.listing().await, before);

    let inserts = table.merge(twice).on(["id"]).when_not_matched(Clause::insert_all());
    assert_eq!(inserts.await.unwrap().rows_inserted, 1);
}

async fn the_last_change_to_a_key_wins(setup: Setup) {
    let mut table = setup.orders().await;
    let feed = record_batch!(
        ("id", Int64, [1, 1, 2, 2, 7, 7, 8, 3, 3]),
        ("amount", Int32, [0, 11, 22, 0, 77, 0, 88, 31, 32]),
        ("op", Utf8, ["D", "U", "I", "D", "I", "D", "I", "U", "U"]),
        ("seq", Int64, [2, 1, 4, 3, 5, 6, 7, 8, 8])
    );
    let merge = table.merge([feed.unwrap()]).on(["id"]).order_by(["seq"]).delete_when("op = 'D'");
    let done = merge.await.unwrap();
    assert_eq!((done.rows_inserted, done.rows_updated, done.rows_deleted), (1, 2, 1));
    assert_eq!(rows(table.scan()).await, ["2 22 south", "3 32 north", ORDERS[3], "8 88 null"]);
}

async fn a_replayed_batch_does_nothing(setup: Setup) {
    let mut table = setup.orders().await;
    let (mut stale, first) = (table.clone(), table.version().unwrap());
    table.merge([order(1, 5, "north")]).on(["id"]).app_version("feed", 7).await.unwrap();
    let before = setup.place.listing().await;
    for table in [&mut table, &mut stale] {
        let replay = table.merge([order(1, 6, "north")]).on(["id"]).app_version("feed", 7);
        let done = replay.await.unwrap();
        assert_eq!((done.committed.changed, done.rows_updated), (false, 0));
        assert_eq!(rows(table.scan()).await[0], "1 5 north");
    }
    assert_eq!(setup.place.listing().await, before);

    table.restore(At::Version(first)).await.unwrap();
    for (app, changes) in [("feed", false), ("another feed", true)] {
        let replay = table.merge([order(1, 5, "north")]).on(["id"]).app_version(app, 7);
        assert_eq!(replay.await.unwrap().committed.changed, changes);
    }
}

async fn files_without_the_keys_are_not_read(setup: Setup) {
    let mut table = setup.with(numbered(0..1000, |_| 0), &[]).await;
    for start in [50_000, 100_000] {
        table.append([numbered(start..start + 1000, |_| 0)]).await.unwrap();
    }
    let middle = table.scan().filter(sql("id = 50000")).files().await.unwrap();
    middle[0].location.put("damaged".into()).await.unwrap();
    // Few keys are listed, and many are given as ranges.
    for count in [2, 900] {
        let source = numbered((0..count).chain(100_000..100_000 + count), |_| 1);
        assert_eq!(table.merge([source]).on(["id"]).await.unwrap().rows_updated, 2 * count as u64);
    }
}

async fn a_source_larger_than_memory_is_spilled(setup: Setup) {
    let scattered = |count: i64, step: i64| (0..count).map(move |n| n * step % 12_007);
    let mut table = setup.with(numbered(scattered(9000, 101), |_| 0), &[]).await;
    let source =
        [numbered(scattered(6000, 37), |id| id % 7), numbered(scattered(3000, 37), |id| id % 9)];
    let small = Resources::default().with_memory(1 << 20);

    let nowhere = small.clone().with_spill_folder(setup.place.path().join("missing"));
    let refused = table.merge(source.clone()).on(["id"]).resources(nowhere).await;
    assert_error(refused, NotFound, &["spilling"]);
    let refused = table.merge(source.clone()).on(["id"]).resources(small.clone()).await;
    assert_error(refused, InvalidInput, &["more than one source row"]);

    let merge = table.merge(source).on(["id"]).resources(small).order_by(["value"]);
    (merge.delete_when("value = 3").when_matched(Clause::update_all()))
        .when_not_matched(Clause::insert_all())
        .when_not_matched_by_source(Clause::update([("value", "-1")]).only_if("id % 2 = 0"))
        .await
        .unwrap();
    let mut model: BTreeMap<_, _> = scattered(9000, 101).map(|id| (id, id % 2 - 1)).collect();
    model.extend(scattered(6000, 37).map(|id| (id, id % 7)));
    model.extend(scattered(3000, 37).map(|id| (id, (id % 7).max(id % 9))));
    model.retain(|_, value| *value != 3);
    let mut expected = lines(&[numbered(model.keys().copied(), |id| model[&id])]);
    expected.sort();
    assert!(rows(table.scan()).await == expected);
}

#[tokio::test]
async fn float_keys_match_as_equals_does() {
    let setup = Setup::new(Format::Delta, Strategy::CopyOnWrite, false);
    let batch = |zero, n| record_batch!(("x", Float64, [zero, f64::NAN]), ("n", Int64, [n, n]));
    let mut table = setup.with(batch(-0.0, 1).unwrap(), &[]).await;
    table.merge([batch(0.0, 2).unwrap()]).on(["x"]).await.unwrap();
    assert_eq!(rows(table.scan()).await, ["0.0 2", "NaN 1", "NaN 2"]);
}

#[tokio::test]
async fn a_merge_that_makes_no_sense_is_refused() {
    let setup = Setup::new(Format::Iceberg, Strategy::CopyOnWrite, false);
    let mut table = setup.orders().await;
    for (source, words) in [
        (record_batch!(("id", Utf8, ["1"])), "`id` is bigint in the table"),
        (record_batch!(("id", Int64, [1]), ("amount", Int64, [1 << 40])), "does not fit"),
        (record_batch!(("id", Int64, [1]), ("amuont", Int64, [1])), "`amuont`"),
        (record_batch!(("amount", Int64, [1])), "the source's key"),
    ] {
        assert_error(table.merge([source.unwrap()]).on(["id"]).await, InvalidInput, &[words]);
    }
    for (clause, words) in [
        (Clause::delete().only_if("amount > 1"), "source.amount or target.amount"),
        (Clause::delete().only_if("source.amount"), "not a condition"),
        (Clause::insert_all(), "cannot be inserted"),
    ] {
        let merge = table.merge([order(1, 1, "north")]).on(["id"]).when_matched(clause);
        assert_error(merge.await, InvalidInput, &[words]);
    }
    let uneven = [order(1, 1, "north"), record_batch!(("id", Int64, [2])).unwrap()];
    assert_error(table.merge(uneven).on(["id"]).await, InvalidInput, &["the source has 3"]);
    assert_error(table.merge([order(1, 1, "north")]).await, InvalidInput, &["key columns"]);
    assert_eq!(rows(setup.place.open().await.scan()).await, ORDERS);
}
