//! Which commits may follow one that won the race.

use futures::TryStreamExt;
use lakebed_delta::core::parse_type;
use lakebed_delta::partition::{PartitionedWriter, Resources};
use lakebed_delta::{
    Alter, At, Committed, ErrorKind, Location, Mode, Query, Result, Table, Transaction,
    WriteOptions,
};

use crate::common::*;
use crate::writes::replace_where;

/// A transaction that rewrites partition `a` as it is.
pub async fn compaction(table: &Table) -> Transaction {
    let mut transaction = table.transaction("OPTIMIZE").unwrap();
    transaction.rearrange_only();
    let plan = transaction.plan(&filter("p = 'a'")).await.unwrap();
    plan.tasks.iter().for_each(|task| transaction.remove(task).unwrap());
    let spec = transaction.write_spec().unwrap();
    let mut writer = PartitionedWriter::new(table.location(), spec, &Resources::default()).unwrap();
    let mut batches = plan.scan().stream();
    while let Some(batch) = batches.try_next().await.unwrap() {
        writer.write(batch).await.unwrap();
    }
    transaction.add(&writer.finish().await.unwrap()).unwrap();
    transaction
}

const OPERATIONS: [&str; 10] = [
    "append a",
    "append b",
    "replace a",
    "partitions b",
    "delete a",
    "compact a",
    "overwrite",
    "restore",
    "add column",
    "add check",
];

async fn perform(mut table: Table, operation: &str) -> Result<Committed> {
    let (verb, p) = operation.split_once(' ').unwrap_or((operation, "c"));
    match (verb, p) {
        ("append", p) => table.append(ids(p, [10])).await,
        ("replace", p) => table.write(ids(p, [20]), replace_where(&format!("p = '{p}'"))).await,
        ("partitions", p) => {
            table.write(ids(p, [30]), WriteOptions::default().mode(Mode::OverwritePartitions)).await
        }
        ("delete", _) => {
            let mut transaction = table.transaction("DELETE")?;
            let task = transaction.plan(&filter("p = 'a' AND id = 1")).await?.tasks.remove(0);
            transaction.delete_rows(&task, &[0].into_iter().collect())?;
            transaction.commit().await
        }
        ("compact", _) => compaction(&table).await.commit().await,
        ("overwrite", p) => table.overwrite(ids(p, [40])).await,
        ("restore", _) => table.restore(At::Version(1)).await,
        (_, "column") => table.alter(Alter::default().add_column("x", parse_type("int")?)).await,
        _ => table.alter(Alter::default().add_constraint("positive", "id > 0")).await,
    }
}

#[tokio::test]
async fn the_loser_of_a_race_commits_unless_what_it_read_has_changed() {
    // One row for each loser, one column for each winner; `x` is a conflict.
    let expected = [
        "........xx", // append a
        "........xx", // append b
        "x.x.xxx.xx", // replace a
        ".x.x..xxxx", // partitions b
        "..x.xxx.xx", // delete a
        "..x.xxx.xx", // compact a
        "xxxxxxxxxx", // overwrite
        "xxxxxxxxxx", // restore
        "........xx", // add column
        "xxxxxxxxxx", // add check
    ];
    for (loser, expected) in OPERATIONS.into_iter().zip(expected) {
        let mut found = String::new();
        for winner in OPERATIONS {
            let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
            table.append(ids("a", [1, 2])).await.unwrap();
            table.append(ids("b", [3])).await.unwrap();
            perform(table.clone(), winner).await.unwrap();
            let files = listing(&table, "").await;
            match perform(table.clone(), loser).await {
                Ok(committed) => assert_eq!(committed.version, Some(4), "{loser} after {winner}"),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
                    assert!(error.to_string().contains("version 3"), "{error}");
                    assert_eq!(listing(&table, "").await, files, "{loser} after {winner}");
                    found.push('x');
                    continue;
                }
            }
            found.push('.');
        }
        assert_eq!(found, expected, "{loser}");
    }
}

#[tokio::test]
async fn two_transactions_cannot_both_remove_one_file() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let (first, second) = (compaction(&table).await, compaction(&table).await);
    first.commit().await.unwrap();
    fails(second.commit().await, "version 2 (OPTIMIZE) removed or changed p=a/");
    assert_eq!(read(table.location()).await.unwrap(), "1,a");
    let foreign = table.plan(&Query::default()).await.unwrap().tasks.remove(0);
    fails(table.transaction("DELETE").unwrap().remove(&foreign), "not planned");
}

#[tokio::test]
async fn writers_that_create_the_same_table_at_once_all_append() {
    let root = Location::memory();
    let mut writers = Vec::new();
    for (columns, id) in [(ID_P, 1), (ID_P, 2), ("p:string,id:long", 3)] {
        let mut writer =
            Table::create(&root, schema(columns)).writer(WriteOptions::default()).await.unwrap();
        writer.write(ids("a", [id])[0].clone()).await.unwrap();
        writers.push(writer);
    }
    assert_eq!(writers.remove(0).commit().await.unwrap().version, Some(0));
    assert_eq!(writers.remove(0).commit().await.unwrap().version, Some(1));
    fails(writers.remove(0).commit().await, "a table has been created");
    assert_eq!(read(&root).await.unwrap(), "1,a 2,a");
}
