//! A table's definition while it is being changed.

use std::sync::Arc;

use lakebed_core::{Error, Result};

use crate::catalog::new_table::parse_version;
use crate::catalog::{Commit, NewTable, Requirement, Update};
use crate::properties::{self, FORMAT_VERSION};
use crate::spec::*;

pub(super) struct Draft {
    pub base: Arc<TableMetadata>,
    pub format_version: u8,
    pub schema: Schema,
    pub last_column_id: i32,
    pub spec: PartitionSpec,
    pub order: SortOrder,
    pub properties: Properties,
}

impl Draft {
    pub fn of(base: &Arc<TableMetadata>) -> Result<Self> {
        Ok(Self {
            base: base.clone(),
            format_version: base.format_version,
            schema: base.schema(base.current_schema_id)?.clone(),
            last_column_id: base.last_column_id,
            spec: base.spec(base.default_spec_id)?.clone(),
            order: base.sort_order(base.default_sort_order_id)?.clone(),
            properties: base.properties.clone(),
        })
    }

    /// A table with no columns yet.
    pub fn blank() -> Self {
        Self {
            base: Arc::default(),
            format_version: 2,
            schema: Schema::default(),
            last_column_id: 0,
            spec: PartitionSpec::default(),
            order: SortOrder::default(),
            properties: Properties::new(),
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key != FORMAT_VERSION {
            properties::check(key, value)?;
            self.properties.insert(key.into(), value.into());
            return Ok(());
        }
        match check_version(parse_version(value)?)? {
            1 => Err(Error::unsupported("format version 1 cannot be written; use 2 or 3")),
            version => {
                self.format_version = version;
                Ok(())
            }
        }
    }

    pub fn into_new_table(mut self) -> NewTable {
        self.properties.insert(FORMAT_VERSION.into(), self.format_version.to_string());
        NewTable {
            location: None,
            schema: self.schema,
            partition_spec: Some(self.spec),
            write_order: Some(self.order),
            properties: self.properties,
        }
    }

    /// The commit that makes the changes, provided that no one else has changed the same parts.
    pub fn into_commit(self) -> Result<Commit> {
        let Self {
            base,
            format_version,
            mut schema,
            last_column_id,
            mut spec,
            mut order,
            properties,
        } = self;
        let Commit { mut requirements, mut updates } = Commit::default();
        if format_version != base.format_version {
            updates.push(Update::UpgradeFormatVersion { format_version: format_version.into() });
        }
        let upgrades = updates.len();
        if !schema.is_like(base.schema(base.current_schema_id)?) {
            let known = base.schemas.iter().map(|it| (it.schema_id, it.is_like(&schema)));
            schema.schema_id = id_among(known);
            requirements.push(Requirement::AssertLastAssignedFieldId {
                last_assigned_field_id: base.last_column_id,
            });
            updates.extend(Update::schema(schema, last_column_id));
        }
        if spec.fields != base.spec(base.default_spec_id)?.fields {
            spec.spec_id = id_among(
                base.partition_specs.iter().map(|it| (it.spec_id, it.fields == spec.fields)),
            );
            let last_assigned_partition_id = Some(base.last_partition_id);
            requirements
                .push(Requirement::AssertLastAssignedPartitionId { last_assigned_partition_id });
            requirements
                .push(Requirement::AssertDefaultSpecId { default_spec_id: base.default_spec_id });
            updates.extend(Update::spec(spec));
        }
        if order.fields != base.sort_order(base.default_sort_order_id)?.fields {
            let known = base.sort_orders.iter().map(|it| (it.order_id, it.fields == order.fields));
            order.order_id = if order.fields.is_empty() { 0 } else { id_among(known) };
            requirements.push(Requirement::AssertDefaultSortOrderId {
                default_sort_order_id: base.default_sort_order_id,
            });
            updates.extend(Update::sort_order(order));
        }
        if updates.len() > upgrades {
            requirements.push(Requirement::AssertCurrentSchemaId {
                current_schema_id: base.current_schema_id,
            });
        }
        let removals: Vec<_> =
            base.properties.keys().filter(|key| !properties.contains_key(*key)).cloned().collect();
        let set: Properties = properties
            .into_iter()
            .filter(|(key, value)| base.properties.get(key) != Some(value))
            .collect();
        updates.extend((!removals.is_empty()).then_some(Update::RemoveProperties { removals }));
        updates.extend((!set.is_empty()).then_some(Update::SetProperties { updates: set }));
        Ok(Commit { requirements, updates })
    }
}

/// The id of the one that is equal, or else a new id, as every catalog would choose it.
fn id_among(mut known: impl Iterator<Item = (i32, bool)> + Clone) -> i32 {
    let new = known.clone().map(|(id, _)| id.saturating_add(1)).max().unwrap_or(0);
    known.find(|(_, is_equal)| *is_equal).map_or(new, |(id, _)| id)
}
