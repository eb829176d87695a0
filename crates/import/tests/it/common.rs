//! Files in a scratch folder, and what reading them gives.

use std::fs;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Schema};
use futures::TryStreamExt;
use lakebed::WriteOptions;
use lakebed_core::{parse_type, type_name};
use lakebed_import::{Import, Imported, ReadOptions, Result};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[derive(Debug)]
pub struct Read {
    pub batch: RecordBatch,
    pub notes: Vec<String>,
}

impl Read {
    /// The columns as `id bigint, name string`.
    pub fn types(&self) -> String {
        let fields = self.batch.schema_ref().fields().iter();
        let types =
            fields.map(|field| format!("{} {}", field.name(), type_name(field.data_type())));
        types.collect::<Vec<_>>().join(", ")
    }

    /// Each row as `1|∅`, by Arrow's own formatter.
    pub fn rows(&self) -> Vec<String> {
        let options = FormatOptions::new().with_null("∅");
        let columns = self.batch.columns().iter();
        let columns: Vec<_> =
            columns.map(|it| ArrayFormatter::try_new(it, &options).unwrap()).collect();
        let row = |row| columns.iter().map(|it| it.value(row).to_string()).collect::<Vec<_>>();
        (0..self.batch.num_rows()).map(|index| row(index).join("|")).collect()
    }
}

/// A schema from `id: bigint, name: string`.
pub fn schema(columns: &str) -> Schema {
    let DataType::Struct(fields) = parse_type(&format!("struct<{columns}>")).unwrap() else {
        unreachable!()
    };
    Schema::new(fields)
}

pub fn read_paths(paths: &[PathBuf], known: &Schema, options: ReadOptions) -> Result<Read> {
    block_on(async {
        let rows = lakebed_import::read(paths, known, options).await?;
        let (schema, notes) = (rows.schema().clone(), rows.notes().to_vec());
        let batches: Vec<_> = rows.try_collect().await?;
        assert!(batches.iter().all(|batch| batch.schema() == schema));
        Ok(Read { batch: arrow_select::concat::concat_batches(&schema, &batches)?, notes })
    })
}

pub fn import(sources: &[PathBuf], target: &Path, options: WriteOptions) -> Result<Imported> {
    block_on(Import::new(sources, target).write_options(options).into_future())
}

pub fn read_path(path: PathBuf) -> Result<Read> {
    read_paths(&[path], &Schema::empty(), ReadOptions::default())
}

pub fn read_with(name: &str, bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Read> {
    read_paths(&[Folder::new().file(name, bytes)], &Schema::empty(), options)
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Read> {
    read_with(name, bytes, ReadOptions::default())
}

#[track_caller]
pub fn csv(text: impl AsRef<[u8]>) -> Read {
    read("in.csv", text).unwrap()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

/// A CSV file of several blocks: an `id`, a long `pad`, and `value(row)` as `v`.
pub fn long_csv(value: impl Fn(usize) -> String) -> String {
    let pad = "x".repeat(200);
    let rows = (0..LONG_ROWS).map(|row| format!("{row},{pad},{}\n", value(row)));
    format!("id,pad,v\n{}", rows.collect::<String>())
}

pub const LONG_ROWS: usize = 12_000;
