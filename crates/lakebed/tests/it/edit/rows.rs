//! Deletes and updates by a condition.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StructArray};
use arrow_schema::{DataType, Field};
use lakebed::ErrorKind::{InvalidInput, Unsupported};
use lakebed::{Alter, Format, Strategy};

use super::{Setup, numbered, sql};
use crate::common::{ORDERS, Place, assert_error, lines, rows};

super::suite![
    a_delete_touches_only_files_with_a_match,
    deletes_add_up_until_the_file_goes,
    a_file_that_matches_throughout_is_not_read,
    no_match_makes_no_commit,
    rows_near_and_far_apart_are_updated_alone,
    an_update_sees_the_old_row_and_may_move_it,
    a_struct_field_is_set_alone,
    a_failure_leaves_nothing_behind,
];

async fn a_delete_touches_only_files_with_a_match(setup: Setup) {
    let mut table = setup.orders().await;
    // A null amount does not match, and the bounds of the northern file do not rule 100 out.
    let done = table.delete(sql("amount < 50 OR amount = 100")).await.unwrap();
    assert_eq!((done.strategy, done.rows_deleted), (setup.strategy, 1));
    let files = (done.committed.files, done.committed.files_removed, done.files_marked);
    assert_eq!((files, done.rows_copied), setup.either(((1, 1, 0), 1), ((0, 0, 1), 0)));
    assert_eq!(rows(setup.place.open().await.scan()).await, ORDERS[1..]);
}

async fn deletes_add_up_until_the_file_goes(setup: Setup) {
    let mut table = setup.with(numbered(0..6, |id| id % 3), &[]).await;
    for (value, left) in [(0, vec!["1", "2", "4", "5"]), (2, vec!["1", "4"]), (1, vec![])] {
        let done = table.delete(sql(&format!("value = {value}"))).await.unwrap();
        assert_eq!(done.rows_deleted, 2);
        assert_eq!(done.files_marked, setup.either(0, u64::from(!left.is_empty())));
        assert_eq!(rows(table.scan().select(["id"])).await, left);
    }
    assert_eq!(table.scan().files().await.unwrap(), []);
}

async fn a_file_that_matches_throughout_is_not_read(setup: Setup) {
    let mut table = setup.orders().await;
    for file in table.scan().filter(sql("region = 'north'")).files().await.unwrap() {
        file.location.put("damaged".into()).await.unwrap();
    }
    let done = table.delete(sql("region = 'north'")).await.unwrap();
    assert_eq!((done.rows_deleted, done.committed.files_removed), (2, 1));
    assert_eq!(rows(table.scan()).await, [ORDERS[1], ORDERS[3]]);
}

async fn no_match_makes_no_commit(setup: Setup) {
    let mut table = setup.orders().await;
    let before = setup.place.listing().await;
    assert!(!table.delete(sql("amount = 100")).await.unwrap().committed.changed);
    assert!(!table.update(sql("id = 9")).set("amount", "1").await.unwrap().committed.changed);
    assert!(!table.merge([]).on(["id"]).await.unwrap().committed.changed);
    assert_eq!(setup.place.listing().await, before);
}

async fn rows_near_and_far_apart_are_updated_alone(setup: Setup) {
    let mut table = setup.with(numbered(0..200, |_| 0), &[]).await;
    table.delete(sql("id = 5")).await.unwrap();
    table.update(sql("id IN (3, 5, 9, 150)")).set("value", "id").await.unwrap();
    let changed = table.scan().filter(sql("value > 0")).select(["id", "value"]);
    assert_eq!(rows(changed).await, ["150 150", "3 3", "9 9"]);
    assert_eq!(rows(table.scan()).await.len(), 199);
}

async fn an_update_sees_the_old_row_and_may_move_it(setup: Setup) {
    let mut table = setup.orders().await;
    let update = table.update(sql("id IN (1, 4)")).set("id", "coalesce(amount, 0) + 5");
    let done = update.set("AMOUNT", "id").set("region", "'west'").await.unwrap();
    assert_eq!((done.rows_updated, done.rows_copied), (2, setup.either(1, 0)));
    let recorded = table.history(None).await.unwrap()[0].rows_added;
    assert_eq!((done.committed.rows, recorded), (2, Some(2)));
    let moved = ["45 1 west", "5 4 west"];
    assert_eq!(rows(table.scan()).await, [&ORDERS[1..3], &moved].concat());
    assert_eq!(rows(table.scan().filter(sql("region = 'west'"))).await, moved);
}

