//! The partitioned writer, its external sort, and single files.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use lakebed_partition::core::Expr;
use lakebed_partition::parquet::{Compression, WriteOptions};
use lakebed_partition::{
    ColumnMapping, DataFile, ErrorKind, FileWriter, Location, ParquetFile, PartitionField,
    PartitionedWriter, Resources, Result, Scalar, SortKey, WriteSpec, is_table_file,
};
use tempfile::TempDir;

use crate::common::*;

fn small() -> Resources {
    Resources::default().with_memory(1 << 20)
}

async fn write(
    root: &Location,
    spec: WriteSpec,
    resources: &Resources,
    rows: &RecordBatch,
) -> Result<Vec<DataFile>> {
    let mut writer = PartitionedWriter::new(root, spec, resources)?;
    for start in (0..rows.num_rows()).step_by(1000) {
        writer.write(rows.slice(start, 1000.min(rows.num_rows() - start))).await?;
    }
    writer.finish().await
}

async fn read_files(root: &Location, files: &[DataFile]) -> Vec<String> {
    let mut rows = Vec::new();
    for file in files {
        rows.extend(read_file(&root.join(&file.path).unwrap()).await);
    }
    rows
}

fn partitioned(rows: &RecordBatch, fields: &str) -> WriteSpec {
    spec_of(rows).partition_by(PartitionField::parse_list(fields, &rows.schema()).unwrap())
}

#[tokio::test]
async fn files_report_their_partitions_and_statistics_by_the_tables_names() {
    let (_folder, root) = temporary();
    let columns = |[p, ts, x]: [&'static str; 3]| {
        batch([
            (p, typed("string", &["a/b", "null", "a/b", "a/b"])),
            (ts, typed("timestamp", &["1969-12-31 23:00:00"; 4])),
            (x, typed("double", &["2", "0", "NaN", "null"])),
        ])
    };
    let (rows, physical) = (columns(["p", "ts", "x"]), columns(["c1#1", "c2#2", "c3#3"]));
    let spec =
        WriteSpec::new(ColumnMapping::new(rows.schema()).with_physical(physical.schema()).unwrap());
    let spec =
        spec.partition_by(PartitionField::parse_list("p,month(ts)", &rows.schema()).unwrap());
    let spec = serde_json::from_str(&serde_json::to_string(&spec.folder("data")).unwrap()).unwrap();
    let files = write(&root, spec, &Resources::default(), &rows).await.unwrap();

    let [first, second] = &files[..] else { panic!("{files:?}") };
    assert!(first.path.starts_with("data/c1=a%2Fb/ts_month=1969-12/"), "{}", first.path);
    assert_eq!((&first.partition, first.rows), (&vec!["a/b".into(), Scalar::Int(-1)], 3));
    assert_eq!(second.partition[0], Scalar::Null);
    let x = &first.columns[1];
    assert_eq!((&x.column, &x.min, &x.max), (&"x".into(), &Some(2.0.into()), &Some(2.0.into())));
    assert_eq!((x.null_count, x.nan_count, &first.split_offsets), (Some(1), Some(1), &vec![4]));

    let file = root.join(&first.path).unwrap();
    assert!(is_table_file(file.name()));
    assert_eq!(file.head().await.unwrap().unwrap().size, first.size);
    let stored = ParquetFile::open(&file).await.unwrap();
    assert_eq!(stored.schema().fields()[..], physical.schema().fields()[1..]);
}

#[tokio::test]
async fn files_roll_near_the_target_size_however_well_rows_compress() {
    let rows = batch([("text", strings((0..100_000).map(|id| format!("a long way to say {id}"))))]);
    let plain = WriteOptions::default().compression(Compression::None);
    for (options, target) in [(plain, 300_000), (WriteOptions::default(), 20_000)] {
        let (root, spec) =
            (Location::memory(), spec_of(&rows).parquet(options).target_file_bytes(target));
        let files = write(&root, spec, &Resources::default(), &rows).await.unwrap();
        let sizes = Vec::from_iter(files.iter().map(|file| file.size));
        let is_near = |size| (target * 4 / 5..target * 3 / 2).contains(size);
        assert!(sizes.len() > 2 && sizes.iter().rev().skip(1).all(is_near), "{sizes:?}");
        assert!(read_files(&root, &files).await == lines(&rows));
    }
}

#[tokio::test]
async fn thousands_of_interleaved_partitions_get_one_file_each() {
    let root = Location::memory();
    let rows = batch([("p", longs((0..60_000).map(|id| id % 2000))), ("id", longs(0..60_000))]);
    let files = write(&root, partitioned(&rows, "p"), &small(), &rows).await.unwrap();
    assert_eq!(files.len(), 2000);
    for (p, file) in (0..).zip(&files) {
        assert_eq!((&file.partition[0], file.rows), (&Scalar::Int(p), 30));
    }
    for p in [0, 1, 1999] {
        let ids = (p..60_000).step_by(2000).map(|id| id.to_string());
        assert_eq!(read_files(&root, &files[p..=p]).await, Vec::from_iter(ids));
    }
}

#[tokio::test]
async fn interleaved_partitions_that_fit_in_memory_get_one_row_group_each() {
    let root = Location::memory();
    let text = strings((0..120_000).map(|id| format!("{:0200}", id % 10)));
    let rows = batch([("p", longs((0..120_000).map(|id| id % 4))), ("text", text)]);
    let resources = Resources::default().with_memory(128 << 20);
    let mut writer = PartitionedWriter::new(&root, partitioned(&rows, "p"), &resources).unwrap();
    writer.write(rows).await.unwrap();
    let files = writer.finish().await.unwrap();
    assert_eq!(Vec::from_iter(files.iter().map(|file| file.split_offsets.len())), [1; 4]);
}

