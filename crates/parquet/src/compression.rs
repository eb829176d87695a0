//! Compression codecs.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Read, Write};
use std::str::FromStr;

use lakebed_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::format::Codec;

/// How pages are compressed. The default is zstd at level 3.
///
/// It parses from a name with an optional level, such as `snappy` or `zstd:9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// No compression.
    None,
    /// Snappy.
    Snappy,
    /// gzip, at a level from 0 to 9.
    Gzip(u32),
    /// Zstandard, at a level up to 22. Negative levels are the fastest.
    Zstd(i32),
    /// LZ4, written as the codec `LZ4_RAW`.
    Lz4,
    /// Brotli, at a level from 0 to 11.
    Brotli(u32),
}

impl Default for Compression {
    fn default() -> Self {
        Self::Zstd(3)
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown = || {
            Error::invalid_input(format!(
                "unknown compression {text:?}: use none, snappy, gzip, zstd, lz4 or brotli, \
                 with a level if wanted, as in zstd:9"
            ))
        };
        let lower = text.to_ascii_lowercase();
        let (name, level) = lower.split_once(':').map_or((&*lower, None), |it| (it.0, Some(it.1)));
        let compression = match (name, level) {
            ("none" | "uncompressed", None) => Ok(Self::None),
            ("snappy", None) => Ok(Self::Snappy),
            ("lz4" | "lz4_raw", None) => Ok(Self::Lz4),
            ("gzip", _) => level.unwrap_or("6").parse().map(Self::Gzip),
            ("zstd", _) => level.unwrap_or("3").parse().map(Self::Zstd),
            ("brotli", _) => level.unwrap_or("4").parse().map(Self::Brotli),
            _ => return Err(unknown()),
        };
        compression.map_err(|_| unknown())?.checked()
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Snappy => f.write_str("snappy"),
            Self::Gzip(level) => write!(f, "gzip:{level}"),
            Self::Zstd(level) => write!(f, "zstd:{level}"),
            Self::Lz4 => f.write_str("lz4"),
            Self::Brotli(level) => write!(f, "brotli:{level}"),
        }
    }
}

// A context costs more to set up than a small page costs to compress, so each thread keeps its own.
thread_local! {
    static SNAPPY: RefCell<snap::raw::Encoder> = RefCell::new(snap::raw::Encoder::new());
    static ZSTD_ENCODER: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    static ZSTD_DECODER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

impl Compression {
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::Gzip(10..) | Self::Zstd(23..) | Self::Brotli(12..) => Err(Error::invalid_input(
                format!("no such level as {self}: gzip goes up to 9, zstd to 22 and brotli to 11"),
            )),
            _ => Ok(self),
        }
    }

    pub(crate) fn codec(self) -> Codec {
        match self {
            Self::None => Codec::UNCOMPRESSED,
            Self::Snappy => Codec::SNAPPY,
            Self::Gzip(_) => Codec::GZIP,
            Self::Zstd(_) => Codec::ZSTD,
            Self::Lz4 => Codec::LZ4_RAW,
            Self::Brotli(_) => Codec::BROTLI,
        }
    }

    pub(crate) fn compress(self, input: &[u8]) -> io::Result<Vec<u8>> {
        Ok(match self {
            Self::None => input.to_vec(),
            Self::Snappy => SNAPPY.with_borrow_mut(|encoder| encoder.compress_vec(input))?,
            Self::Gzip(level) => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
                encoder.write_all(input)?;
                encoder.finish()?
            }
            Self::Zstd(level) => ZSTD_ENCODER.with_borrow_mut(|encoder| {
                encoder.set_compression_level(level)?;
                encoder.compress(input)
            })?,
            Self::Lz4 => lz4_flex::block::compress(input),
            Self::Brotli(level) => {
                let mut encoder = brotli::CompressorWriter::new(Vec::new(), 4096, level, 22);
                encoder.write_all(input)?;
                encoder.into_inner()
            }
        })
    }
}

