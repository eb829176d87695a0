//! Times one Parquet task, by Lakebed or by arrow-rs, and prints the milliseconds.
//!
//! ```text
//! parquet ENGINE read FILE [COLUMN...]
//! parquet ENGINE write FILE CODEC OUTPUT
//! parquet ENGINE find FILE ID
//! parquet lakebed filter|scan-then-filter FILE PREDICATE
//! parquet arrow-rs decompress FILE
//! parquet check FILE OTHER
//! ```

mod arrow_rs;

use std::hint::black_box;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use lakebed_benches::best_time_after;
use lakebed_parquet::{Predicate, Reader, Scan, WriteOptions, Writer, col};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    // Freeing the last run's file is no part of writing the next.
    let prepare = || {
        if let [_, "write", _, _, output] = arguments[..] {
            _ = std::fs::remove_file(output);
        }
    };
    let best = |work: &dyn Fn() -> Result<usize>| {
        best_time_after(prepare, || assert!(black_box(work().unwrap()) > 0, "no rows"))
    };
    let time = |work: &dyn Fn() -> Result<usize>| println!("{}", best(work));
    match arguments[..] {
        ["lakebed", "read", file] => time(&|| drain(Reader::open(file)?.scan())),
        ["lakebed", "read", file, ref columns @ ..] => {
            time(&|| drain(Reader::open(file)?.scan().select(columns.iter().copied())))
        }
        ["arrow-rs", "read", file, ref columns @ ..] => {
            let [small, large] =
                [8192, 32_768].map(|rows| best(&|| drain(arrow_rs::read(file, columns, rows)?)));
            println!("{}", small.min(large));
        }
        ["lakebed", "write", file, codec, output] => {
            let batches = load(file)?;
            time(&|| write(&batches, codec, output));
        }
        ["arrow-rs", "write", file, codec, output] => {
            let batches = load(file)?;
            time(&|| arrow_rs::write(&batches, codec, output));
        }
        ["lakebed", "find", file, id] => {
            time(&|| drain(Reader::open(file)?.scan().filter(col("id").eq(id.parse::<i64>()?))));
        }
        ["arrow-rs", "find", file, id] => time(&|| drain(arrow_rs::find(file, id.parse()?)?)),
        ["lakebed", "filter", file, text] => {
            time(&|| drain(Reader::open(file)?.scan().filter(text.parse()?)))
        }
        ["lakebed", "scan-then-filter", file, text] => {
            time(&|| scan_then_filter(Reader::open(file)?.scan(), &text.parse()?))
        }
        ["arrow-rs", "decompress", file] => time(&|| arrow_rs::decompress(file)),
        ["check", file, other] => check(file, other)?,
        _ => return Err("unknown task: see the top of main.rs".into()),
    }
    Ok(())
}

/// Decodes every batch, and counts the rows.
fn drain<E: std::error::Error + 'static>(
    batches: impl IntoIterator<Item = std::result::Result<RecordBatch, E>>,
) -> Result<usize> {
    batches.into_iter().map(|batch| Ok(black_box(batch?).num_rows())).sum()
}

/// Both writers get the batches that arrow-rs reads.
fn load(file: &str) -> Result<Vec<RecordBatch>> {
    arrow_rs::read(file, &[], 8192)?.map(|batch| Ok(batch?)).collect()
}

fn write(batches: &[RecordBatch], codec: &str, output: &str) -> Result<usize> {
    let options = WriteOptions::new().compression(codec.parse()?);
    let mut writer = Writer::create(output, batches[0].schema(), options)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.finish()?.1.rows() as usize)
}

fn scan_then_filter(scan: Scan, predicate: &Predicate) -> Result<usize> {
    let batches = scan.batches()?;
    let filter = predicate.bind(batches.schema())?;
    drain(batches.map(|batch| {
        let batch = batch?;
        let mask = BooleanArray::new(filter.evaluate(&batch)?, None);
        Ok::<_, lakebed_parquet::Error>(filter_record_batch(&batch, &mask)?)
    }))
}

/// Fails unless Lakebed reads from `file` the values that arrow-rs reads from `other`.
fn check(file: &str, other: &str) -> Result<()> {
    let theirs = load(other)?;
    let theirs = concat_batches(&theirs[0].schema(), &theirs)?;
    let mut row = 0;
    for batch in Reader::open(file)?.scan().read_as(theirs.schema()) {
        let batch = batch?;
        if batch.columns() != theirs.slice(row, batch.num_rows()).columns() {
            return Err(format!("{file} and {other} differ after row {row}").into());
        }
        row += batch.num_rows();
    }
    if row == theirs.num_rows() { Ok(()) } else { Err(format!("{file} has too few rows").into()) }
}
