//! Random options for our writer and for arrow-rs's. Sizes are small, to give many pages.

use fastrand::Rng;
use lakebed_parquet::{Compression, Encoding, PageVersion, WriteOptions};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use super::pick;

pub const CODECS: [Compression; 6] = [
    Compression::None,
    Compression::Snappy,
    Compression::Gzip(1),
    Compression::Zstd(1),
    Compression::Lz4,
    Compression::Brotli(0),
];

pub const ENCODINGS: [Encoding; 6] = [
    Encoding::Plain,
    Encoding::Rle,
    Encoding::DeltaBinaryPacked,
    Encoding::DeltaLengthByteArray,
    Encoding::DeltaByteArray,
    Encoding::ByteStreamSplit,
];

pub fn write_options(random: &mut Rng) -> WriteOptions {
    // The slow codecs would take most of the time, and they know nothing of what a page holds.
    let codecs = if random.u8(..8) == 0 { &CODECS } else { &CODECS[..2] };
    let mut options = WriteOptions::new()
        .compression(pick(random, codecs))
        .page_version(pick(random, &[PageVersion::V1, PageVersion::V2]))
        .page_rows(pick(random, &[3, 16, 50, 20_000]))
        .page_bytes(pick(random, &[64, 600, 1 << 20, 1 << 20]))
        .row_group_rows(pick(random, &[37, 200, 1 << 20]))
        .row_group_bytes(pick(random, &[4000, 1 << 27, 1 << 27]))
        .truncate_statistics(pick(random, &[None, Some(1), Some(4), Some(64)]))
        .threads(random.usize(1..=2));
    if random.bool() {
        options = options.encoding(pick(random, &ENCODINGS));
    }
    if random.bool() {
        options = options.bloom_filter(0.01);
    }
    options.dictionary(random.bool())
}

pub fn arrow_rs_properties(random: &mut Rng) -> WriterProperties {
    use parquet::basic::Compression::*;
    let statistics = [EnabledStatistics::None, EnabledStatistics::Chunk, EnabledStatistics::Page];
    let rows = pick(random, &[5, 40, 1024]);
    WriterProperties::builder()
        .set_compression(pick(random, &[UNCOMPRESSED, SNAPPY, LZ4, LZ4_RAW]))
        .set_writer_version(pick(random, &[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]))
        .set_write_batch_size(rows)
        .set_data_page_row_count_limit(rows)
        .set_max_row_group_row_count(Some(pick(random, &[64, 1 << 20])))
        .set_dictionary_enabled(random.bool())
        .set_dictionary_page_size_limit(pick(random, &[100, 1 << 20]))
        .set_statistics_enabled(statistics[random.usize(..5).min(2)])
        .set_statistics_truncate_length(pick(random, &[None, Some(3)]))
        .set_column_index_truncate_length(pick(random, &[None, Some(3)]))
        .set_write_page_header_statistics(random.bool())
        .set_offset_index_disabled(random.bool())
        .set_bloom_filter_max_ndv(500)
        .set_bloom_filter_enabled(random.bool())
        .build()
}