/// Replaces the contents of `output` with `input` decompressed, which must give `length` bytes.
pub(crate) fn decompress(
    codec: Codec,
    input: &[u8],
    length: usize,
    output: &mut Vec<u8>,
) -> Result<()> {
    let wrong_length = || io::Error::other(format!("it does not give the declared {length} bytes"));
    let result = match codec {
        // Neither codec can expand data further, so a greater length is refused before allocating.
        Codec::SNAPPY if length > input.len() * 32 => Err(wrong_length()),
        Codec::LZ4 | Codec::LZ4_RAW if length > input.len() * 256 => Err(wrong_length()),
        Codec::SNAPPY => {
            output.resize(length, 0);
            snap::raw::Decoder::new().decompress(input, output).map_err(io::Error::from)
        }
        Codec::LZ4 | Codec::LZ4_RAW => {
            output.resize(length, 0);
            let framed = if codec == Codec::LZ4 { hadoop_lz4(input, output) } else { None };
            framed
                .map_or_else(|| lz4_flex::block::decompress_into(input, output), Ok)
                .map_err(io::Error::other)
        }
        Codec::ZSTD => {
            output.clear();
            output.try_reserve_exact(length).map_err(Error::limit_exceeded)?;
            ZSTD_DECODER.with_borrow_mut(|decoder| decoder.decompress_to_buffer(input, output))
        }
        Codec::GZIP => read_to_end(flate2::bufread::MultiGzDecoder::new(input), length, output),
        Codec::BROTLI => read_to_end(brotli::Decompressor::new(input, 4096), length, output),
        _ => return Err(Error::unsupported(format!("compression codec {codec} is not supported"))),
    };
    result
        .and_then(|written| if written == length { Ok(()) } else { Err(wrong_length()) })
        .map_err(|error| Error::corrupt(format!("cannot decompress {codec}: {error}")))
}

/// Reads one byte past `length`, to notice a stream that is longer.
fn read_to_end(decoder: impl Read, length: usize, output: &mut Vec<u8>) -> io::Result<usize> {
    output.clear();
    output.try_reserve_exact(length)?;
    decoder.take(length as u64 + 1).read_to_end(output)
}

/// Hadoop's framing: each block has its size once decompressed, then parts that each have their
/// compressed size. `None` if `input` is not that, since the codec `LZ4` also names a bare block.
fn hadoop_lz4(mut input: &[u8], output: &mut [u8]) -> Option<usize> {
    fn size(input: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    }
    // Writers differ on whether an empty block has a part.
    if output.is_empty() {
        return Some(0);
    }
    let mut written = 0;
    while !input.is_empty() {
        let end = written + size(&mut input)?;
        while written < end {
            let part = size(&mut input).and_then(|length| input.split_off(..length))?;
            written +=
                lz4_flex::block::decompress_into(part, output.get_mut(written..end)?).ok()?;
        }
    }
    (written == output.len()).then_some(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_lz4_is_framed_or_bare() {
        let text = b"to be, or not to be, or not to be".repeat(9);
        let bare = Compression::Lz4.compress(&text).unwrap();
        let sizes = [text.len(), bare.len()].map(|size| (size as u32).to_be_bytes());
        let framed = [sizes.as_flattened(), &bare].concat();
        for (input, expected) in [(bare, text.clone()), (framed.repeat(2), text.repeat(2))] {
            let mut output = Vec::new();
            decompress(Codec::LZ4, &input, expected.len(), &mut output).unwrap();
            assert_eq!(output, expected);
        }
        assert_eq!(Compression::Lz4.codec(), Codec::LZ4_RAW);
    }

    #[test]
    fn a_wrong_declared_length_is_an_error() {
        for name in ["snappy", "gzip", "zstd:1", "lz4", "brotli"] {
            let compression: Compression = name.parse().unwrap();
            let input = compression.compress(&[7; 100]).unwrap();
            let run = |length| decompress(compression.codec(), &input, length, &mut Vec::new());
            assert!(run(100).is_ok() && run(99).is_err() && run(101).is_err(), "{name}");
        }
    }
}
