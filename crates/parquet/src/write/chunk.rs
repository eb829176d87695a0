//! A finished column chunk: its pages, and what the footer and the page index say of them.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use lakebed_core::Result;

use super::bounds::Bounds;
use super::page::Page;
use super::settings::Settings;
use crate::format::{
    BoundaryOrder, ColumnIndex, ColumnMetaData, Encoding, PageEncodingStats, Statistics,
};
use crate::order::compare;
use crate::schema::SortOrder;
use crate::thrift::Wire;

pub(super) struct EncodedChunk {
    pub dictionary: Option<Page>,
    pub pages: Vec<Page>,
    pub bloom_filter: Option<Vec<u8>>,
    pub column_index: Option<Vec<u8>>,
    /// Without its offsets.
    pub meta: ColumnMetaData,
}

impl EncodedChunk {
    pub fn new(
        dictionary: Option<Page>,
        pages: Vec<Page>,
        bloom_filter: Option<Vec<u8>>,
        settings: &Settings,
    ) -> Result<Self> {
        let all = || dictionary.iter().chain(&pages);
        let mut kinds = BTreeMap::new();
        all().for_each(|page| *kinds.entry((page.page_type, page.encoding)).or_insert(0) += 1);
        let encodings: BTreeSet<_> =
            kinds.keys().map(|kind| kind.1).chain([Encoding::RLE]).collect();
        let encoding_stats = kinds
            .into_iter()
            .map(|((page_type, encoding), count)| PageEncodingStats { page_type, encoding, count });
        let meta = ColumnMetaData {
            physical: settings.leaf.physical,
            encodings: encodings.into_iter().collect(),
            path_in_schema: settings.leaf.path.iter().map(|name| name.to_string()).collect(),
            codec: settings.compression.codec(),
            num_values: pages.iter().map(|page| page.counts.entries as u64).sum(),
            total_uncompressed_size: all().map(|page| page.uncompressed_bytes as u64).sum(),
            total_compressed_size: all().map(|page| page.bytes.len() as u64).sum(),
            statistics: Some(statistics(&pages, settings.order)),
            encoding_stats: Some(encoding_stats.collect()),
            ..ColumnMetaData::default()
        };
        let column_index =
            column_index(&pages, settings.order).map(|index| index.to_bytes()).transpose()?;
        Ok(Self { dictionary, pages, bloom_filter, column_index, meta })
    }
}

fn nulls(page: &Page) -> i64 {
    (page.counts.entries - page.counts.values) as i64
}

fn statistics(pages: &[Page], order: SortOrder) -> Statistics {
    let bounds =
        pages.iter().filter_map(|page| page.bounds.clone()).reduce(|a, b| a.merge(b, order));
    let (min, max) = bounds.map(|Bounds { min, max }| (min, max)).unzip();
    Statistics {
        null_count: Some(pages.iter().map(nulls).sum()),
        nan_count: (order == SortOrder::Float)
            .then(|| pages.iter().map(|page| page.nans as i64).sum()),
        is_min_value_exact: min.as_ref().map(|it| it.exact),
        is_max_value_exact: max.as_ref().map(|it| it.exact),
        min_value: min.map(|it| it.value.into()),
        max_value: max.map(|it| it.value.into()),
        ..Statistics::default()
    }
}

/// The index cannot describe a page that has values but no bounds, such as one of NaN alone.
fn column_index(pages: &[Page], order: SortOrder) -> Option<ColumnIndex> {
    if order == SortOrder::Undefined
        || pages.iter().any(|page| page.bounds.is_none() && page.counts.values > 0)
    {
        return None;
    }
    let bounds = || pages.iter().filter_map(|page| page.bounds.as_ref());
    let in_order = |a: &&Bounds, b: &&Bounds| {
        compare(order, &a.min.value, &b.min.value).is_le()
            && compare(order, &a.max.value, &b.max.value).is_le()
    };
    let each = |bound: fn(&Bounds) -> &[u8]| {
        let stored = |page: &Page| Bytes::copy_from_slice(page.bounds.as_ref().map_or(&[], bound));
        pages.iter().map(stored).collect()
    };
    Some(ColumnIndex {
        null_pages: pages.iter().map(|page| page.counts.values == 0).collect(),
        min_values: each(|it| &it.min.value),
        max_values: each(|it| &it.max.value),
        boundary_order: match (
            bounds().is_sorted_by(in_order),
            bounds().rev().is_sorted_by(in_order),
        ) {
            (true, _) => BoundaryOrder::ASCENDING,
            (_, true) => BoundaryOrder::DESCENDING,
            _ => BoundaryOrder::UNORDERED,
        },
        null_counts: Some(pages.iter().map(nulls).collect()),
        nan_counts: (order == SortOrder::Float)
            .then(|| pages.iter().map(|page| page.nans as i64).collect()),
    })
}
