//! A place to write to, and rows as text.

use std::path::PathBuf;

use arrow_array::{RecordBatch, record_batch};
use arrow_cast::display::array_value_to_string;
use lakebed::{Error, ErrorKind, Format, Location, Scan, Table, Target, WriteOptions};
use tempfile::TempDir;

/// An empty place, whose first write gives it `format`.
pub struct Place {
    pub format: Format,
    pub target: Target,
    pub folder: TempDir,
}

impl Place {
    pub fn new(format: Format) -> Self {
        let folder = TempDir::new().unwrap();
        let target = Target::new(folder.path().join("orders")).unwrap().with_format(format);
        Self { format, target, folder }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("orders")
    }

    /// Opens it by its path alone.
    pub async fn open(&self) -> Table {
        Table::open(self.path()).await.unwrap()
    }

    /// Writes [`orders`], partitioned by region where the format can be.
    pub async fn filled(&self) -> Table {
        let options = match self.format {
            Format::Parquet => WriteOptions::default(),
            _ => WriteOptions::default().partition_by(["region"]),
        };
        self.target.write([orders()], options).await.unwrap();
        self.open().await
    }

    /// The path and size of everything that has been written.
    pub async fn listing(&self) -> Vec<(String, u64)> {
        let files = Location::from_path(self.folder.path()).unwrap().list_all().await.unwrap();
        files.into_iter().map(|file| (file.path, file.size)).collect()
    }
}

pub const ORDERS: [&str; 4] = ["1 40 north", "2 1200 south", "3 3100 north", "4 null east"];

pub fn orders() -> RecordBatch {
    record_batch!(
        ("id", Int64, [1, 2, 3, 4]),
        ("amount", Int32, [Some(40), Some(1200), Some(3100), None]),
        ("region", Utf8, ["north", "south", "north", "east"])
    )
    .unwrap()
}

pub fn order(id: i64, amount: i32, region: &str) -> RecordBatch {
    record_batch!(("id", Int64, [id]), ("amount", Int32, [amount]), ("region", Utf8, [region]))
        .unwrap()
}

pub fn lines(batches: &[RecordBatch]) -> Vec<String> {
    let line = |batch: &RecordBatch, row| {
        let cells = batch.columns().iter().map(|column| match column.is_null(row) {
            true => "null".into(),
            false => array_value_to_string(column, row).unwrap(),
        });
        cells.collect::<Vec<_>>().join(" ")
    };
    batches
        .iter()
        .flat_map(|batch| (0..batch.num_rows()).map(move |row| line(batch, row)))
        .collect()
}

/// The rows of a scan, sorted as text.
pub async fn rows(scan: Scan) -> Vec<String> {
    let mut lines = lines(&scan.collect().await.unwrap());
    lines.sort();
    lines
}

#[track_caller]
pub fn assert_error<T>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let error = result.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
}
