//! Replaying the log, and refusing one that is damaged.

use futures::TryStreamExt;
use lakebed_delta::{At, ErrorKind, Location, Query, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

async fn three_appends() -> Table {
    let mut table = table(&[]).await;
    for id in 1..=3 {
        table.append(ids("a", [id])).await.unwrap();
    }
    table
}

#[tokio::test]
async fn a_folder_without_commits_is_not_a_table() {
    let root = Location::memory();
    root.join("_delta_log/notes.txt").unwrap().put("hello".into()).await.unwrap();
    assert!(!Table::exists(&root).await.unwrap());
    assert_eq!(fails(Table::open(&root).await, "not a Delta table").kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_gap_in_the_log_is_an_error() {
    for missing in [0, 2] {
        let table = three_appends().await;
        log_file(&table, missing, "json").delete().await.unwrap();
        let error = fails(read(table.location()).await, &format!("version {missing}"));
        assert_eq!(error.kind(), ErrorKind::Corrupt);
    }
}

#[tokio::test]
async fn a_commit_cut_anywhere_is_an_error() {
    let table = three_appends().await;
    let file = log_file(&table, 3, "json");
    let whole = file.get().await.unwrap();
    for end in 0..whole.len() - 1 {
        file.put(whole.slice(..end)).await.unwrap();
        let error = fails(Table::open(table.location()).await, "00000000000000000003.json");
        assert_eq!(error.kind(), ErrorKind::Corrupt);
    }
    let before = Table::open_at(table.location(), At::Version(2)).await.unwrap();
    assert_eq!(rows(&before).await, "1,a 2,a");
}

#[tokio::test]
async fn a_missing_data_file_is_an_error_that_names_it() {
    let table = three_appends().await;
    let path = table.plan(&Query::default()).await.unwrap().tasks.remove(1).path;
    table.location().join(&path).unwrap().delete().await.unwrap();
    fails(read(table.location()).await, path.rsplit('/').next().unwrap());
}

#[tokio::test]
async fn a_checksum_file_exposes_lost_actions_and_lost_commits() {
    let table = three_appends().await;
    let bytes = table.plan(&Query::default()).await.unwrap().bytes_total;
    let checksum = json!({"numFiles": 3, "tableSizeBytes": bytes}).to_string();
    log_file(&table, 3, "crc").put(checksum.into()).await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), "1,a 2,a 3,a");

    commit(&table, 2, &[json!({"commitInfo": {}})]).await.unwrap();
    fails(read(table.location()).await, "the checksum says 3 files");
    log_file(&table, 3, "json").delete().await.unwrap();
    fails(read(table.location()).await, "version 3");
}

#[tokio::test]
async fn a_compaction_stands_for_its_commits_unless_it_is_damaged() {
    let table = three_appends().await;
    let compaction = log_file(&table, 1, "00000000000000000002.compacted.json");
    compaction.put("{\"add\":".into()).await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), "1,a 2,a 3,a");

    let adds = [actions(&table, 1, "add").await, actions(&table, 2, "add").await].concat();
    let text: String = adds.iter().map(|add| format!("{}\n", json!({"add": add}))).collect();
    compaction.put(text.into()).await.unwrap();
    log_file(&table, 2, "json").delete().await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), "1,a 2,a 3,a");
    assert_eq!(rows(&table.at(At::Version(1)).await.unwrap()).await, "1,a");
}

#[tokio::test]
async fn paths_in_the_log_are_uris() {
    let folder = tempfile::tempdir().unwrap();
    let mut table = table_at(&Location::from_path(folder.path()).unwrap(), &[]).await;
    table.append(ids("a%20b", [1])).await.unwrap();
    table.append(ids("a b/é", [2])).await.unwrap();
    let add = actions(&table, 1, "add").await.remove(0);
    assert!(add["path"].as_str().unwrap().starts_with("p=a%252520b/"), "{add}");
    assert!(folder.path().join("p=a%2520b").is_dir());
    assert_eq!(rows(&table).await, "1,a%20b 2,a b/é");

    // Another writer may escape more, and still mean the same file.
    let path = add["path"].as_str().unwrap().replacen('=', "%3D", 1);
    let removed = commit(&table, 3, &[json!({"remove": {"path": path, "dataChange": true}})]).await;
    assert_eq!(rows(&removed.unwrap()).await, "2,a b/é");
}

#[tokio::test]
async fn absolute_paths_reach_files_outside_the_table() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| Location::from_path(folder.path().join(name)).unwrap();
    let mut source = table_at(&at("my source"), &[]).await;
    source.append(ids("a", [1, 2])).await.unwrap();
    let mut add = actions(&source, 1, "add").await.remove(0);
    let url = source.location().url();
    add["path"] =
        format!("{}/{}", url.as_str().trim_end_matches('/'), add["path"].as_str().unwrap()).into();
    let clone = commit(&table_at(&at("clone"), &[]).await, 1, &[json!({"add": add})]).await;
    assert_eq!(rows(&clone.unwrap()).await, "1,a 2,a");
}

#[tokio::test]
async fn unknown_actions_and_fields_are_ignored() {
    let table = three_appends().await;
    let mut add = actions(&table, 3, "add").await.remove(0);
    add["novelty"] = json!([1]);
    let table = commit(&table, 4, &[json!({"add": add}), json!({"future": {"x": 1}})]).await;
    assert_eq!(rows(&table.unwrap()).await, "1,a 2,a 3,a");
}

