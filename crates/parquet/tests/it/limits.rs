//! Each limit lets through what is at it and refuses what is past it, before allocating for it.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int32Array, ListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use bytes::Bytes;
use lakebed_parquet::ErrorKind::{Corrupt, LimitExceeded};
use lakebed_parquet::{Limits, Reader, Result, WriteOptions};
use parquet::basic::Encoding::{PLAIN, RLE_DICTIONARY};

use crate::memory::peak_bytes;
use crate::raw::{self, I32, List, Page, SNAPPY, UNCOMPRESSED, ZSTD, binary, fields, runs};
use crate::value::rows;
use crate::{NAME, assert_error, batch, collect, column, open, read, try_write, write};

fn read_within(file: &Bytes, limits: Limits) -> Result<Vec<RecordBatch>> {
    collect(Reader::with_limits(NAME, file.clone(), &limits)?.scan().threads(1))
}

/// `needed` is the lowest value of the limit under which `table` is written and read.
#[track_caller]
fn check(table: &RecordBatch, limit: fn(Limits, usize) -> Limits, needed: usize) {
    let [enough, short] = [needed, needed - 1].map(|it| limit(Limits::default(), it));
    let file = write(table, WriteOptions::new().limits(enough));
    assert_eq!(rows(&read_within(&file, enough).unwrap()), rows(std::slice::from_ref(table)));
    let stated = format!("limit of {}", needed - 1);
    assert_error(read_within(&file, short), LimitExceeded, &[NAME, &stated]);
    let written = try_write(std::slice::from_ref(table), WriteOptions::new().limits(short));
    assert_error(written, LimitExceeded, &[&stated]);
}

fn one() -> ArrayRef {
    Arc::new(Int32Array::from(vec![1]))
}

#[test]
fn footer_bytes() {
    let table = batch([("x", one())]);
    let needed = open(&write(&table, WriteOptions::new())).metadata().footer_size();
    check(&table, Limits::with_footer_bytes, needed as usize);
}

#[test]
fn columns() {
    let point = StructArray::from(batch([("x", one()), ("y", one())]));
    check(&batch([("id", one()), ("point", Arc::new(point))]), Limits::with_columns, 3);
}

#[test]
fn nesting_depth_counts_each_list_and_struct_once() {
    let field = |array: &ArrayRef| Arc::new(Field::new("x", array.data_type().clone(), true));
    let list = |items: ArrayRef| -> ArrayRef {
        Arc::new(ListArray::new(field(&items), OffsetBuffer::from_lengths([1]), items, None))
    };
    let group =
        |child: ArrayRef| -> ArrayRef { Arc::new(StructArray::from(vec![(field(&child), child)])) };
    let depth = Limits::default().nesting_depth;
    for wrap in [&list as &dyn Fn(_) -> _, &group] {
        check(
            &batch([("x", (0..depth).fold(one(), |inner, _| wrap(inner)))]),
            Limits::with_nesting_depth,
            depth,
        );
    }
}

/// A file without rows, whose root has one child.
fn of_schema(elements: impl Iterator<Item = raw::Thrift>) -> Bytes {
    let root = fields([(4, binary("m")), (5, I32(1))]);
    let schema = List([root].into_iter().chain(elements).collect());
    raw::with_footer(
        b"PAR1",
        &fields([(1, I32(1)), (2, schema), (3, raw::I64(0)), (4, List(vec![]))]),
    )
}

#[test]
fn no_depth_overflows_the_stack_whatever_the_limit() {
    let group = fields([(3, I32(2)), (4, binary("x")), (5, I32(1))]);
    let file = of_schema(std::iter::repeat_n(group, 20_000));
    assert_error(
        read_within(&file, Limits::default().with_nesting_depth(usize::MAX)),
        LimitExceeded,
        &["nests"],
    );
    let structs = [&b"PAR1"[..], &[0xFC; 20_000], &20_000u32.to_le_bytes(), b"PAR1"].concat();
    assert_error(read(&structs.into()), Corrupt, &["nest"]);
}

