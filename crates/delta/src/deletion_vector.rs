//! From a deletion vector's descriptor in the log to its bitmap, and back.

use lakebed_core::{Error, Result};
use lakebed_partition::{Bitmap, path_from_uri};
use uuid::Uuid;

use crate::actions::DeletionVector;

/// The length of a UUID in Z85.
const ENCODED_ID: usize = 20;
/// Opens a bitmap in the portable layout.
const MAGIC: u32 = 1681511377;

pub(crate) fn file_name(id: Uuid) -> String {
    format!("deletion_vector_{id}.bin")
}

impl DeletionVector {
    /// The descriptor of a bitmap in the file that [`file_name`] names.
    pub fn stored(id: Uuid, bitmap: &Bitmap) -> Result<Self> {
        match bitmap {
            Bitmap::Stored { offset, size, cardinality, .. } if *offset <= i32::MAX as u64 => {
                Ok(Self {
                    storage_type: "u".into(),
                    path_or_inline_dv: z85::encode(id.as_bytes()),
                    offset: Some(*offset as u32),
                    size_in_bytes: *size,
                    cardinality: *cardinality,
                })
            }
            _ => Err(Error::limit_exceeded("a commit's deletion vectors are over 2 GiB")),
        }
    }

    pub fn bitmap(&self) -> Result<Bitmap> {
        let (text, size, cardinality) =
            (&self.path_or_inline_dv, self.size_in_bytes, self.cardinality);
        let bad = |why: &str| Error::corrupt(format!("bad deletion vector: {why}"));
        let path = match self.storage_type.as_str() {
            "i" => {
                let bytes = z85::decode(text).ok().filter(|bytes| bytes.len() >= size as usize);
                let mut bytes = bytes.ok_or_else(|| bad("its inline data is cut or not Z85"))?;
                bytes.truncate(size as usize);
                return Ok(Bitmap::Inline {
                    bytes: portable(&bytes).unwrap_or(bytes),
                    cardinality,
                });
            }
            "u" => {
                let parts = text.split_at_checked(text.len().saturating_sub(ENCODED_ID));
                let id = parts.and_then(|(_, id)| Uuid::from_slice(&z85::decode(id).ok()?).ok());
                match (parts, id) {
                    (Some(("", _)), Some(id)) => file_name(id),
                    (Some((folder, _)), Some(id)) => format!("{folder}/{}", file_name(id)),
                    _ => return Err(bad(&format!("{text:?} does not end in a UUID"))),
                }
            }
            "p" => path_from_uri(text)?,
            other => return Err(bad(&format!("unknown storage type `{other}`"))),
        };
        // The first byte of a file is its format's version.
        let offset = self.offset.map_or(1, u64::from);
        Ok(Bitmap::Stored { path, offset, size, cardinality })
    }
}

/// The portable form of a bitmap in the older layout of the protocol's own inline example: a
/// count, then each bucket's size and bitmap, with the numbers big-endian.
fn portable(bytes: &[u8]) -> Option<Vec<u8>> {
    let (count, mut rest) = bytes.strip_prefix(&(MAGIC - 1).to_be_bytes())?.split_first_chunk()?;
    let count = u32::from_be_bytes(*count);
    let mut portable = [&MAGIC.to_le_bytes()[..], &u64::from(count).to_le_bytes()].concat();
    for key in 0..count {
        let (size, tail) = rest.split_first_chunk()?;
        let bucket;
        (bucket, rest) = tail.split_at_checked(u32::from_be_bytes(*size) as usize)?;
        portable.extend(key.to_le_bytes());
        portable.extend(bucket);
    }
    rest.is_empty().then_some(portable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_protocols_inline_example_is_read() {
        let vector = DeletionVector {
            storage_type: "i".into(),
            path_or_inline_dv: "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L".into(),
            offset: None,
            size_in_bytes: 40,
            cardinality: 6,
        };
        let Bitmap::Inline { bytes, .. } = vector.bitmap().unwrap() else { panic!("not inline") };
        assert_eq!(Bitmap::decode(&bytes).unwrap(), [3, 4, 7, 11, 18, 29].into());
    }

    #[test]
    fn a_relative_descriptor_names_its_file() {
        let id = Uuid::from_u128(0xff00_1122_3344_5566_7788_99aa_ffff_fffe);
        let stored = |path| Bitmap::Stored { path, offset: 9, size: 40, cardinality: 6 };
        let mut vector = DeletionVector::stored(id, &stored(String::new())).unwrap();
        assert_eq!(vector.bitmap().unwrap(), stored(file_name(id)));
        vector.path_or_inline_dv.insert_str(0, "ab");
        assert_eq!(vector.bitmap().unwrap(), stored(format!("ab/{}", file_name(id))));
    }
}
