//! Sets of row positions, in the layout that Delta's and Iceberg's deletion vectors share.
//!
//! The data is a magic number and a portable 64-bit Roaring bitmap. In a file it is framed by its
//! size before and its CRC-32 after, both big-endian.

use lakebed_core::{Context, Error, Result};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use crate::Location;
use crate::runtime::compute;
use crate::store::Counters;

const MAGIC: [u8; 4] = 1681511377_u32.to_le_bytes();
const FILE_VERSION: u8 = 1;
const FRAME_BYTES: u64 = 8;

/// Positions of rows in a data file, or where to find them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bitmap {
    /// Held in the table's metadata.
    Inline {
        /// The magic number and the bitmap.
        bytes: Vec<u8>,
        /// How many positions it holds.
        cardinality: u64,
    },
    /// Held in a file.
    Stored {
        /// The file, as [`Location::join`] takes it.
        path: String,
        /// Where the size that opens the frame lies.
        offset: u64,
        /// The bytes of the magic number and the bitmap, without the frame.
        size: u32,
        /// How many positions it holds.
        cardinality: u64,
    },
}

impl Bitmap {
    /// Serialises `positions`.
    pub fn inline(positions: &RoaringTreemap) -> Self {
        Self::Inline { bytes: encode(positions), cardinality: positions.len() }
    }

    /// How many positions the table says that there are.
    pub fn cardinality(&self) -> u64 {
        let (Self::Inline { cardinality, .. } | Self::Stored { cardinality, .. }) = self;
        *cardinality
    }

    /// Reads the positions.
    ///
    /// # Errors
    /// `NotFound` if the file is absent, and `Corrupt` if the size, the checksum, the magic number
    /// or the cardinality is wrong.
    pub async fn load(&self, root: &Location) -> Result<RoaringTreemap> {
        self.load_counted(root, &Counters::default()).await
    }

    pub(super) async fn load_counted(
        &self,
        root: &Location,
        io: &Counters,
    ) -> Result<RoaringTreemap> {
        match self {
            Self::Inline { bytes, .. } => (Self::decode(bytes).and_then(|read| self.counted(read)))
                .context(|| "inline deletion vector"),
            Self::Stored { path, offset, size, .. } => {
                let file = root.join(path)?;
                let end = offset.saturating_add(u64::from(*size) + FRAME_BYTES);
                let framed = file.get_range(*offset..end).await.context(|| "deletion vector")?;
                io.request(framed.len());
                let read = compute(move || Self::decode_stored(&framed)).await;
                read.and_then(|read| self.counted(read))
                    .context(|| format!("deletion vector at byte {offset} of {file}"))
            }
        }
    }

    fn counted(&self, positions: RoaringTreemap) -> Result<RoaringTreemap> {
        match (positions.len(), self.cardinality()) {
            (found, recorded) if found == recorded => Ok(positions),
            (found, recorded) => Err(Error::corrupt(format!(
                "it holds {found} rows, but its cardinality is {recorded}"
            ))),
        }
    }

    /// Parses a magic number and a bitmap.
    ///
    /// # Errors
    /// `Corrupt` if `bytes` are anything else, or more.
    pub fn decode(bytes: &[u8]) -> Result<RoaringTreemap> {
        let mut rest =
            bytes.strip_prefix(&MAGIC).ok_or_else(|| Error::corrupt("wrong magic number"))?;
        let positions = RoaringTreemap::deserialize_from(&mut rest)
            .map_err(|error| Error::corrupt(format!("not a Roaring bitmap: {error}")))?;
        match rest.len() {
            0 => Ok(positions),
            extra => Err(Error::corrupt(format!("{extra} bytes follow the bitmap"))),
        }
    }

    /// The bitmap with its frame, which is also the blob of a Puffin file.
    pub fn encode_stored(positions: &RoaringTreemap) -> Vec<u8> {
        let data = encode(positions);
        let (size, checksum) = (data.len() as u32, crc32fast::hash(&data));
        [&size.to_be_bytes()[..], &data, &checksum.to_be_bytes()].concat()
    }

    /// Parses a bitmap with its frame.
    ///
    /// # Errors
    /// As [`decode`](Self::decode), and `Corrupt` if the size or the checksum is wrong.
    pub fn decode_stored(framed: &[u8]) -> Result<RoaringTreemap> {
        let parts = framed
            .split_first_chunk()
            .and_then(|(size, rest)| Some((size, rest.split_last_chunk()?)));
        let (size, (data, checksum)) = parts.ok_or_else(|| Error::corrupt("it is cut off"))?;
        let size = u32::from_be_bytes(*size);
        if size as usize != data.len() {
            return Err(Error::corrupt(format!("its size is {size} bytes, not {}", data.len())));
        }
        if crc32fast::hash(data) != u32::from_be_bytes(*checksum) {
            return Err(Error::corrupt("wrong checksum"));
        }
        Self::decode(data)
    }
}

fn encode(positions: &RoaringTreemap) -> Vec<u8> {
    let mut compact = positions.clone();
    compact.optimize();
    let mut bytes = MAGIC.to_vec();
    compact.serialize_into(&mut bytes).expect("writing to memory cannot fail");
    bytes
}

/// A file of deletion vectors that is being put together.
#[derive(Debug)]
pub struct BitmapFile {
    path: String,
    bytes: Vec<u8>,
}

impl BitmapFile {
    /// An empty file, to be written at `path` under a table's root.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), bytes: vec![FILE_VERSION] }
    }

    /// Adds a bitmap, and says where it will lie.
    ///
    /// # Errors
    /// `LimitExceeded` if the file would pass 2 GiB, which other readers cannot address.
    pub fn push(&mut self, positions: &RoaringTreemap) -> Result<Bitmap> {
        let framed = Bitmap::encode_stored(positions);
        if i32::try_from(self.bytes.len() + framed.len()).is_err() {
            return Err(Error::limit_exceeded("a file of deletion vectors cannot pass 2 GiB"));
        }
        let (offset, size) = (self.bytes.len() as u64, (framed.len() as u64 - FRAME_BYTES) as u32);
        self.bytes.extend(framed);
        Ok(Bitmap::Stored { path: self.path.clone(), offset, size, cardinality: positions.len() })
    }

    /// Writes the file durably.
    ///
    /// # Errors
    /// `Storage` if the store fails.
    pub async fn write(self, root: &Location) -> Result<()> {
        root.join(&self.path)?.put(self.bytes.into()).await
    }
}
