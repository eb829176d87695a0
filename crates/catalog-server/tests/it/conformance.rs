//! What the `Catalog` trait promises, checked on SQLite and again through the client and server.

use lakebed::ErrorKind::{Conflict, InvalidInput, NotFound};
use lakebed::iceberg::catalog::{
    Catalog, CatalogOptions, Commit, Namespace, Requirement, TableName, connect,
};
use lakebed::iceberg::spec::Properties;

use crate::common::{Site, files, kind, make_namespace, name, new_table, set};

macro_rules! on_both {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            use super::*;

            #[tokio::test]
            async fn sqlite() {
                let site = Site::new();
                let uri = format!("sqlite:///{}", site.path("warehouse/catalog.db").display());
                $check(&*connect(&uri, site.options()).await.unwrap(), &site).await;
            }

            #[tokio::test]
            async fn rest() {
                let site = Site::new();
                let url = site.serve().await.url;
                $check(&*connect(&url, CatalogOptions::default()).await.unwrap(), &site).await;
            }
        }
    )*};
}

on_both! {
    namespaces_nest,
    namespaces_keep_properties,
    tables_are_created_renamed_dropped_and_registered,
    a_staged_table_exists_only_once_committed,
    a_failed_requirement_changes_nothing,
    concurrent_commits_all_land,
    names_stay_text,
    a_new_table_avoids_the_folders_of_others,
}

fn namespace(text: &str) -> Namespace {
    text.parse().unwrap()
}

async fn namespaces_nest(catalog: &dyn Catalog, _: &Site) {
    for it in ["a_", "a_.x", "a_.y.z", "ab.c", "A_.w"] {
        make_namespace(catalog, it).await;
    }
    let under = async |parent: Option<&str>| {
        let found = catalog.list_namespaces(parent.map(namespace).as_ref()).await;
        found.map(|found| found.iter().map(Namespace::to_string).collect::<Vec<_>>())
    };
    assert_eq!(under(None).await.unwrap(), ["A_", "a_", "ab"]);
    assert_eq!(under(Some("a_")).await.unwrap(), ["a_.x", "a_.y"]);
    assert_eq!(under(Some("a_.y")).await.unwrap(), ["a_.y.z"]);
    assert_eq!(kind(under(Some("a")).await), NotFound);
    assert_eq!(
        kind(catalog.create_namespace(&namespace("a_"), &Properties::new()).await),
        Conflict
    );
    let dotted = Namespace(vec!["a.b".into()]);
    assert_eq!(kind(catalog.create_namespace(&dotted, &Properties::new()).await), InvalidInput);

    assert_eq!(kind(catalog.drop_namespace(&namespace("a_")).await), Conflict);
    catalog.drop_namespace(&namespace("a_.x")).await.unwrap();
    assert_eq!(kind(catalog.drop_namespace(&namespace("a_.x")).await), NotFound);
}

async fn namespaces_keep_properties(catalog: &dyn Catalog, _: &Site) {
    let (sales, one) =
        (namespace("sales"), |key: &str| Properties::from([(key.into(), "é".into())]));
    catalog.create_namespace(&sales, &one("owner")).await.unwrap();
    assert_eq!(catalog.namespace_properties(&sales).await.unwrap(), one("owner"));
    catalog.update_namespace(&sales, &one("team"), &["owner".into()]).await.unwrap();
    assert_eq!(catalog.namespace_properties(&sales).await.unwrap(), one("team"));
    catalog
        .update_namespace(&sales, &Properties::new(), &["team".into(), "exists".into()])
        .await
        .unwrap();
    assert_eq!(catalog.namespace_properties(&sales).await.unwrap(), Properties::new());
    assert_eq!(kind(catalog.update_namespace(&namespace("other"), &one("a"), &[]).await), NotFound);
}

async fn tables_are_created_renamed_dropped_and_registered(catalog: &dyn Catalog, site: &Site) {
    let (orders, moved) = (name("sales.orders"), name("old.orders"));
    assert_eq!(kind(catalog.create_table(&orders, &new_table()).await), NotFound);
    make_namespace(catalog, "sales").await;
    let created = catalog.create_table(&orders, &new_table()).await.unwrap();
    assert_eq!(created.metadata.location, site.url("warehouse/sales/orders"));
    assert_eq!(catalog.load_table(&orders).await.unwrap().metadata, created.metadata);
    assert_eq!(kind(catalog.create_table(&orders, &new_table()).await), Conflict);
    assert_eq!(kind(catalog.drop_namespace(&orders.namespace).await), Conflict);

    assert_eq!(kind(catalog.rename_table(&orders, &moved).await), NotFound);
    make_namespace(catalog, "old").await;
    catalog.rename_table(&orders, &moved).await.unwrap();
    assert_eq!(kind(catalog.load_table(&orders).await), NotFound);
    assert_eq!(catalog.list_tables(&moved.namespace).await.unwrap(), [name("old.orders")]);

    catalog.drop_table(&moved).await.unwrap();
    assert_eq!(kind(catalog.drop_table(&moved).await), NotFound);
    assert_eq!(kind(catalog.commit_table(&moved, &set("k", "v")).await), NotFound);
    let file = created.metadata_location.unwrap();
    assert_eq!(catalog.register_table(&orders, &file).await.unwrap().metadata, created.metadata);
    assert_eq!(kind(catalog.register_table(&orders, &file).await), Conflict);
    assert_eq!(kind(catalog.register_table(&moved, &format!("{file}.gone")).await), InvalidInput);
    catalog.create_table(&moved, &new_table()).await.unwrap();
    assert_eq!(kind(catalog.rename_table(&orders, &moved).await), Conflict);
}

