//! Page headers, the page index and the bloom filter's header.

use bytes::Bytes;

use crate::thrift::{thrift_enum, thrift_struct, thrift_union};

thrift_enum! {
    Encoding {
        PLAIN = 0,
        PLAIN_DICTIONARY = 2,
        RLE = 3,
        BIT_PACKED = 4,
        DELTA_BINARY_PACKED = 5,
        DELTA_LENGTH_BYTE_ARRAY = 6,
        DELTA_BYTE_ARRAY = 7,
        RLE_DICTIONARY = 8,
        BYTE_STREAM_SPLIT = 9,
        ALP = 10,
    }
}

impl Encoding {
    pub fn is_dictionary(self) -> bool {
        matches!(self, Self::PLAIN_DICTIONARY | Self::RLE_DICTIONARY)
    }
}

thrift_enum! {
    PageType {
        DATA_PAGE = 0,
        INDEX_PAGE = 1,
        DICTIONARY_PAGE = 2,
        DATA_PAGE_V2 = 3,
    }
}

thrift_struct! {
    PageHeader {
        1: page_type: PageType,
        2: uncompressed_page_size: u32,
        3: compressed_page_size: u32,
        4: crc: Option<i32>,
        5: data_page_header: Option<DataPageHeader>,
        7: dictionary_page_header: Option<DictionaryPageHeader>,
        8: data_page_header_v2: Option<DataPageHeaderV2>,
    }
}

impl PageHeader {
    /// The number and the encoding of the page's values, if it is of a type that has any.
    pub fn values(&self) -> Option<(usize, Encoding)> {
        let (count, encoding) = match self.page_type {
            PageType::DATA_PAGE => {
                self.data_page_header.as_ref().map(|h| (h.num_values, h.encoding))
            }
            PageType::DATA_PAGE_V2 => {
                self.data_page_header_v2.as_ref().map(|h| (h.num_values, h.encoding))
            }
            PageType::DICTIONARY_PAGE => {
                self.dictionary_page_header.as_ref().map(|h| (h.num_values, h.encoding))
            }
            _ => None,
        }?;
        Some((count as usize, encoding))
    }
}

thrift_struct! {
    DataPageHeader {
        1: num_values: u32,
        2: encoding: Encoding,
        3: definition_level_encoding: Encoding,
        4: repetition_level_encoding: Encoding,
    }
}

thrift_struct! {
    DictionaryPageHeader {
        1: num_values: u32,
        2: encoding: Encoding,
    }
}

thrift_struct! {
    DataPageHeaderV2 {
        1: num_values: u32,
        2: num_nulls: i32,
        3: num_rows: i32,
        4: encoding: Encoding,
        5: definition_levels_byte_length: u32,
        6: repetition_levels_byte_length: u32,
        7: is_compressed: Option<bool>,
    }
}

thrift_struct! {
    OffsetIndex {
        1: page_locations: Vec<PageLocation>,
    }
}

thrift_struct! {
    PageLocation {
        1: offset: u64,
        /// With the header.
        2: compressed_page_size: u32,
        3: first_row_index: u64,
    }
}

thrift_enum! {
    BoundaryOrder {
        UNORDERED = 0,
        ASCENDING = 1,
        DESCENDING = 2,
    }
}

thrift_struct! {
    ColumnIndex {
        1: null_pages: Vec<bool>,
        2: min_values: Vec<Bytes>,
        3: max_values: Vec<Bytes>,
        4: boundary_order: BoundaryOrder,
        5: null_counts: Option<Vec<i64>>,
        8: nan_counts: Option<Vec<i64>>,
    }
}

thrift_union! {
    /// A bloom filter's algorithm, hash or compression. Each is a union of one member: split
    /// blocks, xxHash and none.
    BloomFilterChoice { 1: Standard; }
}

thrift_struct! {
    BloomFilterHeader {
        1: num_bytes: u32,
        2: algorithm: BloomFilterChoice,
        3: hash: BloomFilterChoice,
        4: compression: BloomFilterChoice,
    }
}

impl PageLocation {
    pub fn range(&self) -> std::ops::Range<u64> {
        self.offset..self.offset + u64::from(self.compressed_page_size)
    }
}
