//! Deletion vectors, position delete files and equality delete files.

use std::sync::Arc;

use arrow_schema::DataType;
use lakebed_partition::parquet::WriteOptions;
use lakebed_partition::roaring::RoaringTreemap;
use lakebed_partition::{
    Bitmap, BitmapFile, ColumnMapping, Deletes, ErrorKind, Location, Query, ScanTask,
};

use crate::common::*;
use crate::faulty::Faulty;

/// A file of the ids 0 to 9, in row groups of three.
async fn ten(root: &Location, path: &str, query: &Query) -> ScanTask {
    let rows = batch([("id", longs(0..10))]);
    put_with(root, path, &rows, WriteOptions::default().row_group_rows(3)).await;
    task(root, path, &ColumnMapping::new(rows.schema()), query).await
}

fn inline(positions: impl IntoIterator<Item = u64>) -> Bitmap {
    Bitmap::inline(&RoaringTreemap::from_iter(positions))
}

#[tokio::test]
async fn bitmaps_name_positions_in_the_whole_file() {
    let (_folder, root) = temporary();
    let mut file = BitmapFile::new("vectors.bin");
    file.push(&RoaringTreemap::from([9])).unwrap();
    let stored = file.push(&RoaringTreemap::from([0, 7])).unwrap();
    file.write(&root).await.unwrap();
    let task = ten(&root, "f", &filter("id > 5").row_positions("at")).await;
    let task =
        task.with_deletes(Deletes::Bitmap(stored)).with_deletes(Deletes::Bitmap(inline([8])));
    assert_eq!(read(plan_of(&root, [task.clone()])).await, ["6,6", "9,9"]);
    assert_eq!(read(plan_of(&root, [task.with_only(inline([1, 7, 9]))])).await, ["9,9"]);
}

#[tokio::test]
async fn a_bad_bitmap_is_an_error_and_never_a_longer_table() {
    let root = Location::memory();
    let task = ten(&root, "f", &Query::default()).await;
    let scan =
        |bitmap| try_read(plan_of(&root, [task.clone().with_deletes(Deletes::Bitmap(bitmap))]));
    assert_fails(scan(inline([10])).await, ErrorKind::Corrupt, "names row 10");

    let good = Bitmap::encode_stored(&RoaringTreemap::from([1, 2]));
    let stored = |cardinality| Bitmap::Stored {
        path: "v".into(),
        offset: 0,
        size: good.len() as u32 - 8,
        cardinality,
    };
    assert_fails(scan(stored(2)).await, ErrorKind::NotFound, "deletion vector");
    root.join("v").unwrap().put(good.clone().into()).await.unwrap();
    assert_eq!(scan(stored(2)).await.unwrap().len(), 8);
    assert_fails(scan(stored(3)).await, ErrorKind::Corrupt, "cardinality");
    for at in 0..good.len() {
        let mut changed = good.clone();
        changed[at] ^= 1;
        root.join("v").unwrap().put(changed.into()).await.unwrap();
        assert_fails(scan(stored(2)).await, ErrorKind::Corrupt, "deletion vector");
    }
}

#[tokio::test]
async fn a_position_delete_file_is_read_once_for_all_its_data_files() {
    let store = Faulty::default();
    let root = store.root();
    let rows = batch([
        ("file_path", strings(["s3://t/a", "s3://t/a", "s3://t/b"])),
        ("pos", longs([0, 8, 9])),
    ]);
    let size = put(&root, "deletes", &rows).await;
    let mut tasks = Vec::new();
    for path in ["a", "b", "c"] {
        let deletes = Deletes::Positions {
            path: "deletes".into(),
            size,
            data_file: format!("s3://t/{path}"),
        };
        tasks.push(ten(&root, path, &filter("id >= 8")).await.with_deletes(deletes));
    }
    assert_eq!(read(plan_of(&root, tasks.clone())).await, ["9", "8", "8", "9"]);
    assert_eq!(sorted(store.take("GET table/")), ["a", "b", "c", "deletes"]);
    assert_eq!(tasks[0].deleted_positions(&root).await.unwrap(), RoaringTreemap::from([0, 8]));

    put(&root, "deletes", &batch([("other", longs([1]))])).await;
    assert_fails(try_read(plan_of(&root, tasks)).await, ErrorKind::InvalidInput, "file_path");
}

#[tokio::test]
async fn equality_keys_match_null_and_need_be_neither_selected_nor_in_the_table() {
    let root = Location::memory();
    let rows = batch([
        ("id#1", longs(0..5)),
        ("dropped#2", typed("string", &["a", "null", "a", "b", "null"])),
        ("s#3", structs([("n#4", longs([1, 1, 2, 9, 3]))], &[true, true, true, false, true])),
    ]);
    put(&root, "f", &rows).await;
    let keys = batch([
        ("renamed#2", typed("string", &["null", "a", "b"])),
        ("s#3", structs([("n#4", typed("int", &["1", "2", "null"]))], &[true; 3])),
    ]);
    let size = put(&root, "deletes", &keys).await;
    let keys = Arc::new(ColumnMapping::new(rows.project(&[1, 2]).unwrap().schema()).by_id());
    let task =
        task(&root, "f", &mapping([field("id#1", DataType::Int64)]).by_id(), &Query::default())
            .await;
    let task = task.with_deletes(Deletes::Equality { path: "deletes".into(), size, keys });
    assert_eq!(read(plan_of(&root, [task])).await, ["0", "4"]);
}
