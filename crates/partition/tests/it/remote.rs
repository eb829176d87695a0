//! The requests that scans and writes make of an object store, and the disk cache.

use arrow_array::RecordBatch;
use lakebed_partition::parquet::{Compression, WriteOptions};
use lakebed_partition::{
    ColumnMapping, ErrorKind, FileWriter, ParquetFile, PartitionedWriter, Query, Resources,
    StorageOptions, wait_for_cleanup,
};
use tempfile::TempDir;

use crate::common::*;
use crate::faulty::{Fault, Faulty};

/// Four columns of 320 kB each.
fn wide() -> RecordBatch {
    batch(["a", "b", "c", "d"].map(|name| (name, longs(0..40_000))))
}

fn plain() -> WriteOptions {
    WriteOptions::default().compression(Compression::None).dictionary(false)
}

#[tokio::test]
async fn one_column_takes_the_footer_and_one_more_request() {
    let store = Faulty::default();
    let (root, table) = (store.root(), ColumnMapping::new(wide().schema()));
    let size = put_with(&root, "f", &wide(), plain()).await;
    for (query, rows, gets) in [
        (Query::default().select(["b"]), 40_000, 2),
        (Query::default().select(["a", "b"]), 40_000, 2),
        (Query::default().select(["a", "c"]), 40_000, 3),
        (filter("b = 77").select(["b"]), 1, 2),
        (filter("b < 0"), 0, 1),
    ] {
        let (task, before) = (task(&root, "f", &table, &query).await, root.io().bytes_read);
        assert_eq!(read(plan_of(&root, [task])).await.len(), rows);
        assert_eq!(store.take("GET").len(), gets, "{query:?}");
        assert!(root.io().bytes_read - before < size * 6 / 10);
    }
}

#[tokio::test]
async fn a_wrongly_recorded_size_only_costs_requests() {
    let root = Faulty::default().root();
    let size = put_with(&root, "f", &wide(), plain()).await;
    for wrong in [0, size - 1, size + 1, size * 3] {
        let mut task =
            task(&root, "f", &ColumnMapping::new(wide().schema()), &filter("a = 5")).await;
        task.size = wrong;
        assert_eq!(read(plan_of(&root, [task])).await, ["5,5,5,5"]);
    }
}

#[tokio::test]
async fn a_file_replaced_during_a_scan_is_not_misread() {
    let root = Faulty::default().root();
    put_with(&root, "f", &wide(), plain()).await;
    let file = ParquetFile::open(&root.join("f").unwrap()).await.unwrap();
    put_with(&root, "f", &wide(), plain()).await;
    assert_fails(
        try_read(file.plan(&Query::default()).unwrap()).await,
        ErrorKind::Conflict,
        "replaced",
    );
}

#[tokio::test]
async fn with_the_cache_a_repeated_scan_fetches_nothing() {
    let (store, folder) = (Faulty::default(), TempDir::new().unwrap());
    let file = || {
        store.root_with(&StorageOptions::default().cache(folder.path(), 1 << 30)).join("f").unwrap()
    };
    put_with(&store.root(), "f", &wide(), plain()).await;
    let rows = read_file(&file()).await;
    assert!(!store.take("GET").is_empty());
    assert_eq!(read_file(&file()).await, rows);
    assert_eq!(store.take("GET"), [""; 0]);

    for entry in folder.path().read_dir().unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[20] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(read_file(&file()).await, rows, "a damaged entry is a miss");
    for value in [1, 2] {
        put(&store.root(), "f", &batch([("a", longs([value]))])).await;
        assert_eq!(read_file(&file()).await, [value.to_string()], "so is that of a replaced file");
    }
}

#[tokio::test]
async fn the_cache_stays_within_its_size_and_keeps_to_its_own_files() {
    let (store, folder) = (Faulty::default(), TempDir::new().unwrap());
    std::fs::write(folder.path().join("mine"), "").unwrap();
    let root = store.root_with(&StorageOptions::default().cache(folder.path(), 700_000));
    put_with(&root, "f", &wide(), plain()).await;
    let file = ParquetFile::open(&root.join("f").unwrap()).await.unwrap();
    for column in ["a", "b", "c", "d"] {
        read(file.plan(&Query::default().select([column])).unwrap()).await;
        let sizes =
            folder.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
        assert!((300_000..=700_000).contains(&sizes.sum::<u64>()));
    }
    assert!(folder.path().join("mine").exists());
}

#[tokio::test]
async fn a_large_file_goes_up_in_parts_and_appears_only_when_whole() {
    let store = Faulty::default();
    let file = store.root().join("f").unwrap();
    let rows = batch([("text", strings((0..200).map(|row| format!("{row:03}").repeat(20_000))))]);
    let spec = spec_of(&rows).parquet(plain().row_group_rows(10));
    let mut writer =
        FileWriter::create(&file, spec, &Resources::default().with_memory(16 << 20)).await.unwrap();
    writer.write(rows.clone()).await.unwrap();
    assert_eq!(file.head().await.unwrap(), None);
    writer.finish().await.unwrap();
    assert_eq!(store.take("MULTIPART"), ["table/f"]);
    assert!(read_file(&file).await == lines(&rows));
}

#[tokio::test]
async fn a_failed_or_dropped_write_takes_its_uploads_back() {
    let store = Faulty::default();
    let (root, rows) = (store.root(), wide());
    let start = async || {
        let spec = spec_of(&rows).parquet(plain()).target_file_bytes(200_000);
        let mut writer = PartitionedWriter::new(&root, spec, &Resources::default()).unwrap();
        writer.write(rows.clone()).await.unwrap();
        writer
    };
    let mut writer = start().await;
    assert_eq!(writer.close().await.unwrap().len(), paths(&root).await.len());
    drop(writer);
    wait_for_cleanup().await;
    assert_eq!(paths(&root).await, [""; 0]);

    store.fail(|request| {
        (request.starts_with("PUT") && request.ends_with("00002.parquet"))
            .then_some(Fault::ReplyLost)
    });
    assert_fails(start().await.finish().await, ErrorKind::Storage, "timed out");
    assert_eq!(paths(&root).await, [""; 0]);
}
