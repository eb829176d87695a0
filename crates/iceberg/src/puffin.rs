//! Puffin files, which hold deletion vectors and statistics as blobs.
//!
//! A scan finds a deletion vector by the offset in its manifest, and never reads the footer.

use std::io::Read;

use lakebed_core::{Error, Result};
use lakebed_partition::Bitmap;
use lakebed_partition::roaring::RoaringTreemap;
use lz4_flex::frame::FrameDecoder;
use serde::{Deserialize, Serialize};

use crate::read::POSITION_ID;
use crate::spec::Properties;

/// The [`kind`](Blob::kind) of a deletion vector.
pub const DELETION_VECTOR: &str = "deletion-vector-v1";
const MAGIC: &[u8; 4] = b"PFA1";
const MAX_FOOTER_BYTES: u64 = 256 << 20;

/// What the footer says of one blob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Blob {
    /// What it holds.
    #[serde(rename = "type")]
    pub kind: String,
    /// The ids of the columns that it was computed from.
    pub fields: Vec<i32>,
    /// The snapshot that it was computed from, or -1.
    pub snapshot_id: i64,
    /// That snapshot's sequence number, or -1.
    pub sequence_number: i64,
    /// Where it starts in the file.
    pub offset: u64,
    /// How many bytes it takes there.
    pub length: u64,
    /// `lz4` or `zstd`, if it is compressed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compression_codec: Option<String>,
    /// Such as a vector's `cardinality` or a sketch's `ndv`.
    #[serde(default)]
    pub properties: Properties,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    blobs: Vec<Blob>,
    #[serde(default)]
    properties: Properties,
}

/// The blobs of a whole Puffin file, each with its stored bytes.
///
/// # Errors
/// `Corrupt` if the file is cut off or is not Puffin, or a blob lies outside it.
pub fn blobs(file: &[u8]) -> Result<Vec<(Blob, &[u8])>> {
    let split = || {
        let (rest, flags) = file.strip_suffix(MAGIC)?.split_last_chunk::<4>()?;
        let (rest, size) = rest.split_last_chunk()?;
        let start = rest.len().checked_sub(u32::from_le_bytes(*size) as usize)?;
        let body = rest[..start].strip_suffix(MAGIC).filter(|body| body.starts_with(MAGIC))?;
        Some((body, &rest[start..], flags[0] & 1 == 1))
    };
    let (body, payload, is_packed) =
        split().ok_or_else(|| Error::corrupt("not a whole Puffin file"))?;
    let footer: serde_json::Result<Footer> = match is_packed {
        true => serde_json::from_reader(FrameDecoder::new(payload).take(MAX_FOOTER_BYTES)),
        false => serde_json::from_slice(payload),
    };
    let footer = footer.map_err(|error| Error::corrupt(format!("bad Puffin footer: {error}")))?;
    let with_bytes = |blob: Blob| {
        let bytes =
            || body.get(blob.offset.try_into().ok()?..)?.get(..blob.length.try_into().ok()?);
        let bytes = bytes().ok_or_else(|| Error::corrupt("a blob lies outside its Puffin file"))?;
        Ok((blob, bytes))
    };
    footer.blobs.into_iter().map(with_bytes).collect()
}

/// A file with the deletion vector of one data file, and the vector's offset and length in it.
pub(crate) fn write(data_file: &str, positions: &RoaringTreemap) -> Result<(Vec<u8>, (u64, u64))> {
    let bytes = Bitmap::encode_stored(positions);
    let (offset, length) = (MAGIC.len() as u64, bytes.len() as u64);
    let properties =
        [("referenced-data-file", data_file.into()), ("cardinality", positions.len().to_string())];
    let blobs = vec![Blob {
        kind: DELETION_VECTOR.into(),
        fields: vec![POSITION_ID],
        snapshot_id: -1,
        sequence_number: -1,
        offset,
        length,
        compression_codec: None,
        properties: properties.map(|(key, value)| (key.into(), value)).into(),
    }];
    let writer = concat!("lakebed ", env!("CARGO_PKG_VERSION"));
    let footer = Footer { blobs, properties: [("created-by".into(), writer.into())].into() };
    let payload = serde_json::to_vec(&footer).map_err(Error::invalid_input)?;
    let size = i32::try_from(payload.len()).map_err(Error::limit_exceeded)?;
    let file = [MAGIC, &bytes[..], MAGIC, &payload[..], &size.to_le_bytes(), &[0; 4], MAGIC];
    Ok((file.concat(), (offset, length)))
}