#[tokio::test]
async fn a_sort_is_stable_whether_or_not_it_spills() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut row =
        |id| (random.i64(0..3), Some(random.i64(-9..9)).filter(|n| *n != 0), random.u8(..20), id);
    let mut expected = Vec::from_iter((0..40_000).map(&mut row));
    let text = |n: u8| format!("a prefix that no key's first bytes get past {n:02}");
    let rows = batch([
        ("p", longs(expected.iter().map(|row| row.0))),
        ("n", Arc::new(Int64Array::from_iter(expected.iter().map(|row| row.1))) as _),
        ("s", strings(expected.iter().map(|row| text(row.2)))),
        ("id", longs(0..40_000)),
    ]);
    expected.sort_by_key(|&(p, n, s, _)| (p, n.map(|n| -n), s));
    let line = |(_, n, s, id): &(i64, Option<i64>, u8, i64)| {
        format!("{},{},{id}", n.map_or("null".into(), |n| n.to_string()), text(*s))
    };
    let spill = TempDir::new().unwrap();
    for resources in [Resources::default(), small().with_spill_folder(spill.path())] {
        let root = Location::memory();
        let keys = SortKey::parse_list("p, n desc nulls first, s", &rows.schema()).unwrap();
        let mut files =
            write(&root, partitioned(&rows, "p").sort_by(keys), &resources, &rows).await.unwrap();
        files.sort_by_key(|file| file.partition[0].to_string());
        assert!(read_files(&root, &files).await == Vec::from_iter(expected.iter().map(line)));
    }
    assert_eq!(spill.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_sort_of_more_runs_than_one_merge_takes_is_still_stable() {
    let root = Location::memory();
    let rows = batch([
        ("key", longs((0..4000).map(|id| id * 7 % 50))),
        ("id", longs(0..4000)),
        ("padding", strings(vec!["x".repeat(10_000); 4000])),
    ]);
    let spec = spec_of(&rows).sort_by([SortKey::ascending("key")]);
    let files = write(&root, spec, &small(), &rows).await.unwrap();
    let file = ParquetFile::open(&root.join(&files[0].path).unwrap()).await.unwrap();
    let mut ids = Vec::from_iter(0..4000);
    ids.sort_by_key(|id| id * 7 % 50);
    let found = read(file.plan(&filter("TRUE").select(["id"])).unwrap()).await;
    assert_eq!(found, Vec::from_iter(ids.iter().map(i32::to_string)));
}

#[tokio::test]
async fn a_failed_write_leaves_nothing() {
    let (folder, root) = temporary();
    let rows = batch([("p", longs((0..50_000).map(|id| id % 3))), ("id", longs(0..50_000))]);
    let spec = || partitioned(&rows, "p").target_file_bytes(5000);
    let checked = spec().check("small", Expr::parse("id < 49999").unwrap());
    let failure = write(&root, checked, &Resources::default(), &rows).await;
    assert_fails(failure, ErrorKind::InvalidInput, "`small` (id < 49999): id = 49999");
    let no_spill = small().with_spill_folder(folder.path().join("absent"));
    assert_fails(write(&root, spec(), &no_spill, &rows).await, ErrorKind::NotFound, "spilling to");

    let mut writer = PartitionedWriter::new(&root, spec(), &Resources::default()).unwrap();
    writer.write(rows.clone()).await.unwrap();
    assert!(writer.close().await.unwrap().len() >= 3);
    drop(writer);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_useless_partitioning_is_refused() {
    let (root, rows) =
        (Location::memory(), batch([("id", longs(0..100_001)), ("x", longs(0..100_001))]));
    let refused =
        async |fields| write(&root, partitioned(&rows, fields), &Resources::default(), &rows).await;
    assert_fails(refused("id").await, ErrorKind::LimitExceeded, "more than 100000 partitions");
    assert_fails(refused("id,x").await, ErrorKind::InvalidInput, "at least one column");
    assert_fails(refused("id,id").await, ErrorKind::InvalidInput, "twice");
    assert_eq!(paths(&root).await, [""; 0]);
}

#[tokio::test]
async fn a_single_file_is_replaced_whole_or_not_at_all() {
    let (_folder, local) = temporary();
    let (rows, resources) = (batch([("id", longs([2, 1]))]), Resources::default());
    for root in [local, Location::memory()] {
        let file = root.join("f.parquet").unwrap();
        let late = FileWriter::create(&file, spec_of(&rows), &resources).await.unwrap();
        put(&root, "f.parquet", &batch([("id", longs([7]))])).await;
        assert_fails(late.finish().await, ErrorKind::Conflict, "f.parquet");
        assert_fails(
            FileWriter::create(&file, spec_of(&rows), &resources).await,
            ErrorKind::Conflict,
            "exists",
        );

        let start = async || {
            let spec = spec_of(&rows).sort_by([SortKey::ascending("id")]);
            let mut writer = FileWriter::replace(&file, spec, &resources).await.unwrap();
            writer.write(rows.clone()).await.unwrap();
            writer
        };
        start().await.abort().await;
        assert_eq!(read_file(&file).await, ["7"]);
        start().await.finish().await.unwrap();
        assert_eq!(read_file(&file).await, ["1", "2"]);
        FileWriter::replace(&file, spec_of(&rows), &resources)
            .await
            .unwrap()
            .finish()
            .await
            .unwrap();
        assert_eq!(
            ParquetFile::open(&file).await.unwrap().schema().fields(),
            rows.schema().fields()
        );
        assert_eq!(paths(&root).await, ["f.parquet"]);
    }
}
