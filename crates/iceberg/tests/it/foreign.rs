//! What other engines write and this crate does not.

use arrow_schema::DataType;
use lakebed_iceberg::partition::{ColumnMapping, FileWriter, Resources, WriteSpec};
use lakebed_iceberg::{Location, Table, WriteOptions};
use serde_json::{Value, json};

use crate::common::*;

fn optional(id: i32, name: &str, field_type: &str) -> Value {
    json!({ "id": id, "name": name, "type": field_type, "required": false })
}

/// Adds a field to the list at `pointer` in the first schema.
fn add_field(metadata: &mut Value, pointer: &str, field: Value) {
    metadata["last-column-id"] = field["id"].clone();
    metadata["schemas"][0].pointer_mut(pointer).unwrap().as_array_mut().unwrap().push(field);
}

fn with_defaults(mut field: Value, initial: Value, write: Value) -> Value {
    (field["initial-default"], field["write-default"]) = (initial, write);
    field
}

#[tokio::test]
async fn a_column_is_resolved_by_id_partition_name_mapping_default_and_null() {
    let mut table = create(
        &Location::memory(),
        "p:string,a:int",
        "p",
        &[("write.metadata.metrics.default", "none")],
    )
    .await;
    table.append([batch("p:string,a:int", json!([["x", 1]]))]).await.unwrap();
    table.append([batch("p:string,a:int", json!([["y", 2]]))]).await.unwrap();
    // The second file becomes one from a Hive table: no ids, no partition column, older names.
    let hive = batch("old_a:int,b:int,c:int", json!([[20, 21, 22]]));
    let file = table.location().join(&plan(&table, "p = 'y'").await.tasks[0].path).unwrap();
    let spec = WriteSpec::new(ColumnMapping::new(hive.schema()));
    let mut writer = FileWriter::replace(&file, spec, &Resources::default()).await.unwrap();
    writer.write(hive).await.unwrap();
    writer.finish().await.unwrap();
    let edited = edit(&table, |it| {
        add_field(it, "/fields", with_defaults(optional(3, "b", "int"), json!(7), json!(7)));
        add_field(it, "/fields", optional(4, "c", "int"));
        let mapping =
            json!([{ "field-id": 2, "names": ["a", "old_a"] }, { "field-id": 3, "names": ["b"] }]);
        it["properties"]["schema.name-mapping.default"] = mapping.to_string().into();
    });
    let table = edited.await.unwrap();
    assert_eq!(rows(&table).await, "x,1,7,null y,20,21,null");
    assert_eq!(
        (&*select(&table, "b = 7").await, &*select(&table, "a = 20").await),
        ("x,1,7,null", "y,20,21,null")
    );
}

#[tokio::test]
async fn old_rows_read_the_initial_default_and_new_rows_get_the_write_default() {
    let columns = "l:array<struct<x:int>>,m:map<string,struct<x:int>>";
    let row = || [batch(columns, json!([[[{ "x": 1 }], { "k": { "x": 2 } }]]))];
    let mut table = create(&Location::memory(), columns, "", &[V3]).await;
    table.append(row()).await.unwrap();
    let edited = edit(&table, |it| {
        let mut required =
            with_defaults(optional(10, "d", "decimal(4, 2)"), json!("1.50"), json!("2.50"));
        required["required"] = true.into();
        add_field(it, "/fields", required);
        add_field(
            it,
            "/fields/0/type/element/fields",
            with_defaults(optional(11, "y", "binary"), json!("00ff"), json!("01")),
        );
        add_field(
            it,
            "/fields/1/type/value/fields",
            with_defaults(optional(12, "y", "float"), json!(0.1), json!(1e10)),
        );
    });
    let mut table = edited.await.unwrap();
    table.append(row()).await.unwrap();
    let expected = "[{x: 1, y: 00ff}],{k: {x: 2, y: 0.1}},1.50 [{x: 1, y: 01}],{k: {x: 2, y: 10000000000.0}},2.50";
    assert_eq!(rows(&table).await, expected);
}

