//! Table metadata as JSON, which differs between format versions.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use lakebed_core::{Error, Result};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::*;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Version {
    format_version: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Stored {
    format_version: i64,
    table_uuid: Option<String>,
    location: String,
    last_sequence_number: Option<i64>,
    last_updated_ms: i64,
    last_column_id: i32,
    schema: Option<Schema>,
    schemas: Option<Vec<Schema>>,
    current_schema_id: Option<i32>,
    partition_spec: Option<Vec<PartitionField>>,
    partition_specs: Option<Vec<PartitionSpec>>,
    default_spec_id: Option<i32>,
    last_partition_id: Option<i32>,
    sort_orders: Option<Vec<SortOrder>>,
    default_sort_order_id: Option<i32>,
    properties: Option<Properties>,
    current_snapshot_id: Option<i64>,
    snapshots: Option<Vec<Snapshot>>,
    refs: Option<BTreeMap<String, SnapshotRef>>,
    snapshot_log: Option<Vec<SnapshotLogEntry>>,
    metadata_log: Option<Vec<MetadataLogEntry>>,
    statistics: Option<Vec<Value>>,
    partition_statistics: Option<Vec<Value>>,
    encryption_keys: Option<Vec<Value>>,
    next_row_id: Option<i64>,
}

impl TableMetadata {
    /// Parses a metadata file, plain or gzipped.
    ///
    /// # Errors
    /// `Unsupported` for a format version past 3, `LimitExceeded` if it unpacks to more than
    /// 1 GiB, and otherwise `Corrupt`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut unpacked = Vec::new();
        let json = match bytes.starts_with(&GZIP_MAGIC) {
            true => {
                let read =
                    MultiGzDecoder::new(bytes).take(MAX_BYTES + 1).read_to_end(&mut unpacked);
                if read.map_err(|error| Error::corrupt(format!("bad gzip: {error}")))? as u64
                    > MAX_BYTES
                {
                    return Err(Error::limit_exceeded("table metadata cannot pass 1 GiB"));
                }
                &unpacked
            }
            false => bytes,
        };
        match serde_json::from_slice::<Stored>(json) {
            Ok(stored) => stored.into_model(),
            Err(error) => {
                // A later version may have another shape, and then the version is the cause.
                if let Ok(Version { format_version }) = serde_json::from_slice(json) {
                    check_version(format_version)?;
                }
                Err(Error::corrupt(format!("bad table metadata: {error}")))
            }
        }
    }
}

impl Stored {
    fn into_model(self) -> Result<TableMetadata> {
        let format_version = check_version(self.format_version)?;
        let current_schema_id =
            self.current_schema_id.or(self.schema.as_ref().map(|it| it.schema_id));
        let only_spec =
            || vec![PartitionSpec { spec_id: 0, fields: self.partition_spec.unwrap_or_default() }];
        let mut partition_specs =
            self.partition_specs.filter(|it| !it.is_empty()).unwrap_or_else(only_spec);
        partition_specs.iter_mut().for_each(|spec| spec.assign_ids(FIRST_PARTITION_ID));
        let highest = partition_specs.iter().map(PartitionSpec::highest_id).max();
        let mut sort_orders = self.sort_orders.unwrap_or_default();
        let default_sort_order_id = self.default_sort_order_id.unwrap_or(0);
        if default_sort_order_id == 0 && sort_orders.iter().all(|order| order.order_id != 0) {
            sort_orders.push(SortOrder::default());
        }
        let mut refs = self.refs.unwrap_or_default();
        if let Some(id) = self.current_snapshot_id.filter(|id| *id != -1) {
            refs.entry(MAIN.into()).or_insert(SnapshotRef::new(RefKind::Branch, id)).snapshot_id =
                id;
        }
        refs.retain(|_, reference| reference.snapshot_id != -1);
        let mut snapshots = self.snapshots.unwrap_or_default();
        for snapshot in &mut snapshots {
            snapshot.parent_snapshot_id.take_if(|id| *id == -1);
        }
        let metadata = TableMetadata {
            format_version,
            table_uuid: self.table_uuid.unwrap_or_default(),
            location: self.location,
            last_sequence_number: self.last_sequence_number.unwrap_or(0),
            last_updated_ms: self.last_updated_ms,
            last_column_id: self.last_column_id,
            schemas: self
                .schemas
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| Vec::from_iter(self.schema)),
            current_schema_id: current_schema_id.unwrap_or(0),
            partition_specs,
            default_spec_id: self.default_spec_id.unwrap_or(0),
            last_partition_id: self.last_partition_id.or(highest).unwrap_or_default(),
            sort_orders,
            default_sort_order_id,
            properties: self.properties.unwrap_or_default(),
            snapshots,
            refs,
            snapshot_log: self.snapshot_log.unwrap_or_default(),
            metadata_log: self.metadata_log.unwrap_or_default(),
            statistics: self.statistics.unwrap_or_default(),
            partition_statistics: self.partition_statistics.unwrap_or_default(),
            encryption_keys: self.encryption_keys.unwrap_or_default(),
            next_row_id: self.next_row_id.unwrap_or(0),
        };
        metadata.check().map(|()| metadata)
    }
}

impl<'de> Deserialize<'de> for TableMetadata {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Stored::deserialize(from)?.into_model().map_err(serde::de::Error::custom)
    }
}

impl Serialize for TableMetadata {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_map(None)?;
        object.serialize_entry("format-version", &self.format_version)?;
        if !self.table_uuid.is_empty() {
            object.serialize_entry("table-uuid", &self.table_uuid)?;
        }
        object.serialize_entry("location", &self.location)?;
        object.serialize_entry("last-updated-ms", &self.last_updated_ms)?;
        object.serialize_entry("last-column-id", &self.last_column_id)?;
        if self.format_version == 1 {
            let spec = self.spec(self.default_spec_id).ok();
            object.serialize_entry("schema", &self.schema(self.current_schema_id).ok())?;
            object.serialize_entry("partition-spec", &spec.map(|spec| &spec.fields))?;
        } else {
            object.serialize_entry("last-sequence-number", &self.last_sequence_number)?;
        }
        if self.format_version >= 3 {
            object.serialize_entry("next-row-id", &self.next_row_id)?;
        }
        object.serialize_entry("current-schema-id", &self.current_schema_id)?;
        object.serialize_entry("schemas", &self.schemas)?;
        object.serialize_entry("default-spec-id", &self.default_spec_id)?;
        object.serialize_entry("partition-specs", &self.partition_specs)?;
        object.serialize_entry("last-partition-id", &self.last_partition_id)?;
        object.serialize_entry("default-sort-order-id", &self.default_sort_order_id)?;
        object.serialize_entry("sort-orders", &self.sort_orders)?;
        object.serialize_entry("properties", &self.properties)?;
        if let Some(id) = self.head(MAIN) {
            object.serialize_entry("current-snapshot-id", &id)?;
        }
        object.serialize_entry("refs", &self.refs)?;
        object.serialize_entry("snapshots", &self.snapshots)?;
        object.serialize_entry("snapshot-log", &self.snapshot_log)?;
        object.serialize_entry("metadata-log", &self.metadata_log)?;
        object.serialize_entry("statistics", &self.statistics)?;
        object.serialize_entry("partition-statistics", &self.partition_statistics)?;
        if !self.encryption_keys.is_empty() {
            object.serialize_entry("encryption-keys", &self.encryption_keys)?;
        }
        object.end()
    }
}

/// Reads a null as if the key were absent. Some clients spell what they leave open that way.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
