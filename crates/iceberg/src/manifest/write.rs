//! Writes a manifest, and sums it up for its list.

use lakebed_avro::{Encoder, Writer};
use lakebed_core::{Error, Result, Scalar};
use serde_json::json;

use super::avro::*;
use super::*;
use crate::properties;
use crate::spec::{TableMetadata, Type};

/// The bytes of a manifest of `entries`, which share a spec and are all data or all deletes.
///
/// The result says nothing yet of the manifest's path, snapshot or sequence numbers.
pub(crate) fn encode(table: &TableMetadata, entries: &[Entry]) -> Result<(Vec<u8>, Manifest)> {
    let first = entries.first().ok_or_else(|| Error::invalid_input("a manifest needs an entry"))?;
    let holds_deletes = first.content != Content::Data;
    let Partitioning { spec, types } = Partitioning::new(table, first.spec_id)?;
    let known = spec.fields.iter().zip(types).map(|(field, it)| {
        it.ok_or_else(|| {
            Error::unsupported(format!("cannot write files partitioned by `{}`", field.transform))
        })
    });
    let types: Vec<Type> = known.collect::<Result<_>>()?;
    let partition = spec.fields.iter().zip(&types).map(|(field, it)| {
        optional(field.field_id, &sanitized(&field.name), partition_type(field.field_id, it))
    });
    let is_v3 = table.format_version >= 3;
    let header = [
        ("schema", json!(table.schema(table.current_schema_id)?).to_string()),
        ("schema-id", table.current_schema_id.to_string()),
        ("partition-spec", json!(spec.fields).to_string()),
        ("partition-spec-id", spec.spec_id.to_string()),
        ("format-version", table.format_version.to_string()),
        ("content", if holds_deletes { "deletes" } else { "data" }.into()),
    ];
    let header = header.each_ref().map(|(key, value)| (*key, value.as_str()));
    let codec = properties::manifest_codec(&table.properties);
    let mut writer = Writer::new(Vec::new(), &schema(partition.collect(), is_v3), codec, &header)?;
    let (mut files, mut rows) = ([0; 3], [0_u64; 3]);
    for entry in entries {
        writer.append(|to| encode_entry(to, entry, &types, is_v3))?;
        files[entry.status as usize] += 1;
        rows[entry.status as usize] = rows[entry.status as usize].saturating_add(entry.rows);
    }
    let bytes = writer.finish()?;
    let summary = |(at, value_type)| {
        summarize(value_type, entries.iter().filter_map(|it| it.partition.get(at)))
    };
    let manifest = Manifest {
        length: bytes.len() as u64,
        spec_id: spec.spec_id,
        holds_deletes,
        files: Some(files),
        rows: Some(rows),
        partitions: types.iter().enumerate().map(summary).collect(),
        ..Manifest::default()
    };
    Ok((bytes, manifest))
}

fn schema(partition: Vec<serde_json::Value>, is_v3: bool) -> String {
    let mut file = vec![
        required(134, "content", "int"),
        required(100, "file_path", "string"),
        required(101, "file_format", "string"),
        required(102, "partition", record("r102", partition)),
        required(103, "record_count", "long"),
        required(104, "file_size_in_bytes", "long"),
        optional(108, "column_sizes", by_column(117, "long")),
        optional(109, "value_counts", by_column(119, "long")),
        optional(110, "null_value_counts", by_column(121, "long")),
        optional(137, "nan_value_counts", by_column(138, "long")),
        optional(125, "lower_bounds", by_column(126, "bytes")),
        optional(128, "upper_bounds", by_column(129, "bytes")),
        optional(131, "key_metadata", "bytes"),
        optional(132, "split_offsets", list(133, "long")),
        optional(135, "equality_ids", list(136, "int")),
        optional(140, "sort_order_id", "int"),
        optional(143, "referenced_data_file", "string"),
    ];
    if is_v3 {
        file.push(optional(142, "first_row_id", "long"));
        file.push(optional(144, "content_offset", "long"));
        file.push(optional(145, "content_size_in_bytes", "long"));
    }
    let entry = vec![
        required(0, "status", "int"),
        optional(1, "snapshot_id", "long"),
        optional(3, "sequence_number", "long"),
        optional(4, "file_sequence_number", "long"),
        required(2, "data_file", record("r2", file)),
    ];
    record("manifest_entry", entry).to_string()
}

