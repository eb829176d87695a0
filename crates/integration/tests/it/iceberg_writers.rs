//! Processes that append to one Iceberg table by path at once, at default settings.

use std::process::{Command, Stdio};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use futures::TryStreamExt;
use lakebed_iceberg::{Location, Query, Table, WriteOptions};

use crate::minio::Minio;

const PROCESSES: usize = 8;
const APPENDS: usize = 25;
const COMMITS: usize = PROCESSES * APPENDS;
/// Makes a test act as one of its own writers. It holds the first id and the table.
const JOB: &str = "LAKEBED_TEST_WRITER";

/// Each append starts from nothing, and creates the table if need be.
async fn write(job: &str) {
    let (first, table) = job.split_once(' ').unwrap();
    for id in (first.parse::<i64>().unwrap()..).take(APPENDS) {
        let batch =
            RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![id])) as ArrayRef)])
                .unwrap();
        let mut writer =
            Table::create(table, batch.schema()).writer(WriteOptions::default()).await.unwrap();
        writer.write(batch).await.unwrap();
        writer.commit().await.unwrap();
    }
}

async fn race(test: &str, root: &Location, environment: &[(&str, String)]) {
    let start = |process| {
        let mut writer = Command::new(std::env::current_exe().unwrap());
        writer
            .args(["--exact", &format!("iceberg_writers::{test}"), "--nocapture"])
            .stdout(Stdio::null());
        writer
            .env(JOB, format!("{} {root}", process * APPENDS))
            .envs(environment.to_vec())
            .spawn()
            .unwrap()
    };
    let writers: Vec<_> = (0..PROCESSES).map(start).collect();
    let ends: Vec<_> = writers.into_iter().map(|mut writer| writer.wait().unwrap()).collect();
    assert!(ends.iter().all(|end| end.success()), "{ends:?}");

    let table = Table::open(root).await.unwrap();
    assert_eq!(table.history(None).len(), COMMITS);
    let batches: Vec<RecordBatch> =
        table.scan(&Query::default()).await.unwrap().try_collect().await.unwrap();
    let ids = batches.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values());
    let mut ids: Vec<_> = ids.map(|id| *id as usize).collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..COMMITS));
    let files = root.list_all().await.unwrap();
    for part in [".parquet", "/snap-", ".metadata.json"] {
        assert_eq!(files.iter().filter(|file| file.path.contains(part)).count(), COMMITS, "{part}");
    }
    assert_eq!(
        root.join("metadata/version-hint.text").unwrap().get().await.unwrap(),
        COMMITS.to_string()
    );
}

#[tokio::test]
async fn every_append_commits_once_on_disk() {
    if let Ok(job) = std::env::var(JOB) {
        return write(&job).await;
    }
    let folder = tempfile::tempdir().unwrap();
    race("every_append_commits_once_on_disk", &Location::from_path(folder.path()).unwrap(), &[])
        .await;
}

#[tokio::test]
#[cfg_attr(not(minio), ignore = "needs LAKEBED_MINIO")]
async fn every_append_commits_once_on_s3() {
    if let Ok(job) = std::env::var(JOB) {
        return write(&job).await;
    }
    let s3 = Minio::start();
    race("every_append_commits_once_on_s3", &s3.location("race"), &s3.env()).await;
}
