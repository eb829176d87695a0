//! A commit as data: what must hold of the table, and what then changes.

use lakebed_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::spec::{
    PartitionSpec, Properties, Schema, Snapshot, SnapshotRef, SortOrder, TableMetadata,
};

/// The id that stands for the schema, spec or order which the same commit added last.
pub(crate) const LAST_ADDED: i32 = -1;

/// One atomic change to a table. Its JSON is that of the REST protocol's `CommitTableRequest`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// What must hold for the commit to apply.
    #[serde(default)]
    pub requirements: Vec<Requirement>,
    /// What changes, in order.
    pub updates: Vec<Update>,
}

/// Something that a commit takes to be true of the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the REST protocol's")]
pub enum Requirement {
    /// There is no such table yet.
    AssertCreate,
    AssertTableUuid {
        uuid: String,
    },
    /// With no snapshot id, there is no such branch or tag.
    AssertRefSnapshotId {
        r#ref: String,
        snapshot_id: Option<i64>,
    },
    AssertLastAssignedFieldId {
        last_assigned_field_id: i32,
    },
    AssertCurrentSchemaId {
        current_schema_id: i32,
    },
    AssertLastAssignedPartitionId {
        last_assigned_partition_id: Option<i32>,
    },
    AssertDefaultSpecId {
        default_spec_id: i32,
    },
    AssertDefaultSortOrderId {
        default_sort_order_id: i32,
    },
}

/// One change to a table's metadata. An id of -1 names what the commit has added last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the REST protocol's")]
pub enum Update {
    AssignUuid {
        uuid: String,
    },
    UpgradeFormatVersion {
        format_version: i64,
    },
    SetLocation {
        location: String,
    },
    AddSchema {
        schema: Schema,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        last_column_id: Option<i32>,
    },
    SetCurrentSchema {
        schema_id: i32,
    },
    RemoveSchemas {
        schema_ids: Vec<i32>,
    },
    AddSpec {
        spec: PartitionSpec,
    },
    SetDefaultSpec {
        spec_id: i32,
    },
    RemovePartitionSpecs {
        spec_ids: Vec<i32>,
    },
    AddSortOrder {
        sort_order: SortOrder,
    },
    SetDefaultSortOrder {
        sort_order_id: i32,
    },
    AddSnapshot {
        snapshot: Snapshot,
    },
    RemoveSnapshots {
        snapshot_ids: Vec<i64>,
    },
    SetSnapshotRef {
        ref_name: String,
        #[serde(flatten)]
        reference: SnapshotRef,
    },
    RemoveSnapshotRef {
        ref_name: String,
    },
    SetProperties {
        updates: Properties,
    },
    RemoveProperties {
        removals: Vec<String>,
    },
    SetStatistics {
        statistics: Value,
    },
    RemoveStatistics {
        snapshot_id: i64,
    },
    SetPartitionStatistics {
        partition_statistics: Value,
    },
    RemovePartitionStatistics {
        snapshot_id: i64,
    },
    AddEncryptionKey {
        encryption_key: Value,
    },
    RemoveEncryptionKey {
        key_id: String,
    },
}

impl Commit {
    /// The commit that creates a table with the definition of `staged`, and no snapshot.
    pub fn create(staged: &TableMetadata) -> Self {
        let mut updates = vec![
            Update::AssignUuid { uuid: staged.table_uuid.clone() },
            Update::UpgradeFormatVersion { format_version: staged.format_version.into() },
        ];
        if let Ok(schema) = staged.schema(staged.current_schema_id) {
            updates.extend(Update::schema(schema.clone(), staged.last_column_id));
        }
        updates.extend(
            staged.spec(staged.default_spec_id).into_iter().cloned().flat_map(Update::spec),
        );
        let order = staged.sort_order(staged.default_sort_order_id);
        updates.extend(order.into_iter().cloned().flat_map(Update::sort_order));
        updates.push(Update::SetLocation { location: staged.location.clone() });
        updates.push(Update::SetProperties { updates: staged.properties.clone() });
        Self { requirements: vec![Requirement::AssertCreate], updates }
    }

    /// Whether this commit makes a new table.
    pub fn is_create(&self) -> bool {
        self.requirements.contains(&Requirement::AssertCreate)
    }
}

/// The pairs of updates that add something and make it the current one.
impl Update {
    pub(crate) fn schema(schema: Schema, last_column_id: i32) -> [Self; 2] {
        let last_column_id = Some(last_column_id);
        [
            Self::AddSchema { schema, last_column_id },
            Self::SetCurrentSchema { schema_id: LAST_ADDED },
        ]
    }

    pub(crate) fn spec(spec: PartitionSpec) -> [Self; 2] {
        [Self::AddSpec { spec }, Self::SetDefaultSpec { spec_id: LAST_ADDED }]
    }

    pub(crate) fn sort_order(sort_order: SortOrder) -> [Self; 2] {
        [Self::AddSortOrder { sort_order }, Self::SetDefaultSortOrder { sort_order_id: LAST_ADDED }]
    }
}

impl Requirement {
    /// Checks this against a table that exists.
    pub(crate) fn check(&self, table: &TableMetadata) -> Result<()> {
        let (holds, what) = match self {
            Self::AssertCreate => return Err(Error::conflict("the table already exists")),
            Self::AssertTableUuid { uuid } => {
                (uuid.eq_ignore_ascii_case(&table.table_uuid), "its UUID")
            }
            Self::AssertRefSnapshotId { r#ref, snapshot_id } => {
                (snapshot_id.filter(|id| *id != -1) == table.head(r#ref), &*format!("`{ref}`"))
            }
            Self::AssertLastAssignedFieldId { last_assigned_field_id: id } => {
                (*id == table.last_column_id, "its schema")
            }
            Self::AssertCurrentSchemaId { current_schema_id: id } => {
                (*id == table.current_schema_id, "its schema")
            }
            Self::AssertLastAssignedPartitionId { last_assigned_partition_id: id } => {
                (id.is_none_or(|id| id == table.last_partition_id), "its partitioning")
            }
            Self::AssertDefaultSpecId { default_spec_id: id } => {
                (*id == table.default_spec_id, "its partitioning")
            }
            Self::AssertDefaultSortOrderId { default_sort_order_id: id } => {
                (*id == table.default_sort_order_id, "its sort order")
            }
        };
        match holds {
            true => Ok(()),
            false => {
                Err(Error::conflict(format!("another commit to the table has changed {what}")))
            }
        }
    }
}
