//! Tables and batches spelled as short texts.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use futures::TryStreamExt;
use lakebed_iceberg::catalog::metadata_file;
use lakebed_iceberg::core::parse_type;
use lakebed_iceberg::{Alter, Committed, Error, Location, Plan, Predicate, Query, Result, Table};
use serde_json::{Value, json};

pub const ID_P: &str = "id:long,p:string";
pub const V3: (&str, &str) = ("format-version", "3");
/// Lets a test change a manifest's bytes.
pub const PLAIN_MANIFESTS: (&str, &str) = ("write.avro.compression-codec", "uncompressed");

/// From columns such as `id:long,name:string`.
pub fn schema(columns: &str) -> SchemaRef {
    let Ok(DataType::Struct(fields)) = parse_type(&format!("struct<{columns}>")) else {
        panic!("{columns}")
    };
    Arc::new(Schema::new(fields))
}

/// From a JSON list of rows, each a list of values.
pub fn batch(columns: &str, rows: Value) -> RecordBatch {
    let schema = schema(columns);
    let mut text = String::new();
    for row in serde_json::from_value::<Vec<Vec<Value>>>(rows).unwrap() {
        text += &Value::from_iter(schema.fields().iter().map(|field| field.name()).zip(row))
            .to_string();
    }
    arrow_json::ReaderBuilder::new(schema).build(text.as_bytes()).unwrap().next().unwrap().unwrap()
}

/// Rows of [`ID_P`] with one value of `p`.
pub fn ids(p: &str, ids: impl IntoIterator<Item = i64>) -> [RecordBatch; 1] {
    [batch(ID_P, ids.into_iter().map(|id| json!([id, p])).collect())]
}

pub async fn create(
    root: &Location,
    columns: &str,
    partitioning: &str,
    properties: &[(&str, &str)],
) -> Table {
    let create = Table::create(root, schema(columns)).partition_by([partitioning]);
    properties
        .iter()
        .fold(create, |create, (key, value)| create.property(*key, *value))
        .await
        .unwrap()
}

/// An empty table of [`ID_P`] in memory, partitioned by `p`.
pub async fn table(properties: &[(&str, &str)]) -> Table {
    create(&Location::memory(), ID_P, "p", properties).await
}

/// A table in memory with one snapshot.
pub async fn table_of(columns: &str, partitioning: &str, rows: Value) -> Table {
    let mut table = create(&Location::memory(), columns, partitioning, &[]).await;
    table.append([batch(columns, rows)]).await.unwrap();
    table
}

pub fn filter(sql: &str) -> Query {
    Query::default().filter(Predicate::parse(sql).unwrap())
}

/// The rows of a query in scan order, as `1,a 2,b`.
pub async fn query(table: &Table, query: &Query) -> Result<String> {
    let batches: Vec<RecordBatch> = table.scan(query).await?.try_collect().await?;
    let (options, mut rows) = (FormatOptions::new().with_null("null"), Vec::new());
    for batch in &batches {
        let columns: Vec<_> = batch
            .columns()
            .iter()
            .map(|it| ArrayFormatter::try_new(it, &options).unwrap())
            .collect();
        for row in 0..batch.num_rows() {
            rows.push(Vec::from_iter(columns.iter().map(|it| it.value(row).to_string())).join(","));
        }
    }
    Ok(rows.join(" "))
}

pub async fn select(table: &Table, sql: &str) -> String {
    query(table, &filter(sql)).await.unwrap()
}

pub async fn rows(table: &Table) -> String {
    query(table, &Query::default()).await.unwrap()
}

/// The rows of `main` as someone who opens the table now sees them.
pub async fn reread(table: &Table) -> Result<String> {
    query(&Table::open(table.location()).await?, &Query::default()).await
}

pub async fn plan(table: &Table, sql: &str) -> Plan {
    table.plan(&filter(sql)).await.unwrap()
}

/// How many manifests were read, and how many files are left, in planning a filter.
pub async fn pruned(table: &Table, sql: &str) -> (u64, usize) {
    let plan = plan(table, sql).await;
    let files = plan.tasks.len();
    (plan.scan().stream().metrics().manifests.unwrap().read, files)
}

pub async fn alter(table: &mut Table, change: impl FnOnce(Alter) -> Alter) -> Result<Committed> {
    table.alter(change(Alter::default())).await
}

/// Deletes rows of the table's first file by position.
pub async fn delete_rows(table: &Table, positions: &[u64]) -> Result<Table> {
    let mut transaction = table.transaction("delete")?;
    let task = transaction.plan(&Query::default()).await?.tasks.remove(0);
    transaction.delete_rows(&task, &positions.iter().collect())?;
    Ok(transaction.commit().await?.table)
}

/// The current snapshot's counts under these keys, with 0 for one that it lacks.
pub fn counts<const N: usize>(table: &Table, keys: [&str; N]) -> [u64; N] {
    keys.map(|key| table.snapshot().unwrap().count(key).unwrap_or(0))
}

pub fn metadata_file(table: &Table) -> Location {
    let name = table.metadata_location().unwrap().rsplit('/').next().unwrap();
    table.location().join(&format!("metadata/{name}")).unwrap()
}

pub async fn metadata_json(table: &Table) -> Value {
    json!(metadata_file::read(&metadata_file(table)).await.unwrap())
}

/// Changes the metadata as another engine might have written it, and opens the result.
pub async fn edit(table: &Table, change: impl FnOnce(&mut Value)) -> Result<Table> {
    let mut metadata = metadata_json(table).await;
    change(&mut metadata);
    metadata_file(table).put(metadata.to_string().into()).await?;
    Table::open(table.location()).await
}

/// The table's files whose paths end so.
pub async fn files(table: &Table, ending: &str) -> Vec<Location> {
    let all = table.location().list_all().await.unwrap().into_iter();
    all.filter(|file| file.path.ends_with(ending))
        .map(|file| table.location().join(&file.path).unwrap())
        .collect()
}

/// Replaces some bytes with as many others, wherever they occur in `file`.
pub async fn patch(file: &Location, from: &str, to: &str) {
    let mut bytes = file.get().await.unwrap().to_vec();
    let places: Vec<_> =
        (0..bytes.len()).filter(|at| bytes[*at..].starts_with(from.as_bytes())).collect();
    assert!(!places.is_empty(), "{file} lacks {from}");
    places.into_iter().for_each(|at| bytes[at..at + from.len()].copy_from_slice(to.as_bytes()));
    file.put(bytes.into()).await.unwrap();
}

/// The error of `result`, which must say `words`.
#[track_caller]
pub fn fails<T>(result: Result<T>, words: &str) -> Error {
    let Err(error) = result else { panic!("no error about {words}") };
    assert!(error.to_string().contains(words), "{error:?} does not say {words}");
    error
}
