//! What is particular to the SQLite catalog.

use std::fs;
use std::time::Duration;

use lakebed::ErrorKind::{Corrupt, InvalidInput, NotFound, Storage};
use lakebed::iceberg::catalog::{Catalog, CatalogOptions, NewTable, connect};
use lakebed::iceberg::spec::Properties;
use rusqlite::Connection;

use crate::common::{Site, files, kind, make_namespace, name, new_table, set};

#[tokio::test]
async fn reading_makes_no_file() {
    let site = Site::new();
    assert_eq!(kind(site.catalog().load_table(&name("n.t")).await), NotFound);
    assert!(!site.path("warehouse").exists());
}

#[tokio::test]
async fn bad_uris_and_files_are_named() {
    for uri in
        ["sqlite://host/a.db", "sqlite:///", "sqlite:///:memory:", "catalog.db", "thrift://a"]
    {
        assert_eq!(kind(connect(uri, CatalogOptions::default()).await), InvalidInput, "{uri}");
    }
    let site = Site::new();
    fs::create_dir(site.path("warehouse")).unwrap();
    fs::write(site.path("warehouse/catalog.db"), "id,name\n".repeat(100)).unwrap();
    let error = site.catalog().list_namespaces(None).await.unwrap_err();
    assert!(error.kind() == Corrupt && error.to_string().contains("catalog.db"), "{error}");
    assert_eq!(kind(site.catalog().initialize().await), Corrupt);
}

#[tokio::test]
async fn catalogs_in_one_file_are_apart() {
    let site = Site::new();
    let (ours, theirs) = (site.catalog(), site.catalog_with(site.options().name("other")));
    make_namespace(&ours, "n").await;
    let first = ours.create_table(&name("n.t"), &new_table()).await.unwrap();
    assert_eq!(theirs.list_namespaces(None).await.unwrap(), []);
    make_namespace(&theirs, "n").await;
    assert_ne!(theirs.create_table(&name("n.t"), &new_table()).await.unwrap().root, first.root);
}

#[tokio::test]
async fn a_table_goes_where_it_or_its_namespace_says() {
    let site = Site::new();
    let catalog = site.catalog_with(CatalogOptions::default());
    make_namespace(&catalog, "n").await;
    let error = catalog.create_table(&name("n.a"), &new_table()).await.unwrap_err();
    assert!(error.to_string().contains("--warehouse"), "{error}");

    let placed =
        NewTable { location: Some(site.path("here").display().to_string()), ..new_table() };
    assert_eq!(
        catalog.create_table(&name("n.a"), &placed).await.unwrap().metadata.location,
        site.url("here")
    );
    let properties = Properties::from([("location".into(), site.url("there"))]);
    catalog.update_namespace(&name("n.b").namespace, &properties, &[]).await.unwrap();
    let created = catalog.create_table(&name("n.b"), &new_table()).await.unwrap();
    assert_eq!(created.metadata.location, site.url("there/b"));
}

#[tokio::test]
async fn views_are_not_tables_and_the_older_layout_stays_as_it_is() {
    let site = Site::new();
    let catalog = site.catalog();
    make_namespace(&catalog, "n").await;
    let database = Connection::open(site.path("warehouse/catalog.db")).unwrap();
    database
        .execute("INSERT INTO iceberg_tables VALUES ('default', 'n', 'v', 'x', NULL, 'VIEW')", [])
        .unwrap();
    assert_eq!(catalog.list_tables(&name("n.v").namespace).await.unwrap(), []);
    assert_eq!(kind(catalog.drop_table(&name("n.v")).await), NotFound);
    assert!(catalog.create_table(&name("n.v"), &new_table()).await.is_err());

    database
        .execute_batch("DELETE FROM iceberg_tables; ALTER TABLE iceberg_tables DROP iceberg_type")
        .unwrap();
    let created = catalog.create_table(&name("n.t"), &new_table()).await.unwrap();
    let next = catalog.commit_table(&name("n.t"), &set("k", "v")).await.unwrap();
    let row = database.query_row("SELECT * FROM iceberg_tables", [], |row| {
        Ok((row.get(3)?, row.get(4)?, row.get_ref(5).is_ok()))
    });
    assert_eq!(row.unwrap(), (next.metadata_location, created.metadata_location, false));
}

#[tokio::test]
async fn a_locked_file_fails_a_commit_and_leaves_nothing() {
    let site = Site::new();
    make_namespace(&site.catalog(), "n").await;
    site.catalog().create_table(&name("n.t"), &new_table()).await.unwrap();
    let other = Connection::open(site.path("warehouse/catalog.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let hasty = site.catalog_with(site.options().timeout(Duration::from_millis(20)));
    assert_eq!(kind(hasty.commit_table(&name("n.t"), &set("k", "v")).await), Storage);
    assert_eq!(files(&site.path("warehouse/n/t")).await.len(), 1);
}

#[tokio::test]
async fn lost_metadata_is_damage_and_not_a_missing_table() {
    let site = Site::new();
    make_namespace(&site.catalog(), "n").await;
    site.catalog().create_table(&name("n.t"), &new_table()).await.unwrap();
    fs::remove_dir_all(site.path("warehouse/n")).unwrap();
    let error = site.catalog().load_table(&name("n.t")).await.unwrap_err();
    assert!(error.kind() == Corrupt && error.to_string().contains("metadata/00000-"), "{error}");
    site.catalog().drop_table(&name("n.t")).await.unwrap();
}

#[tokio::test]
async fn old_metadata_is_deleted_only_on_request() {
    let site = Site::new();
    let (catalog, table) = (site.catalog(), name("n.t"));
    make_namespace(&catalog, "n").await;
    catalog.create_table(&table, &new_table()).await.unwrap();
    let numbers_after = async |key, value| {
        catalog.commit_table(&table, &set(key, value)).await.unwrap();
        let names = files(&site.path("warehouse/n/t/metadata")).await;
        names.iter().map(|name| name[..5].parse().unwrap()).collect::<Vec<u32>>()
    };
    assert_eq!(numbers_after("write.metadata.previous-versions-max", "1").await, [0, 1]);
    assert_eq!(numbers_after("k", "v").await, [0, 1, 2]);
    assert_eq!(
        numbers_after("write.metadata.delete-after-commit.enabled", "true").await,
        [0, 2, 3]
    );
}
