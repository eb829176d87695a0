//! A file described part by part, for people and tools to look at.
//!
//! Encodings, codecs and types have the names that the format gives them.

use std::ops::Range;

use arrow_cast::display::array_value_to_string;
use lakebed_core::{Context, Result};
use serde::Serialize;

use crate::Metadata;
use crate::read::PageStream;
use crate::schema::Leaf;
use crate::statistics::{self, Summary};

/// What [`Reader::anatomy`](crate::Reader::anatomy) finds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Anatomy {
    /// The size of the file.
    pub bytes: u64,
    /// The size of its footer.
    pub footer_bytes: u64,
    /// The number of rows.
    pub rows: u64,
    /// The name that its writer gave itself.
    pub created_by: Option<String>,
    /// Its Parquet columns: one for each leaf of a nested type.
    pub columns: Vec<Column>,
    /// Its row groups.
    pub row_groups: Vec<RowGroup>,
}

/// One Parquet column, over the whole file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Column {
    /// Its dotted path.
    pub path: String,
    /// How its values are stored.
    pub physical_type: String,
    /// What they are read as.
    pub data_type: String,
    /// Its stored size.
    pub bytes: u64,
    /// Its size before compression.
    pub uncompressed_bytes: u64,
}

/// One row group.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RowGroup {
    /// The number of rows.
    pub rows: u64,
    /// Its stored size.
    pub bytes: u64,
    /// The order that it declares, such as `["day", "amount desc"]`.
    pub sorted_by: Vec<String>,
    /// One for each of [`Anatomy::columns`].
    pub chunks: Vec<Chunk>,
}

/// One column in one row group. Statistics that cannot be trusted are left out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Chunk {
    /// The column's dotted path.
    pub path: String,
    /// The compression codec.
    pub codec: String,
    /// The encodings of its data pages, in the order of first use.
    pub encodings: Vec<String>,
    /// Its stored size.
    pub bytes: u64,
    /// Its size before compression.
    pub uncompressed_bytes: u64,
    /// The number of values, nulls included.
    pub values: u64,
    /// The number of nulls.
    pub null_count: Option<u64>,
    /// The number of NaNs.
    pub nan_count: Option<u64>,
    /// No value is lower.
    pub min: Option<String>,
    /// No value is higher.
    pub max: Option<String>,
    /// Whether `min` is one of the values, and not a shortened bound.
    pub min_is_exact: Option<bool>,
    /// Whether `max` is one of the values.
    pub max_is_exact: Option<bool>,
    /// Whether it has a column index, and so statistics for each page.
    pub has_page_index: bool,
    /// Whether it has a bloom filter.
    pub has_bloom_filter: bool,
    /// Its pages.
    pub pages: Vec<Page>,
}

/// One page.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// `DICTIONARY_PAGE`, `DATA_PAGE` or `DATA_PAGE_V2`.
    pub kind: String,
    /// The encoding of its values.
    pub encoding: String,
    /// Where its header starts in the file.
    pub offset: u64,
    /// Its stored size, without the header.
    pub bytes: u64,
    /// Its size before compression.
    pub uncompressed_bytes: u64,
    /// The number of values, nulls included.
    pub values: u64,
    /// Whether it has a checksum.
    pub has_crc: bool,
}

impl Anatomy {
    pub(crate) fn read(
        metadata: &Metadata,
        pages: impl Fn(Range<u64>) -> PageStream,
    ) -> Result<Self> {
        let mut row_groups = Vec::new();
        for (index, group) in metadata.row_groups().iter().enumerate() {
            let chunks = metadata.leaves.iter().map(|leaf| chunk(metadata, index, leaf, &pages));
            let chunks =
                chunks.collect::<Result<Vec<_>>>().context(|| format!("row group {index}"))?;
            let sorted_by = group.stored.sorting_columns.iter().flatten().filter_map(|key| {
                let name = metadata.leaves.get(key.column_idx as usize)?.name();
                Some(if key.descending { name + " desc" } else { name })
            });
            let bytes = total(chunks.iter().map(|it| it.bytes));
            row_groups.push(RowGroup {
                rows: group.rows(),
                bytes,
                sorted_by: sorted_by.collect(),
                chunks,
            });
        }
        let columns = metadata.leaves.iter().map(|leaf| {
            let chunks = row_groups.iter().map(|group| &group.chunks[leaf.index]);
            Column {
                path: leaf.name(),
                physical_type: leaf.physical.to_string(),
                data_type: lakebed_core::type_name(&leaf.data_type),
                bytes: total(chunks.clone().map(|it| it.bytes)),
                uncompressed_bytes: total(chunks.map(|it| it.uncompressed_bytes)),
            }
        });
        Ok(Self {
            bytes: metadata.file_size(),
            footer_bytes: metadata.footer_size(),
            rows: metadata.rows(),
            created_by: metadata.created_by().map(Into::into),
            columns: columns.collect(),
            row_groups,
        })
    }
}

fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn chunk(
    metadata: &Metadata,
    row_group: usize,
    leaf: &Leaf,
    stream: impl Fn(Range<u64>) -> PageStream,
) -> Result<Chunk> {
    let chunk = metadata.chunk(row_group, leaf)?;
    let meta = &chunk.meta;
    let pages = pages(stream(chunk.pages.clone()), meta.num_values)
        .context(|| format!("column {:?}", leaf.name()))?;
    let mut encodings = Vec::new();
    for page in pages.iter().filter(|page| page.kind.starts_with("DATA")) {
        if !encodings.contains(&page.encoding) {
            encodings.push(page.encoding.clone());
        }
    }
    let summary = Summary::of_chunk(metadata, leaf, &chunk);
    let bounds = statistics::columns(leaf, &leaf.data_type, std::slice::from_ref(&summary));
    let [min, max] = [bounds.min, bounds.max]
        .map(|bound| array_value_to_string(&bound.filter(|_| summary.bounds.is_some())?, 0).ok());
    Ok(Chunk {
        path: leaf.name(),
        codec: meta.codec.to_string(),
        encodings,
        bytes: meta.total_compressed_size,
        uncompressed_bytes: meta.total_uncompressed_size,
        values: meta.num_values,
        null_count: summary.nulls,
        nan_count: summary.nans,
        min,
        max,
        min_is_exact: meta.statistics.as_ref().and_then(|it| it.is_min_value_exact),
        max_is_exact: meta.statistics.as_ref().and_then(|it| it.is_max_value_exact),
        has_page_index: chunk.column_index.is_some(),
        has_bloom_filter: meta.bloom_filter_offset.is_some(),
        pages,
    })
}

fn pages(mut stream: PageStream, mut values_left: u64) -> Result<Vec<Page>> {
    let mut pages = Vec::new();
    while values_left > 0 {
        let offset = stream.position();
        let Some(header) = stream.header()? else { break };
        stream.skip_body(&header);
        let Some((values, encoding)) = header.values() else { continue };
        if header.page_type != crate::format::PageType::DICTIONARY_PAGE {
            values_left = values_left.saturating_sub(values as u64);
        }
        pages.push(Page {
            kind: header.page_type.to_string(),
            encoding: encoding.to_string(),
            offset,
            bytes: header.compressed_page_size.into(),
            uncompressed_bytes: header.uncompressed_page_size.into(),
            values: values as u64,
            has_crc: header.crc.is_some(),
        });
    }
    Ok(pages)
}
