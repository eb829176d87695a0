//! Tables and batches spelled as short texts.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use futures::TryStreamExt;
use lakebed_delta::core::parse_type;
use lakebed_delta::partition::roaring::RoaringTreemap;
use lakebed_delta::{Committed, Error, Location, Plan, Predicate, Query, Result, Table};
use serde_json::{Value, json};

/// From columns such as `id:long,name:string`.
pub fn schema(columns: &str) -> SchemaRef {
    match parse_type(&format!("struct<{columns}>")).unwrap() {
        DataType::Struct(fields) => Arc::new(Schema::new(fields)),
        other => panic!("{other} is not a struct"),
    }
}

/// From a JSON list of rows, each a list of values.
pub fn batch(columns: &str, rows: Value) -> RecordBatch {
    let schema = schema(columns);
    let names = || schema.fields().iter().map(|field| field.name().clone());
    let object =
        |row: &Value| Value::Object(names().zip(row.as_array().unwrap().clone()).collect());
    let text: String = rows.as_array().unwrap().iter().map(|row| object(row).to_string()).collect();
    let reader = arrow_json::ReaderBuilder::new(schema.clone()).build(text.as_bytes()).unwrap();
    reader.into_iter().next().unwrap().unwrap()
}

pub const ID_P: &str = "id:long,p:string";

/// Rows of [`ID_P`] in one partition.
pub fn ids(p: &str, ids: impl IntoIterator<Item = i64>) -> [RecordBatch; 1] {
    [batch(ID_P, ids.into_iter().map(|id| json!([id, p])).collect())]
}

/// An empty table of [`ID_P`] in memory, partitioned by `p`.
pub async fn table(properties: &[(&str, &str)]) -> Table {
    table_at(&Location::memory(), properties).await
}

pub async fn table_at(root: &Location, properties: &[(&str, &str)]) -> Table {
    let create = Table::create(root, schema(ID_P)).partition_by(["p"]);
    properties
        .iter()
        .fold(create, |create, (key, value)| create.property(*key, *value))
        .await
        .unwrap()
}

/// An unpartitioned table in memory whose version 1 holds `rows`.
pub async fn table_of(rows: RecordBatch) -> Table {
    let mut table = Table::create(Location::memory(), rows.schema()).await.unwrap();
    table.append([rows]).await.unwrap();
    table
}

pub fn filter(sql: &str) -> Query {
    Query::default().filter(Predicate::parse(sql).unwrap())
}

/// The rows of a plan in scan order, as `1,a 2,b`.
pub async fn run(plan: Plan) -> Result<String> {
    let batches: Vec<RecordBatch> = plan.scan().stream().try_collect().await?;
    let options = FormatOptions::new().with_null("null");
    let mut rows = Vec::new();
    for batch in &batches {
        let columns = batch.columns().iter().map(|c| ArrayFormatter::try_new(c, &options).unwrap());
        let columns: Vec<_> = columns.collect();
        let row =
            |row| columns.iter().map(|c| c.value(row).to_string()).collect::<Vec<_>>().join(",");
        rows.extend((0..batch.num_rows()).map(row));
    }
    Ok(rows.join(" "))
}

pub async fn select(table: &Table, sql: &str) -> String {
    run(table.plan(&filter(sql)).await.unwrap()).await.unwrap()
}

/// The rows of `table`, which must be the same when its version is opened anew.
pub async fn rows(table: &Table) -> String {
    let rows = run(table.plan(&Query::default()).await.unwrap()).await.unwrap();
    let at = lakebed_delta::At::Version(table.version());
    let opened = Table::open_at(table.location(), at).await.unwrap();
    assert_eq!(run(opened.plan(&Query::default()).await.unwrap()).await.unwrap(), rows);
    rows
}

/// The rows of the latest version at `root`.
pub async fn read(root: &Location) -> Result<String> {
    run(Table::open(root).await?.plan(&Query::default()).await?).await
}

pub async fn files_read(table: &Table, sql: &str) -> usize {
    table.plan(&filter(sql)).await.unwrap().tasks.len()
}

/// Deletes rows of the table's first file through a deletion vector.
pub async fn delete_rows(table: &Table, positions: &[u64]) -> Result<Committed> {
    let mut transaction = table.transaction("DELETE")?;
    let task = transaction.plan(&Query::default()).await?.tasks.remove(0);
    transaction.delete_rows(&task, &positions.iter().collect::<RoaringTreemap>())?;
    transaction.commit().await
}

pub fn log_file(table: &Table, version: u64, suffix: &str) -> Location {
    table.location().join(&format!("_delta_log/{version:020}.{suffix}")).unwrap()
}

/// The actions of one kind in a commit.
pub async fn actions(table: &Table, version: u64, kind: &str) -> Vec<Value> {
    let bytes = log_file(table, version, "json").get().await.unwrap();
    let lines = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
    lines.filter_map(|line| line.unwrap().get(kind).cloned()).collect()
}

/// Writes a commit as another engine would, and opens the result.
pub async fn commit(table: &Table, version: u64, actions: &[Value]) -> Result<Table> {
    let text: String = actions.iter().map(|action| format!("{action}\n")).collect();
    log_file(table, version, "json").put(text.into()).await?;
    Table::open(table.location()).await
}

/// The paths of all files in `folder` of the table.
pub async fn listing(table: &Table, folder: &str) -> Vec<String> {
    let files = table.location().list_all().await.unwrap().into_iter().map(|file| file.path);
    files.filter(|path| path.starts_with(folder)).collect()
}

/// The error of `result`, which must say `words`.
#[track_caller]
pub fn fails<T>(result: Result<T>, words: &str) -> Error {
    let Err(error) = result else { panic!("no error about {words}") };
    assert!(error.to_string().contains(words), "{error:?} does not say {words}");
    error
}
