//! What a writer does when another commits first.

use arrow_schema::DataType;
use futures::TryStreamExt;
use lakebed_iceberg::partition::{PartitionedWriter, Resources};
use lakebed_iceberg::{
    At, ErrorKind, Location, Mode, Query, Result, Table, Transaction, WriteOptions, col,
};
use serde_json::json;

use crate::common::*;

/// Two handles on a table of `1,a 2,a 3,b`.
async fn rivals(properties: &[(&str, &str)]) -> (Table, Table) {
    let mut table = table(properties).await;
    table.append([ids("a", [1, 2]), ids("b", [3])].concat()).await.unwrap();
    (table.clone(), table)
}

fn replacing(p: &str) -> WriteOptions {
    WriteOptions::default().mode(Mode::ReplaceWhere(col("p").eq(p)))
}

/// Rewrites every file, all but the commit.
async fn compaction(table: &Table) -> Transaction {
    let mut transaction = table.transaction("optimize").unwrap();
    transaction.rearrange_only();
    let plan = transaction.plan(&Query::default()).await.unwrap();
    plan.tasks.iter().try_for_each(|task| transaction.remove(task)).unwrap();
    let mut files = PartitionedWriter::new(
        table.location(),
        transaction.write_spec().unwrap(),
        &Resources::default(),
    )
    .unwrap();
    for batch in plan.scan().stream().try_collect::<Vec<_>>().await.unwrap() {
        files.write(batch).await.unwrap();
    }
    transaction.add(&files.finish().await.unwrap()).unwrap();
    transaction
}

#[track_caller]
fn conflicts<T>(result: Result<T>, words: &str) {
    assert_eq!(fails(result, words).kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn an_append_attaches_its_manifest_again_whatever_came_first() {
    let (mut first, mut second) = rivals(&[]).await;
    first.overwrite(ids("c", [4])).await.unwrap();
    alter(&mut first, |it| it.rename_column("id", "key").partition_by([""])).await.unwrap();
    let before = files(&first, ".avro").await.len();
    second.append(ids("d", [5])).await.unwrap();
    assert_eq!(select(&second, "key > 0").await, "4,c 5,d");
    assert_eq!(files(&first, ".avro").await.len(), before + 2);
    assert_eq!(second.snapshot().unwrap().parent_snapshot_id, first.version());
}

#[tokio::test]
async fn work_on_other_partitions_goes_through_merged_manifests() {
    let (mut first, mut second) = rivals(&[("commit.manifest.min-count-to-merge", "2")]).await;
    first.write(ids("b", [4]), replacing("b")).await.unwrap();
    first.append(ids("c", [5])).await.unwrap();
    second.write(ids("a", [6]), replacing("a")).await.unwrap();
    assert_eq!(reread(&first).await.unwrap(), "4,b 5,c 6,a");
}

#[tokio::test]
async fn a_write_fails_if_what_it_read_has_changed_and_leaves_nothing() {
    let (mut first, mut second) = rivals(&[]).await;
    first.append(ids("a", [4])).await.unwrap();
    let before = files(&first, "").await;
    conflicts(second.write(ids("a", [5]), replacing("a")).await, "added data/p=a/");
    conflicts(second.overwrite(ids("c", [5])).await, "added data/p=a/");
    conflicts(
        second.write(ids("a", [5]), WriteOptions::default().mode(Mode::OverwritePartitions)).await,
        "added",
    );
    conflicts(second.restore(At::Latest).await, "changed the table");
    assert_eq!(files(&first, "").await, before);
}

#[tokio::test]
async fn two_deletes_in_one_file_cannot_both_commit() {
    let (first, second) = rivals(&[V3]).await;
    delete_rows(&first, &[0]).await.unwrap();
    conflicts(delete_rows(&second, &[1]).await, "deleted rows of");
    assert_eq!(reread(&first).await.unwrap(), "2,a 3,b");
}

#[tokio::test]
async fn a_compaction_lets_appends_through_and_aborts_work_on_its_files() {
    let (mut first, second) = rivals(&[]).await;
    let (compaction, again) = (compaction(&first).await, compaction(&first).await);
    first.append(ids("a", [4])).await.unwrap();
    let table = compaction.commit().await.unwrap().table;
    assert_eq!(
        (&*rows(&table).await, table.snapshot().unwrap().operation()),
        ("4,a 1,a 2,a 3,b", Some("replace"))
    );
    conflicts(again.commit().await, "removed or rewritten");
    conflicts(delete_rows(&second, &[0]).await, "another commit has");
}

#[tokio::test]
async fn a_compaction_revives_no_deleted_row() {
    let (first, _) = rivals(&[]).await;
    let late = compaction(&first).await;
    let first = delete_rows(&first, &[0]).await.unwrap();
    conflicts(late.commit().await, "deleted rows of");

    let late = compaction(&first).await;
    let mut delete = first.transaction("delete").unwrap();
    delete.delete_keys(batch("id:long", json!([[3]]))).await.unwrap();
    delete.commit().await.unwrap();
    conflicts(late.commit().await, "deleted rows of");
    assert_eq!(reread(&first).await.unwrap(), "2,a");
}

#[tokio::test]
async fn two_schemas_never_share_a_field_id() {
    let (mut first, mut second) = rivals(&[]).await;
    let mut third = first.clone();
    let evolve = || WriteOptions::default().evolve_schema(true);
    first.write([batch("x:int", json!([[7]]))], evolve()).await.unwrap();
    conflicts(
        alter(&mut second, |it| it.add_column("y", DataType::Int32)).await,
        "changed its schema",
    );
    third.write([batch("x:int", json!([[8]]))], evolve()).await.unwrap();
    assert_eq!(select(&third, "x > 0").await, "null,null,7 null,null,8");
    alter(&mut second, |it| it.set("owner", "me")).await.unwrap();
    assert_eq!(second.version(), third.version());
}

#[tokio::test]
async fn writers_that_create_one_table_at_once_share_it() {
    let root = Location::memory();
    let mut writers = Vec::new();
    for (id, partitioning) in [(1, "p"), (2, "p"), (3, "id")] {
        let create = Table::create(&root, schema(ID_P)).partition_by([partitioning]);
        let mut writer = create.writer(WriteOptions::default()).await.unwrap();
        writer.write(ids("a", [id])[0].clone()).await.unwrap();
        writers.push(writer);
    }
    writers.remove(0).commit().await.unwrap();
    let table = writers.remove(0).commit().await.unwrap().table;
    conflicts(writers.remove(0).commit().await, "already");
    assert_eq!((&*rows(&table).await, files(&table, ".parquet").await.len()), ("1,a 2,a", 2));
}

#[tokio::test]
async fn a_writer_does_not_commit_to_a_table_that_took_the_place_of_its_own() {
    let mut old = table(&[]).await;
    metadata_file(&old).delete().await.unwrap();
    let new = create(old.location(), "other:string", "", &[]).await;
    conflicts(old.append(ids("a", [1])).await, "replaced");
    assert_eq!(reread(&new).await.unwrap(), "");
}

#[tokio::test]
async fn retries_are_bounded_by_their_property() {
    let (mut first, mut second) = rivals(&[("commit.retry.num-retries", "0")]).await;
    first.append(ids("a", [4])).await.unwrap();
    conflicts(second.append(ids("a", [5])).await, "gave up after 0 retries");
}
