//! History, older versions and restore.

use std::time::{Duration, UNIX_EPOCH};

use lakebed_delta::{Alter, At, ErrorKind, Location, Table};

use crate::common::*;

/// Sets the time of a commit's file on disk.
pub fn set_time(table: &Table, version: u64, millis: u64) {
    let path = log_file(table, version, "json").local_path().unwrap();
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_millis(millis)).unwrap();
}

async fn version_at(table: &Table, time: i64) -> u64 {
    table.at(At::Time(time)).await.unwrap().version()
}

#[tokio::test]
async fn a_time_finds_the_version_that_was_current_then() {
    let folder = tempfile::tempdir().unwrap();
    let mut table = table_at(&Location::from_path(folder.path()).unwrap(), &[]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.overwrite(ids("a", [2])).await.unwrap();
    table.append(ids("a", [3])).await.unwrap();
    // The clock of version 2's writer was behind.
    for (version, time) in [(0, 1000), (1, 3000), (2, 2000), (3, 5000)] {
        set_time(&table, version, time);
    }
    for (time, version) in [(1000, 0), (2999, 0), (3000, 1), (3001, 2), (4999, 2), (i64::MAX, 3)] {
        assert_eq!(version_at(&table, time).await, version, "at {time}");
    }
    let range = "versions 0 (1970-01-01T00:00:01.000Z) to 3 (1970-01-01T00:00:05.000Z)";
    assert_eq!(fails(table.at(At::Time(999)).await, range).kind(), ErrorKind::InvalidInput);
    fails(table.at(At::Version(4)).await, "versions 0 to 3");
    fails(table.at(At::Version(u64::MAX)).await, "versions 0 to 3");

    let history = table.history(None).await.unwrap();
    let times: Vec<_> = history.iter().map(|entry| (entry.version, entry.timestamp)).collect();
    assert_eq!(times, [(3, 5000), (2, 3001), (1, 3000), (0, 1000)]);
    assert_eq!(history[3].operation.as_deref(), Some("CREATE TABLE"));
    assert_eq!(history[1].parameters["mode"], "Overwrite");
    assert_eq!(table.history(Some(2)).await.unwrap(), history[..2]);
}

#[tokio::test]
async fn in_commit_timestamps_rise_and_outlive_the_files_times() {
    let folder = tempfile::tempdir().unwrap();
    let mut table = table_at(&Location::from_path(folder.path()).unwrap(), &[]).await;
    let mut late = table.clone();
    table.append(ids("a", [1])).await.unwrap();
    let future = 4_000_000_000_000;
    set_time(&table, 1, future as u64);
    // It loses version 1, so what it records must be of version 2.
    late.alter(Alter::default().set("delta.enableInCommitTimestamps", "true")).await.unwrap();
    assert_eq!(late.properties()["delta.inCommitTimestampEnablementVersion"], "2");
    assert_eq!(
        late.properties()["delta.inCommitTimestampEnablementTimestamp"],
        (future + 1i64).to_string()
    );
    late.checkpoint().await.unwrap();
    late.append(ids("a", [3])).await.unwrap();
    late.append(ids("a", [4])).await.unwrap();
    assert!(log_file(&late, 4, "json").get().await.unwrap().starts_with(b"{\"commitInfo\""));

    for version in 0..=4 {
        set_time(&table, version, 1000 + version);
    }
    let history = late.history(None).await.unwrap();
    let times: Vec<_> = history.iter().map(|entry| entry.timestamp).collect();
    assert_eq!(times, [future + 3, future + 2, future + 1, 1001, 1000]);
    for (time, version) in
        [(1000, 0), (future, 1), (future + 1, 2), (future + 2, 3), (future + 9, 4)]
    {
        assert_eq!(version_at(&late, time).await, version, "at {time}");
    }
}

#[tokio::test]
async fn restore_brings_back_rows_and_schema_as_a_new_version() {
    let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
    table.append(ids("a", [1, 2])).await.unwrap();
    table.append(ids("b", [3])).await.unwrap();
    table = delete_rows(&table, &[0]).await.unwrap().table;
    table.alter(Alter::default().rename_column("id", "key").upgrade_protocol(true)).await.unwrap();
    table.append([batch("key:long,p:string", serde_json::json!([[4, "c"]]))]).await.unwrap();
    let protocol = table.protocol().clone();

    assert_eq!(table.restore(At::Version(2)).await.unwrap().version, Some(6));
    assert_eq!(rows(&table).await, "3,b 1,a 2,a");
    assert_eq!((table.schema().field(0).name().as_str(), table.protocol()), ("id", &protocol));
    table.restore(At::Version(5)).await.unwrap();
    assert_eq!(rows(&table).await, "3,b 2,a 4,c");
    assert_eq!(table.restore(At::Version(5)).await.unwrap().version, None);
}

#[tokio::test]
async fn restore_refuses_a_version_whose_files_are_gone() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.overwrite(ids("b", [2])).await.unwrap();
    table.location().delete_all(listing(&table, "p=a").await).await.unwrap();
    fails(table.restore(At::Version(1)).await, "version 1 cannot be restored");
    assert_eq!(read(table.location()).await.unwrap(), "2,b");
}
