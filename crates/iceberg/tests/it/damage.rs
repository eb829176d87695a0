//! A damaged table gives an error that names the damage, and never fewer rows.

use lakebed_iceberg::ErrorKind;
use serde_json::json;

use crate::common::*;

#[tokio::test]
async fn a_missing_or_cut_off_file_is_named() {
    for version in ["2", "3"] {
        let mut table = table(&[("format-version", version)]).await;
        table.append(ids("a", [1, 2])).await.unwrap();
        let earlier = [files(&table, ".json").await, files(&table, ".text").await].concat();
        let first_list = table.snapshot().unwrap().manifest_list.clone().unwrap();
        let table = delete_rows(&table, &[0]).await.unwrap();
        for file in files(&table, "").await {
            if earlier.contains(&file) || file.to_string() == first_list {
                continue;
            }
            let (whole, name) = (file.get().await.unwrap(), file.name());
            // An Avro file is valid up to each of its sync markers.
            let marker = &whole[whole.len() - 16..];
            let blocks = (16..whole.len())
                .filter(|end| name.ends_with(".avro") && whole[..*end].ends_with(marker));
            for length in blocks.chain([0, 10]) {
                file.put(whole.slice(..length)).await.unwrap();
                let kind = fails(reread(&table).await, name).kind();
                assert!(kind == ErrorKind::Corrupt || !name.contains(".avro"), "{name}: {kind:?}");
            }
            if !name.ends_with(".json") {
                file.delete().await.unwrap();
                assert_eq!(fails(reread(&table).await, name).kind(), ErrorKind::NotFound);
            }
            file.put(whole).await.unwrap();
        }
        assert_eq!(reread(&table).await.unwrap(), "2,a");
    }
}

#[tokio::test]
async fn a_file_of_another_kind_is_not_an_empty_manifest() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let [manifest, list] = &files(&table, ".avro").await[..] else { panic!() };
    let manifest_bytes = manifest.get().await.unwrap();
    manifest.put(list.get().await.unwrap()).await.unwrap();
    fails(reread(&table).await, "not a manifest");
    list.put(manifest_bytes).await.unwrap();
    fails(reread(&table).await, "not a manifest list");
}

#[tokio::test]
async fn metadata_that_cannot_be_followed_is_refused() {
    let cases = [
        ("/format-version", json!(4), "format version 4"),
        ("/current-snapshot-id", json!(5), "no snapshot 5"),
        ("/current-schema-id", json!(5), "no schema 5"),
        ("/schemas/0/fields/0/type", json!("quaternion"), "unknown type `quaternion`"),
        ("/snapshots/0/manifest-list", json!(null), "names no manifests"),
    ];
    for (pointer, value, words) in cases {
        let mut table = table(&[]).await;
        table.append(ids("a", [1])).await.unwrap();
        _ = edit(&table, |it| *it.pointer_mut(pointer).unwrap() = value).await;
        fails(reread(&table).await, words);
    }
    let later = edit(&table(&[]).await, |it| *it = json!({ "format-version": 9 })).await;
    assert_eq!(
        fails(later, "v1.metadata.json: Iceberg format version 9").kind(),
        ErrorKind::Unsupported
    );
}
