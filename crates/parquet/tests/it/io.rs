//! Which bytes a scan reads.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{Int64Array, RecordBatch, StringArray, StructArray};
use bytes::Bytes;
use lakebed_parquet::{
    ColumnOptions, Compression, Reader, Result, RowSelection, Scan, ScanMetrics, ScanOptions,
    ScanPlan, Source, Step, WriteOptions, col,
};

use crate::raw::{self, CHUNK_META};
use crate::{NAME, batch, open, write};

/// Runs a plan on just the bytes that it asks for. Returns its batches, and each round of requests.
pub fn push(plan: &ScanPlan, file: &Bytes) -> (Vec<RecordBatch>, Vec<Vec<Range<u64>>>) {
    let (mut batches, mut rounds) = (Vec::new(), Vec::new());
    for mut decoder in plan.decoders() {
        loop {
            match decoder.step().unwrap() {
                Step::Need(ranges) => {
                    assert!(ranges.is_sorted_by(|a, b| a.end < b.start), "{ranges:?}");
                    ranges
                        .iter()
                        .for_each(|it| decoder.supply(it.start, file.read(it.clone()).unwrap()));
                    rounds.push(ranges);
                }
                Step::Batch(batch) => batches.push(batch),
                Step::Done => break,
            }
        }
    }
    (batches, rounds)
}

#[derive(Clone)]
struct Watched {
    file: Bytes,
    reads: Arc<Mutex<Vec<Range<u64>>>>,
}

impl Source for Watched {
    fn size(&self) -> Result<u64> {
        self.file.size()
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.reads.lock().unwrap().push(range.clone());
        self.file.read(range)
    }
}

/// Four row groups of four pages of 250 rows. `id` counts up, `key` is scattered and even, and
/// `kind` has a dictionary without "m".
fn orders() -> Bytes {
    let numbers =
        |each: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values((0..4000).map(each)));
    let kinds = StringArray::from_iter_values((0..4000).map(|row| ["a", "z"][row % 2]));
    let point = StructArray::from(batch([("x", numbers(|it| it * 3)), ("y", numbers(|it| -it))]));
    let table = batch([
        ("key", numbers(|it| it * 1237 % 4000 * 2)),
        ("id", numbers(|it| it)),
        ("kind", Arc::new(kinds)),
        ("point", Arc::new(point)),
    ]);
    let options =
        WriteOptions::new().compression(Compression::None).row_group_rows(1000).page_rows(250);
    write(&table, options.column("key", ColumnOptions::new().bloom_filter(0.0001)))
}

/// The pages that `reads` touch: `column row-group.page`, with `d` for a dictionary.
fn touched(file: &Bytes, reads: &[Range<u64>]) -> Vec<String> {
    let mut names = Vec::new();
    for (group, row_group) in open(file).anatomy().unwrap().row_groups.iter().enumerate() {
        for chunk in &row_group.chunks {
            let dictionaries = usize::from(chunk.pages[0].kind == "DICTIONARY_PAGE");
            for (index, page) in chunk.pages.iter().enumerate() {
                if reads
                    .iter()
                    .any(|read| read.start < page.offset + page.bytes && page.offset < read.end)
                {
                    let number =
                        index.checked_sub(dictionaries).map_or("d".into(), |it| it.to_string());
                    names.push(format!("{} {group}.{number}", chunk.path));
                }
            }
        }
    }
    names
}

/// The rows that a scan gives, the pages that it reads, and its metrics.
fn watch(file: &Bytes, narrow: impl Fn(Scan) -> Scan) -> (usize, Vec<String>, ScanMetrics) {
    let source = Watched { file: file.clone(), reads: Arc::default() };
    let reader = Reader::new(NAME, source.clone()).unwrap();
    source.reads.lock().unwrap().clear();
    let mut batches = narrow(reader.scan()).batches().unwrap();
    let rows = batches.by_ref().map(|batch| batch.unwrap().num_rows()).sum();
    let reads = source.reads.lock().unwrap();
    assert_eq!(batches.metrics().bytes_read, reads.iter().map(|it| it.end - it.start).sum::<u64>());
    (rows, touched(file, &reads), batches.metrics())
}

fn every_page(column: &str) -> Vec<String> {
    (0..16).map(|page| format!("{column} {}.{}", page / 4, page % 4)).collect()
}

#[test]
fn opening_reads_only_the_footer() {
    let source = Watched { file: orders(), reads: Arc::default() };
    Reader::new(NAME, source.clone()).unwrap();
    let first = source.reads.lock().unwrap().iter().map(|read| read.start).min();
    assert_eq!(first, Some(raw::footer_start(&source.file) as u64));
}

