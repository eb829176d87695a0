//! One source file: its bytes, uncompressed, and its format.

pub(crate) mod find;
mod spool;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use lakebed_core::{Context, Error, ErrorKind, Result};

use crate::progress::Progress;
use crate::{InputFormat, ReadOptions};

/// Bytes that can be read again and again, though they are not a local file.
pub(crate) trait ReadAt: Send + Sync {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
}

#[derive(Clone)]
pub(crate) enum Store {
    File(PathBuf),
    Other(Arc<dyn ReadAt>),
}

/// The `name=value` folders between a source folder and a file in it.
pub(crate) type Partition = Arc<[(String, Option<String>)]>;

#[derive(Clone)]
pub(crate) struct Input {
    pub name: Arc<str>,
    pub format: InputFormat,
    /// As stored. Unknown for a pipe.
    pub size: Option<u64>,
    pub partition: Partition,
    store: Store,
    progress: Progress,
}

type Stream = Box<dyn Read + Send>;

impl Input {
    /// Unless `options` name the format, it is the one that the extension names, or else the start.
    pub fn new(
        name: &str,
        store: Store,
        size: Option<u64>,
        options: &ReadOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let (partition, progress) = (Partition::default(), progress.clone());
        let input =
            Self { name: name.into(), format: InputFormat::Csv, size, partition, store, progress };
        let named = options.format.map(Ok).or_else(|| format_by_name(name));
        let format = named.unwrap_or_else(|| input.format_by_content(options));
        Ok(Self { format: format.context(|| name)?, ..input })
    }

    fn format_by_content(&self, options: &ReadOptions) -> Result<InputFormat> {
        let mut start = Vec::new();
        self.decompressed()?.0.take(512).read_to_end(&mut start)?;
        match start[..] {
            [b'P', b'A', b'R', b'1', next, ..] if !next.is_ascii_graphic() => {
                Ok(InputFormat::Parquet)
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Ok(InputFormat::Arrow)
            }
            [b'O', b'b', b'j', 1, ..] => "avro".parse(),
            [b'O', b'R', b'C', ..] if start.contains(&0) => "orc".parse(),
            [b'P', b'K', 3, 4, ..] => {
                Err(Error::unsupported("this is a zip archive; unpack it first"))
            }
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                Err(Error::unsupported(
                    "only gzip and zstd compression can be read; unpack it first",
                ))
            }
            _ if starts_as_json(&options.text_encoding().decode(&start).0) => Ok(InputFormat::Json),
            _ => Ok(InputFormat::Csv),
        }
    }

    /// The bytes from the start, uncompressed.
    pub fn open(&self) -> Result<Stream> {
        Ok(self.decompressed().context(|| self.name.clone())?.0)
    }

    fn decompressed(&self) -> io::Result<(Stream, bool)> {
        let stored: Stream = match &self.store {
            Store::File(path) => Box::new(File::open(path)?),
            Store::Other(bytes) => Box::new(Cursor { bytes: bytes.clone(), offset: 0 }),
        };
        let mut stored = BufReader::with_capacity(32 << 10, Counted(stored, self.progress.clone()));
        Ok(match stored.fill_buf()? {
            [0x1f, 0x8b, ..] => {
                (Box::new(Unpacked(flate2::bufread::MultiGzDecoder::new(stored), "gzip")), true)
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                (Box::new(Unpacked(zstd::Decoder::with_buffer(stored)?, "zstd")), true)
            }
            _ => (Box::new(stored), false),
        })
    }
}

/// The format that a file's extension names, under any `.gz` or `.zst`. An error if it is one that
/// we know and do not read.
pub(crate) fn format_by_name(name: &str) -> Option<Result<InputFormat>> {
    let name = name.to_ascii_lowercase();
    let packed =
        [".gz", ".gzip", ".zst", ".zstd"].iter().find_map(|suffix| name.strip_suffix(suffix));
    let (_, extension) = packed.unwrap_or(&name).rsplit_once('.')?;
    let format = extension.parse::<InputFormat>();
    Some(format).filter(|format| {
        !format.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidInput)
    })
}

fn starts_as_json(text: &str) -> bool {
    let mut visible = text.chars().filter(|c| !c.is_whitespace());
    // `[id],[name]` is a CSV header.
    matches!(
        (visible.next(), visible.next()),
        (Some('{'), _) | (Some('['), None | Some('{' | '[' | ']'))
    )
}

struct Cursor {
    bytes: Arc<dyn ReadAt>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read_at(self.offset, buffer).inspect(|&length| self.offset += length as u64)
    }
}

struct Counted(Stream, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.add_bytes(length as u64).map(|()| length)
    }
}

/// Names the codec in its errors, which otherwise say only such things as "unexpected end of file".
struct Unpacked<R>(R, &'static str);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            io::Error::new(error.kind(), format!("reading {} data: {error}", self.1))
        })
    }
}
