//! The footer: row groups, column chunks and their statistics.

use bytes::Bytes;

use super::{Encoding, PageType, SchemaElement, Type};
use crate::thrift::{thrift_enum, thrift_struct, thrift_union};

thrift_enum! {
    Codec {
        UNCOMPRESSED = 0,
        SNAPPY = 1,
        GZIP = 2,
        LZO = 3,
        BROTLI = 4,
        LZ4 = 5,
        ZSTD = 6,
        LZ4_RAW = 7,
    }
}

thrift_union! {
    ColumnOrder { 1: TypeDefined, 2: Ieee754Total; }
}

thrift_struct! {
    /// `Chunk` is a [`ColumnChunk`] when writing, and only its offset when reading.
    FileMetaData<Chunk> {
        1: version: i32,
        2: schema: Vec<SchemaElement>,
        3: num_rows: u64,
        4: row_groups: Vec<RowGroup<Chunk>>,
        5: key_value_metadata: Option<Vec<KeyValue>>,
        6: created_by: Option<String>,
        7: column_orders: Option<Vec<ColumnOrder>>,
    }
}

thrift_struct! {
    /// Declared as strings, but some writers store binary values.
    KeyValue {
        1: key: Bytes,
        2: value: Option<Bytes>,
    }
}

thrift_struct! {
    RowGroup<Chunk> {
        1: columns: Vec<Chunk>,
        2: total_byte_size: u64,
        3: num_rows: u64,
        4: sorting_columns: Option<Vec<SortingColumn>>,
        5: file_offset: Option<i64>,
        6: total_compressed_size: Option<i64>,
    }
}

thrift_struct! {
    SortingColumn {
        1: column_idx: u32,
        2: descending: bool,
        3: nulls_first: bool,
    }
}

thrift_struct! {
    ColumnChunk {
        1: file_path: Option<String>,
        2: file_offset: Option<i64>,
        3: meta_data: Option<ColumnMetaData>,
        4: offset_index_offset: Option<u64>,
        5: offset_index_length: Option<u32>,
        6: column_index_offset: Option<u64>,
        7: column_index_length: Option<u32>,
        8: crypto_metadata: Option<()>,
    }
}

thrift_struct! {
    ColumnMetaData {
        1: physical: Type,
        2: encodings: Vec<Encoding>,
        3: path_in_schema: Vec<String>,
        4: codec: Codec,
        5: num_values: u64,
        6: total_uncompressed_size: u64,
        7: total_compressed_size: u64,
        9: data_page_offset: u64,
        11: dictionary_page_offset: Option<i64>,
        12: statistics: Option<Statistics>,
        13: encoding_stats: Option<Vec<PageEncodingStats>>,
        14: bloom_filter_offset: Option<i64>,
        15: bloom_filter_length: Option<i32>,
    }
}

thrift_struct! {
    PageEncodingStats {
        1: page_type: PageType,
        2: encoding: Encoding,
        3: count: u32,
    }
}

thrift_struct! {
    Statistics {
        /// Deprecated: always in signed order.
        1: max: Option<Bytes>,
        2: min: Option<Bytes>,
        3: null_count: Option<i64>,
        5: max_value: Option<Bytes>,
        6: min_value: Option<Bytes>,
        7: is_max_value_exact: Option<bool>,
        8: is_min_value_exact: Option<bool>,
        9: nan_count: Option<i64>,
    }
}
