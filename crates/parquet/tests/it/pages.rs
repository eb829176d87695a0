//! Pages as other writers make them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{Int32Array, Int64Array};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use lakebed_parquet::{Compression, ErrorKind, WriteOptions};
use parquet::basic::Encoding::{self, *};

use crate::raw::{self, Bool, CHUNK_META, I32, I64, LZ4, Page, SNAPPY, UNCOMPRESSED, plain};
use crate::{NAME, assert_error, collect, column, open, read, show, write};

fn shown(schema: &str, rows: i64, codec: i32, pages: &[Page]) -> Vec<String> {
    show(open(&raw::file(schema, rows, codec, &[pages])).scan())
}

fn int96(julian_day: i32, nanos: i64) -> Bytes {
    let value = [&nanos.to_le_bytes()[..], &julian_day.to_le_bytes()].concat();
    raw::file("required int96 x;", 1, UNCOMPRESSED, &[&[Page::v1(1, PLAIN, &value)]])
}

#[test]
fn int96_is_read_as_microseconds_so_that_far_dates_fit() {
    assert_eq!(show(open(&int96(5_373_484, 3_600_000_000_000)).scan()), ["9999-12-31T01:00:00"]);
}

#[test]
fn int96_wraps_as_spark_wrote_it() {
    const MICROS_PER_DAY: i64 = 86_400_000_000;
    let micros: i64 = 9_089_380_393_200_000_000;
    let julian = micros.wrapping_add(2_440_588 * MICROS_PER_DAY);
    let file = int96((julian / MICROS_PER_DAY) as i32, julian % MICROS_PER_DAY * 1000);
    let batches = read(&file).unwrap();
    assert_eq!(batches[0].column(0).as_primitive::<TimestampMicrosecondType>().value(0), micros);
}

#[test]
fn int96_as_nanoseconds_is_exact_or_an_error() {
    let nanos = DataType::Timestamp(TimeUnit::Nanosecond, None);
    let schema = Arc::new(Schema::new(vec![Field::new("x", nanos, false)]));
    let scan = |file| open(&file).scan().read_as(schema.clone());
    assert_eq!(show(scan(int96(2_440_589, 1))), ["1970-01-02T00:00:00.000000001"]);
    let words = [NAME, "\"x\"", "nanoseconds"];
    assert_error(collect(scan(int96(5_373_484, 0))), ErrorKind::InvalidInput, &words);
}

#[test]
fn old_lz4_is_a_bare_block_or_hadoops_frames() {
    let block = |values: &[i32]| lz4_flex::block::compress(&plain(values));
    let frame = |values: &[i32]| {
        let sizes = [values.len() * 4, block(values).len()].map(|size| (size as u32).to_be_bytes());
        [sizes.as_flattened(), &block(values)].concat()
    };
    for body in [block(&[1, 2, 3]), frame(&[1, 2, 3]), [frame(&[1]), frame(&[2, 3])].concat()] {
        let page = Page::v1(3, PLAIN, &body).expanding_to(12);
        assert_eq!(shown("required int32 x;", 3, LZ4, &[page]), ["1", "2", "3"]);
    }
}

#[test]
fn old_lz4_may_frame_an_empty_page() {
    for body in [&[0, 0, 0, 0][..], &[0, 0, 0, 0, 0, 0, 0, 1, 0]] {
        let page = Page::v2(1, 1, &[1 << 1, 0], body).expanding_to(2);
        assert_eq!(shown("optional int32 x;", 1, LZ4, &[page]), ["null"]);
    }
}

#[test]
fn lz4_is_written_as_lz4_raw() {
    let file = write(
        &column(Int32Array::from(vec![1])),
        WriteOptions::new().compression(Compression::Lz4),
    );
    assert_eq!(*raw::footer(&file).at(CHUNK_META).at(&[4]), I32(7));
}

fn snappy(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).unwrap()
}

#[test]
fn a_v2_page_of_nulls_may_have_no_value_bytes() {
    for values in [vec![], snappy(&[])] {
        for encoding in [PLAIN, RLE_DICTIONARY, DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT] {
            let mut page = Page::v2(2, 2, &[2 << 1, 0], &values).expanding_to(2);
            page.header.at(&[8]).set(4, I32(encoding as i32));
            assert_eq!(shown("optional int32 x;", 2, SNAPPY, &[page]), ["null", "null"]);
        }
    }
}

