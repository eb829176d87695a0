//! Processes that append to one Delta table at once, at default settings.

use std::process::{Command, Stdio};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use futures::TryStreamExt;
use lakebed_delta::{Location, Query, Table, WriteOptions};

use crate::minio::Minio;

const PROCESSES: i64 = 8;
const APPENDS: i64 = 25;
/// Makes a test act as one of its own writers. It holds the first id and the table.
const JOB: &str = "LAKEBED_TEST_WRITER";

/// Appends as the command line does: each time from nothing, creating the table if need be.
async fn write(job: &str) {
    let (first, table) = job.split_once(' ').unwrap();
    for id in (first.parse::<i64>().unwrap()..).take(APPENDS as usize) {
        let ids = Arc::new(Int64Array::from(vec![id])) as ArrayRef;
        let batch = RecordBatch::try_from_iter([("id", ids)]).unwrap();
        let create = Table::create(table, batch.schema());
        let mut writer = create.writer(WriteOptions::default()).await.unwrap();
        writer.write(batch).await.unwrap();
        let committed = writer.commit().await.unwrap();
        assert!(committed.upkeep_error.is_none(), "{:?}", committed.upkeep_error);
    }
}

async fn race(test: &str, root: &Location, environment: &[(&str, String)]) {
    let start = |process| {
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", &format!("delta_writers::{test}"), "--nocapture"])
            .env(JOB, format!("{} {root}", process * APPENDS))
            .envs(environment.to_vec())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let writers: Vec<_> = (0..PROCESSES).map(start).collect();
    let ends: Vec<_> = writers.into_iter().map(|mut writer| writer.wait().unwrap()).collect();
    assert!(ends.iter().all(|end| end.success()), "{ends:?}");

    let table = Table::open(root).await.unwrap();
    assert_eq!(table.version() as i64 + 1, PROCESSES * APPENDS);
    let rows = table.scan(&Query::default()).await.unwrap();
    let batches: Vec<RecordBatch> = rows.try_collect().await.unwrap();
    let ids = batches.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values());
    let mut ids: Vec<i64> = ids.copied().collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..PROCESSES * APPENDS));
    let files = root.list().await.unwrap().files;
    assert_eq!(files.len(), ids.len(), "a lost race left a file behind");
}

#[tokio::test]
async fn every_append_commits_once_on_disk() {
    if let Ok(job) = std::env::var(JOB) {
        return write(&job).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let root = Location::from_path(folder.path()).unwrap();
    race("every_append_commits_once_on_disk", &root, &[]).await;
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
