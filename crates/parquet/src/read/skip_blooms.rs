//! Rules a row group out by its bloom filters.

use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use bytes::Bytes;
use lakebed_core::{ColumnPath, ColumnStatistics, Context, Filter, Result, Statistics, Verdict};

use super::plan::RowGroups;
use super::source::Input;
use crate::encoding::plain;
use crate::format::Type;
use crate::schema::{self, Leaf, SortOrder};
use crate::write::plain_values;
use crate::{Metadata, bloom, order};

/// The bloom filters of one row group that a filter could use.
pub(crate) struct Blooms<'a> {
    metadata: &'a Metadata,
    row_group: usize,
    bitsets: Vec<(ColumnPath, Bytes)>,
    /// The ranges to fetch before trying again. Until there are none, some bitsets are lacking.
    pub missing: Vec<Range<u64>>,
}

impl<'a> Blooms<'a> {
    pub fn load(
        metadata: &'a Metadata,
        row_group: usize,
        filter: &Filter,
        input: &Input,
    ) -> Result<Self> {
        let mut blooms = Self { metadata, row_group, bitsets: Vec::new(), missing: Vec::new() };
        for (column, _) in filter.equalities() {
            let leaf =
                schema::find_leaf(&metadata.roots, &column).filter(|leaf| has_one_form(leaf));
            if let Some(leaf) = leaf.filter(|_| blooms.bitset(&column).is_none()) {
                let bitset = blooms
                    .read(leaf, input)
                    .context(|| format!("bloom filter of column {column}"))?;
                blooms.bitsets.extend(bitset.map(|bitset| (column, bitset)));
            }
        }
        Ok(blooms)
    }

    pub fn rule_out(&self, filter: &Filter) -> Result<bool> {
        Ok(!self.bitsets.is_empty() && filter.prune(self)? == [Verdict::None])
    }

    fn bitset(&self, column: &ColumnPath) -> Option<&Bytes> {
        self.bitsets.iter().find(|it| it.0 == *column).map(|it| &it.1)
    }

    fn read(&mut self, leaf: &Leaf, input: &Input) -> Result<Option<Bytes>> {
        let metadata = self.metadata;
        let meta = metadata.chunk(self.row_group, leaf)?.meta;
        let Some(offset @ 1..) = meta.bloom_filter_offset else { return Ok(None) };
        let offset = offset as u64;
        let mut fetch = |start: u64, length: u64| {
            let range = metadata.range(start, length)?;
            if input.has(&range) {
                return input.read(range).map(Some);
            }
            self.missing.push(range);
            Ok(None)
        };
        // Older files give no length, so the header must come first.
        let length = match meta.bloom_filter_length {
            Some(length @ 1..) => length as u64,
            _ => bloom::HEADER_BYTES.min(metadata.file_size().saturating_sub(offset)),
        };
        let Some(start) = fetch(offset, length)? else { return Ok(None) };
        match bloom::bitset_range(&start)? {
            Some(bitset) if bitset.end <= start.len() => Ok(Some(start.slice(bitset))),
            Some(bitset) => fetch(offset + bitset.start as u64, bitset.len() as u64),
            None => Ok(None),
        }
    }
}

/// Whether a value has one stored form, or forms that we can list, so that its hash is known.
fn has_one_form(leaf: &Leaf) -> bool {
    let padded_decimal =
        leaf.physical == Type::BYTE_ARRAY && leaf.sort_order() == SortOrder::SignedBytes;
    !padded_decimal && !matches!(leaf.physical, Type::INT96 | Type::BOOLEAN)
}

impl Statistics for Blooms<'_> {
    fn containers(&self) -> usize {
        1
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        RowGroups { metadata: self.metadata, indices: &[self.row_group] }.column(column, data_type)
    }

    fn may_contain(&self, column: &ColumnPath, values: &dyn Array) -> Option<BooleanBuffer> {
        let (bitset, leaf) =
            (self.bitset(column)?, schema::find_leaf(&self.metadata.roots, column)?);
        // A stored millisecond that is read as seconds could have been any of a thousand.
        if values.data_type().is_temporal()
            && leaf.annotation.is_some()
            && !schema::same_values(values.data_type(), &leaf.data_type)
        {
            return None;
        }
        let found = |value: &[u8]| bloom::may_contain(bitset, bloom::hash(value));
        let may_contain =
            plain::values(&plain_values(values, leaf).ok()?, leaf.width).any(|value| {
                if leaf.sort_order() != SortOrder::Float || order::float(value) != 0.0 {
                    return found(value);
                }
                // The two zeros are equal, and hash apart.
                let mut other = value.to_vec();
                other[value.len() - 1] ^= 0x80;
                found(value) || found(&other)
            });
        Some(BooleanBuffer::from(vec![may_contain]))
    }
}
