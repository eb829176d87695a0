//! Finding a table's current metadata, and when that is enough to write to it.

use lakebed_iceberg::catalog::metadata_file;
use lakebed_iceberg::{ErrorKind, Location, Table};

use crate::common::*;

#[tokio::test]
async fn the_version_hint_is_only_a_hint() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let hint = table.location().join("metadata/version-hint.text").unwrap();
    for text in ["1", "99", "", "nonsense"] {
        hint.put(text.into()).await.unwrap();
        assert_eq!(reread(&table).await.unwrap(), "1,a");
    }
    assert_eq!(
        fails(Table::open(Location::memory()).await, "no Iceberg table").kind(),
        ErrorKind::NotFound
    );
}

#[tokio::test]
async fn gzipped_metadata_is_read_and_written() {
    let mut table = table(&[("write.metadata.compression-codec", "gzip")]).await;
    table.append(ids("a", [1])).await.unwrap();
    assert_eq!(files(&table, ".gz.metadata.json").await[1].get().await.unwrap()[..2], [0x1f, 0x8b]);
    assert_eq!(reread(&table).await.unwrap(), "1,a");
}

#[tokio::test]
async fn a_moved_table_is_read_from_where_it_lies_and_is_read_only() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    let mut table = create(&Location::from_path(&old).unwrap(), ID_P, "p", &[]).await;
    table.append(ids("a", [1, 2])).await.unwrap();
    delete_rows(&table, &[0]).await.unwrap();
    std::fs::rename(&old, &new).unwrap();
    let mut moved = Table::open(new.as_path()).await.unwrap();
    assert_eq!(rows(&moved).await, "2,a");
    fails(moved.append(ids("a", [3])).await, "here it is read-only");

    std::os::unix::fs::symlink(&new, &old).unwrap();
    let mut linked = Table::open(old.as_path()).await.unwrap();
    linked.append(ids("a", [3])).await.unwrap();
    assert_eq!(rows(&linked).await, "2,a 3,a");
}

#[tokio::test]
async fn a_table_opened_by_a_metadata_file_is_read_only() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let file = metadata_file(&table);
    table.append(ids("a", [2])).await.unwrap();
    let mut opened = Table::open(&file).await.unwrap();
    assert_eq!(rows(&opened).await, "1,a");
    fails(opened.append(ids("a", [3])).await, "opened by a metadata file");
}

#[tokio::test]
async fn a_table_that_a_catalog_owns_is_read_only_by_path() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let write = || metadata_file::write(table.location(), table.metadata(), None);
    let (_, recorded) = write().await.unwrap();
    let mut opened = Table::open(table.location()).await.unwrap();
    assert_eq!((&*rows(&opened).await, opened.metadata_location()), ("1,a", Some(&*recorded)));
    fails(opened.append(ids("a", [2])).await, "--catalog");
    write().await.unwrap();
    fails(Table::open(table.location()).await, "may be current");
}

#[tokio::test]
async fn among_files_with_no_number_the_hint_decides() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    let stems = ["99999999-f963-4440-be72-e527021aea8a", "0420c3c1-f963-4440-be72-e527021aea8a"];
    let folder = table.location().join("metadata").unwrap();
    for (file, stem) in files(&table, ".json").await.iter().zip(stems) {
        folder
            .join(&format!("{stem}.metadata.json"))
            .unwrap()
            .put(file.get().await.unwrap())
            .await
            .unwrap();
        file.delete().await.unwrap();
    }
    fails(reread(&table).await, "may be current");
    folder.join("version-hint.text").unwrap().put(format!("{}\n", stems[1]).into()).await.unwrap();
    assert_eq!(reread(&table).await.unwrap(), "1,a");
}

#[tokio::test]
async fn a_stalled_writer_does_not_take_a_number_that_was_freed() {
    let mut table = table(&[]).await;
    let mut stalled = table.clone();
    table.append(ids("a", [1])).await.unwrap();
    let second = metadata_file(&table);
    table.append(ids("a", [2])).await.unwrap();
    second.delete().await.unwrap();
    stalled.append(ids("a", [3])).await.unwrap();
    assert_eq!(reread(&table).await.unwrap(), "1,a 2,a 3,a");
}
