//! The columns of a checkpoint, and actions as rows of them.

use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_schema::DataType::{self, Boolean, Int32, Int64, Utf8View};
use arrow_schema::{Field, Fields, SchemaRef};
use lakebed_core::Result;
use serde::Serialize;

use crate::schema::Type;
use crate::schema::mapping::Mapping;

/// How many actions make a batch.
pub(crate) const BATCH_ROWS: usize = 4096;

fn fields<const N: usize>(fields: [(&str, DataType); N]) -> Fields {
    fields.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn record<const N: usize>(members: [(&str, DataType); N]) -> DataType {
    DataType::Struct(fields(members))
}

fn text_map() -> DataType {
    let text = || Box::new(Type::String);
    Type::Map { key: text(), value: text(), contains_null: true }.to_arrow(Mapping::None)
}

fn text_list() -> DataType {
    DataType::List(Arc::new(Field::new("element", Utf8View, true)))
}

fn deletion_vector() -> DataType {
    record([
        ("storageType", Utf8View),
        ("pathOrInlineDv", Utf8View),
        ("offset", Int32),
        ("sizeInBytes", Int32),
        ("cardinality", Int64),
    ])
}

/// The fields of `add`, without its typed copies of statistics and partition values.
pub(crate) static ADD: LazyLock<Fields> = LazyLock::new(|| {
    fields([
        ("path", Utf8View),
        ("partitionValues", text_map()),
        ("size", Int64),
        ("modificationTime", Int64),
        ("dataChange", Boolean),
        ("stats", Utf8View),
        ("tags", text_map()),
        ("deletionVector", deletion_vector()),
        ("baseRowId", Int64),
        ("defaultRowCommitVersion", Int64),
        ("clusteringProvider", Utf8View),
    ])
});

/// The columns of a sidecar, which a classic checkpoint has too.
pub(crate) fn file_columns(add: Fields) -> Fields {
    let remove = record([
        ("path", Utf8View),
        ("deletionTimestamp", Int64),
        ("dataChange", Boolean),
        ("extendedFileMetadata", Boolean),
        ("partitionValues", text_map()),
        ("size", Int64),
        ("deletionVector", deletion_vector()),
        ("baseRowId", Int64),
        ("defaultRowCommitVersion", Int64),
    ]);
    fields([("add", DataType::Struct(add)), ("remove", remove)])
}

/// The other columns of a classic checkpoint.
pub(crate) fn table_columns() -> Fields {
    let metadata = record([
        ("id", Utf8View),
        ("name", Utf8View),
        ("description", Utf8View),
        ("format", record([("provider", Utf8View), ("options", text_map())])),
        ("schemaString", Utf8View),
        ("partitionColumns", text_list()),
        ("createdTime", Int64),
        ("configuration", text_map()),
    ]);
    let protocol = record([
        ("minReaderVersion", Int32),
        ("minWriterVersion", Int32),
        ("readerFeatures", text_list()),
        ("writerFeatures", text_list()),
    ]);
    let domain = record([("domain", Utf8View), ("configuration", Utf8View), ("removed", Boolean)]);
    fields([
        ("metaData", metadata),
        ("protocol", protocol),
        ("txn", record([("appId", Utf8View), ("version", Int64), ("lastUpdated", Int64)])),
        ("domainMetadata", domain),
    ])
}

/// Values as the rows of a batch.
pub(crate) fn to_batch(values: &[impl Serialize], schema: &SchemaRef) -> Result<RecordBatch> {
    let builder = arrow_json::ReaderBuilder::new(schema.clone());
    let mut decoder = builder.with_batch_size(values.len().max(1)).build_decoder()?;
    decoder.serialize(values)?;
    Ok(decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(schema.clone())))
}
