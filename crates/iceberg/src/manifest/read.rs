//! Reads a manifest's live entries, decoding no more of their metrics than is asked for.

use std::borrow::Cow;

use lakebed_avro::{Decoder, Reader, Select, Value};
use lakebed_core::{Error, Result, Scalar};

use super::avro::{amount, present, read_value, sanitized};
use super::*;
use crate::spec::Type;

/// Which metrics to read.
#[derive(Clone, Copy)]
pub(crate) enum Detail<'a> {
    /// Those of the columns with these ids and types, into [`Contents::columns`].
    Columns(&'a [(i32, Type)]),
    /// All, into [`Entry::metrics`].
    Full,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub entries: Vec<Entry>,
    pub columns: Vec<ColumnMetrics>,
}

/// One column's metrics, with an item for each entry. Null and `None` mean unknown.
#[derive(Clone, Default)]
pub(crate) struct ColumnMetrics {
    pub values: Vec<Option<u64>>,
    pub nulls: Vec<Option<u64>>,
    pub nans: Vec<Option<u64>>,
    pub lower: Vec<Scalar>,
    pub upper: Vec<Scalar>,
}

const DATA_FILE: i32 = 2;
const PARTITION: i32 = 102;
/// Status, snapshot id and the two sequence numbers.
const OF_ENTRY: [i32; 4] = [0, 1, 3, 4];
/// The fields of `data_file` that every reading needs.
const OF_FILE: [i32; 11] = [134, 100, 101, 103, 104, 131, 135, 142, 143, 144, 145];
/// Counts and bounds, then what only a manifest's rewriting needs.
const OF_METRICS: [i32; 8] = [109, 110, 137, 125, 128, 108, 132, 140];

pub(crate) fn parse(
    bytes: &[u8],
    manifest: &Manifest,
    partitioning: &Partitioning,
    detail: Detail,
) -> Result<Contents> {
    let (metric_ids, columns) = match detail {
        Detail::Columns([]) => (&OF_METRICS[..0], &[][..]),
        Detail::Columns(columns) => (&OF_METRICS[..5], columns),
        Detail::Full => (&OF_METRICS[..], &[][..]),
    };
    let mut reader = Reader::new(bytes)?;
    let decoder = decoder(&reader, partitioning, metric_ids)?;
    let mut contents =
        Contents { entries: Vec::new(), columns: vec![ColumnMetrics::default(); columns.len()] };
    let mut next_row_id = manifest.first_row_id;
    reader.for_each(&decoder, |values| {
        let (values, rest) = values.split_at(OF_ENTRY.len() + OF_FILE.len());
        let (partition, metrics) = rest.split_at(partitioning.types.len());
        let mut entry = entry(values, manifest)?;
        if !entry.is_live() {
            return Ok(());
        }
        let partition = partition.iter().zip(&partitioning.types);
        entry.partition =
            partition.map(|(value, it)| read_value(*value, it.as_ref())).collect::<Result<_>>()?;
        if entry.first_row_id.is_none() && entry.content == Content::Data {
            entry.first_row_id = next_row_id;
            next_row_id = next_row_id.map(|id| id.saturating_add_unsigned(entry.rows));
        }
        match detail {
            Detail::Full => entry.metrics = Some(Box::new(all_metrics(metrics)?)),
            Detail::Columns([]) => {}
            Detail::Columns(_) => gather(metrics, columns, &mut contents.columns)?,
        }
        contents.entries.push(entry);
        Ok(())
    })?;
    // An Avro file that is cut off between two blocks is still a valid one.
    match (contents.entries.len() as u64, manifest.live_files()) {
        (found, Some(listed)) if found < listed => Err(Error::corrupt(format!(
            "it holds {found} of the {listed} files that its manifest list counts"
        ))),
        _ => Ok(contents),
    }
}

fn decoder(
    reader: &Reader<&[u8]>,
    partitioning: &Partitioning,
    metric_ids: &[i32],
) -> Result<Decoder> {
    let in_file = |id: &i32| Select::id(DATA_FILE).then_id(*id);
    let fields = &partitioning.spec.fields;
    let partition = fields
        .iter()
        .map(|it| in_file(&PARTITION).then_id(it.field_id).or_name(sanitized(&it.name)));
    let selects = (OF_ENTRY.into_iter().map(Select::id).chain(OF_FILE.iter().map(in_file)))
        .chain(partition)
        .chain(metric_ids.iter().map(in_file));
    let decoder = Decoder::new(reader.schema(), selects)?;
    if !decoder.found(0) {
        return Err(Error::corrupt("it is not a manifest"));
    }
    let mut slots = (OF_ENTRY.len() + OF_FILE.len()..).zip(fields);
    match slots.find(|(slot, field)| !decoder.found(*slot) && field.transform != "void") {
        Some((_, field)) => {
            Err(Error::corrupt(format!("it lacks the partition field `{}`", field.name)))
        }
        None => Ok(decoder),
    }
}

