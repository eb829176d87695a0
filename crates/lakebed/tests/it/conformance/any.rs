//! What a file, a folder and a table all do.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{DataType, Field};
use futures::TryStreamExt;
use lakebed::parquet::Compression;
use lakebed::{ErrorKind, Mode, Predicate, Table, WriteOptions, col};

use crate::common::{ORDERS, Place, assert_error, lines, order, orders, rows};

super::suite!([
    it_is_recognised_and_gives_its_rows_back,
    common_types_keep_their_values,
    columns_come_in_the_order_asked_for,
    a_filtered_scan_equals_filtering_the_rows,
    a_limit_stops_the_scan,
    an_unknown_column_is_named,
    an_overwrite_replaces_every_row,
    sorted_row_groups_are_skipped,
    files_are_written_as_the_options_say,
    a_dropped_writer_leaves_nothing,
    a_dropped_overwrite_changes_nothing,
    a_missing_data_file_is_an_error,
] for parquet = Parquet, hive = Hive, delta = Delta, iceberg = Iceberg);

fn numbers(values: impl Iterator<Item = i64>) -> RecordBatch {
    RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from_iter_values(values)) as _)])
        .unwrap()
}

async fn it_is_recognised_and_gives_its_rows_back(place: Place) {
    assert!(Table::find(&place.target).await.unwrap().is_none());
    let committed = place.target.write([orders()], WriteOptions::default()).await.unwrap();
    assert_eq!((committed.format, committed.rows, committed.files), (place.format, 4, 1));

    let table = place.open().await;
    assert_eq!((table.format(), table.version()), (place.format, committed.version));
    assert_eq!(rows(table.scan()).await, ORDERS);
    let [file] = &table.scan().files().await.unwrap()[..] else { panic!("expected one file") };
    assert_eq!(file.location.head().await.unwrap().unwrap().size, committed.bytes);
    assert_eq!(file.size, committed.bytes);
}

async fn common_types_keep_their_values(place: Place) {
    let zip: ArrayRef = Arc::new(StringArray::from(vec![Some("01234"), None]));
    let zip = (Arc::new(Field::new("zip", DataType::Utf8, true)), zip);
    let list = [Some(vec![Some(1), None]), Some(vec![])];
    let price = Decimal128Array::from(vec![Some(-1999), None]).with_precision_and_scale(9, 2);
    let time = TimestampMicrosecondArray::from(vec![-1, 1_700_000_000_123_456]);
    let batch = RecordBatch::try_from_iter([
        ("flag", Arc::new(BooleanArray::from(vec![Some(true), None])) as ArrayRef),
        ("long", Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX]))),
        ("double", Arc::new(Float64Array::from(vec![f64::NAN, -0.0]))),
        ("price", Arc::new(price.unwrap())),
        ("text", Arc::new(StringArray::from(vec!["", "naïve text that is not short"]))),
        ("bytes", Arc::new(BinaryArray::from(vec![&[0_u8, 255][..], &[]]))),
        ("day", Arc::new(Date32Array::from(vec![-1, 20_000]))),
        ("time", Arc::new(time.with_timezone("UTC"))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(list))),
        ("address", Arc::new(StructArray::from(vec![zip]))),
    ]);
    let batches = [batch.unwrap()];
    place.target.write(batches.clone(), WriteOptions::default()).await.unwrap();

    let table = place.open().await;
    assert_eq!(lines(&table.scan().collect().await.unwrap()), lines(&batches));
    let found = table.scan().select(["long"]).filter(col("address.zip").eq("01234"));
    assert_eq!(rows(found).await, [i64::MIN.to_string()]);
}

async fn columns_come_in_the_order_asked_for(place: Place) {
    let scan = place.filled().await.scan().select(["REGION", "id"]).filter(col("amount").gt(2000));
    assert_eq!(rows(scan).await, ["north 3"]);
}

