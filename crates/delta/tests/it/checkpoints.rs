//! Checkpoints, the hint that points to them, and log clean-up.

use lakebed_delta::partition::ParquetFile;
use lakebed_delta::{Alter, At, ErrorKind, Mode, Query, Table, WriteOptions};

use crate::common::*;

const EVERY_THIRD: (&str, &str) = ("delta.checkpointInterval", "3");
const SEVEN: &str = "1,a 2,a 3,a 4,a 5,a 6,a 7,a";

async fn seven_appends(properties: &[(&str, &str)]) -> Table {
    let mut table = table(properties).await;
    for id in 1..=7 {
        let committed = table.append(ids("a", [id])).await.unwrap();
        assert!(committed.upkeep_error.is_none(), "{:?}", committed.upkeep_error);
    }
    table
}

async fn forget_commits(table: &Table, before: u64) -> Table {
    for version in 0..before {
        log_file(table, version, "json").delete().await.unwrap();
    }
    Table::open(table.location()).await.unwrap()
}

async fn checkpoint_file(table: &Table, version: u64) -> ParquetFile {
    ParquetFile::open(&log_file(table, version, "checkpoint.parquet")).await.unwrap()
}

#[tokio::test]
async fn checkpoints_come_at_the_interval_and_hold_the_whole_state() {
    let mut table = table(&[EVERY_THIRD, ("delta.feature.domainMetadata", "supported")]).await;
    table.write(ids("a", [1]), WriteOptions::default().app_version("job", 5)).await.unwrap();
    let mut transaction = table.transaction("SET").unwrap();
    transaction.set_domain("org.example", Some("{}")).unwrap();
    table = transaction.commit().await.unwrap().table;
    for id in 3..=7 {
        table.append(ids("b", [id])).await.unwrap();
    }
    let mut checkpoints = listing(&table, "_delta_log").await;
    checkpoints.retain(|path| path.ends_with(".parquet"));
    assert_eq!(checkpoints.len(), 2);
    let hint = table.location().join("_delta_log/_last_checkpoint").unwrap().get().await.unwrap();
    assert_eq!(hint, r#"{"version":6,"size":9}"#);

    let opened = forget_commits(&table, 7).await;
    assert_eq!(rows(&opened).await, "1,a 3,b 4,b 5,b 6,b 7,b");
    assert_eq!((opened.app_version("job"), opened.domain("org.example")), (Some(5), Some("{}")));
    assert_eq!((opened.metadata(), opened.protocol()), (table.metadata(), table.protocol()));
    assert_eq!(files_read(&opened, "id = 4").await, 1);
}

#[tokio::test]
async fn a_bad_hint_or_checkpoint_is_passed_over() {
    let table = seven_appends(&[EVERY_THIRD]).await;
    let hint = table.location().join("_delta_log/_last_checkpoint").unwrap();
    for text in
        ["", "{\"vers", "{\"version\":3}", "{\"version\":4}", "{\"version\":99}", "{\"version\":6}"]
    {
        hint.put(text.into()).await.unwrap();
        assert_eq!(read(table.location()).await.unwrap(), SEVEN, "{text}");
    }
    // One part of two, holding the older checkpoint's rows.
    let older = log_file(&table, 3, "checkpoint.parquet").get().await.unwrap();
    log_file(&table, 7, "checkpoint.0000000001.0000000002.parquet")
        .put(older.clone())
        .await
        .unwrap();
    assert_eq!(read(table.location()).await.unwrap(), SEVEN);

    log_file(&table, 6, "checkpoint.parquet").put(older.slice(..100)).await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), SEVEN);
    log_file(&table, 5, "json").delete().await.unwrap();
    let error = fails(read(table.location()).await, "6.checkpoint.parquet");
    assert!(error.to_string().contains("version 5"), "{error}");
}

#[tokio::test]
async fn v2_checkpoints_keep_their_files_in_a_sidecar() {
    let table = seven_appends(&[EVERY_THIRD, ("delta.checkpointPolicy", "v2")]).await;
    assert_eq!(table.protocol().reader_features, Some(vec!["v2Checkpoint".into()]));
    let sidecars = listing(&table, "_delta_log/_sidecars").await;
    assert_eq!(sidecars.len(), 2);
    assert_eq!(rows(&forget_commits(&table, 4).await).await, SEVEN);
    table.location().join(&sidecars[1]).unwrap().delete().await.unwrap();
    assert_eq!(read(table.location()).await.unwrap(), SEVEN);
}