async fn a_struct_field_is_set_alone(setup: Setup) {
    let numbers = |values: [i64; 2]| Arc::new(Int64Array::from(values.to_vec())) as ArrayRef;
    let fields = ["x", "y"].map(|name| Field::new(name, DataType::Int64, true)).to_vec();
    let children = vec![numbers([1, 2]), numbers([3, 4])];
    let point = StructArray::new(fields.into(), children, Some(vec![true, false].into()));
    let batch = RecordBatch::try_from_iter([("id", numbers([1, 2])), ("at", Arc::new(point) as _)]);
    let mut table = setup.with(batch.unwrap(), &[]).await;
    table.update(true.into()).set("at.x", "id * 10").await.unwrap();
    assert_eq!(rows(table.scan()).await, ["1 {x: 10, y: 3}", "2 {x: 20, y: }"]);
}

async fn a_failure_leaves_nothing_behind(setup: Setup) {
    let mut table = setup.orders().await;
    let before = setup.place.listing().await;
    for (column, value, words) in [
        ("amount", "amount * 1000000", ["amount", "does not fit"]),
        ("amount", "region", ["amount", "region"]),
        ("amount", "7 % (id - 3)", ["amount", "division by zero"]),
        ("amount", "amuont", ["amuont", "did you mean"]),
        ("amuont", "1", ["amuont", "did you mean"]),
    ] {
        assert_error(table.update(true.into()).set(column, value).await, InvalidInput, &words);
    }
    let twice = table.update(true.into()).set("id", "1").set("ID", "2").await;
    assert_error(twice, InvalidInput, &["set twice"]);
    assert_error(table.update(true.into()).await, InvalidInput, &["no column is set"]);
    assert_eq!(setup.place.listing().await, before);
}

#[tokio::test]
async fn a_rewritten_file_keeps_its_order() {
    let setup = Setup::new(Format::Delta, Strategy::CopyOnWrite, false);
    let mut table = setup.with(numbered(0..20_000, |id| id % 5000), &[]).await;
    table.update(sql("value = 7")).set("value", "-1").await.unwrap();
    let expected = numbered(0..20_000, |id| if id % 5000 == 7 { -1 } else { id % 5000 });
    assert!(lines(&table.scan().collect().await.unwrap()) == lines(&[expected]));
}

#[tokio::test]
async fn row_lineage_survives_both_strategies() {
    for strategy in [Strategy::CopyOnWrite, Strategy::MergeOnRead] {
        let setup = Setup::new(Format::Iceberg, strategy, true);
        let mut table = setup.with(numbered(10..14, |_| 0), &[]).await;
        table.update(sql("id = 11")).set("value", "1").await.unwrap();
        table.delete(sql("id = 10")).await.unwrap();
        table.merge([numbered([12, 20], |_| 2)]).on(["id"]).await.unwrap();
        let scan = table.scan().select(["id", "_row_id", "_last_updated_sequence_number"]);
        assert_eq!(rows(scan.clone().filter(sql("id < 20"))).await, ["11 1 2", "12 2 4", "13 3 1"]);
        assert_eq!(rows(scan.filter(sql("_row_id > 3")).select(["id"])).await, ["20"]);
    }
}

#[tokio::test]
async fn a_delta_table_has_its_own_rules() {
    let place = Place::new(Format::Delta);
    let mut table = place.filled().await;
    let marking = table.delete(sql("id = 99")).strategy(Strategy::MergeOnRead).await;
    assert_error(marking, InvalidInput, &["delta.enableDeletionVectors"]);
    table.alter(Alter::default().add_constraint("positive", "id > 0")).await.unwrap();
    assert_error(table.update(sql("id = 1")).set("id", "0").await, InvalidInput, &["positive"]);
    table.alter(Alter::default().set("delta.appendOnly", "true")).await.unwrap();
    assert_error(table.delete(sql("id = 1")).await, InvalidInput, &["delta.appendOnly"]);
    assert_eq!(rows(place.open().await.scan()).await, ORDERS);
}

#[tokio::test]
async fn an_empty_delta_partition_value_has_a_way_out() {
    let setup = Setup::new(Format::Delta, Strategy::CopyOnWrite, true);
    let mut table = setup.orders().await;
    let before = setup.place.listing().await;
    let refused = table.update(sql("id = 1")).set("region", "''").await;
    assert_error(refused, InvalidInput, &["`region`", "nullif(x, '')"]);
    assert_eq!(setup.place.listing().await, before);
    table.update(sql("id = 1")).set("region", "nullif('', '')").await.unwrap();
    assert_eq!(rows(table.scan()).await[0], "1 40 null");
}

#[tokio::test]
async fn files_and_folders_are_not_edited() {
    for format in [Format::Parquet, Format::Hive] {
        let place = Place::new(format);
        assert_error(place.filled().await.delete(true.into()).await, Unsupported, &[format.noun()]);
    }
}
