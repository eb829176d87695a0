//! Batches and the writer stay within their bytes, whatever the rows are.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, DictionaryArray, FixedSizeListArray, Int32Array, Int64Array, RecordBatch, StringArray,
};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use lakebed_parquet::{Encoding, Scan, WriteOptions, Writer, col};

use crate::{collect, column, open, write};

const MIB: usize = 1 << 20;

/// The most memory that `work` holds at once on this thread.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    allocation_counter::measure(work).bytes_max as usize
}

fn repeated(length: usize, rows: usize) -> RecordBatch {
    let entries = Arc::new(StringArray::from(vec!["x".repeat(length)]));
    column(DictionaryArray::new(Int32Array::from(vec![0; rows]), entries))
}

/// The number of rows, the most in a batch, and the peak of memory.
fn measure(scan: Scan) -> (usize, usize, usize) {
    let (mut rows, mut most) = (0, 0);
    let peak = peak_bytes(|| {
        for batch in scan.threads(1) {
            let count = batch.unwrap().num_rows();
            (rows, most) = (rows + count, most.max(count));
        }
    });
    (rows, most, peak)
}

#[test]
fn a_mebibyte_repeated_100_000_times_is_written_and_read_in_little_memory() {
    let mut file = Bytes::new();
    let options = WriteOptions::new().arrow_schema(false).threads(1);
    assert!(peak_bytes(|| file = write(&repeated(MIB, 100_000), options)) < 16 * MIB);

    let reader = open(&file);
    let (rows, most, peak) = measure(reader.scan());
    assert_eq!((rows, most), (100_000, 32));
    assert!(peak < 4 * MIB, "{peak}");
    let first = reader.scan().into_iter().next().unwrap().unwrap();
    assert_eq!(first.column(0).as_string_view().value(31), "x".repeat(MIB));

    let (rows, most, _) = measure(reader.scan().filter(col("x").like("%x")));
    assert_eq!((rows, most), (100_000, 32));
}

#[test]
fn the_keys_of_an_arrow_dictionary_count_as_their_entries() {
    let entries = Arc::new(StringArray::from(vec!["x".repeat(100_000), "y".into()]));
    let keys = Int32Array::from_iter_values((0..3000).map(|row| i32::from(row >= 30)));
    let table = column(DictionaryArray::new(keys, entries));
    let batches =
        collect(open(&write(&table, WriteOptions::new())).scan().batch_bytes(MIB)).unwrap();
    assert_eq!(Vec::from_iter(batches.iter().map(RecordBatch::num_rows)), [10, 10, 2980]);
    assert_eq!(batches[2], table.slice(20, 2980));
}

#[test]
fn strings_that_are_copied_out_are_bounded_too() {
    let table = repeated(50_000, 400);
    let copied = Arc::new(Schema::new(vec![Field::new("x", DataType::Utf8, false)]));
    let options = WriteOptions::new().arrow_schema(false);
    for options in [
        options.clone().dictionary(false),
        options.clone().encoding(Encoding::DeltaByteArray),
        options,
    ] {
        let scan = open(&write(&table, options)).scan().read_as(copied.clone()).batch_bytes(MIB);
        let (rows, most, peak) = measure(scan);
        assert!(rows == 400 && most <= 21 && peak < 6 * MIB, "{rows} {most} {peak}");
    }
}

#[test]
fn null_lists_of_a_fixed_size_count_at_their_full_size() {
    let item = Arc::new(Field::new("item", DataType::Int64, true));
    let file = write(&column(FixedSizeListArray::new_null(item, 1000, 300)), WriteOptions::new());
    let (rows, most, _) = measure(open(&file).scan().batch_bytes(80_000));
    assert!(rows == 300 && most <= 11, "{rows} {most}");
}

#[test]
fn the_writers_memory_is_bounded_with_thousands_of_columns() {
    const BUDGET: usize = 8 * MIB;
    let mut random = fastrand::Rng::with_seed(0);
    let values: ArrayRef =
        Arc::new(Int64Array::from_iter_values((0..2000).map(|_| random.i64(..))));
    let table =
        RecordBatch::try_from_iter((0..2000).map(|it| (format!("c{it}"), values.clone()))).unwrap();
    let options = WriteOptions::new()
        .compression(lakebed_parquet::Compression::None)
        .row_group_bytes(BUDGET)
        .threads(1);
    let peak = peak_bytes(|| {
        let mut writer = Writer::new(std::io::sink(), table.schema(), options).unwrap();
        writer.write(&table).unwrap();
        let metadata = writer.finish().unwrap().1;
        assert!(metadata.file_size() > 32_000_000);
        // Each row group adds to the footer, which is held to the end, so they must not be tiny.
        assert!(metadata.row_groups().len() <= 16, "{}", metadata.row_groups().len());
    });
    assert!(peak < 3 * BUDGET, "{peak}");
}
