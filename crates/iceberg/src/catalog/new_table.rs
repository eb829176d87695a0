//! What a table is created from.

use lakebed_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Commit, Requirement, Update};
use crate::properties::FORMAT_VERSION;
use crate::spec::{PartitionSpec, Properties, Schema, SortOrder, TableMetadata, or_default};

/// A table's definition. Its JSON is the REST protocol's `CreateTableRequest`, less `name` and
/// `stage-create`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NewTable {
    /// Where its files go; with `None` the catalog chooses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The columns.
    pub schema: Schema,
    /// The partitioning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition_spec: Option<PartitionSpec>,
    /// The sort order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_order: Option<SortOrder>,
    /// The properties. `format-version`, 2 by default, is taken out of them.
    #[serde(default, deserialize_with = "or_default")]
    pub properties: Properties,
}

impl NewTable {
    /// The first metadata of this table, with a new UUID, at its own location or else at `default`.
    ///
    /// # Errors
    /// `InvalidInput` if the parts do not fit each other, and `Unsupported` for a format version
    /// past 3.
    pub fn metadata(&self, default: &str) -> Result<TableMetadata> {
        let mut properties = self.properties.clone();
        let format_version =
            properties.remove(FORMAT_VERSION).map_or(Ok(2), |text| parse_version(&text))?;
        let mut updates = vec![
            Update::UpgradeFormatVersion { format_version },
            Update::SetLocation { location: self.location.as_deref().unwrap_or(default).into() },
            Update::SetProperties { updates: properties },
        ];
        updates.extend(Update::schema(Schema { schema_id: 0, ..self.schema.clone() }, 0));
        updates.extend(Update::spec(PartitionSpec {
            spec_id: 0,
            ..self.partition_spec.clone().unwrap_or_default()
        }));
        updates.extend(Update::sort_order(self.write_order.clone().unwrap_or_default()));
        Commit { requirements: vec![Requirement::AssertCreate], updates }.apply(None)
    }
}

pub(crate) fn parse_version(text: &str) -> Result<i64> {
    text.trim()
        .parse()
        .map_err(|_| Error::invalid_input(format!("{FORMAT_VERSION} is `{text}`, not 2 or 3")))
}
