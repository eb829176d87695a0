//! A batch of `add` actions, kept in columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, Int32Array, Int64Array, MapArray, StringViewArray, StructArray, UInt32Array,
};
use arrow_schema::{DataType, Schema};
use lakebed_core::{Context, Error, Result, Scalar};

use crate::actions::{Add, DeletionVector, FileKey, TextMap};
use crate::checkpoint::schema::{ADD, to_batch};
use crate::partition_values::PartitionColumn;
use crate::reshape::reshape;
use crate::stats::{Leaf, parsed};

pub(crate) struct Files {
    /// With the fields of [`ADD`]. Those that were not read are null.
    pub add: StructArray,
    /// The rows that count.
    pub live: Vec<usize>,
    pub stats: StringViewArray,
    path: StringViewArray,
    size: Int64Array,
    partition_values: MapArray,
    vector: StructArray,
    vector_place: StringViewArray,
    vector_offset: Int32Array,
}

impl Files {
    /// From the `add` column of a checkpoint. Its `stats_parsed` holds some of `leaves`.
    pub fn from_checkpoint(add: &StructArray, leaves: &[Leaf]) -> Result<Self> {
        let (fields, mut columns, nulls) = reshape(add, &ADD)?.into_parts();
        if let Some(typed) = add.column_by_name("stats_parsed").and_then(|c| c.as_struct_opt())
            && let Some((index, _)) = fields.find("stats")
        {
            columns[index] =
                Arc::new(parsed::fill_json(columns[index].as_string_view(), typed, leaves)?);
        }
        let files = Self::new(StructArray::try_new(fields, columns, nulls)?);
        let broken = |row: usize| {
            files.path.is_null(row) || files.size.is_null(row) || files.size.value(row) < 0
        };
        match files.live.iter().copied().any(broken) {
            true => Err(Error::corrupt("an add action of the checkpoint lacks its path or size")),
            false => Ok(files),
        }
    }

    pub fn from_adds(adds: &[&Add]) -> Result<Self> {
        Ok(Self::new(to_batch(adds, &Arc::new(Schema::new(ADD.clone())))?.into()))
    }

    fn new(add: StructArray) -> Self {
        let vector = add["deletionVector"].as_struct().clone();
        Self {
            live: (0..add.len()).filter(|row| add.is_valid(*row)).collect(),
            stats: add["stats"].as_string_view().clone(),
            path: add["path"].as_string_view().clone(),
            size: add["size"].as_primitive().clone(),
            partition_values: add["partitionValues"].as_map().clone(),
            vector_place: vector["pathOrInlineDv"].as_string_view().clone(),
            vector_offset: vector["offset"].as_primitive().clone(),
            vector,
            add,
        }
    }

    /// The live rows alone.
    pub fn compact(&self) -> Result<Self> {
        if self.live.len() == self.add.len() {
            return Ok(Self::new(self.add.clone()));
        }
        let rows: UInt32Array = self.live.iter().map(|row| *row as u32).collect();
        Ok(Self::new(arrow_select::take::take(&self.add, &rows, None)?.as_struct().clone()))
    }

    pub fn key(&self, row: usize) -> FileKey<'_> {
        let vector = self.vector.is_valid(row).then(|| {
            let offset = self.vector_offset.is_valid(row).then(|| self.vector_offset.value(row));
            (self.vector_place.value(row), offset.map(i32::cast_unsigned))
        });
        FileKey::new(self.path.value(row), vector)
    }

    pub fn size(&self, row: usize) -> u64 {
        self.size.value(row).cast_unsigned()
    }

    pub fn stats(&self, row: usize) -> Option<&str> {
        text(&self.stats, row)
    }

    /// The values of a partition column in the live rows.
    pub fn partition_values(
        &self,
        column: &PartitionColumn,
        data_type: &DataType,
    ) -> Result<ArrayRef> {
        let values = self.live.iter().map(|&row| {
            column.value(entries(&self.partition_values, row)).context(|| self.path.value(row))
        });
        Scalar::collect(values.collect::<Result<Vec<_>>>()?, data_type)
    }

    /// One row as an action, as far as its columns were read.
    pub fn action(&self, row: usize) -> Add {
        let long = |parent: &StructArray, name: &str| {
            let column = parent[name].as_primitive::<Int64Type>();
            column.is_valid(row).then(|| column.value(row))
        };
        let string = |parent: &StructArray, name: &str| {
            text(parent[name].as_string_view(), row).map(String::from)
        };
        let map = |map: &MapArray| -> TextMap {
            entries(map, row).map(|(key, value)| (key.into(), value.map(String::from))).collect()
        };
        let vector = self.key(row).vector.map(|(place, offset)| DeletionVector {
            storage_type: string(&self.vector, "storageType").unwrap_or_default(),
            path_or_inline_dv: place.into(),
            offset,
            size_in_bytes: self.vector["sizeInBytes"].as_primitive::<Int32Type>().value(row) as u32,
            cardinality: long(&self.vector, "cardinality").unwrap_or(0).cast_unsigned(),
        });
        let tags = self.add["tags"].as_map();
        Add {
            path: self.path.value(row).into(),
            partition_values: map(&self.partition_values),
            size: self.size(row),
            modification_time: long(&self.add, "modificationTime").unwrap_or(0),
            data_change: true,
            stats: self.stats(row).map(String::from),
            tags: tags.is_valid(row).then(|| map(tags)),
            deletion_vector: vector,
            base_row_id: long(&self.add, "baseRowId"),
            default_row_commit_version: long(&self.add, "defaultRowCommitVersion"),
            clustering_provider: string(&self.add, "clusteringProvider"),
        }
    }
}

fn text(column: &StringViewArray, row: usize) -> Option<&str> {
    column.is_valid(row).then(|| column.value(row))
}

fn entries(map: &MapArray, row: usize) -> impl Iterator<Item = (&str, Option<&str>)> {
    let (keys, values) = (map.keys().as_string_view(), map.values().as_string_view());
    let offsets = map.value_offsets();
    (offsets[row] as usize..offsets[row + 1] as usize).map(|at| (keys.value(at), text(values, at)))
}
