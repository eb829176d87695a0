//! Partition specs and sort orders.

use std::collections::HashSet;

use lakebed_core::{Context, Error, Result};
use lakebed_partition::Transform;
use serde::{Deserialize, Serialize};

use super::{Schema, or_default};
use crate::arrow;

pub(crate) const FIRST_PARTITION_ID: i32 = 1000;

/// One way in which a table is, or was, partitioned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct PartitionSpec {
    /// Its number among the table's specs.
    #[serde(default, deserialize_with = "or_default")]
    pub spec_id: i32,
    /// The parts of a file's partition tuple.
    pub fields: Vec<PartitionField>,
}

/// A value derived from a column, which all the rows of a file share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct PartitionField {
    /// The column, if there is exactly one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<i32>,
    /// The columns of a transform that takes several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_ids: Option<Vec<i32>>,
    /// The id of the value in manifests; 0 until one is assigned.
    #[serde(default, deserialize_with = "or_default")]
    pub field_id: i32,
    /// The name of the value.
    pub name: String,
    /// Such as `identity`, `day` or `bucket[16]`. It may be one that this crate does not know.
    pub transform: String,
}

/// One order in which a table's files are, or were, sorted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SortOrder {
    /// Its number among the table's orders; 0 for the one with no fields.
    #[serde(default, deserialize_with = "or_default")]
    pub order_id: i32,
    /// The keys, most significant first.
    pub fields: Vec<SortField>,
}

/// One key of a sort order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SortField {
    /// The column, if there is exactly one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<i32>,
    /// The columns of a transform that takes several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_ids: Option<Vec<i32>>,
    /// As in a [`PartitionField`].
    pub transform: String,
    /// Which end comes first.
    pub direction: Direction,
    /// Where nulls go.
    pub null_order: NullOrder,
}

/// Which end of a sort key comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The smallest.
    Asc,
    /// The largest.
    Desc,
}

/// Where a sort key puts nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NullOrder {
    /// Before the values.
    NullsFirst,
    /// After the values.
    NullsLast,
}

impl PartitionSpec {
    /// Whether all files of this spec are in one partition.
    pub fn is_unpartitioned(&self) -> bool {
        self.fields.iter().all(|field| field.transform == "void")
    }

    /// Numbers the fields that have no id, from `first` on.
    pub(crate) fn assign_ids(&mut self, first: i32) {
        for (offset, field) in self.fields.iter_mut().enumerate() {
            if field.field_id == 0 {
                field.field_id = first.saturating_add(offset as i32);
            }
        }
    }

    /// Checks that the fields can be told apart, and that each known transform suits its column.
    pub(crate) fn check(&self, schema: &Schema) -> Result<()> {
        let (mut ids, mut names) = (HashSet::new(), HashSet::new());
        let columns = arrow::schema(&schema.fields);
        for field in &self.fields {
            let what = || format!("partition field `{}`", field.name);
            if !ids.insert(field.field_id) || !names.insert(&field.name) {
                return Err(Error::invalid_input("its name or its id is taken")).context(what);
            }
            if let Some((source, transform)) = field.known()
                && transform != Transform::Void
                && let Some((path, _)) = schema.find(source)
            {
                let partition = lakebed_partition::PartitionField::new(path, transform);
                partition.result_type(&columns).map_err(Error::invalid_input).context(what)?;
            }
        }
        Ok(())
    }

    pub(crate) fn highest_id(&self) -> i32 {
        self.fields.iter().map(|field| field.field_id).fold(FIRST_PARTITION_ID - 1, i32::max)
    }
}

impl PartitionField {
    pub(crate) fn new(source_id: i32, field_id: i32, name: String, transform: Transform) -> Self {
        let transform = transform.to_string();
        Self { source_id: Some(source_id), source_ids: None, field_id, name, transform }
    }

    /// The column's id and the transform, unless the transform is unknown.
    pub(crate) fn known(&self) -> Option<(i32, Transform)> {
        known(self.source_id, self.source_ids.as_deref(), &self.transform)
    }
}

impl SortField {
    pub(crate) fn new(
        source_id: i32,
        transform: Transform,
        direction: Direction,
        null_order: NullOrder,
    ) -> Self {
        let transform = transform.to_string();
        Self { source_id: Some(source_id), source_ids: None, transform, direction, null_order }
    }

    /// The column's id and the transform, unless the transform is unknown.
    pub(crate) fn known(&self) -> Option<(i32, Transform)> {
        known(self.source_id, self.source_ids.as_deref(), &self.transform)
    }
}

fn known(
    source: Option<i32>,
    sources: Option<&[i32]>,
    transform: &str,
) -> Option<(i32, Transform)> {
    let source = match sources {
        None => source?,
        Some([only]) => *only,
        Some(_) => return None,
    };
    Some((source, transform.parse().ok()?))
}