/// Writes an optional list, as null if it is empty.
fn items<T>(to: &mut Encoder, items: &[T], write: impl Fn(&mut Encoder, &T)) {
    to.optional(Some(items).filter(|items| !items.is_empty()), |to, items| {
        to.array(items.iter(), &write)
    });
}

fn encode_entry(to: &mut Encoder, entry: &Entry, types: &[Type], is_v3: bool) {
    let none = Metrics::default();
    let metrics = entry.metrics.as_deref().unwrap_or(&none);
    to.int(entry.status as i32);
    to.optional(Some(entry.snapshot_id), Encoder::long);
    to.optional(entry.sequence_number, Encoder::long);
    to.optional(entry.file_sequence_number, Encoder::long);
    to.int(entry.content as i32);
    to.string(&entry.path);
    to.string(&entry.format);
    types
        .iter()
        .zip(&entry.partition)
        .for_each(|(value_type, value)| write_value(to, value_type, value));
    to.long(entry.rows as i64);
    to.long(entry.size as i64);
    for counts in
        [&metrics.column_sizes, &metrics.value_counts, &metrics.null_counts, &metrics.nan_counts]
    {
        items(to, counts, |to, (id, count)| {
            to.int(*id);
            to.long(*count);
        });
    }
    for bounds in [&metrics.lower_bounds, &metrics.upper_bounds] {
        items(to, bounds, |to, (id, bound)| {
            to.int(*id);
            to.bytes(bound);
        });
    }
    to.optional(entry.key_metadata.as_deref(), Encoder::bytes);
    items(to, &metrics.split_offsets, |to, offset| to.long(*offset));
    items(to, &entry.equality_ids, |to, id| to.int(*id));
    to.optional(metrics.sort_order_id, Encoder::int);
    to.optional(entry.referenced_data_file.as_deref(), Encoder::string);
    if is_v3 {
        to.optional(entry.first_row_id, Encoder::long);
        to.optional(entry.blob.map(|(offset, _)| offset as i64), Encoder::long);
        to.optional(entry.blob.map(|(_, length)| length as i64), Encoder::long);
    }
}

fn summarize<'a>(
    value_type: &Type,
    values: impl Iterator<Item = &'a Scalar> + Clone,
) -> FieldSummary {
    let is_nan = |value: &Scalar| matches!(value, Scalar::Float(number) if number.is_nan());
    let ordered = values.clone().filter(|value| !value.is_null() && !is_nan(value));
    let compare = |a: &&Scalar, b: &&Scalar| match (a, b) {
        (Scalar::Boolean(a), Scalar::Boolean(b)) => a.cmp(b),
        (Scalar::Float(a), Scalar::Float(b)) => a.total_cmp(b),
        (Scalar::Decimal { unscaled: a, .. }, Scalar::Decimal { unscaled: b, .. }) => a.cmp(b),
        (Scalar::String(a), Scalar::String(b)) => a.cmp(b),
        (Scalar::Binary(a), Scalar::Binary(b)) => a.cmp(b),
        _ => value_type.integer_of(a).cmp(&value_type.integer_of(b)),
    };
    FieldSummary {
        contains_null: values.clone().any(Scalar::is_null),
        contains_nan: Some(values.clone().any(is_nan)),
        lower_bound: ordered.clone().min_by(compare).and_then(|value| value_type.encode(value)),
        upper_bound: ordered.max_by(compare).and_then(|value| value_type.encode(value)),
    }
}
