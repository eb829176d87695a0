//! A page's three states: open to more rows, closed, and sealed as the bytes that the file gets.

use lakebed_core::{Error, Result};

use super::bounds::Bounds;
use super::dictionary::Dictionary;
use super::settings::Settings;
use super::{Encoding, PageVersion};
use crate::Compression;
use crate::encoding::{
    bitpack, byte_stream_split, delta_binary_packed, delta_byte_array, hybrid_encoder, plain,
};
use crate::format::{
    self, DataPageHeader, DataPageHeaderV2, DictionaryPageHeader, PageHeader, PageType, Type,
};
use crate::order::is_nan;
use crate::thrift::Wire;

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub rows: usize,
    /// Values, nulls and empty lists.
    pub entries: usize,
    pub values: usize,
}

/// A page whose values are not yet encoded: they are `plain`, or else `indices` into the dictionary.
#[derive(Default)]
pub(super) struct Draft {
    pub counts: Counts,
    /// A byte for each entry while the page is open, and then encoded.
    pub repetition: Vec<u8>,
    pub definition: Vec<u8>,
    pub plain: Vec<u8>,
    pub indices: Vec<u32>,
}

pub(super) struct Page {
    /// With the header.
    pub bytes: Vec<u8>,
    pub uncompressed_bytes: usize,
    pub page_type: PageType,
    pub encoding: format::Encoding,
    pub counts: Counts,
    pub bounds: Option<Bounds>,
    pub nans: usize,
}

impl Draft {
    pub fn memory(&self) -> usize {
        let levels = self.repetition.capacity() + self.definition.capacity();
        size_of::<Self>() + levels + self.plain.capacity() + 4 * self.indices.capacity()
    }

    /// Encodes the levels, which mostly shrinks them to a few bytes.
    pub fn close(&mut self, settings: &Settings) {
        let levels = settings.leaf.levels;
        for (own, max) in
            [(&mut self.repetition, levels.repetition), (&mut self.definition, levels.definition)]
        {
            let (unpacked, width) = (std::mem::take(own), bitpack::width_of(max.into()));
            match settings.page_version {
                _ if max == 0 => {}
                PageVersion::V1 => hybrid_encoder::encode_prefixed(&unpacked, width, own),
                PageVersion::V2 => hybrid_encoder::encode(&unpacked, width, own),
            }
        }
    }

    pub fn replace_indices(&mut self, dictionary: &Dictionary) {
        self.plain = dictionary.gather(&std::mem::take(&mut self.indices));
    }

    /// `dictionary` is given if the page uses it. The page is closed.
    pub fn seal(self, dictionary: Option<&Dictionary>, settings: &Settings) -> Result<Page> {
        let (bounds, nans) = self.statistics(dictionary, settings);
        let Self { counts, repetition, definition, plain, indices } = self;
        let is_v1 = settings.page_version == PageVersion::V1;
        let levels = [&repetition[..], &definition].concat();
        let (mut body, levels) = if is_v1 { (levels, Vec::new()) } else { (Vec::new(), levels) };
        let encoding = match dictionary {
            Some(dictionary) => encode_indices(&indices, dictionary, &mut body),
            None => encode_values(&plain, settings, &mut body),
        };
        let num_values = u32::try_from(counts.entries).ok().filter(|&it| it <= i32::MAX as u32);
        let num_values = num_values
            .ok_or_else(|| Error::limit_exceeded("a row has too many values for a page"))?;
        let compressed = compress(&body, settings)?.filter(|it| is_v1 || it.len() < body.len());
        let mut header = PageHeader::default();
        if is_v1 {
            let rle = format::Encoding::RLE;
            header.page_type = PageType::DATA_PAGE;
            header.data_page_header = Some(DataPageHeader {
                num_values,
                encoding,
                definition_level_encoding: rle,
                repetition_level_encoding: rle,
            });
        } else {
            header.page_type = PageType::DATA_PAGE_V2;
            header.data_page_header_v2 = Some(DataPageHeaderV2 {
                num_values,
                num_nulls: (counts.entries - counts.values) as i32,
                num_rows: counts.rows as i32,
                encoding,
                definition_levels_byte_length: definition.len() as u32,
                repetition_levels_byte_length: repetition.len() as u32,
                is_compressed: Some(compressed.is_some()),
            });
        }
        let page = Page::new(header, &levels, &body, compressed, settings)?;
        Ok(Page { counts, bounds, nans, ..page })
    }

