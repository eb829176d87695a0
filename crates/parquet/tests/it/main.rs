//! Tests of `lakebed-parquet` through its public surface.

mod annotations;
mod arrow_rs;
mod bad_input;
mod damage;
mod io;
mod layouts;
mod limits;
mod memory;
mod options;
mod pages;
mod random;
mod raw;
mod round_trip;
mod skipping;
mod statistics;
mod value;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use bytes::Bytes;
use lakebed_parquet::{Error, ErrorKind, Reader, Result, Scan, WriteOptions, Writer};

/// What errors call every file that [`open`] is given.
const NAME: &str = "test.parquet";

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A batch of one column, `x`, which is nullable if it has a null.
fn column(array: impl Array + 'static) -> RecordBatch {
    let array: ArrayRef = Arc::new(array);
    let nullable = array.logical_null_count() > 0;
    RecordBatch::try_from_iter_with_nullable([("x", array, nullable)]).unwrap()
}

fn try_write(batches: &[RecordBatch], options: WriteOptions) -> Result<Bytes> {
    let mut writer = Writer::new(Vec::new(), batches[0].schema(), options)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.finish()?.0.into())
}

fn write(batch: &RecordBatch, options: WriteOptions) -> Bytes {
    try_write(std::slice::from_ref(batch), options).unwrap()
}

fn open(file: &Bytes) -> Reader {
    Reader::new(NAME, file.clone()).unwrap()
}

fn collect(scan: Scan) -> Result<Vec<RecordBatch>> {
    scan.into_iter().collect()
}

fn read(file: &Bytes) -> Result<Vec<RecordBatch>> {
    collect(Reader::new(NAME, file.clone())?.scan().threads(1))
}

/// The values of a scan's first column, as Arrow prints them.
fn show(scan: Scan) -> Vec<String> {
    let options = FormatOptions::new().with_null("null");
    let mut shown = Vec::new();
    for batch in collect(scan).unwrap() {
        let formatter = ArrayFormatter::try_new(batch.column(0), &options).unwrap();
        shown.extend((0..batch.num_rows()).map(|row| formatter.value(row).to_string()));
    }
    shown
}

/// Asserts that `result` is an error of this kind, whose message has all of `words`.
#[track_caller]
fn assert_error<T>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error} lacks {words:?}");
}