fn entry(values: &[Value], manifest: &Manifest) -> Result<Entry> {
    let (of_entry, file) = values.split_at(OF_ENTRY.len());
    let unknown =
        |what, number| Err(Error::corrupt(format!("an entry has the unknown {what} {number}")));
    let status = match present(of_entry[0].int(), "status")? {
        0 => Status::Existing,
        1 => Status::Added,
        2 => Status::Deleted,
        other => return unknown("status", other),
    };
    let content = match file[0].int()?.unwrap_or(0) {
        0 => Content::Data,
        1 => Content::PositionDeletes,
        2 => Content::EqualityDeletes,
        other => return unknown("content", other),
    };
    if (content != Content::Data) != manifest.holds_deletes {
        return Err(Error::corrupt("it mixes data files and delete files"));
    }
    let format = present(file[2].string(), "file_format")?;
    let blob = match file[9] {
        Value::Null => None,
        offset => {
            Some((amount(offset, "content_offset")?, amount(file[10], "content_size_in_bytes")?))
        }
    };
    Ok(Entry {
        manifest: manifest.path.clone(),
        spec_id: manifest.spec_id,
        status,
        snapshot_id: of_entry[1].long()?.unwrap_or(manifest.added_snapshot_id),
        sequence_number: of_entry[2].long()?.or(Some(manifest.sequence_number)),
        file_sequence_number: of_entry[3].long()?.or(Some(manifest.sequence_number)),
        content,
        path: present(file[1].string(), "file_path")?.into(),
        format: if format.eq_ignore_ascii_case(PARQUET) {
            Cow::Borrowed(PARQUET)
        } else {
            format.to_uppercase().into()
        },
        partition: Vec::new(),
        rows: amount(file[3], "record_count")?,
        size: amount(file[4], "file_size_in_bytes")?,
        key_metadata: file[5].bytes()?.filter(|key| !key.is_empty()).map(Vec::from),
        // Some writers declare these as longs.
        equality_ids: numbers(file[6])?.into_iter().map(|id| id as i32).collect(),
        first_row_id: file[7].long()?,
        referenced_data_file: file[8].string()?.map(String::from),
        blob,
        metrics: None,
    })
}

fn numbers(list: Value) -> Result<Vec<i64>> {
    list.items()?.map(|item| present(item?.long(), "a number in a list")).collect()
}

/// The items of a map by field id that are not null.
fn by_id<'a, T>(
    map: Value<'a>,
    read: impl Fn(Value<'a>) -> Result<Option<T>>,
) -> Result<Vec<(i32, T)>> {
    let items =
        map.entries()?.map(|item| item.and_then(|(id, value)| Ok(id.int()?.zip(read(value)?))));
    items.filter_map(Result::transpose).collect()
}

fn all_metrics(values: &[Value]) -> Result<Metrics> {
    let counts = |at: usize| by_id(values[at], |count| count.long());
    let bounds = |at: usize| by_id(values[at], |bound| Ok(bound.bytes()?.map(Vec::from)));
    Ok(Metrics {
        value_counts: counts(0)?,
        null_counts: counts(1)?,
        nan_counts: counts(2)?,
        lower_bounds: bounds(3)?,
        upper_bounds: bounds(4)?,
        column_sizes: counts(5)?,
        split_offsets: numbers(values[6])?,
        sort_order_id: values[7].int()?,
    })
}

/// Adds one entry's metrics of the `wanted` columns to `columns`.
fn gather(maps: &[Value], wanted: &[(i32, Type)], columns: &mut [ColumnMetrics]) -> Result<()> {
    for ((id, value_type), column) in wanted.iter().zip(columns) {
        let count =
            |map| Ok::<_, Error>(look_up(map, *id)?.long()?.and_then(|n| u64::try_from(n).ok()));
        let bound = |map| {
            Ok::<_, Error>(look_up(map, *id)?.bytes()?.and_then(|it| value_type.decode(it)).into())
        };
        column.values.push(count(maps[0])?);
        column.nulls.push(count(maps[1])?);
        column.nans.push(count(maps[2])?);
        column.lower.push(bound(maps[3])?);
        column.upper.push(bound(maps[4])?);
    }
    Ok(())
}

fn look_up(map: Value, id: i32) -> Result<Value> {
    for item in map.entries()? {
        let (key, value) = item?;
        if key.int()? == Some(id) {
            return Ok(value);
        }
    }
    Ok(Value::Null)
}
