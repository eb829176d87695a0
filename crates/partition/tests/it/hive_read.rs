//! Reading Hive folders as other programs leave them.

use arrow_schema::{DataType, TimeUnit};
use lakebed_partition::{ErrorKind, HiveFolder, Location, Query, col};

use crate::common::*;
use crate::faulty::Faulty;

/// Puts one row in each folder, with ids counting from 0.
async fn fill(root: &Location, folders: &[&str]) {
    for (id, folder) in (0..).zip(folders) {
        put(root, &format!("{folder}/part-0.parquet"), &batch([("id", longs([id]))])).await;
    }
}

#[tokio::test]
async fn names_are_split_first_and_decoded_once() {
    let (_folder, root) = temporary();
    fill(
        &root,
        &["p=a%2Fb", "p=a+b", "p=a%2520b", "p=a=b", "p=100%", "p=%C3%A9%3D1%25", "p=é x", "p="],
    )
    .await;
    let rows = ["0,a/b", "1,a+b", "2,a%20b", "3,a=b", "4,100%", "5,é=1%", "6,é x", "7,"];
    assert_eq!(read_hive(&root, "TRUE").await, rows);
    assert_eq!(read_hive(&root, "p IN ('a/b', 'a b', 'a%20b')").await, ["0,a/b", "2,a%20b"]);
}

#[tokio::test]
async fn types_are_inferred_without_loss_and_without_the_nulls() {
    let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
    let instant = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    for (values, data_type) in [
        (["01", "-12"], DataType::Int64),
        (["7", "NULL"], DataType::Int64),
        (["1.5", "2"], DataType::Float64),
        (["true", "false"], DataType::Boolean),
        (["2024-02-29", "1969-12-31"], DataType::Date32),
        (["2024-02-29 10%3A00%3A00", "2024-02-29 10%3A00%3A00.000001"], micros),
        (["2024-02-29 10%3A00%3A00Z", "2024-02-29 10%3A00%3A00.5%2B02"], instant),
        (["01234", "99999"], DataType::Utf8View),
        (["01", "1"], DataType::Utf8View),
        (["1.10", "1.2"], DataType::Utf8View),
        (["1", "99999999999999999999"], DataType::Utf8View),
        (["2023-02-29", "2023-02-28"], DataType::Utf8View),
        (["NaN", "inf"], DataType::Utf8View),
    ] {
        let (root, [a, b]) = (Location::memory(), values.map(|value| format!("p={value}")));
        fill(&root, &["p=__HIVE_DEFAULT_PARTITION__", &a, &b]).await;
        let schema = HiveFolder::new(&root).schema().await.unwrap();
        assert_eq!(schema.field(1).data_type(), &data_type, "{values:?}");
        assert_eq!(read_hive(&root, "p IS NULL AND id < 2").await, ["0,null"]);
    }
}

#[tokio::test]
async fn a_padded_month_is_a_number_unless_it_is_declared_text() {
    let root = Location::memory();
    fill(&root, &["month=01", "month=10"]).await;
    assert_eq!(read_hive(&root, "month = 1").await, ["0,1"]);
    assert_eq!(read_hive(&root, "MONTH < '2'").await, ["0,1"]);
    let text = HiveFolder::new(&root).declare("Month", DataType::Utf8);
    assert_eq!(read(text.plan(&filter("month < '2'")).await.unwrap()).await, ["0,01", "1,10"]);
    let dates = HiveFolder::new(&root).declare("month", DataType::Date32);
    assert_fails(dates.schema().await, ErrorKind::InvalidInput, "partition `month`");
}

#[tokio::test]
async fn a_column_that_the_files_store_too_keeps_its_type_and_place() {
    let root = Location::memory();
    for (id, p) in [(0, "1.50"), (1, "10.00")] {
        let rows = batch([("p", typed("decimal(4,2)", &[p])), ("id", longs([id]))]);
        put(&root, &format!("p={p}/0.parquet"), &rows).await;
    }
    assert_eq!(read_hive(&root, "p = '1.5'").await, ["1.50,0"]);
    assert_eq!(read_hive(&root, "p > 9").await, ["10.00,1"]);
}

