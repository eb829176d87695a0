//! Each option of the writer shows in the file.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, FixedSizeBinaryArray, Int32Array, Int64Array, RecordBatch, StringArray, StructArray,
};
use bytes::Bytes;
use lakebed_parquet::anatomy::Chunk;
use lakebed_parquet::{
    ColumnOptions, Compression, Encoding, ErrorKind, PageVersion, SortingColumn, WriteOptions,
    Writer,
};
use parquet::file::properties::ReaderProperties;
use parquet::file::reader::FileReader;
use parquet::file::serialized_reader::{ReadOptionsBuilder, SerializedFileReader};

use crate::random::CODECS;
use crate::value::{assert_same, rows};
use crate::{assert_error, batch, column, open, read, try_write, write};

fn table() -> RecordBatch {
    let ids = Arc::new(Int64Array::from_iter_values(0..1000));
    let regions = StringArray::from_iter_values((0..1000).map(|row| ["north", "south"][row % 2]));
    let point = StructArray::from(batch([("x", ids.clone()), ("y", ids.clone())]));
    batch([("id", ids), ("region", Arc::new(regions)), ("point", Arc::new(point))])
}

/// The first row group's chunks, after checking that the file holds `table`.
fn chunks(table: &RecordBatch, options: WriteOptions) -> Vec<Chunk> {
    let file = write(table, options);
    assert_same(&rows(&read(&file).unwrap()), &rows(std::slice::from_ref(table)));
    open(&file).anatomy().unwrap().row_groups.remove(0).chunks
}

fn each<T>(options: WriteOptions, part: impl Fn(Chunk) -> T) -> Vec<T> {
    chunks(&table(), options).into_iter().map(part).collect()
}

fn group_rows(file: &Bytes) -> Vec<u64> {
    open(file).metadata().row_groups().iter().map(|group| group.rows()).collect()
}

#[test]
fn by_default_pages_are_v1_with_zstd_checksums_and_an_index() {
    for chunk in chunks(&table(), WriteOptions::new()) {
        assert_eq!(
            (&*chunk.codec, chunk.has_page_index, chunk.has_bloom_filter),
            ("ZSTD", true, false)
        );
        assert!(chunk.pages.iter().all(|page| page.has_crc && page.kind != "DATA_PAGE_V2"));
    }
}

#[test]
fn codecs_and_their_levels() {
    let first = |codec| chunks(&table(), WriteOptions::new().compression(codec)).remove(0);
    assert_eq!(
        CODECS.map(|it| first(it).codec),
        ["UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4_RAW", "BROTLI"]
    );
    for (low, high) in [("gzip:0", "gzip:9"), ("zstd:-50", "zstd:9"), ("brotli:0", "brotli:9")] {
        assert!(first(low.parse().unwrap()).bytes > first(high.parse().unwrap()).bytes, "{high}");
    }
}