async fn a_filtered_scan_equals_filtering_the_rows(place: Place) {
    let table = place.filled().await;
    let cases: [(&str, &[&str]); 7] = [
        ("region = 'north'", &["1", "3"]),
        ("region = 'north' AND amount > 40", &["3"]),
        ("region = 'east' OR amount = 1200", &["2", "4"]),
        ("NOT amount > 40.5", &["1"]),
        ("amount IS NULL", &["4"]),
        ("region LIKE '%th' AND id NOT IN (1, 2)", &["3"]),
        ("region = 'west'", &[]),
    ];
    for (text, ids) in cases {
        let scan = table.scan().select(["id"]).filter(Predicate::parse(text).unwrap());
        assert_eq!(rows(scan).await, ids, "{text}");
    }
}

async fn a_limit_stops_the_scan(place: Place) {
    let table = place.filled().await;
    let all = lines(&table.scan().collect().await.unwrap());
    for limit in [0, 3, 9] {
        let some = lines(&table.scan().limit(limit).collect().await.unwrap());
        assert_eq!(some, all[..all.len().min(limit as usize)]);
    }
}

async fn an_unknown_column_is_named(place: Place) {
    let table = place.filled().await;
    for scan in [table.scan().select(["amont"]), table.scan().filter(col("amont").gt(1))] {
        assert_error(scan.collect().await, ErrorKind::InvalidInput, &["`amont`", "`amount`"]);
    }
}

async fn an_overwrite_replaces_every_row(place: Place) {
    let mut table = place.filled().await;
    table.overwrite([order(9, 5, "west")]).await.unwrap();
    assert_eq!(rows(table.scan()).await, ["9 5 west"]);
    assert_eq!(rows(place.open().await.scan()).await, ["9 5 west"]);
}

async fn sorted_row_groups_are_skipped(place: Place) {
    let shuffled = numbers((0..1000).map(|n| n * 337 % 1000));
    let options = WriteOptions::default().sort_by(["N desc"]).row_group_rows(100);
    place.target.write([shuffled], options).await.unwrap();

    let scan = place.open().await.scan().filter(col("n").between(450, 452));
    let mut stream = scan.stream().await.unwrap();
    let batches: Vec<_> = (&mut stream).try_collect().await.unwrap();
    assert_eq!(lines(&batches), ["452", "451", "450"]);
    let metrics = stream.metrics();
    assert_eq!((metrics.rows, metrics.row_groups.read, metrics.row_groups.total), (3, 1, 10));
}

async fn files_are_written_as_the_options_say(place: Place) {
    let options = WriteOptions::default().compression(Compression::Snappy).row_group_rows(60);
    place.target.write([numbers(0..100)], options).await.unwrap();

    let files = place.open().await.scan().files().await.unwrap();
    let file = Table::open(&files[0].location).await.unwrap().anatomy().await.unwrap();
    let groups = file.row_groups.iter().map(|group| (group.rows, group.chunks[0].codec.as_str()));
    assert_eq!(groups.collect::<Vec<_>>(), [(60, "SNAPPY"), (40, "SNAPPY")]);
}

async fn a_dropped_writer_leaves_nothing(place: Place) {
    let mut writer =
        place.target.writer(&orders().schema(), WriteOptions::default()).await.unwrap();
    writer.write(orders()).await.unwrap();
    writer.finish().await.unwrap();
    assert!(Table::find(place.path()).await.unwrap().is_none());
    drop(writer);
    lakebed::partition::wait_for_cleanup().await;
    assert_eq!(place.listing().await, []);
}

async fn a_dropped_overwrite_changes_nothing(place: Place) {
    let (table, before) = (place.filled().await, place.listing().await);
    let options = WriteOptions::default().mode(Mode::Overwrite);
    let mut writer = table.writer(&orders().schema(), options).await.unwrap();
    writer.write(order(9, 5, "west")).await.unwrap();
    writer.finish().await.unwrap();
    assert_eq!(rows(place.open().await.scan()).await, ORDERS);
    drop(writer);
    lakebed::partition::wait_for_cleanup().await;
    assert_eq!(place.listing().await, before);
}

async fn a_missing_data_file_is_an_error(place: Place) {
    let scan = place.filled().await.scan();
    let file = scan.files().await.unwrap().remove(0).location;
    let stream = scan.stream().await.unwrap();
    file.delete().await.unwrap();
    assert_error(stream.try_collect::<Vec<_>>().await, ErrorKind::NotFound, &[file.name()]);
}