#[tokio::test]
async fn a_default_stays_inside_a_struct_that_is_null() {
    let table = table_of("id:int", "", json!([[1]])).await;
    let x = with_defaults(optional(2, "x", "int"), json!(0), json!(0));
    let point = json!({ "id": 3, "name": "point", "required": false, "type": { "type": "struct", "fields": [x] } });
    let table = edit(&table, |it| add_field(it, "/fields", point)).await.unwrap();
    assert_eq!(
        (&*select(&table, "point.x = 0").await, &*select(&table, "point.x IS NULL").await),
        ("", "1,null")
    );
}

#[tokio::test]
async fn a_column_of_unknown_type_is_null_until_it_gets_one() {
    let mut table =
        edit(&table(&[V3]).await, |it| add_field(it, "/fields", optional(3, "u", "unknown")))
            .await
            .unwrap();
    table.append(ids("a", [1])).await.unwrap();
    let typed = || [batch("id:long,u:int", json!([[2, 5]]))];
    fails(table.append(typed()).await, "has no type yet");
    table.write(typed(), WriteOptions::default().evolve_schema(true)).await.unwrap();
    assert_eq!(
        (&*rows(&table).await, table.schema().field(2).data_type()),
        ("1,a,null 2,null,5", &DataType::Int32)
    );
}

#[tokio::test]
async fn manifest_fields_go_by_id_and_the_format_by_either_case() {
    let mut table = table(&[PLAIN_MANIFESTS]).await;
    table.append(ids("a", [1])).await.unwrap();
    let manifest = &files(&table, "-m0.avro").await[0];
    patch(manifest, "PARQUET", "parquet").await;
    patch(manifest, "file_path", "the_place").await;
    patch(manifest, r#""name":"p","type":["#, r#""name":"q","type":["#).await;
    assert_eq!(select(&table, "p = 'a'").await, "1,a");
    patch(manifest, "parquet\x02", "orcfile\x02").await;
    fails(reread(&table).await, "00000.parquet is in the format ORCFILE");
    table.overwrite(ids("b", [2])).await.unwrap();
    assert_eq!(rows(&table).await, "2,b");
}

#[tokio::test]
async fn version_1_is_read_and_must_be_upgraded_to_be_written() {
    let root = Location::memory();
    let metadata = json!({
        "format-version": 1,
        "location": "memory:///",
        "last-updated-ms": 1,
        "last-column-id": 2,
        "schema": { "type": "struct", "fields": [optional(1, "id", "long"), optional(2, "p", "string")] },
        "partition-spec": [{ "source-id": 2, "name": "p", "transform": "identity" }],
        "current-snapshot-id": -1,
    });
    root.join("metadata/v1.metadata.json").unwrap().put(metadata.to_string().into()).await.unwrap();
    let mut table = Table::open(&root).await.unwrap();
    assert_eq!(
        (table.version(), &*rows(&table).await, table.metadata().last_partition_id),
        (None, "", 1000)
    );
    fails(table.append(ids("a", [1])).await, "format-version=2");
    table
        .write(ids("a", [1]), WriteOptions::default().property("format-version", "2"))
        .await
        .unwrap();
    assert_eq!(reread(&table).await.unwrap(), "1,a");
}

#[tokio::test]
async fn manifests_that_a_snapshot_names_directly_get_a_list_and_counts() {
    let mut table = table(&[]).await;
    table.append(ids("a", [1, 2])).await.unwrap();
    let manifest = files(&table, "-m0.avro").await[0].to_string();
    let edited = edit(&table, |it| {
        it["snapshots"][0]["manifests"] = json!([manifest]);
        it["snapshots"][0]["manifest-list"].take();
    });
    let mut table = edited.await.unwrap();
    assert_eq!(rows(&table).await, "1,a 2,a");
    table.append(ids("b", [3])).await.unwrap();
    assert_eq!((counts(&table, ["total-records"]), pruned(&table, "p = 'b'").await), ([3], (1, 1)));
}
