//! The partition layer against a real S3 server.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use futures::TryStreamExt;
use futures::future::join_all;
use lakebed_partition::parquet::{Compression, WriteOptions};
use lakebed_partition::{
    ColumnMapping, ErrorKind, FileWriter, HiveFolder, HiveMode, HiveWriteOptions, Location,
    ParquetFile, PartitionField, Plan, Query, Resources, StorageOptions, WriteSpec, col,
};
use tempfile::TempDir;

use crate::minio::Minio;

/// Writes one row group of four columns that each count to `rows`, and gives its size.
async fn write_file(file: &Location, rows: i64) -> u64 {
    let column = |name| (name, Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef);
    let batch = RecordBatch::try_from_iter(["a", "b", "c", "d"].map(column)).unwrap();
    let plain = WriteOptions::default().compression(Compression::None).dictionary(false);
    let spec = WriteSpec::new(ColumnMapping::new(batch.schema())).parquet(plain);
    let mut writer = FileWriter::create(file, spec, &Resources::default()).await.unwrap();
    writer.write(batch).await.unwrap();
    let written = writer.finish().await.unwrap();
    assert_eq!(written.split_offsets.len(), 1);
    written.size
}

async fn first_column(plan: Plan) -> Vec<i64> {
    let batches: Vec<_> = plan.scan().stream().try_collect().await.unwrap();
    batches
        .iter()
        .flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values().to_vec())
        .collect()
}

async fn scan_file(file: &Location, query: &Query) -> Vec<i64> {
    first_column(ParquetFile::open(file).await.unwrap().plan(query).unwrap()).await
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "LAKEBED_MINIO is not set")]
async fn one_column_takes_three_requests_and_from_the_cache_no_data() {
    let s3 = Minio::start();
    let size = write_file(&s3.location("f.parquet"), 300_000).await;
    assert!(size > 8 << 20, "large enough to go up in parts");
    let (query, expected) = (Query::default().select(["b"]), Vec::from_iter(0..300_000));

    let file = s3.location("f.parquet");
    assert!(scan_file(&file, &query).await == expected);
    assert_eq!(file.io().requests, 3, "one HEAD, the footer and the column");
    assert!(file.io().bytes_read < size * 3 / 10);
    let file = s3.location("f.parquet");
    assert_eq!(scan_file(&file, &query.clone().filter(col("b").eq(77))).await, [77]);
    assert_eq!(file.io().requests, 3);

    let cache = TempDir::new().unwrap();
    for is_warm in [false, true] {
        let options = s3.options().cache(cache.path(), 1 << 30);
        let file = Location::parse_with(&s3.url("f.parquet"), &options).unwrap();
        assert!(scan_file(&file, &query).await == expected);
        assert_eq!(file.io().bytes_read == 0, is_warm);
    }
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "LAKEBED_MINIO is not set")]
async fn of_racing_puts_exactly_one_wins() {
    let s3 = Minio::start();
    let log = s3.location("log");
    for version in 0..10 {
        let file = log.join(&version.to_string()).unwrap();
        let results = join_all((0..8).map(|writer| file.put_if_absent(vec![writer].into()))).await;
        let winner = file.get().await.unwrap()[0];
        for (writer, result) in (0..).zip(results) {
            let expected = (writer != winner).then_some(ErrorKind::Conflict);
            assert_eq!(result.err().map(|error| error.kind()), expected);
        }
    }
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "LAKEBED_MINIO is not set")]
async fn a_hive_folder_is_written_overwritten_and_read() {
    let s3 = Minio::start();
    let root = s3.location("my lake/events");
    let folder = HiveFolder::new(&root);
    let values = [Some("a b"), Some("x/y"), Some("é=1%"), Some("p+q"), None];
    for (mode, ids) in [(HiveMode::Append, 0..5), (HiveMode::OverwritePartitions, 5..8)] {
        let p: ArrayRef = Arc::new(StringArray::from(values[..ids.clone().count()].to_vec()));
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(ids));
        let batch = RecordBatch::try_from_iter([("id", ids), ("p", p)]).unwrap();
        let options = HiveWriteOptions::default().partition_by([PartitionField::identity("p")]);
        let mut writer = folder.writer(&batch.schema(), options.mode(mode)).await.unwrap();
        writer.write(batch).await.unwrap();
        writer.finish().await.unwrap();
    }
    assert_eq!(root.list_all().await.unwrap().len(), 5);
    for (value, id) in values.into_iter().zip([5, 6, 7, 3, 4]) {
        let query =
            Query::default().filter(value.map_or(col("p").is_null(), |text| col("p").eq(text)));
        assert_eq!(first_column(folder.plan(&query).await.unwrap()).await, [id]);
    }
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "LAKEBED_MINIO is not set")]
async fn failures_name_the_place_and_the_cause() {
    let s3 = Minio::start();
    let message = async |url: &str, options| {
        Location::parse_with(url, &options).unwrap().get().await.unwrap_err().to_string()
    };
    assert_eq!(message("s3://lake/f", s3.options()).await, "s3://lake/f: no such file");
    assert_eq!(message("s3://other/f", s3.options()).await, "s3://other/f: no such bucket");
    let wrong = s3.options().set("aws_secret_access_key", "wrong");
    assert!(message("s3://lake/f", wrong).await.starts_with("s3://lake/f: access denied"));
    let misspelt = Location::parse_with("s3://lake", &s3.options().set("aws_regin", "x"));
    assert!(misspelt.unwrap_err().to_string().contains("unknown storage option `aws_regin`"));

    let file = s3.location("f");
    drop(s3);
    assert_eq!(file.get().await.unwrap_err().kind(), ErrorKind::Storage);
}

/// No server of theirs runs here, so this goes only as far as making the clients.
#[test]
fn the_urls_of_every_cloud_are_understood() {
    let options = StorageOptions::default()
        .set("aws_access_key_id", "id")
        .set("aws_secret_access_key", "secret")
        .set("google_skip_signature", "true")
        .set("azure_storage_account_name", "account")
        .set("azure_storage_account_key", "c2VjcmV0");
    for bucket in ["s3a://b", "gs://b", "az://b", "abfss://b@account.dfs.core.windows.net"] {
        let url = format!("{bucket}/my lake/p=a%2Fb");
        let folder = Location::parse_with(&url, &options).unwrap();
        assert_eq!((folder.name(), folder.to_string()), ("p=a%2Fb", url));
        assert_eq!(folder.url().as_str(), format!("{bucket}/my%20lake/p=a%252Fb"));
    }
}