#[test]
fn a_v2_page_compresses_only_its_values_and_only_if_it_says_so() {
    let (levels, values) = ([0b11, 0b101], plain(&[7, 8]));
    let compressed = Page::v2(3, 1, &levels, &snappy(&values)).expanding_to(10);
    let mut stored = Page::v2(3, 1, &levels, &values);
    stored.header.at(&[8]).set(7, Bool(false));
    assert_eq!(
        shown("optional int32 x;", 6, SNAPPY, &[compressed, stored]),
        ["7", "null", "8"].repeat(2)
    );
}

#[test]
fn delta_encoding_wraps() {
    let options = WriteOptions::new()
        .dictionary(false)
        .encoding(lakebed_parquet::Encoding::DeltaBinaryPacked);
    let narrow = column(Int32Array::from(vec![i32::MIN, i32::MAX, i32::MIN, 0]));
    let wide = column(Int64Array::from(vec![i64::MIN, i64::MAX, i64::MIN, 0]));
    for batch in [narrow, wide] {
        let file = write(&batch, options.clone());
        let chunk = &open(&file).anatomy().unwrap().row_groups[0].chunks[0];
        assert_eq!(chunk.encodings, ["DELTA_BINARY_PACKED"]);
        assert_eq!(read(&file).unwrap()[0].columns(), batch.columns());
    }
}

#[test]
fn unused_miniblocks_may_have_junk_widths() {
    // Blocks of 128 in 4 miniblocks; 2 values from i32::MIN; a difference of -1; the 4 widths.
    let body = [0x80, 1, 4, 2, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F, 1, 0, 0xFF, 0x99, 0x41];
    let page = Page::v1(2, DELTA_BINARY_PACKED, &body);
    assert_eq!(shown("required int32 x;", 2, UNCOMPRESSED, &[page]), ["-2147483648", "2147483647"]);
}

#[test]
fn a_dictionary_page_is_found_without_its_offset() {
    for encoding in [PLAIN_DICTIONARY, RLE_DICTIONARY] {
        let pages =
            [Page::dictionary(2, &plain(&[10, 20])), Page::v1(3, encoding, &[1, 0b11, 0b101])];
        let absent = raw::file("required int32 x;", 3, UNCOMPRESSED, &[&pages]);
        let zero = raw::edit_footer(&absent, |footer| _ = footer.at(CHUNK_META).set(11, I64(0)));
        for file in [absent, zero] {
            assert_eq!(show(open(&file).scan()), ["20", "10", "20"]);
        }
    }
}

#[test]
fn levels_may_have_the_old_bit_packing() {
    #[expect(deprecated)]
    let bit_packed = I32(Encoding::BIT_PACKED as i32);
    let mut page = Page::v1(3, PLAIN, &[&[0b0110_0000][..], &plain(&[7, 8])].concat());
    page.header.at(&[5]).set(3, bit_packed);
    assert_eq!(shown("optional int32 x;", 3, UNCOMPRESSED, &[page]), ["null", "7", "8"]);
}

#[test]
fn empty_pages_and_unknown_fields_are_passed_over() {
    let (empty, mut page) = (Page::v1(0, PLAIN, &[]), Page::v1(1, PLAIN, &plain(&[7])));
    page.header.set(99, raw::binary(vec![0; 200_000]));
    let pages = [empty.clone(), page.clone(), empty.clone(), page, empty];
    assert_eq!(shown("required int32 x;", 2, UNCOMPRESSED, &pages), ["7", "7"]);
}

#[test]
fn decimals_are_read_from_all_four_physical_types() {
    let stored: [(&str, &[u8]); 4] = [
        ("int32", &(-129i32).to_le_bytes()),
        ("int64", &(-129i64).to_le_bytes()),
        ("fixed_len_byte_array(3)", &[0xFF, 0xFF, 0x7F]),
        ("binary", &[2, 0, 0, 0, 0xFF, 0x7F]),
    ];
    for (physical, bytes) in stored {
        let schema = format!("required {physical} x (DECIMAL(5, 2));");
        assert_eq!(shown(&schema, 1, UNCOMPRESSED, &[Page::v1(1, PLAIN, bytes)]), ["-1.29"]);
    }
}
