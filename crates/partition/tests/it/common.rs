//! Ways to make rows and files, and to look at them as text.

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, StructArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema};
use futures::TryStreamExt;
use lakebed_partition::core::parse_type;
use lakebed_partition::parquet::{FIELD_ID_KEY, WriteOptions, Writer};
use lakebed_partition::{
    ColumnMapping, ErrorKind, HiveFolder, HiveWriteOptions, HiveWritten, Location, ParquetFile,
    Plan, Predicate, Query, Result, Scalar, ScanSpec, ScanTask, WriteSpec,
};
use tempfile::TempDir;

pub fn temporary() -> (TempDir, Location) {
    let folder = TempDir::new().unwrap();
    let root = Location::from_path(folder.path().join("table")).unwrap();
    (folder, root)
}

pub fn longs(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

pub fn strings(values: impl IntoIterator<Item: AsRef<str>>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values))
}

/// Values of a SQL type, from their text; `null` is null.
pub fn typed(data_type: &str, values: &[&str]) -> ArrayRef {
    let values = values.iter().map(|&text| Scalar::from((text != "null").then_some(text)));
    Scalar::collect(values, &parse_type(data_type).unwrap()).unwrap()
}

/// Nullable columns. A name such as `a#1` is `a` with the field id 1.
pub fn batch(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> RecordBatch {
    let column = |(name, array): (&str, ArrayRef)| (field(name, array.data_type().clone()), array);
    let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().map(column).unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

pub fn structs(
    columns: impl IntoIterator<Item = (&'static str, ArrayRef)>,
    valid: &[bool],
) -> ArrayRef {
    let (fields, arrays, _) = StructArray::from(batch(columns)).into_parts();
    Arc::new(StructArray::new(fields, arrays, Some(valid.into())))
}

pub fn field(name: &str, data_type: DataType) -> Field {
    match name.split_once('#') {
        Some((name, id)) => Field::new(name, data_type, true).with_metadata([(FIELD_ID_KEY, id)]),
        None => Field::new(name, data_type, true),
    }
}

pub fn mapping(fields: impl IntoIterator<Item = Field>) -> ColumnMapping {
    ColumnMapping::new(Arc::new(Schema::new(Vec::from_iter(fields))))
}

pub fn spec_of(rows: &RecordBatch) -> WriteSpec {
    WriteSpec::new(ColumnMapping::new(rows.schema()))
}

pub fn filter(text: &str) -> Query {
    Query::default().filter(Predicate::parse(text).unwrap())
}

/// Stores `rows` as a Parquet file, and gives its size.
pub async fn put(root: &Location, path: &str, rows: &RecordBatch) -> u64 {
    put_with(root, path, rows, WriteOptions::default()).await
}

pub async fn put_with(
    root: &Location,
    path: &str,
    rows: &RecordBatch,
    options: WriteOptions,
) -> u64 {
    let mut writer = Writer::new(Vec::new(), rows.schema(), options).unwrap();
    writer.write(rows).unwrap();
    let (bytes, footer) = writer.finish().unwrap();
    root.join(path).unwrap().put(bytes.into()).await.unwrap();
    footer.file_size()
}

/// A task for a file that is there.
pub async fn task(root: &Location, path: &str, table: &ColumnMapping, query: &Query) -> ScanTask {
    let size = root.join(path).unwrap().head().await.unwrap().unwrap().size;
    ScanTask::new(&ScanSpec::new(table.clone(), query).unwrap(), path, size)
}

pub fn plan_of(root: &Location, tasks: impl IntoIterator<Item = ScanTask>) -> Plan {
    let tasks = Vec::from_iter(tasks);
    Plan::new(root.clone(), tasks[0].spec.schema().clone(), tasks)
}

/// Each row as its values with commas between.
pub fn lines(batch: &RecordBatch) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let columns =
        batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap());
    let columns = Vec::from_iter(columns);
    let line =
        |row| Vec::from_iter(columns.iter().map(|column| column.value(row).to_string())).join(",");
    (0..batch.num_rows()).map(line).collect()
}

pub async fn try_read(plan: Plan) -> Result<Vec<String>> {
    let schema = plan.schema.clone();
    let batches: Vec<_> = plan.scan().stream().try_collect().await?;
    assert!(batches.iter().all(|batch| batch.schema() == schema));
    Ok(batches.iter().flat_map(lines).collect())
}

pub async fn read(plan: Plan) -> Vec<String> {
    try_read(plan).await.unwrap()
}

pub async fn read_file(file: &Location) -> Vec<String> {
    read(ParquetFile::open(file).await.unwrap().plan(&Query::default()).unwrap()).await
}

/// The matching rows of a Hive folder, sorted.
pub async fn read_hive(root: &Location, condition: &str) -> Vec<String> {
    sorted(read(HiveFolder::new(root).plan(&filter(condition)).await.unwrap()).await)
}

pub async fn write_hive(
    root: &Location,
    rows: &RecordBatch,
    options: HiveWriteOptions,
) -> Result<HiveWritten> {
    let mut writer = HiveFolder::new(root).writer(&rows.schema(), options).await?;
    writer.write(rows.clone()).await?;
    writer.finish().await
}

pub async fn paths(root: &Location) -> Vec<String> {
    root.list_all().await.unwrap().into_iter().map(|file| file.path).collect()
}

pub fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort();
    values
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, part: impl AsRef<str> + Debug) {
    let error = result.err().unwrap_or_else(|| panic!("no error, where one should say {part:?}"));
    assert!(error.kind() == kind && error.to_string().contains(part.as_ref()), "{error:?}");
}
