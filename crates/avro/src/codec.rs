//! The compression of blocks.

use std::io::{Read, Write};
use std::str::FromStr;

use flate2::{Decompress, FlushDecompress, Status};
use lakebed_core::{Error, Result};
use zstd::zstd_safe::DCtx;

/// Twice what xz's strongest preset needs. A stream says for itself how much to allocate.
const XZ_MEMORY_KIB: u32 = 128 << 10;

/// Snappy's densest element stores 64 bytes in 3.
const SNAPPY_EXPANSION: usize = 22;

/// How the blocks of a file are compressed. It parses from its name in the specification.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// No compression.
    #[default]
    Null,
    /// Deflate, with no header or checksum.
    Deflate,
    /// Snappy, with a CRC-32.
    Snappy,
    /// Zstandard.
    Zstandard,
    /// bzip2.
    Bzip2,
    /// xz, which is read but not written.
    Xz,
}

impl Codec {
    /// The name that a file's header gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Deflate => "deflate",
            Self::Snappy => "snappy",
            Self::Zstandard => "zstandard",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }

    pub(crate) fn compress(self, block: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Null => block.to_vec(),
            Self::Deflate => {
                let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), <_>::default());
                encoder.write_all(block)?;
                encoder.finish()?
            }
            Self::Snappy => {
                let mut stored =
                    snap::raw::Encoder::new().compress_vec(block).map_err(Error::limit_exceeded)?;
                stored.extend(crc32fast::hash(block).to_be_bytes());
                stored
            }
            Self::Zstandard => zstd::bulk::compress(block, zstd::DEFAULT_COMPRESSION_LEVEL)?,
            Self::Bzip2 => {
                let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), <_>::default());
                encoder.write_all(block)?;
                encoder.finish()?
            }
            Self::Xz => return Err(Error::unsupported("the xz codec is read but not written")),
        })
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Null, Self::Deflate, Self::Snappy, Self::Zstandard, Self::Bzip2, Self::Xz]
            .into_iter()
            .find(|codec| codec.name() == name)
            .ok_or_else(|| Error::unsupported(format!("unknown Avro codec {name}")))
    }
}

/// Keeps a codec's state from block to block: some writers make a block of every record.
#[derive(Default)]
pub(crate) struct Decompressor {
    deflate: Option<Decompress>,
    zstd: Option<DCtx<'static>>,
}

impl Decompressor {
    /// Replaces `block` with the contents of `stored`, unless they are more than `limit` bytes.
    pub fn decompress(
        &mut self,
        codec: Codec,
        stored: &mut Vec<u8>,
        block: &mut Vec<u8>,
        limit: usize,
    ) -> Result<()> {
        block.clear();
        match codec {
            Codec::Null => std::mem::swap(stored, block),
            Codec::Deflate => self.inflate(stored, block, limit)?,
            Codec::Snappy => unsnap(stored, block, limit)?,
            Codec::Zstandard => {
                let context = self.zstd.get_or_insert_with(DCtx::create);
                drain(zstd::Decoder::with_context(&stored[..], context), block, limit)?;
            }
            Codec::Bzip2 => drain(bzip2::bufread::MultiBzDecoder::new(&stored[..]), block, limit)?,
            Codec::Xz => {
                let stream = lzma_rust2::XzReader::new_mem_limit(&stored[..], true, XZ_MEMORY_KIB);
                drain(stream, block, limit)?;
            }
        }
        within(block.len(), limit)
    }

    fn inflate(&mut self, stored: &[u8], block: &mut Vec<u8>, limit: usize) -> Result<()> {
        let state = self.deflate.get_or_insert_with(|| Decompress::new(false));
        state.reset(false);
        block.reserve(stored.len().saturating_mul(4).min(limit));
        // Python's writers leave a part of zlib's checksum after the stream, so the end of the
        // stream counts, and not the end of the input.
        loop {
            block.reserve(256);
            let rest = &stored[state.total_in() as usize..];
            match state.decompress_vec(rest, block, FlushDecompress::None).map_err(damaged)? {
                Status::StreamEnd => return Ok(()),
                Status::Ok => within(block.len(), limit)?,
                Status::BufError => return Err(damaged("the stream is cut short")),
            }
        }
    }
}

fn unsnap(stored: &[u8], block: &mut Vec<u8>, limit: usize) -> Result<()> {
    let (stored, crc) = stored.split_last_chunk().ok_or_else(|| damaged("it has no checksum"))?;
    let size = snap::raw::decompress_len(stored).map_err(damaged)?;
    within(size, limit)?;
    if size / SNAPPY_EXPANSION > stored.len() {
        return Err(damaged(format!("{} bytes cannot hold {size}", stored.len())));
    }
    block.resize(size, 0);
    snap::raw::Decoder::new().decompress(stored, block).map_err(damaged)?;
    if crc32fast::hash(block) != u32::from_be_bytes(*crc) {
        return Err(damaged("the checksum is wrong"));
    }
    Ok(())
}

fn drain(stream: impl Read, block: &mut Vec<u8>, limit: usize) -> Result<()> {
    stream.take((limit as u64).saturating_add(1)).read_to_end(block).map(drop).map_err(damaged)
}

fn within(size: usize, limit: usize) -> Result<()> {
    if size > limit {
        return Err(Error::limit_exceeded(format!("it decompresses to over {limit} bytes")));
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("it does not decompress: {cause}"))
}
