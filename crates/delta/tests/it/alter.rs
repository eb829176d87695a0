//! Schema evolution without rewriting data.

use lakebed_delta::core::parse_type;
use lakebed_delta::{Alter, At, Location, Table};
use serde_json::json;

use crate::common::*;

fn upgrade() -> Alter {
    Alter::default().upgrade_protocol(true)
}

fn add(name: &str, data_type: &str) -> Alter {
    Alter::default().add_column(name, parse_type(data_type).unwrap())
}

fn widen(name: &str, data_type: &str) -> Alter {
    upgrade().widen_column(name, parse_type(data_type).unwrap())
}

#[tokio::test]
async fn old_rows_read_an_added_column_as_null() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1])).await.unwrap();
    table.alter(add("note", "string")).await.unwrap();
    table.append([batch("id:long,p:string,note:string", json!([[2, "a", "hi"]]))]).await.unwrap();
    assert_eq!(rows(&table).await, "1,a,null 2,a,hi");
    assert_eq!(select(&table, "note IS NULL").await, "1,a,null");
    assert_eq!(rows(&table.at(At::Version(1)).await.unwrap()).await, "1,a");
    assert_eq!(table.protocol().min_reader_version, 1);
}

#[tokio::test]
async fn a_change_that_locks_readers_out_needs_leave() {
    let mut table = table_of(batch("a:int,b:int", json!([[1, 2]]))).await;
    for (change, feature) in [
        (Alter::default().rename_column("a", "c"), "columnMapping"),
        (Alter::default().drop_column("a"), "columnMapping"),
        (widen("a", "long").upgrade_protocol(false), "typeWidening"),
        (add("t", "timestamp_ntz"), "timestampNtz"),
    ] {
        let error = fails(table.alter(change).await, "--upgrade-protocol");
        assert!(error.to_string().contains(feature), "{error}");
    }
    table.alter(upgrade().rename_column("a", "c")).await.unwrap();
    table.alter(Alter::default().drop_column("b")).await.unwrap();
    assert_eq!((table.protocol().min_reader_version, table.protocol().min_writer_version), (2, 5));
}

#[tokio::test]
async fn a_dropped_column_does_not_come_back_under_its_name() {
    let mut table = table_of(batch("id:int,a:int", json!([[1, 10]]))).await;
    table.alter(upgrade().drop_column("a")).await.unwrap();
    table.alter(add("a", "int")).await.unwrap();
    table.append([batch("id:int,a:int", json!([[2, 20]]))]).await.unwrap();
    assert_eq!(rows(&table).await, "1,null 2,20");
    assert_eq!(select(&table, "a IS NULL").await, "1,null");
    assert_eq!(select(&table, "a = 10").await, "");
    assert_eq!(table.properties()["delta.columnMapping.maxColumnId"], "3");
}

#[tokio::test]
async fn statistics_and_partition_values_follow_physical_names() {
    for mode in ["none", "name", "id"] {
        let mut table =
            table(&[("delta.columnMapping.mode", mode), ("delta.dataSkippingStatsColumns", "id")])
                .await;
        table.append(ids("a", [1])).await.unwrap();
        let swap =
            upgrade().rename_column("id", "x").rename_column("p", "id").rename_column("x", "p");
        table.alter(swap).await.unwrap();
        table.append([batch("p:long,id:string", json!([[2, "b"]]))]).await.unwrap();
        table.checkpoint().await.unwrap();
        assert_eq!(rows(&table).await, "1,a 2,b");
        assert_eq!(table.partition_columns(), ["id"]);
        for (sql, row) in [("p = 1", "1,a"), ("p = 2", "2,b"), ("id = 'b'", "2,b")] {
            assert_eq!(
                (select(&table, sql).await.as_str(), files_read(&table, sql).await),
                (row, 1)
            );
        }
    }
}

#[tokio::test]
async fn nested_fields_are_added_renamed_dropped_and_widened() {
    let columns = "s:struct<a:int,b:int>,l:array<struct<x:int>>,m:map<string,int>";
    let mut table =
        table_of(batch(columns, json!([[{"a": 1, "b": 2}, [{"x": 3}], {"k": 4}]]))).await;
    for change in [
        add("l.element.y", "string"),
        upgrade().rename_column("s.a", "s.c").drop_column("S.b").rename_column("l.element.x", "z"),
        widen("s.c", "long"),
        widen("m.value", "double"),
        widen("l.element.z", "decimal(12,1)"),
        add("s.b", "int"),
    ] {
        table.alter(change).await.unwrap();
    }
    assert_eq!(rows(&table).await, "{c: 1, b: null},[{z: 3.0, y: null}],{k: 4.0}");
    assert_eq!((files_read(&table, "s.c = 1").await, files_read(&table, "s.c = 2").await), (1, 0));
    let change = r#"{"fromType":"integer","toType":"double","fieldPath":"value"}"#;
    assert!(table.metadata().schema_string.contains(change));
}