#[tokio::test]
async fn a_file_is_its_path_and_its_deletion_vector() {
    let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
    table.append(ids("a", 0..5)).await.unwrap();
    table = delete_rows(&table, &[1]).await.unwrap().table;
    table.checkpoint().await.unwrap();
    table = delete_rows(&table, &[3]).await.unwrap().table;
    assert_eq!(rows(&table).await, "0,a 2,a 4,a");
    assert_eq!(table.plan(&Query::default()).await.unwrap().tasks[0].rows, Some(3));

    // Removing the file as it was without deletes leaves the present one.
    let stale = actions(&table, 2, "remove").await.remove(0);
    table = commit(&table, 4, &[json!({"remove": stale})]).await.unwrap();
    assert_eq!(rows(&table).await, "0,a 2,a 4,a");

    fails(delete_rows(&table, &[5]).await, "no row 5");
    assert_eq!(delete_rows(&table, &[1]).await.unwrap().version, None);
    table = delete_rows(&table, &[0, 2, 4]).await.unwrap().table;
    assert_eq!(table.plan(&Query::default()).await.unwrap().files_total, 0);
}

#[tokio::test]
async fn a_bad_deletion_vector_is_an_error() {
    let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
    table.append(ids("a", 0..5)).await.unwrap();
    delete_rows(&table, &[1]).await.unwrap();
    let add = actions(&table, 2, "add").await.remove(0);
    let damages = [
        ("cardinality", json!(2)),
        ("cardinality", json!(9)),
        ("offset", json!(2)),
        ("storageType", json!("x")),
        ("storageType", json!("i")),
        ("pathOrInlineDv", json!("é")),
    ];
    for (field, value) in damages {
        let mut add = add.clone();
        add["deletionVector"][field] = value;
        commit(&table, 2, &[json!({"add": add})]).await.unwrap();
        fails(read(table.location()).await, "deletion");
    }
    commit(&table, 2, &[json!({"add": add})]).await.unwrap();
    let name = listing(&table, "deletion_vector_").await.remove(0);
    table.location().join(&name).unwrap().delete().await.unwrap();
    fails(read(table.location()).await, &name);
}

#[tokio::test]
async fn a_refresh_reads_only_what_is_new() {
    let mut writer = three_appends().await;
    let mut reader = Table::open(writer.location()).await.unwrap();
    writer.append(ids("b", [4])).await.unwrap();
    log_file(&writer, 1, "json").delete().await.unwrap();
    reader.refresh().await.unwrap();
    assert_eq!(select(&reader, "id > 0").await, "1,a 2,a 3,a 4,b");
}

#[tokio::test]
async fn a_table_made_anew_is_not_taken_for_the_old_one() {
    let mut old = table(&[]).await;
    old.append(ids("a", [1])).await.unwrap();
    old.location().delete_all(listing(&old, "").await).await.unwrap();
    let mut new = table_at(old.location(), &[]).await;
    new.append(ids("b", [2])).await.unwrap();
    new.append(ids("b", [3])).await.unwrap();
    fails(old.append(ids("a", [4])).await, "replaced");
    old.refresh().await.unwrap();
    assert_eq!(rows(&old).await, "2,b 3,b");
}

#[tokio::test]
async fn positions_count_from_the_start_of_the_file_whatever_is_skipped() {
    let mut table = table(&[("delta.enableDeletionVectors", "true")]).await;
    table.write(ids("a", 100..200), WriteOptions::default().row_group_rows(10)).await.unwrap();
    table = delete_rows(&table, &[0, 1, 96]).await.unwrap().table;
    let query = filter("id >= 195").select(["id"]).row_positions("position");
    let plan = table.plan(&query).await.unwrap();
    assert_eq!(run(plan.clone()).await.unwrap(), "195,95 197,97 198,98 199,99");
    let mut stream = plan.scan().stream();
    while stream.try_next().await.unwrap().is_some() {}
    assert_eq!(stream.metrics().row_groups.read, 1);
}

#[tokio::test]
async fn a_version_without_a_schema_does_not_spoil_later_ones() {
    let table = three_appends().await;
    let metadata = actions(&table, 0, "metaData").await.remove(0);
    let mut bare = metadata.clone();
    bare.as_object_mut().unwrap().remove("schemaString");
    fails(commit(&table, 4, &[json!({"metaData": bare})]).await, "has no schema");
    let table = commit(&table, 5, &[json!({"metaData": metadata})]).await.unwrap();
    assert_eq!(rows(&table).await, "1,a 2,a 3,a");
}

#[tokio::test]
async fn a_compaction_that_is_not_reconciled_is_passed_over() {
    let mut table = three_appends().await;
    table.overwrite(ids("b", [4])).await.unwrap();
    let mut commits = Vec::new();
    for version in 3..=4 {
        commits.push(log_file(&table, version, "json").get().await.unwrap());
    }
    for _order in ["oldest first", "newest first"] {
        let compaction = log_file(&table, 3, "00000000000000000004.compacted.json");
        compaction.put(commits.concat().into()).await.unwrap();
        assert_eq!(read(table.location()).await.unwrap(), "4,b");
        commits.reverse();
    }
}