#[test]
fn a_long_name_is_not_copied_for_each_column_under_it() {
    let group = fields([(4, binary("x".repeat(100_000))), (5, I32(2000))]);
    let leaves = std::iter::repeat_n(fields([(1, I32(1)), (4, binary("y"))]), 2000);
    let file = of_schema([group].into_iter().chain(leaves));
    assert!(peak_bytes(|| drop(open(&file))) < 10 << 20);
}

#[test]
fn page_bytes() {
    check(&column(BinaryArray::from_vec(vec![&[7; 996]])), Limits::with_page_bytes, 1000);
}

#[test]
fn expansion() {
    let file = write(&column(BinaryArray::from_vec(vec![&vec![0; 1 << 20]])), WriteOptions::new());
    assert!(read(&file).is_ok());
    let limits = Limits::default().with_expansion(1000);
    assert_error(
        read_within(&file, limits),
        LimitExceeded,
        &[NAME, "\"x\"", "page", "limit of 1000"],
    );
}

#[test]
fn a_declared_size_is_not_allocated_on_trust() {
    let huge = Page::v1(1, PLAIN, &[0; 20]).expanding_to(i32::MAX as usize);
    let mut overlong = Page::v1(1, PLAIN, &[0; 4]);
    overlong.header.set(3, I32(i32::MAX));
    let dictionary = [Page::dictionary(i32::MAX, &[0; 4]), Page::v1(1, RLE_DICTIONARY, &[0, 2])];
    let cases: [(i32, &[Page]); 4] = [
        (SNAPPY, std::slice::from_ref(&huge)),
        (ZSTD, std::slice::from_ref(&huge)),
        (UNCOMPRESSED, &[overlong]),
        (UNCOMPRESSED, &dictionary),
    ];
    for (codec, pages) in cases {
        for schema in ["required int32 x;", "required binary x;"] {
            let file = raw::file(schema, 1, codec, &[pages]);
            assert!(peak_bytes(|| assert!(read(&file).is_err())) < 1 << 20);
        }
    }
}

/// One row whose list has `items` nulls in each of `columns` columns.
fn long_row(columns: usize, items: u32) -> Bytes {
    let levels = [runs([(0, 1), (1, items - 1)]), runs([(1, items)])].concat();
    let schema: String =
        (0..columns).map(|it| format!("repeated group c{it} {{ optional int64 x; }}")).collect();
    raw::file(
        &schema,
        1,
        UNCOMPRESSED,
        &vec![&[Page::v1(items as i32, PLAIN, &levels)][..]; columns],
    )
}

fn read_long_row(file: &Bytes, limits: Limits) -> Result<Vec<RecordBatch>> {
    collect(Reader::with_limits(NAME, file.clone(), &limits)?.scan().threads(1).batch_bytes(10_000))
}

#[test]
fn row_bytes_are_those_of_all_columns_together() {
    let limits = Limits::default().with_row_bytes(1 << 20);
    assert!(read_long_row(&long_row(1, 50_000), limits).is_ok());
    for file in [long_row(1, 200_000), long_row(4, 50_000)] {
        assert_error(read_long_row(&file, limits), LimitExceeded, &[NAME, "one row", "1048576"]);
    }
}

#[test]
fn a_few_bytes_of_levels_cannot_ask_for_gigabytes() {
    let limits = Limits::default().with_expansion(10_000);
    let refuse = || {
        assert_error(
            read_long_row(&long_row(1, i32::MAX as u32), limits),
            LimitExceeded,
            &["10000"],
        )
    };
    assert!(peak_bytes(refuse) < 4 << 20);
}

#[test]
fn a_null_of_an_enormous_width_is_refused_before_it_is_made() {
    let null = [Page::levels(&[&[0]], &[])];
    let file = raw::file("optional fixed_len_byte_array(2000000000) x;", 1, UNCOMPRESSED, &[&null]);
    assert!(peak_bytes(|| assert_error(read(&file), LimitExceeded, &[NAME, "\"x\""])) < 1 << 20);
}