#[test]
fn a_projection_reads_its_columns_once_and_no_others() {
    let file = orders();
    let (rows, pages, metrics) = watch(&file, |scan| scan.select([["point", "y"]]));
    assert_eq!((rows, pages), (4000, every_page("point.y")));
    assert_eq!(
        metrics.bytes_read,
        open(&file).metadata().column_bytes(&["point", "y"].into()).unwrap()
    );
}

#[test]
fn counting_rows_reads_nothing() {
    let (rows, _, metrics) = watch(&orders(), |scan| scan.select([""; 0]));
    assert_eq!((rows, metrics.bytes_read), (4000, 0));
}

#[test]
fn statistics_rule_row_groups_out_or_spare_the_filter() {
    let file = orders();
    let (rows, _, metrics) = watch(&file, |scan| scan.filter(col("id").lt(0)));
    assert_eq!((rows, metrics.bytes_read), (0, 0));
    let (rows, pages, metrics) =
        watch(&file, |scan| scan.select(["key"]).filter(col("id").ge(3000)));
    assert_eq!((rows, &pages[..]), (1000, &every_page("key")[12..]));
    assert_eq!((metrics.row_groups_read, metrics.row_groups_total), (1, 4));
}

#[test]
fn the_page_index_leaves_one_page_of_each_column() {
    let filter = col(["point", "x"]).eq(1600 * 3);
    let (rows, pages, metrics) =
        watch(&orders(), |scan| scan.select(["id", "kind"]).filter(filter.clone()));
    assert_eq!(rows, 1);
    assert_eq!(pages, ["id 1.2", "kind 1.d", "kind 1.2", "point.x 1.2"]);
    assert_eq!((metrics.pages_read, metrics.pages_total), (3, 12));
}

#[test]
fn a_dictionary_is_read_only_for_pages_that_use_it() {
    let ids = Int64Array::from_iter_values((0..1000).map(|row| if row < 500 { 7 } else { row }));
    let options = WriteOptions::new().page_rows(250).dictionary_bytes(100);
    let file = write(&batch([("id", Arc::new(ids))]), options);
    let pages = |row| watch(&file, |scan| scan.rows(RowSelection::from_positions([row]))).1;
    assert_eq!(pages(300), ["id 0.d", "id 0.1"]);
    assert_eq!(pages(999), ["id 0.3"]);
}

#[test]
fn a_row_selection_reads_the_pages_that_hold_it() {
    let selection = RowSelection::from_positions([0, 3749, 3750]);
    let (rows, pages, _) = watch(&orders(), |scan| scan.select(["id"]).rows(selection.clone()));
    assert_eq!(rows, 3);
    assert_eq!(pages, ["id 0.0", "id 3.2", "id 3.3"]);
}

#[test]
fn bloom_filters_rule_row_groups_out_with_or_without_their_length() {
    let file = orders();
    let older = raw::edit_footer(&file, |footer| footer.at(CHUNK_META).remove(15).unwrap());
    for file in [file, older] {
        let (rows, pages, metrics) = watch(&file, |scan| scan.filter(col("key").eq(4001)));
        assert_eq!((rows, pages.len(), metrics.row_groups_read), (0, 0, 0));
    }
}

#[test]
fn other_columns_are_read_only_where_rows_survive() {
    let filter = col("key").eq(2600 * 1237 % 4000 * 2);
    let (rows, pages, _) = watch(&orders(), |scan| scan.select(["id"]).filter(filter.clone()));
    assert_eq!(rows, 1);
    assert_eq!(pages, ["key 2.0", "key 2.1", "key 2.2", "key 2.3", "id 2.2"]);
}

#[test]
fn a_dictionary_rules_its_row_group_out() {
    let (rows, pages, _) = watch(&orders(), |scan| scan.filter(col("kind").like("%m%")));
    assert_eq!(rows, 0);
    assert_eq!(pages, ["kind 0.d", "kind 1.d", "kind 2.d", "kind 3.d"]);
}

#[test]
fn a_decoder_asks_once_for_indexes_and_once_for_pages() {
    let file = orders();
    let options = ScanOptions::default().select(["key"]).filter(col("id").between(1260, 1270));
    let (batches, rounds) =
        push(&ScanPlan::new(open(&file).metadata().clone(), &options).unwrap(), &file);
    assert_eq!(batches[0].num_rows(), 11);
    let pages: Vec<_> = rounds.iter().map(|ranges| touched(&file, ranges)).collect();
    assert_eq!(pages, [vec![], vec!["key 1.1", "id 1.1"]]);
}
