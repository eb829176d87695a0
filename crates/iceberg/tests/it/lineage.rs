//! Row lineage in format version 3.

use lakebed_iceberg::{Mode, Query, Table, WriteOptions, col};

use crate::common::*;

/// Each row's `id`, row id and last sequence number.
async fn lineage(table: &Table) -> String {
    query(table, &Query::default().select(["id", "_row_id", "_last_updated_sequence_number"]))
        .await
        .unwrap()
}

#[tokio::test]
async fn rows_get_ids_as_they_commit_and_keep_them_when_moved() {
    let mut table = table(&[V3, ("commit.manifest.min-count-to-merge", "2")]).await;
    let mut stale = table.clone();
    table.append([ids("a", [10, 11]), ids("b", [12])].concat()).await.unwrap();
    stale.append(ids("a", [13])).await.unwrap();
    assert_eq!(lineage(&stale).await, "10,0,1 11,1,1 12,2,1 13,3,2");
    assert_eq!(
        (stale.metadata().next_row_id, stale.snapshot().unwrap().first_row_id),
        (4, Some(3))
    );

    stale
        .write(ids("c", [10]), WriteOptions::default().mode(Mode::ReplaceWhere(col("id").eq(10))))
        .await
        .unwrap();
    assert_eq!(counts(&stale, ["manifests-replaced"]), [2]);
    assert_eq!(lineage(&stale).await, "12,2,1 13,3,2 10,4,3 11,1,1");
    assert_eq!(select(&stale, "_row_id BETWEEN 1 AND 2").await, "12,b 11,a");
}

#[tokio::test]
async fn an_upgraded_table_numbers_its_rows_with_its_next_commit() {
    let mut table = table(&[]).await;
    table.append(ids("a", [10, 11])).await.unwrap();
    fails(query(&table, &Query::default().select(["_row_id"])).await, "_row_id");
    alter(&mut table, |it| it.set(V3.0, V3.1)).await.unwrap();
    assert_eq!(lineage(&table).await, "10,null,null 11,null,null");
    table.append(ids("a", [12])).await.unwrap();
    assert_eq!(lineage(&table).await, "10,1,1 11,2,1 12,0,2");
}
