//! Schema evolution by field id.

use arrow_schema::DataType;
use lakebed_iceberg::{At, Location, Mode, Table, WriteOptions};
use serde_json::json;

use crate::common::*;

fn names(table: &Table) -> String {
    Vec::from_iter(table.schema().fields().iter().map(|field| field.name().as_str())).join(",")
}

#[tokio::test]
async fn a_name_that_is_used_again_brings_no_old_data_back() {
    let mut table =
        table_of("a:int,b:int,s:struct<x:int,y:int>", "", json!([[1, 2, { "x": 3, "y": 4 }]]))
            .await;
    let first = At::Version(table.version().unwrap());
    alter(&mut table, |it| it.drop_column("a").drop_column("s.x")).await.unwrap();
    alter(&mut table, |it| it.add_column("a", DataType::Int32).add_column("s.x", DataType::Int32))
        .await
        .unwrap();
    assert_eq!(reread(&table).await.unwrap(), "2,{y: 4, x: null},null");
    assert_eq!(select(&table, "a = 1 OR s.x = 3").await, "");
    assert_eq!(select(&table, "a IS NULL AND s.x IS NULL").await, rows(&table).await);
    assert_eq!(rows(&table.at(first).unwrap()).await, "1,2,{x: 3, y: 4}");
}

#[tokio::test]
async fn swapped_and_moved_columns_keep_their_values_and_statistics() {
    let mut table = table_of("a:int,b:int,c:int", "c", json!([[1, 2, 3]])).await;
    alter(&mut table, |it| {
        it.rename_column("a", "t").rename_column("b", "a").rename_column("t", "b")
    })
    .await
    .unwrap();
    alter(&mut table, |it| {
        it.rename_column("c", "d").move_column("d", None).move_column("b", Some("a"))
    })
    .await
    .unwrap();
    table.append([batch("a:int,b:int,d:int", json!([[20, 10, 30]]))]).await.unwrap();
    assert_eq!((&*names(&table), &*rows(&table).await), ("d,a,b", "3,2,1 30,20,10"));
    assert_eq!((pruned(&table, "a = 2").await, pruned(&table, "d = 3").await), ((2, 1), (1, 1)));
}

#[tokio::test]
async fn fields_evolve_inside_lists_and_maps() {
    let columns = "l:array<struct<x:int,y:int>>,m:map<string,struct<v:float>>";
    let mut table =
        table_of(columns, "", json!([[[{ "x": 1, "y": 2 }], { "k": { "v": 0.5 } }]])).await;
    let changed = alter(&mut table, |it| {
        it.rename_column("l.element.x", "z")
            .drop_column("l.element.y")
            .add_column("l.element.y", DataType::Utf8)
            .widen_column("l.element.z", DataType::Int64)
            .widen_column("m.value.v", DataType::Float64)
            .add_column("m.value.w", DataType::Date32)
    });
    changed.await.unwrap();
    assert_eq!(rows(&table).await, "[{z: 1, y: null}],{k: {v: 0.5, w: null}}");
    fails(alter(&mut table, |it| it.widen_column("m.key", DataType::Binary)).await, "keys stay");
    fails(alter(&mut table, |it| it.drop_column("l.element")).await, "part of a list");
}

#[tokio::test]
async fn changes_that_would_lose_or_confuse_data_are_refused() {
    let mut table =
        table_of("a:long,d:date,s:struct<x:int>", "", json!([[1, "2024-01-02", null]])).await;
    let instant = lakebed_iceberg::core::parse_type("timestamp_ntz").unwrap();
    fails(alter(&mut table, |it| it.widen_column("a", DataType::Int32)).await, "from long to int");
    fails(
        alter(&mut table, |it| it.widen_column("d", instant.clone())).await,
        "from date to timestamp",
    );
    fails(alter(&mut table, |it| it.add_column("A", DataType::Int32)).await, "differ only by case");
    fails(alter(&mut table, |it| it.rename_column("a", "d")).await, "already a column `d`");
    fails(alter(&mut table, |it| it.drop_column("s.x")).await, "only column or field");
    fails(alter(&mut table, |it| it.move_column("a", Some("s.x"))).await, "its own struct");
    fails(alter(&mut table, |it| it.drop_column("nothing")).await, "the table has a, d, s");
    fails(alter(&mut table, |it| it.sort_by(["a"]).drop_column("a")).await, "is sorted by it");
    let nanos = lakebed_iceberg::core::parse_type("timestamp_ns").unwrap();
    fails(alter(&mut table, |it| it.add_column("n", nanos)).await, "format-version=3");
    fails(alter(&mut table, |it| it.set("schema.name-mapping.default", "{")).await, "in JSON");
    assert_eq!(table.metadata().schemas.len(), 1);

    alter(&mut table, |it| it.set("format-version", "3").widen_column("d", instant)).await.unwrap();
    assert_eq!(select(&table, "d = '2024-01-02 00:00'").await, "1,2024-01-02T00:00:00,null");
    assert_eq!(pruned(&table, "d > '2024-01-02 00:00'").await, (1, 0));
    fails(alter(&mut table, |it| it.set("format-version", "2")).await, "cannot go back");
}

#[tokio::test]
async fn a_required_column_can_become_optional() {
    let required =
        arrow_schema::Schema::new(vec![arrow_schema::Field::new("id", DataType::Int64, false)]);
    let mut table = Table::create(Location::memory(), required.into()).await.unwrap();
    let null = || [batch("id:long", json!([[null]]))];
    fails(table.append(null()).await, "NOT NULL");
    alter(&mut table, |it| it.make_optional("id")).await.unwrap();
    table.append(null()).await.unwrap();
    assert_eq!(rows(&table).await, "null");
}

#[tokio::test]
async fn tables_and_columns_carry_descriptions() {
    let mut table = table(&[]).await;
    let committed = alter(&mut table, |it| it.describe("orders").describe_column("id", "the key"))
        .await
        .unwrap();
    assert_eq!((committed.changed, committed.version), (true, None));
    let table = Table::open(table.location()).await.unwrap();
    assert_eq!(table.description(), Some("orders"));
    assert_eq!(table.schema().field(0).metadata()["comment"], "the key");
}

#[tokio::test]
async fn a_write_can_evolve_or_replace_the_schema() {
    let mut table =
        table_of("p:string,n:int,s:struct<x:int>", "p", json!([["a", 1, { "x": 2 }]])).await;
    let wider = batch(
        "new:date,N:long,s:struct<y:int>",
        json!([["2024-01-02", 5_000_000_000_i64, { "y": 3 }]]),
    );
    table.write([wider], WriteOptions::default().evolve_schema(true)).await.unwrap();
    assert_eq!(
        rows(&table).await,
        "a,1,{x: 2, y: null},null null,5000000000,{x: null, y: 3},2024-01-02"
    );

    let replace = WriteOptions::default().replace_schema(true);
    let other = || [batch("n:string,p:int", json!([["x", 7]]))];
    fails(table.write(other(), replace.clone()).await, "only an overwrite");
    table.write(other(), replace.mode(Mode::Overwrite)).await.unwrap();
    assert_eq!((&*reread(&table).await.unwrap(), table.partitioning()), ("x,7", vec!["p".into()]));
}