#[tokio::test]
async fn statistics_can_be_kept_as_structs_only() {
    let as_struct = ("delta.checkpoint.writeStatsAsStruct", "true");
    let table =
        seven_appends(&[EVERY_THIRD, as_struct, ("delta.checkpoint.writeStatsAsJson", "false")])
            .await;
    let file = checkpoint_file(&table, 6).await;
    let typed =
        Query::default().select(["add.partitionValues_parsed.p", "add.stats_parsed.maxValues.id"]);
    let typed = run(file.plan(&typed).unwrap()).await.unwrap();
    assert!(
        typed.contains("{partitionValues_parsed: {p: a}, stats_parsed: {maxValues: {id: 2}}}")
            || typed
                .contains("{stats_parsed: {maxValues: {id: 2}}, partitionValues_parsed: {p: a}}"),
        "{typed}"
    );
    fails(file.plan(&Query::default().select(["add.stats"])), "no column");
    let opened = forget_commits(&table, 7).await;
    assert_eq!(files_read(&opened, "id = 2").await, 1);
    assert_eq!(opened.plan(&Query::default()).await.unwrap().tasks[0].rows, Some(1));
}

#[tokio::test]
async fn tombstones_last_until_they_expire() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.write(ids("a", [2]), WriteOptions::default().mode(Mode::Overwrite)).await.unwrap();
    let mut tombstones = Vec::new();
    for retention in ["1 day", "2 days", "0 seconds"] {
        table
            .alter(Alter::default().set("delta.deletedFileRetentionDuration", retention))
            .await
            .unwrap();
        table.checkpoint().await.unwrap();
        tombstones.push(checkpoint_file(&table, table.version()).await.metadata().rows() - 3);
    }
    assert_eq!(tombstones, [1, 1, 0]);
    assert_eq!(rows(&table).await, "2,a");
}

#[tokio::test]
async fn clean_up_keeps_a_checkpoint_at_or_before_the_oldest_retained_version() {
    let folder = tempfile::tempdir().unwrap();
    let root = lakebed_delta::Location::from_path(folder.path()).unwrap();
    let mut table = table_at(&root, &[EVERY_THIRD]).await;
    for id in 1..=7 {
        table.append(ids("a", [id])).await.unwrap();
    }
    assert_eq!(table.clean_log().await.unwrap(), 0);
    for version in 0..=5 {
        crate::time_travel::set_time(&table, version, 1000);
    }
    assert_eq!(table.clean_log().await.unwrap(), 3);
    assert_eq!(rows(&table.at(At::Version(5)).await.unwrap()).await, "1,a 2,a 3,a 4,a 5,a");
    let error = fails(table.at(At::Version(2)).await, "versions 3 to 7");
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_stalled_writer_does_not_take_a_number_that_clean_up_freed() {
    let mut table = table(&[EVERY_THIRD, ("delta.logRetentionDuration", "0 seconds")]).await;
    let (mut appender, mut overwriter) = (table.clone(), table.clone());
    for id in 1..=4 {
        table.append(ids("a", [id])).await.unwrap();
    }
    assert!(log_file(&table, 1, "json").head().await.unwrap().is_none());
    assert_eq!(appender.append(ids("a", [5])).await.unwrap().version, Some(5));
    assert_eq!(
        fails(overwriter.overwrite(ids("a", [6])).await, "cleaned up").kind(),
        ErrorKind::Conflict
    );
    assert_eq!(read(table.location()).await.unwrap(), "1,a 2,a 3,a 4,a 5,a");
}

#[tokio::test]
async fn clean_up_can_be_switched_off() {
    let never = ("delta.enableExpiredLogCleanup", "false");
    let table =
        seven_appends(&[EVERY_THIRD, ("delta.logRetentionDuration", "0 seconds"), never]).await;
    assert_eq!(table.history(None).await.unwrap().len(), 8);
}

#[tokio::test]
async fn a_writer_whose_checkpoint_was_cleaned_up_still_writes_the_next() {
    let mut table =
        seven_appends(&[EVERY_THIRD, ("delta.logRetentionDuration", "0 seconds")]).await;
    let mut follower = table.clone();
    for id in 8..=11 {
        table.append(ids("a", [id])).await.unwrap();
        // An empty append moves the follower along without reloading it.
        follower.append([]).await.unwrap();
    }
    let committed = follower.append(ids("a", [12])).await.unwrap();
    assert!(committed.upkeep_error.is_none(), "{:?}", committed.upkeep_error);
    assert_eq!(checkpoint_file(&follower, 12).await.metadata().rows(), 14);
}

#[tokio::test]
async fn a_v2_checkpoint_cut_between_lines_is_passed_over() {
    let table = seven_appends(&[EVERY_THIRD, ("delta.checkpointPolicy", "v2")]).await;
    let [path] = &listing(&table, &format!("_delta_log/{:020}.checkpoint", 6)).await[..] else {
        panic!("not one checkpoint");
    };
    let file = table.location().join(path).unwrap();
    let whole = file.get().await.unwrap();
    for end in (1..whole.len()).filter(|end| whole[end - 1] == b'\n') {
        file.put(whole.slice(..end)).await.unwrap();
        assert_eq!(read(table.location()).await.unwrap(), SEVEN, "cut at {end}");
    }
}
