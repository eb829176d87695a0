//! What is written into the metadata tree, and how it stays small.

use lakebed_avro::{Decoder, Reader, Select, Value};
use lakebed_iceberg::{At, Location, Table};
use serde_json::json;

use crate::common::*;

/// The map with this id in a table's only manifest entry, with counts in decimal and bounds in hex.
async fn metrics(table: &Table, id: i32) -> String {
    let bytes = files(table, "-m0.avro").await[0].get().await.unwrap();
    let (mut reader, mut items) = (Reader::new(&bytes[..]).unwrap(), Vec::new());
    let decoder = Decoder::new(reader.schema(), [Select::id(2).then_id(id)]).unwrap();
    let read = reader.for_each(&decoder, |values| {
        for (key, value) in values[0].entries()?.map(Result::unwrap) {
            let value = match value {
                Value::Bytes(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
                count => count.long()?.unwrap().to_string(),
            };
            items.push(format!("{}={value}", key.int()?.unwrap()));
        }
        Ok(())
    });
    read.map(|()| items.join(" ")).unwrap()
}

#[tokio::test]
async fn metrics_are_true_and_follow_their_modes() {
    let columns = "d:decimal(9,2),f:float,s:string,secret:int,quiet:int";
    let modes = [
        ("write.metadata.metrics.default", "truncate(2)"),
        ("write.metadata.metrics.column.secret", "counts"),
        ("write.metadata.metrics.column.quiet", "none"),
    ];
    let mut table = create(&Location::memory(), columns, "", &modes).await;
    let rows = json!([
        ["14.20", 1.0, "abc", 1, 1],
        ["-0.01", "NaN", "azz", null, 1],
        [null, 2.0, null, null, 1]
    ]);
    table.append([batch(columns, rows)]).await.unwrap();
    assert_eq!(metrics(&table, 109).await, "1=3 2=3 3=3 4=3");
    assert_eq!(metrics(&table, 110).await, "1=1 2=0 3=1 4=2");
    assert_eq!(metrics(&table, 137).await, "2=1");
    assert_eq!(metrics(&table, 125).await, "1=ff 2=0000803f 3=6162");
    assert_eq!(metrics(&table, 128).await, "1=058c 2=00000040 3=617b");
}

#[tokio::test]
async fn small_manifests_are_merged_and_the_log_is_trimmed() {
    let settings = [
        ("commit.manifest.min-count-to-merge", "4"),
        ("write.metadata.previous-versions-max", "3"),
    ];
    let mut table = table(&settings).await;
    table.append(ids("a", [-1, 0])).await.unwrap();
    let mut table = delete_rows(&table, &[0]).await.unwrap();
    let early = At::Version(table.version().unwrap());
    for id in 1..12 {
        table.append(ids("a", [id])).await.unwrap();
        assert!(pruned(&table, "true").await.0 <= 5);
    }
    assert_eq!(rows(&table).await, Vec::from_iter((0..12).map(|id| format!("{id},a"))).join(" "));
    assert_eq!(
        (pruned(&table, "id = 3").await.1, &*rows(&table.at(early).unwrap()).await),
        (1, "0,a")
    );
    let log =
        Vec::from_iter(table.metadata().metadata_log.iter().map(|entry| &entry.metadata_file));
    assert_eq!(
        json!(log),
        json!([11, 12, 13].map(|version| format!("memory:///metadata/v{version}.metadata.json")))
    );
}

#[tokio::test]
async fn merging_can_be_turned_off() {
    let mut table = table(&[
        ("commit.manifest.min-count-to-merge", "2"),
        ("commit.manifest-merge.enabled", "false"),
    ])
    .await;
    for id in 0..4 {
        table.append(ids("a", [id])).await.unwrap();
    }
    assert_eq!(pruned(&table, "true").await, (4, 4));
}

#[tokio::test]
async fn local_files_are_recorded_as_uris_with_nothing_escaped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap().join("my %41 table");
    let mut table =
        create(&Location::from_path(&path).unwrap(), ID_P, "p", &[PLAIN_MANIFESTS]).await;
    table.append(ids("x/y", [1])).await.unwrap();
    assert_eq!(table.metadata().location, format!("file://{}", path.display()));
    let manifest = files(&table, "-m0.avro").await[0].get().await.unwrap();
    let manifest = String::from_utf8_lossy(&manifest);
    assert!(
        manifest.contains(&format!("file://{}/data/p=x%2Fy/", path.display()))
            && manifest.contains("PARQUET")
    );
    assert_eq!(reread(&table).await.unwrap(), "1,x/y");
    assert_eq!(std::fs::read_to_string(path.join("metadata/version-hint.text")).unwrap(), "2");
}
