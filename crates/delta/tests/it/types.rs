//! Arrow's types as Delta's, and partition values as text.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use lakebed_delta::core::type_name;
use lakebed_delta::{Location, Result, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

async fn import(columns: Vec<(&str, ArrayRef)>) -> Result<Table> {
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    let create = Table::create(Location::memory(), rows.schema());
    let mut writer = create.writer(WriteOptions::default()).await?;
    writer.write(rows).await?;
    Ok(writer.commit().await?.table)
}

#[tokio::test]
async fn types_that_delta_lacks_become_the_nearest_without_loss() {
    let pairs = [Some([Some(1), None])];
    let table = import(vec![
        ("u8", Arc::new(UInt8Array::from(vec![255]))),
        ("u32", Arc::new(UInt32Array::from(vec![u32::MAX]))),
        ("u64", Arc::new(UInt64Array::from(vec![i64::MAX as u64]))),
        ("ns", Arc::new(TimestampNanosecondArray::from(vec![1000]).with_timezone("+02:00"))),
        ("s", Arc::new(TimestampSecondArray::from(vec![1]))),
        ("dictionary", Arc::new(["x"].into_iter().collect::<DictionaryArray<Int32Type>>())),
        ("fixed", Arc::new(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(pairs, 2))),
        ("nothing", Arc::new(NullArray::new(1))),
    ])
    .await
    .unwrap();
    let types: Vec<_> = table.schema().fields().iter().map(|f| type_name(f.data_type())).collect();
    let wanted = schema(
        "a:smallint,b:long,c:long,d:timestamp,e:timestamp_ntz,f:string,g:array<int>,h:string",
    );
    assert_eq!(types, wanted.fields().iter().map(|f| type_name(f.data_type())).collect::<Vec<_>>());
    assert_eq!(
        rows(&table).await,
        "255,4294967295,9223372036854775807,1970-01-01T00:00:00.000001Z,1970-01-01T00:00:01,x,[1, null],null"
    );
    assert_eq!(table.version(), 0);
}

#[tokio::test]
async fn a_lossy_conversion_is_refused_with_its_way_out() {
    let nanos = Arc::new(TimestampNanosecondArray::from(vec![1]).with_timezone("UTC"));
    fails(import(vec![("at", nanos)]).await, "--types 'at:timestamp'");
    let huge = Arc::new(UInt64Array::from(vec![u64::MAX]));
    fails(import(vec![("n", huge)]).await, "--types 'n:decimal(20,0)'");
    let time = Arc::new(Time64MicrosecondArray::from(vec![1]));
    fails(import(vec![("clock", time)]).await, "--types 'clock:string'");
    let one = || Arc::new(Int32Array::from(vec![1])) as ArrayRef;
    fails(import(vec![("id", one()), ("ID", one())]).await, "`id` and `ID` differ only by case");
}

#[tokio::test]
async fn partition_values_of_every_type_round_trip() {
    let columns = "id:int,b:boolean,l:long,f:float,d:decimal(5,2),day:date,t:timestamp,ntz:timestamp_ntz,s:string";
    let values = batch(
        columns,
        json!([
            [
                1,
                true,
                -7,
                0.1,
                "-0.50",
                "1969-12-31",
                "2024-01-01T02:00:00.000001+02:00",
                "2024-01-01T00:00:00",
                "null"
            ],
            [2, null, null, null, null, null, null, null, null],
        ]),
    );
    let names = ["b", "l", "f", "d", "day", "t", "ntz", "s"];
    let mut table =
        Table::create(Location::memory(), values.schema()).partition_by(names).await.unwrap();
    table.append([values.slice(0, 1)]).await.unwrap();
    table.append([values.slice(1, 1)]).await.unwrap();
    assert_eq!(
        actions(&table, 1, "add").await[0]["partitionValues"],
        json!({"b": "true", "l": "-7", "f": "0.1", "d": "-0.50", "day": "1969-12-31",
               "t": "2024-01-01T00:00:00.000001Z", "ntz": "2024-01-01 00:00:00.000000", "s": "null"})
    );
    assert_eq!(rows(&table).await, rows(&table_of(values).await).await);
    for sql in ["t > '2024-01-01'", "d < 0", "s IS NULL", "NOT b OR l = -7"] {
        assert_eq!(files_read(&table, sql).await, 1, "{sql}");
    }
}

#[tokio::test]
async fn an_empty_partition_value_is_null_and_is_never_written() {
    let mut table = table(&[]).await;
    fails(table.append(ids("", [1])).await, "`p` holds an empty string");
    assert_eq!(listing(&table, "").await.len(), 1);

    table.append(ids("a", [1])).await.unwrap();
    let mut add = actions(&table, 1, "add").await.remove(0);
    add["partitionValues"]["p"] = "".into();
    let table = commit(&table, 1, &[json!({"add": add})]).await.unwrap();
    assert_eq!(select(&table, "p IS NULL").await, "1,null");
}

#[tokio::test]
async fn a_partition_value_of_the_wrong_type_is_an_error() {
    let mut table =
        Table::create(Location::memory(), schema(ID_P)).partition_by(["ID"]).await.unwrap();
    table.append(ids("a", [1])).await.unwrap();
    let mut add = actions(&table, 1, "add").await.remove(0);
    add["partitionValues"]["id"] = "one".into();
    commit(&table, 1, &[json!({"add": add})]).await.unwrap();
    fails(read(table.location()).await, "\"one\" of column `id` is not a valid long");
}

#[tokio::test]
async fn columns_that_cannot_partition_a_table_are_refused() {
    for (columns, why) in [
        (vec!["x"], "no such column"),
        (vec!["a"], "its type is array<integer>"),
        (vec!["b", "B"], "named twice"),
    ] {
        let create = Table::create(Location::memory(), schema("a:array<int>,b:int"));
        fails(create.partition_by(columns).await, why);
    }
    fails(
        Table::create(Location::memory(), schema("b:int")).partition_by(["b"]).await,
        "not a partition column",
    );
}

#[tokio::test]
async fn a_void_column_is_never_stored_and_can_be_given_a_type() {
    let table = table(&[]).await;
    let mut metadata = actions(&table, 0, "metaData").await.remove(0);
    let void = r#"{"name":"v","type":"void","nullable":true,"metadata":{}},{"name":"p""#;
    metadata["schemaString"] =
        metadata["schemaString"].as_str().unwrap().replace(r#"{"name":"p""#, void).into();
    let mut table = commit(&table, 1, &[json!({"metaData": metadata})]).await.unwrap();
    table.append(ids("a", [1])).await.unwrap();
    let typed = batch("id:long,v:int,p:string", json!([[2, 5, "a"]]));
    table.write([typed], WriteOptions::default().evolve_schema(true)).await.unwrap();
    assert_eq!(rows(&table).await, "1,null,a 2,5,a");
    assert_eq!(table.protocol().min_reader_version, 1);
}
