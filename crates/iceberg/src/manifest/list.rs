//! Manifest lists.

use std::sync::Arc;

use lakebed_avro::{Decoder, Encoder, Reader, Select, Value, Writer};
use lakebed_core::{Error, Result};

use super::Status;
use super::avro::{amount, list, optional, present, record, required};
use crate::properties;
use crate::spec::{Snapshot, TableMetadata};

/// What a manifest list says of one manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    /// As recorded.
    pub path: Arc<str>,
    pub length: u64,
    pub spec_id: i32,
    pub holds_deletes: bool,
    pub sequence_number: i64,
    pub min_sequence_number: i64,
    pub added_snapshot_id: i64,
    /// By [`Status`]. Format version 1 may leave the counts out.
    pub files: Option<[u64; 3]>,
    pub rows: Option<[u64; 3]>,
    /// One for each field of the spec, or none.
    pub partitions: Vec<FieldSummary>,
    pub is_encrypted: bool,
    pub first_row_id: Option<i64>,
}

/// The values of one partition field in one manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FieldSummary {
    pub contains_null: bool,
    pub contains_nan: Option<bool>,
    pub lower_bound: Option<Vec<u8>>,
    pub upper_bound: Option<Vec<u8>>,
}

/// The order in which a list holds the counts.
const COUNTED: [(Status, &str); 3] =
    [(Status::Added, "added"), (Status::Existing, "existing"), (Status::Deleted, "deleted")];

fn live(counts: Option<[u64; 3]>) -> Option<u64> {
    counts.map(|counts| {
        counts[Status::Existing as usize].saturating_add(counts[Status::Added as usize])
    })
}

impl Manifest {
    pub fn live_files(&self) -> Option<u64> {
        live(self.files)
    }

    pub fn live_rows(&self) -> Option<u64> {
        live(self.rows)
    }

    /// A manifest that its snapshot names without a list.
    pub fn unlisted(path: &str, bytes: &[u8], snapshot_id: i64) -> Result<Self> {
        let reader = Reader::new(bytes)?;
        let spec_id =
            reader.metadata("partition-spec-id").map(|id| String::from_utf8_lossy(id).parse());
        Ok(Self {
            path: path.into(),
            length: bytes.len() as u64,
            spec_id: spec_id.transpose().map_err(Error::corrupt)?.unwrap_or(0),
            added_snapshot_id: snapshot_id,
            ..Self::default()
        })
    }
}

/// The manifests of a list, oldest first.
pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Manifest>> {
    const IDS: [i32; 16] =
        [500, 501, 502, 517, 515, 516, 503, 505, 504, 506, 513, 512, 514, 507, 519, 520];
    let mut reader = Reader::new(bytes)?;
    let decoder = Decoder::new(reader.schema(), IDS.map(Select::id))?;
    if !decoder.found(0) {
        return Err(Error::corrupt("it is not a manifest list"));
    }
    let mut manifests = Vec::new();
    reader.for_each(&decoder, |values| {
        let counts = |at: usize| -> Result<_> {
            let count =
                |at: usize| Ok::<_, Error>(values[at].long()?.and_then(|n| u64::try_from(n).ok()));
            let counts = (count(at)?, count(at + 1)?, count(at + 2)?);
            Ok(if let (Some(a), Some(b), Some(c)) = counts { Some([a, b, c]) } else { None })
        };
        manifests.push(Manifest {
            path: present(values[0].string(), "manifest_path")?.into(),
            length: amount(values[1], "manifest_length")?,
            spec_id: present(values[2].int(), "partition_spec_id")?,
            holds_deletes: values[3].int()?.is_some_and(|content| content != 0),
            sequence_number: values[4].long()?.unwrap_or(0),
            min_sequence_number: values[5].long()?.unwrap_or(0),
            added_snapshot_id: values[6].long()?.unwrap_or(-1),
            files: counts(7)?,
            rows: counts(10)?,
            partitions: values[13]
                .items()?
                .map(|item| parse_summary(item?))
                .collect::<Result<_>>()?,
            is_encrypted: values[14].bytes()?.is_some_and(|key| !key.is_empty()),
            first_row_id: values[15].long()?,
        });
        Ok(())
    })?;
    manifests.reverse();
    Ok(manifests)
}