#[tokio::test]
async fn a_widened_partition_column_keeps_its_values() {
    let rows_in = batch("id:int,day:date", json!([[1, "2024-02-29"]]));
    let mut table =
        Table::create(Location::memory(), rows_in.schema()).partition_by(["day"]).await.unwrap();
    table.append([rows_in]).await.unwrap();
    table.alter(widen("day", "timestamp_ntz")).await.unwrap();
    assert_eq!(select(&table, "day < '2024-02-29 00:00:01'").await, "1,2024-02-29T00:00:00");
}

#[tokio::test]
async fn impossible_changes_are_refused() {
    let mut table = table(&[]).await;
    for (change, why) in [
        (add("ID", "int"), "already a column `id`"),
        (upgrade().rename_column("id", "P"), "already a column `p`"),
        (upgrade().rename_column("idd", "x"), "no column `idd`"),
        (upgrade().drop_column("p"), "partition column `p`"),
        (upgrade().drop_column("id"), "not a partition column"),
        (add("id.x", "int"), "no struct `id`"),
        (add("adress.zip", "int"), "no struct `adress`"),
        (upgrade().rename_column("id", "s.id"), "cannot move"),
        (widen("id", "float"), "Delta widens long to a decimal with at least 20"),
        (widen("id", "int"), "from long to integer"),
        (widen("id", "double"), "from long to double"),
        (widen("id", "decimal(19,0)"), "from long to decimal(19,0)"),
        (widen("id.element", "long"), "no column"),
    ] {
        fails(table.alter(change).await, why);
    }
}

#[tokio::test]
async fn an_unsupported_type_change_in_the_schema_is_refused() {
    let table = table(&[]).await;
    let mut metadata = actions(&table, 0, "metaData").await.remove(0);
    let history = r#""metadata":{"delta.typeChanges":[{"fromType":"string","toType":"long"}]}"#;
    metadata["schemaString"] =
        metadata["schemaString"].as_str().unwrap().replacen(r#""metadata":{}"#, history, 1).into();
    fails(
        commit(&table, 1, &[json!({"metaData": metadata})]).await,
        "`id` was changed from string to long",
    );
}

#[tokio::test]
async fn descriptions_and_properties_are_kept() {
    let mut table = table(&[("owner", "sales")]).await;
    table
        .alter(Alter::default().describe("Orders").describe_column("id", "The \"key\""))
        .await
        .unwrap();
    let opened = Table::open(table.location()).await.unwrap();
    assert_eq!(
        (opened.description(), opened.properties()["owner"].as_str()),
        (Some("Orders"), "sales")
    );
    assert_eq!(opened.schema().field(0).metadata().get("comment").unwrap(), "The \"key\"");
    assert_eq!(table.alter(Alter::default().describe("Orders")).await.unwrap().version, None);
}

#[tokio::test]
async fn a_name_in_backquotes_may_hold_a_dot() {
    let mut table = table_of(batch("a:int", json!([[1]]))).await;
    table.alter(add("`a.b`", "int")).await.unwrap();
    table.alter(upgrade().rename_column("a.b", "`x,y.z`")).await.unwrap();
    assert_eq!(table.schema().field(1).name(), "x,y.z");
    table.alter(Alter::default().set("delta.dataSkippingStatsColumns", "`x,y.z`")).await.unwrap();
}

#[tokio::test]
async fn a_user_defined_type_outlives_changes_to_other_columns() {
    let table = table(&[]).await;
    let mut metadata = actions(&table, 0, "metaData").await.remove(0);
    let udt = r#"{"type":"udt","class":"org.example.Key","sqlType":"long"}"#;
    metadata["schemaString"] =
        metadata["schemaString"].as_str().unwrap().replace(r#""long""#, udt).into();
    let mut table = commit(&table, 1, &[json!({"metaData": metadata})]).await.unwrap();
    table.alter(add("note", "string")).await.unwrap();
    assert!(table.metadata().schema_string.contains(udt));
}
