//! The main job across all the layers: CSV into a partitioned table, then a filtered scan.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use futures::TryStreamExt;
use lakebed::{At, Format, Location, Predicate, Table, Target, WriteOptions};
use lakebed_import::Import;

use crate::minio::Minio;

const ORDERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/orders.csv");

/// `order_id`, `zip` and `amount`.
type Order = (i64, String, f64);

/// July's large orders, found with none of our own code.
fn expected() -> Vec<Order> {
    let text = std::fs::read_to_string(ORDERS).unwrap();
    let rows = text.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    let july = rows.filter(|cells| cells[2] == "7");
    let orders =
        july.map(|cells| (cells[0].parse().unwrap(), cells[4].into(), cells[7].parse().unwrap()));
    orders.filter(|order: &Order| order.2 > 1000.0).collect()
}

async fn large_in_july(table: &Table) -> (Vec<Order>, lakebed::ScanMetrics) {
    let filter = Predicate::parse("month = 7 AND amount > 1000").unwrap();
    let scan = table.scan().select(["order_id", "zip", "amount"]).filter(filter);
    let (mut stream, mut orders) = (scan.count_skipped().stream().await.unwrap(), Vec::new());
    while let Some(batch) = stream.try_next().await.unwrap() {
        let ids = batch.column(0).as_primitive::<Int64Type>();
        let zips = batch.column(1).as_string_view();
        let amounts = batch.column(2).as_primitive::<Float64Type>();
        let order = |row| (ids.value(row), zips.value(row).into(), amounts.value(row));
        orders.extend((0..batch.num_rows()).map(order));
    }
    (orders, stream.metrics())
}

async fn main_job(root: Location, format: Format) {
    let target = Target::new(&root).unwrap().with_format(format);
    let by_month = WriteOptions::default().partition_by(["month"]);
    let first = Import::new([ORDERS], target).write_options(by_month).await.unwrap().committed;
    assert_eq!((first.rows, first.files), (2400, 12));

    let (orders, read) = large_in_july(&Table::open(&root).await.unwrap()).await;
    assert_eq!((orders.len(), &orders), (8, &expected()));
    assert_eq!((read.files.read, read.files.total, read.bytes_total), (1, 12, first.bytes));
    assert!(read.bytes_read * 10 < read.bytes_total, "{read:?}");

    Import::new([ORDERS], &root).await.unwrap();
    let table = Table::open(&root).await.unwrap();
    assert_eq!(large_in_july(&table).await.0, [expected(), expected()].concat());
    assert_eq!(first.version.is_some(), format != Format::Hive);
    if let Some(version) = first.version {
        assert_eq!(
            large_in_july(&table.at(At::Version(version)).await.unwrap()).await.0,
            expected()
        );
    }
}

const FORMATS: [Format; 3] = [Format::Delta, Format::Iceberg, Format::Hive];

#[tokio::test]
async fn on_disk() {
    for format in FORMATS {
        let folder = tempfile::tempdir().unwrap();
        main_job(Location::from_path(folder.path()).unwrap(), format).await;
    }
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "set LAKEBED_MINIO to a MinIO binary")]
async fn on_s3() {
    let s3 = Minio::start();
    for format in FORMATS {
        main_job(s3.location(&format.to_string()), format).await;
    }

    let file = s3.location("orders.parquet");
    Import::new([ORDERS], &file).await.unwrap();
    let file = Table::open(file).await.unwrap();
    assert_eq!(large_in_july(&file).await.0, expected());
    assert_eq!(file.anatomy().await.unwrap().row_groups[0].chunks[0].max.as_deref(), Some("2400"));
}
