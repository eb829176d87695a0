//! What Delta and Iceberg tables both do.

use std::time::Duration;

use arrow_array::record_batch;
use arrow_schema::DataType;
use futures::future::try_join_all;
use lakebed::{Alter, At, ErrorKind, Mode, Table, WriteOptions, col};

use crate::common::{ORDERS, Place, assert_error, order, orders, rows};

super::suite!([
    a_table_is_created_empty_and_only_once,
    a_table_stays_at_its_version_until_refreshed,
    old_versions_are_found_by_number_and_by_time,
    an_old_version_has_its_own_schema,
    a_restore_is_a_new_commit,
    statistics_rule_files_out,
    columns_are_renamed_and_widened_without_rewriting,
    a_dropped_column_does_not_come_back,
    descriptions_and_properties_are_kept,
    replace_where_keeps_the_rest_of_a_file,
    an_overwrite_may_replace_the_schema,
    a_repeated_batch_changes_nothing,
    racing_appends_all_land,
    racing_first_writes_make_one_table,
] for delta = Delta, iceberg = Iceberg);

async fn a_table_is_created_empty_and_only_once(place: Place) {
    let create = || Table::create(place.path(), orders().schema()).format(place.format);
    create()
        .partition_by(["region"])
        .property("owner", "sales")
        .description("Orders")
        .await
        .unwrap();
    assert_error(create().await, ErrorKind::Conflict, &["already"]);

    let table = place.open().await;
    assert!(rows(table.scan()).await.is_empty());
    let about = table.describe().await.unwrap();
    assert_eq!((about.format, about.description.as_deref()), (place.format, Some("Orders")));
    assert_eq!((&*about.properties["owner"], about.partitioning), ("sales", vec!["region".into()]));
    let types: Vec<_> = about.columns.iter().map(|column| column.data_type.as_str()).collect();
    assert_eq!(types, ["bigint", "int", "string"]);
}

async fn a_table_stays_at_its_version_until_refreshed(place: Place) {
    let mut reader = place.filled().await;
    place.open().await.overwrite([order(9, 5, "west")]).await.unwrap();
    assert_eq!(rows(reader.scan()).await, ORDERS);
    reader.refresh().await.unwrap();
    assert_eq!(rows(reader.scan()).await, ["9 5 west"]);
}

async fn old_versions_are_found_by_number_and_by_time(place: Place) {
    let mut table = place.filled().await;
    let first = table.version().unwrap();
    // Commit times are in milliseconds, and those of files are coarser still.
    tokio::time::sleep(Duration::from_millis(30)).await;
    let second = table.append([order(5, 7, "west")]).await.unwrap().version.unwrap();

    let history = table.history(None).await.unwrap();
    let versions: Vec<_> = history.iter().map(|it| (it.version, it.rows_added)).collect();
    assert_eq!(versions, [(second, Some(1)), (first, Some(4))]);
    assert_eq!(table.history(Some(1)).await.unwrap(), history[..1]);
    for at in
        [At::Version(first), At::Time(history[1].timestamp), At::Time(history[0].timestamp - 1)]
    {
        assert_eq!(rows(Table::open_at(place.path(), at).await.unwrap().scan()).await, ORDERS);
    }
    for at in [At::Version(12345), At::Version(-2), At::Time(history[1].timestamp - 1)] {
        assert!(table.at(at).await.is_err());
    }
}

async fn an_old_version_has_its_own_schema(place: Place) {
    let mut table = place.filled().await;
    let first = table.version().unwrap();
    table.alter(Alter::default().add_column("note", DataType::Utf8)).await.unwrap();
    assert_eq!(rows(table.scan().filter(col("id").eq(1))).await, ["1 40 north null"]);
    assert_eq!(rows(table.at(At::Version(first)).await.unwrap().scan()).await, ORDERS);
}

async fn a_restore_is_a_new_commit(place: Place) {
    let mut table = place.filled().await;
    let first = table.version().unwrap();
    let second = table.overwrite([order(9, 5, "west")]).await.unwrap().version.unwrap();
    table.restore(At::Version(first)).await.unwrap();

    let table = place.open().await;
    assert_eq!(rows(table.scan()).await, ORDERS);
    assert_eq!(table.history(None).await.unwrap().len(), 3);
    assert_eq!(rows(table.at(At::Version(second)).await.unwrap().scan()).await, ["9 5 west"]);
}

async fn statistics_rule_files_out(place: Place) {
    let files = place.filled().await.scan().filter(col("amount").gt(2000)).files().await.unwrap();
    assert_eq!(files.iter().map(|file| file.rows).collect::<Vec<_>>(), [Some(2)]);
}