async fn a_staged_table_exists_only_once_committed(catalog: &dyn Catalog, site: &Site) {
    make_namespace(catalog, "n").await;
    let staged = catalog.stage_table(&name("n.t"), &new_table()).await.unwrap();
    assert_eq!(staged.metadata_location, None);
    assert_eq!(kind(catalog.load_table(&name("n.t")).await), NotFound);
    assert_eq!(files(&site.path("warehouse")).await, ["catalog.db"]);

    let create = Commit::create(&staged.metadata);
    assert_eq!(kind(catalog.commit_table(&name("absent.t"), &create).await), NotFound);
    let created = catalog.commit_table(&name("n.t"), &create).await.unwrap();
    assert_eq!(created.metadata.table_uuid, staged.metadata.table_uuid);
    assert_eq!(kind(catalog.commit_table(&name("n.t"), &create).await), Conflict);
    assert_eq!(files(&site.path("warehouse/n/t")).await.len(), 1);
}

async fn a_failed_requirement_changes_nothing(catalog: &dyn Catalog, _: &Site) {
    make_namespace(catalog, "n").await;
    let created = catalog.create_table(&name("n.t"), &new_table()).await.unwrap();
    let on_schema = |current_schema_id| Commit {
        requirements: vec![Requirement::AssertCurrentSchemaId { current_schema_id }],
        ..set("k", "v")
    };
    assert_eq!(kind(catalog.commit_table(&name("n.t"), &on_schema(1)).await), Conflict);
    assert_eq!(
        catalog.load_table(&name("n.t")).await.unwrap().metadata_location,
        created.metadata_location
    );
    let next = catalog.commit_table(&name("n.t"), &on_schema(0)).await.unwrap();
    assert_eq!(
        Some(&next.metadata.metadata_log[0].metadata_file),
        created.metadata_location.as_ref()
    );
    assert!(next.metadata_location.unwrap().contains("/metadata/00001-"));
}

async fn concurrent_commits_all_land(catalog: &dyn Catalog, site: &Site) {
    make_namespace(catalog, "n").await;
    catalog.create_table(&name("n.t"), &new_table()).await.unwrap();
    let commit = async |key| catalog.commit_table(&name("n.t"), &set(key, "v")).await.unwrap();
    tokio::join!(commit("a"), commit("b"), commit("c"), commit("d"));
    let table = catalog.load_table(&name("n.t")).await.unwrap();
    assert_eq!(Vec::from_iter(table.metadata.properties.keys()), ["a", "b", "c", "d"]);
    assert_eq!(files(&site.path("warehouse/n/t")).await.len(), 5, "a lost swap left its file");
}

async fn names_stay_text(catalog: &dyn Catalog, site: &Site) {
    let namespace = Namespace(vec!["a/b %2F+".into(), "'; DROP TABLE x; --&c=?#".into()]);
    catalog.create_namespace(&namespace, &Properties::new()).await.unwrap();
    let parent = Namespace(namespace.0[..1].to_vec());
    assert_eq!(
        catalog.list_namespaces(Some(&parent)).await.unwrap(),
        std::slice::from_ref(&namespace)
    );
    let table = |name: &str| TableName { namespace: namespace.clone(), name: name.into() };
    let tables = ["../../up", "a b", "a+b", "größe"].map(table);
    for table in &tables {
        let created = catalog.create_table(table, &new_table()).await.unwrap();
        assert_eq!(catalog.load_table(table).await.unwrap().metadata, created.metadata);
        let root = created.root.local_path().unwrap();
        assert_eq!(root.ancestors().nth(2).unwrap(), site.path("warehouse"));
        assert_eq!(files(&root).await.len(), 1);
    }
    assert_eq!(catalog.list_tables(&namespace).await.unwrap(), tables);
    for bad in ["", "..", "a\nb", &"x".repeat(256)] {
        assert_eq!(kind(catalog.create_table(&table(bad), &new_table()).await), InvalidInput);
    }
}

async fn a_new_table_avoids_the_folders_of_others(catalog: &dyn Catalog, site: &Site) {
    make_namespace(catalog, "n").await;
    let first = catalog.create_table(&name("n.t"), &new_table()).await.unwrap();
    catalog.rename_table(&name("n.t"), &name("n.backup")).await.unwrap();
    let second = catalog.create_table(&name("n.t"), &new_table()).await.unwrap();
    assert_eq!([first.root.name(), second.root.name()], ["t", "t-2"]);

    catalog.commit_table(&name("n.t"), &set("k", "v")).await.unwrap();
    catalog.drop_table(&name("n.t")).await.unwrap();
    std::fs::create_dir_all(site.path("warehouse/n/t-3/_delta_log")).unwrap();
    std::fs::write(site.path("warehouse/n/t-3/_delta_log/0.json"), "").unwrap();
    assert_eq!(catalog.create_table(&name("n.t"), &new_table()).await.unwrap().root.name(), "t-4");
}