#[test]
fn a_columns_options_override_the_files_and_reach_its_fields() {
    let options = WriteOptions::new()
        .compression(Compression::None)
        .encoding(Encoding::DeltaBinaryPacked)
        .column("point", ColumnOptions::new().compression(Compression::Snappy).bloom_filter(0.1))
        .column(
            ["point", "y"],
            ColumnOptions::new().encoding(Encoding::ByteStreamSplit).statistics(false),
        );
    let shown = each(options, |it| {
        format!("{} {} {} {:?}", it.codec, it.encodings[0], it.has_bloom_filter, it.max)
    });
    let expected = [
        "UNCOMPRESSED DELTA_BINARY_PACKED false Some(\"999\")",
        "UNCOMPRESSED RLE_DICTIONARY false Some(\"south\")",
        "SNAPPY DELTA_BINARY_PACKED true Some(\"999\")",
        "SNAPPY BYTE_STREAM_SPLIT true None",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn the_size_and_version_of_pages() {
    let options = WriteOptions::new().dictionary(false);
    let values =
        |options| Vec::from_iter(chunks(&table(), options)[0].pages.iter().map(|page| page.values));
    assert_eq!(values(options.clone().page_rows(400)), [400, 400, 200]);
    assert_eq!(values(options.clone().page_bytes(2400)), [300, 300, 300, 100]);
    assert_eq!(
        each(options.page_version(PageVersion::V2), |it| it.pages[0].kind.clone()),
        ["DATA_PAGE_V2"; 4]
    );
}

#[test]
fn row_groups_end_by_rows_by_bytes_or_on_demand() {
    let by_rows = try_write(&[table(), table()], WriteOptions::new().row_group_rows(750)).unwrap();
    assert_eq!(group_rows(&by_rows), [750, 750, 500]);
    let by_bytes =
        open(&write(&table(), WriteOptions::new().row_group_bytes(10_000))).anatomy().unwrap();
    assert!(
        by_bytes.row_groups.len() > 2 && by_bytes.row_groups.iter().all(|it| it.bytes < 10_000)
    );

    let mut writer = Writer::new(Vec::new(), table().schema(), WriteOptions::new()).unwrap();
    for rows in [10, 0, 20] {
        writer.write(&table().slice(0, rows)).unwrap();
        writer.flush_row_group().unwrap();
        assert_eq!(writer.buffered_bytes(), 0);
    }
    assert_eq!(group_rows(&writer.finish().unwrap().0.into()), [10, 20]);
}

#[test]
fn a_dictionary_that_saves_nothing_is_dropped() {
    let first_pages = each(WriteOptions::new(), |it| it.pages[0].kind.clone());
    assert_eq!(first_pages, ["DATA_PAGE", "DICTIONARY_PAGE", "DATA_PAGE", "DATA_PAGE"]);
    assert_eq!(each(WriteOptions::new().dictionary(false), |it| it.encodings), [["PLAIN"]; 4]);
}

#[test]
fn a_dictionary_is_kept_for_a_long_cycle_that_fits() {
    const FITS: &[&str] = &["RLE_DICTIONARY"];
    let cases = [(20_000, 256, FITS), (20_000, 90_000, FITS), (90_000, 7000, &["PLAIN"])];
    for (period, batch_rows, encodings) in cases {
        let ids = || (0..90_000_i32).map(|row| (row % 50 != 7).then_some(row % period * 997));
        let text = |width: usize| -> ArrayRef {
            Arc::new(StringArray::from_iter(ids().map(|id| id.map(|it| format!("{it:0width$}")))))
        };
        let bytes = ids().map(|id| id.map(|it| i128::from(it).to_be_bytes()));
        let fixed = FixedSizeBinaryArray::try_from_sparse_iter_with_size(bytes, 16).unwrap();
        let columns: [(ArrayRef, usize); 5] = [
            (Arc::new(Int32Array::from_iter(ids())), 4),
            (Arc::new(Int64Array::from_iter(ids().map(|id| id.map(i64::from)))), 8),
            (text(9), 13),
            (text(32), 36),
            (Arc::new(fixed), 16),
        ];
        for (array, width) in columns {
            let case = format!("{} of {width} bytes, period {period}", array.data_type());
            let table = batch([("x", array)]);
            let options = WriteOptions::new().dictionary_bytes(25_000 * width).bloom_filter(0.1);
            let mut writer = Writer::new(Vec::new(), table.schema(), options).unwrap();
            for start in (0..90_000).step_by(batch_rows) {
                writer.write(&table.slice(start, batch_rows.min(90_000 - start))).unwrap();
            }
            let file = Bytes::from(writer.finish().unwrap().0);
            let anatomy = open(&file).anatomy().unwrap();
            assert_eq!(anatomy.row_groups[0].chunks[0].encodings, encodings, "{case}");
            assert_same(&rows(&read(&file).unwrap()), &rows(&[table]));
        }
    }
}

#[test]
fn a_dictionary_that_outgrows_its_page_gives_way() {
    let names = (0..2000).map(|row| format!("name-{:04}", if row < 1000 { row % 5 } else { row }));
    let table = column(StringArray::from_iter_values(names));
    let options = WriteOptions::new()
        .dictionary(true)
        .dictionary_bytes(2000)
        .page_rows(100)
        .bloom_filter(0.01);
    for (encoding, name) in
        [(Encoding::Plain, "PLAIN"), (Encoding::DeltaByteArray, "DELTA_BYTE_ARRAY")]
    {
        let options = options.clone().encoding(encoding);
        let chunk = chunks(&table, options.clone()).remove(0);
        assert_eq!(chunk.encodings, ["RLE_DICTIONARY", name]);
        assert!(chunk.pages[0].uncompressed_bytes <= 2000);
        // The dictionary no longer speaks for the chunk.
        let scan =
            open(&write(&table, options)).scan().filter(lakebed_parquet::col("x").eq("name-1999"));
        assert_eq!(crate::show(scan), ["name-1999"]);
    }
}

#[test]
fn arrow_rs_finds_every_value_in_our_bloom_filters_and_few_others() {
    let file = write(&table(), WriteOptions::new().bloom_filter(0.01));
    let properties = ReaderProperties::builder().set_read_bloom_filter(true).build();
    let options = ReadOptionsBuilder::new().with_reader_properties(properties).build();
    let reader = SerializedFileReader::new_with_options(file, options).unwrap();
    let group = reader.get_row_group(0).unwrap();
    let [ids, regions] = [0, 1].map(|column| group.get_column_bloom_filter(column).unwrap());
    assert!((0..1000i64).all(|id| ids.check(&id)));
    assert!((1000..11_000i64).filter(|id| ids.check(id)).count() <= 100);
    assert_eq!(["north", "south", "west"].map(|it| regions.check(&it)), [true, true, false]);
}

#[test]
fn sorting_columns() {
    let keys =
        [SortingColumn::descending(["point", "y"]).nulls_first(), SortingColumn::ascending("id")];
    let reader =
        SerializedFileReader::new(write(&table(), WriteOptions::new().sorted_by(keys))).unwrap();
    let stored = reader.metadata().row_group(0).sorting_columns().unwrap().iter();
    let stored: Vec<_> =
        stored.map(|key| (key.column_idx, key.descending, key.nulls_first)).collect();
    assert_eq!(stored, [(3, true, true), (0, false, false)]);
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let options = WriteOptions::new;
    let cases = [
        (options().compression(Compression::Gzip(10)), "gzip"),
        (options().bloom_filter(f64::NAN), "bloom"),
        (options().row_group_rows(0), "row group"),
        (options().column("regoin", ColumnOptions::new()), "regoin"),
        (options().column("id", ColumnOptions::new().encoding(Encoding::DeltaByteArray)), "\"id\""),
        (options().sorted_by([SortingColumn::ascending("point")]), "point"),
    ];
    for (options, cause) in cases {
        assert_error(try_write(&[table()], options), ErrorKind::InvalidInput, &[cause]);
    }
}
