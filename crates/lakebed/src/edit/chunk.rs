//! A part of a merge's source in memory, indexed by key.

use std::hash::BuildHasher;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, Rows};
use arrow_schema::FieldRef;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use lakebed_core::{ColumnPath, Comparison, Scalar, cast_lossless};

use super::source::{comparable, converter, whole_keys};
use crate::{Error, Predicate, Result};

/// Up to this many values of a key column are listed in the filter. More are given as ranges.
const MOST_LISTED: usize = 1024;
/// A gap between keys ends a range if it is wider than this share of their span.
const GAP_SHARE: u128 = 32;

pub(super) struct Chunk {
    /// The source's own columns, in the order of the keys.
    pub rows: RecordBatch,
    /// The table's key columns, and the source's values for them.
    names: Vec<String>,
    keys: Vec<ArrayRef>,
    converter: RowConverter,
    encoded: Rows,
    /// The first row of each key that has no null.
    index: HashTable<u32>,
    hasher: RandomState,
}

impl Chunk {
    /// `keyed` ends in a column for each of the table's key columns `on`.
    pub fn new(keyed: &RecordBatch, on: &[FieldRef]) -> Result<Self> {
        let width = keyed.num_columns() - on.len();
        let keys = keyed.columns()[width..].iter().zip(on);
        let keys = keys.map(|(key, field)| cast_lossless(key, field.data_type()));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let (converter, whole) = (converter(&keys)?, whole_keys(&keys));
        let (encoded, hasher) = (converter.convert_columns(&keys)?, RandomState::default());
        let rows = u32::try_from(keyed.num_rows()).map_err(Error::limit_exceeded)?;
        let key = |row: u32| encoded.row(row as usize).data();
        let mut index = HashTable::with_capacity(rows as usize);
        for row in (0..rows).filter(|&row| row == 0 || key(row) != key(row - 1)) {
            if whole.as_ref().is_none_or(|whole| whole.is_valid(row as usize)) {
                index.insert_unique(hasher.hash_one(key(row)), row, |it| hasher.hash_one(key(*it)));
            }
        }
        let names = on.iter().map(|field| field.name().clone()).collect();
        let rows = keyed.project(&(0..width).collect::<Vec<_>>())?;
        Ok(Self { rows, names, keys, converter, encoded, index, hasher })
    }

    pub fn key_columns(&self) -> &[String] {
        &self.names
    }

    /// The rows of `target` that have a source row, and for each the first such.
    pub fn probe(&self, target: &RecordBatch) -> Result<(Vec<u32>, Vec<u32>)> {
        let keys = self.names.iter().map(|name| ColumnPath::from(name).array(target));
        let keys = keys.map(|key| Ok(comparable(&key?))).collect::<Result<Vec<_>>>()?;
        let sought = self.converter.convert_columns(&keys)?;
        let found = (0..).zip(&sought).filter_map(|(row, key): (u32, _)| {
            let is_it = |source: &u32| self.encoded.row(*source as usize) == key;
            Some((row, *self.index.find(self.hasher.hash_one(key.data()), is_it)?))
        });
        Ok(found.unzip())
    }

    /// Whether the row after `row` has the same key.
    pub fn is_repeated(&self, row: usize) -> bool {
        row + 1 < self.rows.num_rows() && self.encoded.row(row) == self.encoded.row(row + 1)
    }

    /// The refusal of a second source row with the key of `row`.
    pub fn ambiguous(&self, row: usize) -> Error {
        let shown = self.names.iter().zip(&self.keys).map(|(name, key)| {
            Scalar::from_array(key, row).map_or(name.clone(), |value| format!("{name} = {value}"))
        });
        Error::invalid_input(format!(
            "more than one source row matches the table's row with {}; --order-by says which wins",
            shown.collect::<Vec<_>>().join(", ")
        ))
    }

    /// A filter that keeps every row with one of these keys, and rules out much else.
    pub fn filter(&self) -> Result<Predicate> {
        let mut rows: Vec<usize> = self.index.iter().map(|row| *row as usize).collect();
        if rows.is_empty() {
            return Ok(false.into());
        }
        rows.sort_unstable();
        let each = self.names.iter().zip(&self.keys);
        each.map(|(name, key)| covering(name, key, rows.clone()))
            .collect::<Result<_>>()
            .map(Predicate::And)
    }
}

/// A filter on one column that keeps the values of `key` in `rows`.
fn covering(name: &str, key: &ArrayRef, mut rows: Vec<usize>) -> Result<Predicate> {
    let columns = std::slice::from_ref(key);
    let encoded = converter(columns)?.convert_columns(columns)?;
    rows.sort_unstable_by_key(|row| encoded.row(*row));
    rows.dedup_by_key(|row| encoded.row(*row));
    let value = |row: &usize| Scalar::from_array(key, *row);
    if rows.len() <= MOST_LISTED {
        let values = rows.iter().map(value).collect::<Result<_>>()?;
        return Ok(Predicate::In { column: name.into(), values });
    }
    // The bytes after those that all keys share, read as a number, measure a gap in any type.
    let (least, greatest) = (rows[0], rows[rows.len() - 1]);
    let ends = encoded.row(least).data().iter().zip(encoded.row(greatest).data());
    let shared = ends.take_while(|(a, b)| a == b).count();
    let place = |row: usize| {
        let mut bytes = [0; 16];
        let rest = encoded.row(row).data().iter().skip(shared);
        bytes.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
        u128::from_be_bytes(bytes)
    };
    let widest = (place(greatest) - place(least)) / GAP_SHARE;
    let bound = |op, row| Ok(Predicate::Compare { column: name.into(), op, value: value(row)? });
    let ranges = rows.chunk_by(|a, b| place(*b) - place(*a) <= widest).map(|range| {
        let low: Result<Predicate> = bound(Comparison::Ge, &range[0]);
        Ok(low?.and(bound(Comparison::Le, &range[range.len() - 1])?))
    });
    ranges.collect::<Result<_>>().map(Predicate::Or)
}