async fn columns_are_renamed_and_widened_without_rewriting(place: Place) {
    let mut table = place.filled().await;
    let files = table.scan().files().await.unwrap();
    let changes =
        Alter::default().rename_column("amount", "cents").widen_column("cents", DataType::Int64);
    table.alter(changes.upgrade_protocol(true)).await.unwrap();
    assert_eq!(table.scan().files().await.unwrap(), files);

    let batch =
        record_batch!(("id", Int64, [5]), ("cents", Int64, [1 << 40]), ("region", Utf8, ["west"]));
    table.append([batch.unwrap()]).await.unwrap();
    let large = place.open().await.scan().select(["cents"]).filter(col("cents").gt(2000));
    assert_eq!(rows(large).await, ["1099511627776", "3100"]);
}

async fn a_dropped_column_does_not_come_back(place: Place) {
    let mut table = place.filled().await;
    table.alter(Alter::default().drop_column("amount").upgrade_protocol(true)).await.unwrap();
    table.alter(Alter::default().add_column("amount", DataType::Int32)).await.unwrap();
    assert_eq!(rows(table.scan().select(["amount"])).await, ["null"; 4]);
    assert_eq!(rows(table.scan().filter(col("amount").is_null())).await.len(), 4);
}

async fn descriptions_and_properties_are_kept(place: Place) {
    let mut table = place.filled().await;
    let changes = Alter::default().describe("Orders").describe_column("amount", "In cents");
    table.alter(changes.set("a", "1").set("b", "2")).await.unwrap();
    table.alter(Alter::default().unset("a")).await.unwrap();

    let about = place.open().await.describe().await.unwrap();
    assert_eq!(about.description.as_deref(), Some("Orders"));
    assert_eq!(about.columns[1].description.as_deref(), Some("In cents"));
    assert_eq!((about.properties.get("a"), &*about.properties["b"]), (None, "2"));
}

async fn replace_where_keeps_the_rest_of_a_file(place: Place) {
    let mut table = place.filled().await;
    let options = WriteOptions::default().mode(Mode::ReplaceWhere(col("amount").gt(1000)));
    let done = table.write([order(9, 5000, "west")], options).await.unwrap();
    assert_eq!(rows(table.scan()).await, ["1 40 north", "4 null east", "9 5000 west"]);
    assert_eq!((done.rows, table.history(None).await.unwrap()[0].rows_added), (1, Some(1)));
}

async fn an_overwrite_may_replace_the_schema(place: Place) {
    let mut table = place.filled().await;
    let batch = record_batch!(("id", Utf8, ["A1"]), ("region", Utf8, ["west"])).unwrap();
    let options = WriteOptions::default().mode(Mode::Overwrite).replace_schema(true);
    table.write([batch], options).await.unwrap();
    assert_eq!(rows(place.open().await.scan()).await, ["A1 west"]);
}

async fn a_repeated_batch_changes_nothing(place: Place) {
    let mut table = place.filled().await;
    let options = WriteOptions::default().app_version("loader", 7);
    let first = table.write([order(5, 7, "west")], options.clone()).await.unwrap();
    let again = place.open().await.write([order(5, 7, "west")], options).await.unwrap();
    assert_eq!((first.changed, again.changed, again.version), (true, false, first.version));
    assert_eq!(rows(place.open().await.scan()).await.len(), 5);
}

async fn racing_appends_all_land(place: Place) {
    let table = place.filled().await;
    let appends = (5..10).map(|id| {
        let mut table = table.clone();
        tokio::spawn(async move { table.append([order(id, 0, "west")]).await.unwrap() })
    });
    try_join_all(appends).await.unwrap();
    let ids = rows(place.open().await.scan().select(["id"])).await;
    assert_eq!(ids, ["1", "2", "3", "4", "5", "6", "7", "8", "9"]);
}

async fn racing_first_writes_make_one_table(place: Place) {
    let schema = orders().schema();
    let mut slow = place.target.writer(&schema, WriteOptions::default()).await.unwrap();
    slow.write(orders()).await.unwrap();
    slow.finish().await.unwrap();
    // The slow writer's files are there, with no metadata to say that they are a table's.
    place.target.write([orders()], WriteOptions::default()).await.unwrap();
    slow.commit().await.unwrap();

    let table = place.open().await;
    assert_eq!((table.format(), rows(table.scan()).await.len()), (place.format, 8));
}
