//! Protocols, features and the properties that turn them on.

use lakebed_delta::{Alter, ErrorKind, Table};
use serde_json::{Value, json};

use crate::common::*;

/// A table at writer version 6 whose column `id` has the given metadata.
pub async fn with_column_metadata(column: Value) -> Table {
    let table = table(&[]).await;
    let mut metadata = actions(&table, 0, "metaData").await.remove(0);
    let mut schema: Value = metadata["schemaString"].as_str().unwrap().parse().unwrap();
    schema["fields"][0]["metadata"] = column;
    metadata["schemaString"] = schema.to_string().into();
    let protocol = json!({"minReaderVersion": 1, "minWriterVersion": 6});
    commit(&table, 1, &[json!({"metaData": metadata}), json!({"protocol": protocol})])
        .await
        .unwrap()
}

fn protocol(reader: &[&str], writer: &[&str]) -> Value {
    json!({"protocol": {
        "minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": reader, "writerFeatures": writer,
    }})
}

#[tokio::test]
async fn an_unknown_reader_feature_is_refused_by_name() {
    let table = table(&[]).await;
    let error =
        fails(commit(&table, 1, &[protocol(&["teleport"], &["teleport"])]).await, "teleport");
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let future = json!({"protocol": {"minReaderVersion": 4, "minWriterVersion": 8}});
    fails(commit(&table, 1, &[future]).await, "reader version 4");
}

#[tokio::test]
async fn an_unknown_writer_feature_makes_the_table_read_only() {
    let mut stale = table(&[]).await;
    stale.append(ids("a", [1])).await.unwrap();
    let mut table =
        commit(&stale, 2, &[protocol(&[], &["rowTracking", "appendOnly"])]).await.unwrap();
    assert_eq!(rows(&table).await, "1,a");
    fails(
        table.append(ids("a", [2])).await,
        "read-only: it needs writer features that are not supported: rowTracking",
    );
    fails(table.alter(Alter::default().describe("x")).await, "read-only");
    fails(table.checkpoint().await, "read-only");
    fails(table.clean_log().await, "read-only");
    fails(stale.append(ids("a", [2])).await, "changed the table's protocol");
}

#[tokio::test]
async fn computed_columns_count_only_where_a_column_uses_them() {
    with_column_metadata(json!({})).await.append(ids("a", [1])).await.unwrap();
    for (key, feature) in [
        ("delta.generationExpression", "generatedColumns"),
        ("delta.identity.start", "identityColumns"),
        ("CURRENT_DEFAULT", "allowColumnDefaults"),
    ] {
        let mut table = with_column_metadata(json!({key: "1"})).await;
        fails(
            table.append(ids("a", [1])).await,
            &format!("`id` uses the writer feature {feature}"),
        );
    }
}

#[tokio::test]
async fn a_property_turns_its_feature_on() {
    let mut table = table(&[]).await;
    let protocol = |table: &Table| serde_json::to_value(table.protocol()).unwrap();
    assert_eq!(protocol(&table), json!({"minReaderVersion": 1, "minWriterVersion": 2}));
    table.alter(Alter::default().set("delta.enablechangedatafeed", "TRUE")).await.unwrap();
    assert_eq!(protocol(&table), json!({"minReaderVersion": 1, "minWriterVersion": 4}));
    assert_eq!(table.properties()["delta.enableChangeDataFeed"], "true");

    table.append(ids("a", [1, 2])).await.unwrap();
    fails(delete_rows(&table, &[0]).await, "delta.enableDeletionVectors");
    table.alter(Alter::default().set("delta.enableDeletionVectors", "true")).await.unwrap();
    assert_eq!(protocol(&table)["readerFeatures"], json!(["deletionVectors"]));
    assert!(
        protocol(&table)["writerFeatures"].as_array().unwrap().contains(&json!("changeDataFeed"))
    );
    assert_eq!(rows(&delete_rows(&table, &[0]).await.unwrap().table).await, "2,a");
}

#[tokio::test]
async fn a_bad_property_is_refused() {
    let mut table = table(&[]).await;
    for (key, value, why) in [
        ("delta.enableDeletionVector", "true", "unknown Delta property"),
        ("delta.appendOnly", "yes", "true or false"),
        ("delta.checkpointInterval", "0", "from 1"),
        ("delta.logRetentionDuration", "soon", "interval"),
        ("delta.dataSkippingStatsColumns", "id,idd", "no column `idd`"),
        ("delta.enableRowTracking", "true", "not supported"),
        ("delta.feature.clustering", "supported", "not supported"),
        ("delta.columnMapping.mode", "id", "from none to name"),
        ("delta.columnMapping.maxColumnId", "1", "kept by the table"),
    ] {
        fails(table.alter(Alter::default().set(key, value)).await, why);
    }
    assert_eq!(Table::open(table.location()).await.unwrap().version(), 0);
}

#[tokio::test]
async fn domains_are_kept_and_removed() {
    fails(
        table(&[]).await.transaction("SET").unwrap().set_domain("a", Some("1")),
        "domainMetadata",
    );
    let table = table(&[("delta.feature.domainMetadata", "supported")]).await;
    let set = |table: &Table, value| {
        let mut transaction = table.transaction("SET").unwrap();
        fails(transaction.set_domain("delta.clustering", value), "belongs to the protocol");
        transaction.set_domain("a", value).unwrap();
        transaction.commit()
    };
    let first = set(&table, Some("1")).await.unwrap().table;
    assert_eq!(first.domain("a"), Some("1"));
    fails(set(&table, Some("2")).await, "also changed the domain `a`");
    set(&first, None).await.unwrap();
    assert_eq!(Table::open(table.location()).await.unwrap().domain("a"), None);
}