fn parse_summary(summary: Value) -> Result<FieldSummary> {
    let summary = present(summary.record(), "partitions")?;
    Ok(FieldSummary {
        contains_null: summary.get(509)?.boolean()?.unwrap_or(true),
        contains_nan: summary.get(518)?.boolean()?,
        lower_bound: summary.get(510)?.bytes()?.map(Vec::from),
        upper_bound: summary.get(511)?.bytes()?.map(Vec::from),
    })
}

fn schema(has_row_ids: bool) -> String {
    let summary = vec![
        required(509, "contains_null", "boolean"),
        optional(518, "contains_nan", "boolean"),
        optional(510, "lower_bound", "bytes"),
        optional(511, "upper_bound", "bytes"),
    ];
    let mut fields = vec![
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        required(517, "content", "int"),
        required(515, "sequence_number", "long"),
        required(516, "min_sequence_number", "long"),
        required(503, "added_snapshot_id", "long"),
    ];
    for (first_id, what, number) in [(504, "files", "int"), (512, "rows", "long")] {
        let counts = (first_id..).zip(COUNTED);
        fields.extend(
            counts.map(|(id, (_, status))| required(id, &format!("{status}_{what}_count"), number)),
        );
    }
    fields.push(optional(507, "partitions", list(508, record("r508", summary))));
    fields.push(optional(519, "key_metadata", "bytes"));
    fields.extend(has_row_ids.then(|| optional(520, "first_row_id", "long")));
    record("manifest_file", fields).to_string()
}

/// The list of `snapshot`. `manifests` come oldest first, and all have their counts.
pub(crate) fn encode(
    table: &TableMetadata,
    snapshot: &Snapshot,
    manifests: &[Manifest],
) -> Result<Vec<u8>> {
    let has_row_ids = table.format_version >= 3;
    let mut header = vec![
        ("format-version", table.format_version.to_string()),
        ("snapshot-id", snapshot.snapshot_id.to_string()),
        (
            "parent-snapshot-id",
            snapshot.parent_snapshot_id.map_or("null".into(), |id| id.to_string()),
        ),
        ("sequence-number", snapshot.sequence_number.to_string()),
    ];
    header.extend(snapshot.first_row_id.map(|id| ("first-row-id", id.to_string())));
    let header: Vec<_> = header.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let codec = properties::manifest_codec(&table.properties);
    let mut writer = Writer::new(Vec::new(), &schema(has_row_ids), codec, &header)?;
    for manifest in manifests.iter().rev() {
        writer.append(|to| {
            to.string(&manifest.path);
            to.long(manifest.length as i64);
            to.int(manifest.spec_id);
            to.int(manifest.holds_deletes.into());
            to.long(manifest.sequence_number);
            to.long(manifest.min_sequence_number);
            to.long(manifest.added_snapshot_id);
            for counts in [manifest.files, manifest.rows].into_iter().flatten() {
                COUNTED.iter().for_each(|(status, _)| to.long(counts[*status as usize] as i64));
            }
            to.optional(Some(&manifest.partitions), |to, summaries| {
                to.array(summaries.iter(), encode_summary)
            });
            to.null();
            if has_row_ids {
                to.optional(manifest.first_row_id, Encoder::long);
            }
        })?;
    }
    writer.finish()
}

fn encode_summary(to: &mut Encoder, summary: &FieldSummary) {
    to.boolean(summary.contains_null);
    to.optional(summary.contains_nan, Encoder::boolean);
    to.optional(summary.lower_bound.as_deref(), Encoder::bytes);
    to.optional(summary.upper_bound.as_deref(), Encoder::bytes);
}
