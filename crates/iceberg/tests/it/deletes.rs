//! Position deletes, deletion vectors and equality deletes.

use arrow_schema::DataType;
use lakebed_iceberg::partition::{Bitmap, PartitionedWriter, Resources};
use lakebed_iceberg::{Location, Mode, Query, Table, WriteOptions, col, puffin};
use serde_json::{Value, json};

use crate::common::*;

const TOTALS: [&str; 3] =
    ["total-delete-files", "total-position-deletes", "total-equality-deletes"];

async fn delete_keys(table: &Table, columns: &str, keys: Value) -> Table {
    let mut transaction = table.transaction("delete").unwrap();
    transaction.delete_keys(batch(columns, keys)).await.unwrap();
    transaction.commit().await.unwrap().table
}

#[tokio::test]
async fn deletes_of_one_file_are_merged_until_it_is_empty() {
    for (version, ending) in [("2", "deletes.parquet"), ("3", "deletes.puffin")] {
        let mut table = table(&[("format-version", version)]).await;
        table.append([ids("a", 0..4), ids("b", [9])].concat()).await.unwrap();
        let table = delete_rows(&delete_rows(&table, &[0]).await.unwrap(), &[0, 2]).await.unwrap();
        assert_eq!(
            (&*reread(&table).await.unwrap(), counts(&table, TOTALS)),
            ("1,a 3,a 9,b", [1, 2, 0])
        );
        assert_eq!(files(&table, ending).await.len(), 2);
        assert_eq!(delete_rows(&table, &[2]).await.unwrap().version(), table.version());
        fails(delete_rows(&table, &[4]).await, "has no row 4");
        let table = delete_rows(&table, &[1, 3]).await.unwrap();
        assert_eq!((&*rows(&table).await, counts(&table, TOTALS)), ("9,b", [0, 0, 0]));
    }
}

#[tokio::test]
async fn a_vector_takes_over_the_position_deletes_of_an_upgraded_table() {
    let mut table = table(&[]).await;
    table.append(ids("a", 0..4)).await.unwrap();
    let mut table = delete_rows(&table, &[1]).await.unwrap();
    alter(&mut table, |it| it.set(V3.0, V3.1)).await.unwrap();
    let table = delete_rows(&table, &[3]).await.unwrap();
    assert_eq!(rows(&table).await, "0,a 2,a");
    assert_eq!(
        counts(&table, ["added-dvs", "removed-position-delete-files", "total-delete-files"]),
        [1, 1, 1]
    );
    assert_eq!(plan(&table, "true").await.tasks[0].rows, Some(2));

    let bytes = files(&table, ".puffin").await[0].get().await.unwrap();
    let [(blob, stored)] = &puffin::blobs(&bytes).unwrap()[..] else { panic!() };
    assert_eq!((&*blob.kind, &*blob.properties["cardinality"]), (puffin::DELETION_VECTOR, "2"));
    assert_eq!(
        blob.properties["referenced-data-file"],
        files(&table, "00000.parquet").await[0].to_string()
    );
    assert_eq!(Vec::from_iter(Bitmap::decode_stored(stored).unwrap()), [1, 3]);
    assert!((0..bytes.len()).all(|length| puffin::blobs(&bytes[..length]).is_err()));
}

#[tokio::test]
async fn positions_count_from_the_start_of_the_file_whatever_is_pruned() {
    for version in ["2", "3"] {
        let mut table = table(&[("format-version", version)]).await;
        table.write(ids("a", 0..40), WriteOptions::default().row_group_rows(10)).await.unwrap();
        let table = delete_rows(&table, &[1, 36]).await.unwrap();
        let late = filter("id BETWEEN 35 AND 37").select(["id"]).row_positions("at");
        assert_eq!(query(&table, &late).await.unwrap(), "35,35 37,37");
    }
}

#[tokio::test]
async fn keys_match_nulls_and_are_read_even_if_not_selected() {
    let table = table_of(
        "k:int,j:string,v:int",
        "",
        json!([[1, "a", 10], [null, "a", 20], [null, null, 30], [1, null, 40]]),
    )
    .await;
    let mut table = delete_keys(&table, "k:int,j:string", json!([[null, "a"], [1, null]])).await;
    assert_eq!(query(&table, &Query::default().select(["v"])).await.unwrap(), "10 30");
    assert_eq!(plan(&table, "true").await.tasks[0].rows, None);
    alter(&mut table, |it| it.widen_column("k", DataType::Int64).drop_column("j")).await.unwrap();
    alter(&mut table, |it| it.add_column("j", DataType::Utf8).rename_column("k", "key"))
        .await
        .unwrap();
    assert_eq!(select(&table, "v > 0").await, "1,10,null null,30,null");
}

#[tokio::test]
async fn keys_spare_the_rows_of_their_own_and_later_commits() {
    let mut table = table(&[]).await;
    table.append([ids("a", [1, 2]), ids("b", [1])].concat()).await.unwrap();
    let mut upsert = table.transaction("merge").unwrap();
    upsert.delete_keys(batch("id:long", json!([[1]]))).await.unwrap();
    let mut files = PartitionedWriter::new(
        table.location(),
        upsert.write_spec().unwrap(),
        &Resources::default(),
    )
    .unwrap();
    files.write(ids("c", [1])[0].clone()).await.unwrap();
    upsert.add(&files.finish().await.unwrap()).unwrap();
    let mut table = upsert.commit().await.unwrap().table;
    table.append(ids("a", [1])).await.unwrap();
    assert_eq!(reread(&table).await.unwrap(), "2,a 1,c 1,a");
    assert_eq!(
        (table.partitioning(), table.history(None)[1].operation.as_deref()),
        (vec!["p".into()], Some("merge"))
    );
}

#[tokio::test]
async fn keys_that_name_their_partition_are_filed_under_it() {
    let mut table = table(&[]).await;
    table.append([ids("a", [1, 2]), ids("b", [1])].concat()).await.unwrap();
    let table = delete_keys(&table, ID_P, json!([[1, "a"]])).await;
    assert_eq!(rows(&table).await, "2,a 1,b");
    assert_eq!(
        Vec::from_iter(plan(&table, "true").await.tasks.iter().map(|task| task.deletes.len())),
        [1, 0]
    );
    let floats = create(&Location::memory(), "f:double", "", &[]).await;
    fails(
        floats.transaction("delete").unwrap().delete_keys(batch("f:double", json!([[1.0]]))).await,
        "cannot be a key",
    );
}

#[tokio::test]
async fn a_rewrite_folds_deletes_in_and_drops_those_that_no_file_needs() {
    let mut table = table(&[]).await;
    table.append([ids("a", 0..4), ids("b", [1, 5])].concat()).await.unwrap();
    let mut table =
        delete_rows(&delete_keys(&table, "id:long", json!([[1]])).await, &[0]).await.unwrap();
    table
        .write([], WriteOptions::default().mode(Mode::ReplaceWhere(col("id").eq(3))))
        .await
        .unwrap();
    assert_eq!((&*rows(&table).await, counts(&table, TOTALS)), ("5,b 2,a", [1, 0, 1]));
    table.overwrite(ids("a", [1])).await.unwrap();
    assert_eq!((&*rows(&table).await, counts(&table, TOTALS)), ("1,a", [0, 0, 0]));
}