#[tokio::test]
async fn side_files_are_skipped_and_a_stray_file_is_an_error() {
    let (_folder, root) = temporary();
    assert_fails(HiveFolder::new(&root).schema().await, ErrorKind::NotFound, "no Parquet files");
    fill(&root, &["_p=1", "_temporary/0/_p=1", ".hive-staging"]).await;
    put(&root, "_p=2/000000_0", &batch([("id", longs([5]))])).await;
    for path in ["_SUCCESS", "_metadata", "README.md", "_p=1/.part-0.parquet.crc"] {
        root.join(path).unwrap().put("not Parquet".into()).await.unwrap();
    }
    assert_eq!(read_hive(&root, "TRUE").await, ["0,1", "5,2"]);
    for (path, bytes) in [("_p=2/empty.parquet", ""), ("_p=1/rows.csv", "id\n1\n2\n3\n4\n5\n")] {
        root.join(path).unwrap().put(bytes.into()).await.unwrap();
        assert_fails(HiveFolder::new(&root).schema().await, ErrorKind::Corrupt, path);
    }
}

#[tokio::test]
async fn folders_are_pruned_before_they_are_listed() {
    let store = Faulty::default();
    let root = store.root();
    fill(&root, &["year=2023/month=1", "year=2024/month=1", "year=2024/month=2"]).await;
    let query = filter("year >= 2024 AND (month = 2 OR month = 3 AND id = 0) AND id > 0");
    let plan = HiveFolder::new(&root).plan(&query).await.unwrap();
    assert_eq!(store.take("LIST table"), ["", "/year=2024", "/year=2024/month=2"]);
    assert_eq!(read(plan).await, ["2,2024,2"]);
    assert_eq!(
        store.take("GET"),
        [""; 0],
        "the footer's request has brought the whole of a small file"
    );

    let plan = HiveFolder::new(&root).count_skipped(true).plan(&query).await.unwrap();
    assert_eq!((plan.tasks.len(), plan.files_total, store.take("GET").len()), (1, 3, 1));
    let files = HiveFolder::new(&root).files(Some(&col("month").eq(1))).await.unwrap();
    assert_eq!((files.len(), store.take("GET").len()), (2, 0));
    assert_eq!(read_hive(&root, "year = 1999").await, [""; 0]);
    assert_eq!(read_hive(&root, "year = 2023 OR id = 2").await, ["0,2023,1", "2,2024,2"]);
}

#[tokio::test]
async fn files_unite_by_added_and_widened_columns() {
    let root = Location::memory();
    put(&root, "p=1/a.parquet", &batch([("n", typed("int", &["1"])), ("old", strings(["x"]))]))
        .await;
    put(&root, "p=2/a.parquet", &batch([("new", strings(["y"])), ("N", longs([1 << 40]))])).await;
    assert_eq!(read_hive(&root, "TRUE").await, ["1,x,null,1", "1099511627776,null,y,2"]);
    assert_eq!(read_hive(&root, "p = 1 AND new IS NULL").await, ["1,x,null,1"]);
    assert_fails(
        HiveFolder::new(&root).plan(&filter("p = 1 AND nev = 1")).await,
        ErrorKind::InvalidInput,
        "`new`",
    );
    put(&root, "p=3/a.parquet", &batch([("n", strings(["z"]))])).await;
    assert_fails(
        HiveFolder::new(&root).schema().await,
        ErrorKind::InvalidInput,
        "p=3/a.parquet: column `n`",
    );
}

#[tokio::test]
async fn a_file_outside_the_partition_folders_gives_its_own_values() {
    let root = Location::memory();
    fill(&root, &["p=1", "batch/p=2", "other"]).await;
    put(&root, "loose.parquet", &batch([("id", longs([3, 4])), ("p", longs([1, 2]))])).await;
    assert_eq!(read_hive(&root, "p = 2").await, ["1,2", "4,2"]);
    assert_eq!(read_hive(&root, "p IS NULL").await, ["2,null"]);
}

#[tokio::test]
async fn a_tables_folder_is_read_only_when_asked_and_never_written() {
    for log in [
        "_delta_log/00000000000000000000.json",
        "metadata/v1.metadata.json",
        ".hoodie/hoodie.properties",
    ] {
        let (_folder, lake) = temporary();
        fill(&lake, &["t/p=1"]).await;
        lake.join(&format!("t/{log}")).unwrap().put("{}".into()).await.unwrap();
        for (path, why) in [("t", "is a table"), ("", "contains the"), ("t/p=1", "lies inside the")]
        {
            let folder = HiveFolder::new(&lake.join(path).unwrap());
            assert_fails(folder.plan(&Query::default()).await, ErrorKind::InvalidInput, why);
            let folder = folder.allow_tables(true);
            assert_eq!(read(folder.plan(&Query::default()).await.unwrap()).await.len(), 1);
            let schema = batch([("id", longs([]))]).schema();
            assert_fails(
                folder.writer(&schema, Default::default()).await,
                ErrorKind::InvalidInput,
                why,
            );
        }
    }
}
