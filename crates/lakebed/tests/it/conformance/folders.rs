//! What a Hive folder and a table both do.

use arrow_array::record_batch;
use futures::TryStreamExt;
use lakebed::{ErrorKind, Mode, WriteOptions, col};

use crate::common::{ORDERS, Place, assert_error, order, rows};

super::suite!([
    an_append_keeps_the_partitioning,
    an_append_matches_columns_in_any_case_and_order,
    a_filter_reads_one_partition,
    awkward_partition_values_come_back,
    a_new_column_needs_evolve_schema,
    a_value_that_does_not_fit_fails_the_whole_write,
    partitions_are_overwritten_one_by_one,
    replace_where_takes_only_matching_rows,
] for hive = Hive, delta = Delta, iceberg = Iceberg);

async fn an_append_keeps_the_partitioning(place: Place) {
    let mut table = place.filled().await;
    table.append([order(5, 7, "west")]).await.unwrap();
    assert_eq!(rows(table.scan()).await, [&ORDERS[..], &["5 7 west"]].concat());
    assert_eq!(table.partitioning().await.unwrap(), ["region"]);
    let west = table.scan().filter(col("region").eq("west")).files().await.unwrap();
    assert_eq!(west[0].location.parent().unwrap().name(), "region=west");
}

async fn an_append_matches_columns_in_any_case_and_order(place: Place) {
    let mut table = place.filled().await;
    let batch = record_batch!(("Region", Utf8, ["west", "west"]), ("ID", Int32, [6, 5])).unwrap();
    let options = WriteOptions::default().partition_by(["REGION"]).sort_by(["Id"]);
    table.write([batch], options).await.unwrap();
    assert_eq!(rows(table.scan().filter(col("id").gt(4))).await, ["5 null west", "6 null west"]);
}

async fn a_filter_reads_one_partition(place: Place) {
    let table = place.filled().await;
    let size: u64 = table.scan().files().await.unwrap().iter().map(|file| file.size).sum();
    for file in table.scan().filter(col("region").ne("north")).files().await.unwrap() {
        std::fs::write(file.location.local_path().unwrap(), vec![0; file.size as usize]).unwrap();
    }
    let scan = place.open().await.scan().filter(col("region").eq("north")).count_skipped();
    let mut stream = scan.stream().await.unwrap();
    (&mut stream).try_collect::<Vec<_>>().await.unwrap();
    let metrics = stream.metrics();
    assert_eq!((metrics.rows, metrics.files.read, metrics.files.total), (2, 1, 3));
    assert_eq!(metrics.bytes_total, size);
}

async fn awkward_partition_values_come_back(place: Place) {
    let mut table = place.filled().await;
    for (id, region) in (10..).zip(["a b", "x/y", "é=1%", "p+q", "../up", "a%2Fb"]) {
        table.append([order(id, 0, region)]).await.unwrap();
        let found = place.open().await.scan().filter(col("region").eq(region));
        assert_eq!(rows(found).await, [format!("{id} 0 {region}")]);
    }
    assert!(place.listing().await.iter().all(|(path, _)| path.starts_with("orders/")));
}

async fn a_new_column_needs_evolve_schema(place: Place) {
    let mut table = place.filled().await;
    let batch =
        record_batch!(("id", Int64, [5]), ("region", Utf8, ["east"]), ("note", Utf8, ["hi"]));
    let batches = [batch.unwrap()];
    assert_error(table.append(batches.clone()).await, ErrorKind::InvalidInput, &["`note`"]);

    table.write(batches, WriteOptions::default().evolve_schema(true)).await.unwrap();
    let east = table.scan().select(["id", "note"]).filter(col("region").eq("east"));
    assert_eq!(rows(east).await, ["4 null", "5 hi"]);
}

async fn a_value_that_does_not_fit_fails_the_whole_write(place: Place) {
    let (mut table, before) = (place.filled().await, place.listing().await);
    let batch =
        |amount| record_batch!(("amount", Int64, [amount]), ("region", Utf8, ["west"])).unwrap();
    assert_error(
        table.append([batch(1), batch(1 << 40)]).await,
        ErrorKind::InvalidInput,
        &["amount"],
    );
    lakebed::partition::wait_for_cleanup().await;
    assert_eq!(place.listing().await, before);
}

async fn partitions_are_overwritten_one_by_one(place: Place) {
    let mut table = place.filled().await;
    let options = WriteOptions::default().mode(Mode::OverwritePartitions);
    let committed = table.write([order(9, 5, "north")], options).await.unwrap();
    assert_eq!((committed.files, committed.files_removed), (1, 1));
    assert_eq!(rows(table.scan()).await, ["2 1200 south", "4 null east", "9 5 north"]);
}

async fn replace_where_takes_only_matching_rows(place: Place) {
    let mut table = place.filled().await;
    let options =
        WriteOptions::default().mode(Mode::ReplaceWhere(col("region").is_in(["north", "east"])));
    let outside = table.write([order(9, 5, "south")], options.clone()).await;
    assert_error(outside, ErrorKind::InvalidInput, &["region"]);

    table.write([order(9, 5, "north")], options).await.unwrap();
    assert_eq!(rows(table.scan()).await, ["2 1200 south", "9 5 north"]);
}
