//! Equality deletes: rows named by the values of their key columns.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBuffer;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, FieldRef};
use foldhash::HashSet;
use lakebed_core::{ColumnPath, Result};

use crate::ColumnMapping;

/// The keys of one delete file, as bytes that are equal where the keys are, nulls included.
pub(super) struct KeySet {
    pub mapping: Arc<ColumnMapping>,
    leaves: Vec<ColumnPath>,
    converter: RowConverter,
    keys: HashSet<Box<[u8]>>,
}

impl KeySet {
    pub fn new(mapping: Arc<ColumnMapping>) -> Result<Self> {
        let (leaves, types) = leaves(mapping.schema().fields(), &[]).into_iter().unzip();
        Ok(Self { mapping, leaves, converter: RowConverter::new(types)?, keys: HashSet::default() })
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let keys = self.encode(batch)?;
        self.keys.extend(keys.iter().map(|key| key.data().into()));
        Ok(())
    }

    /// Which rows of `batch`, which has the key columns, are in none of `sets`. They share a mapping.
    pub fn survivors(sets: &[Arc<Self>], batch: &RecordBatch) -> Result<BooleanBuffer> {
        let Some(first) = sets.first() else { return Ok(BooleanBuffer::new_set(batch.num_rows())) };
        let keys = first.encode(batch)?;
        Ok(keys.iter().map(|key| !sets.iter().any(|set| set.keys.contains(key.data()))).collect())
    }

    fn encode(&self, batch: &RecordBatch) -> Result<Rows> {
        let columns = self.leaves.iter().map(|leaf| leaf.array(batch));
        Ok(self.converter.convert_columns(&columns.collect::<Result<Vec<_>>>()?)?)
    }
}

/// Leaves, and not whole structs: a key is null alike whether it or the struct around it is.
fn leaves(fields: &[FieldRef], parent: &[&str]) -> Vec<(ColumnPath, SortField)> {
    let under = |field: &FieldRef| {
        let path = [parent, &[field.name().as_str()]].concat();
        match field.data_type() {
            DataType::Struct(fields) => leaves(fields, &path),
            leaf => vec![(ColumnPath::new(path), SortField::new(leaf.clone()))],
        }
    };
    fields.iter().flat_map(under).collect()
}