    /// With a dictionary, bounds are taken from the distinct values alone.
    fn statistics(
        &self,
        dictionary: Option<&Dictionary>,
        settings: &Settings,
    ) -> (Option<Bounds>, usize) {
        let Some(dictionary) = dictionary else {
            let (bounds, has_nan) = Bounds::of(&self.plain, settings);
            let values = plain::values(&self.plain, settings.leaf.width).take_while(|_| has_nan);
            return (bounds, values.filter(|it| is_nan(it)).count());
        };
        let (bounds, has_nan) =
            Bounds::of(&dictionary.gather(&dictionary.distinct(&self.indices)), settings);
        let indices = self.indices.iter().take_while(|_| has_nan);
        (bounds, indices.filter(|&&index| is_nan(dictionary.stored(index as usize))).count())
    }
}

impl Page {
    pub fn of_dictionary(dictionary: &Dictionary, settings: &Settings) -> Result<Self> {
        let own = DictionaryPageHeader {
            num_values: dictionary.len() as u32,
            encoding: format::Encoding::PLAIN,
        };
        let header = PageHeader {
            page_type: PageType::DICTIONARY_PAGE,
            dictionary_page_header: Some(own),
            ..PageHeader::default()
        };
        Self::new(
            header,
            &[],
            dictionary.plain(),
            compress(dictionary.plain(), settings)?,
            settings,
        )
    }

    /// Fills in the header's sizes and CRC. `levels` are those that stay uncompressed.
    fn new(
        mut header: PageHeader,
        levels: &[u8],
        body: &[u8],
        compressed: Option<Vec<u8>>,
        settings: &Settings,
    ) -> Result<Self> {
        let stored = compressed.as_deref().unwrap_or(body);
        let (size, limit) = (levels.len() + body.len().max(stored.len()), settings.page_limit);
        if size > limit {
            return Err(Error::limit_exceeded(format!(
                "a row needs a page of {size} bytes, above the limit of {limit}"
            )));
        }
        let mut crc = crc32fast::Hasher::new();
        crc.update(levels);
        crc.update(stored);
        header.crc = Some(crc.finalize() as i32);
        header.uncompressed_page_size = (levels.len() + body.len()) as u32;
        header.compressed_page_size = (levels.len() + stored.len()) as u32;
        let head = header.to_bytes()?;
        Ok(Self {
            bytes: [&head, levels, stored].concat(),
            uncompressed_bytes: head.len() + levels.len() + body.len(),
            page_type: header.page_type,
            encoding: header.values().unwrap_or_default().1,
            counts: Counts::default(),
            bounds: None,
            nans: 0,
        })
    }
}

fn compress(body: &[u8], settings: &Settings) -> Result<Option<Vec<u8>>> {
    let compresses = settings.compression != Compression::None;
    Ok(compresses.then(|| settings.compression.compress(body)).transpose()?)
}

fn encode_indices(indices: &[u32], dictionary: &Dictionary, out: &mut Vec<u8>) -> format::Encoding {
    let width = dictionary.index_width();
    out.reserve(indices.len() * width / 8 + 64);
    out.push(width as u8);
    hybrid_encoder::encode(indices, width, out);
    format::Encoding::RLE_DICTIONARY
}

fn encode_values(page: &[u8], settings: &Settings, out: &mut Vec<u8>) -> format::Encoding {
    let width = settings.leaf.width;
    let values = || Vec::from_iter(plain::values(page, width));
    match settings.encoding {
        Encoding::Plain => {
            match settings.leaf.physical {
                Type::BOOLEAN => out.extend(bitpack::bitmap_of(page)),
                _ => out.extend_from_slice(page),
            }
            format::Encoding::PLAIN
        }
        Encoding::Rle => {
            hybrid_encoder::encode_prefixed(page, 1, out);
            format::Encoding::RLE
        }
        Encoding::DeltaBinaryPacked => {
            let (integers, bits): (Vec<i64>, _) = match width {
                Some(4) => (
                    page.as_chunks().0.iter().map(|&it| i32::from_le_bytes(it).into()).collect(),
                    32,
                ),
                _ => (page.as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)).collect(), 64),
            };
            delta_binary_packed::encode(&integers, bits, out);
            format::Encoding::DELTA_BINARY_PACKED
        }
        Encoding::DeltaLengthByteArray => {
            delta_byte_array::encode_lengths(&values(), out);
            format::Encoding::DELTA_LENGTH_BYTE_ARRAY
        }
        Encoding::DeltaByteArray => {
            delta_byte_array::encode_prefixes(&values(), out);
            format::Encoding::DELTA_BYTE_ARRAY
        }
        Encoding::ByteStreamSplit => {
            byte_stream_split::encode(page, width.unwrap_or(1), out);
            format::Encoding::BYTE_STREAM_SPLIT
        }
    }
}
