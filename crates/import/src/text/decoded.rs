//! A file's bytes as text, a piece at a time.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use lakebed_core::{Context, Error, Result};

use super::cell::Flaw;

const READ_BYTES: usize = 64 << 10;

/// The text that has been decoded and not yet taken.
pub(crate) struct Decoded {
    pub name: Arc<str>,
    pub text: String,
    /// The line on which `text` starts, from 1.
    pub line: u64,
    /// Whether `text` reaches the end of the file.
    pub ended: bool,
    reader: Box<dyn Read + Send>,
    decoder: Decoder,
    bytes: Vec<u8>,
}

impl Decoded {
    /// A byte-order mark overrides `encoding`.
    pub fn new(name: Arc<str>, reader: Box<dyn Read + Send>, encoding: &'static Encoding) -> Self {
        let decoder = encoding.new_decoder();
        let bytes = vec![0; READ_BYTES];
        Self { name, text: String::new(), line: 1, ended: false, reader, decoder, bytes }
    }

    /// Decodes until `text` has `wanted` bytes, or the file ends.
    pub fn fill(&mut self, wanted: usize) -> Result<()> {
        let mut piece = String::new();
        while self.text.len() < wanted && !self.ended {
            let length = match self.reader.read(&mut self.bytes) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                result => result.context(|| self.name.clone())?,
            };
            self.ended = length == 0;
            piece.clear();
            piece.reserve(
                self.decoder.max_utf8_buffer_length_without_replacement(length).unwrap_or(0),
            );
            let bytes = &self.bytes[..length];
            let (result, _) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut piece, self.ended);
            self.text.push_str(&piece);
            if result != DecoderResult::InputEmpty {
                return Err(self.error_at(self.text.len(), |line| {
                    let encoding = self.decoder.encoding().name();
                    Flaw::new(line, format!(
                        "the text is not valid {encoding}; name its encoding, as in --encoding windows-1252"
                    ))
                }));
            }
        }
        Ok(())
    }

    /// Reads on when `text` holds less than one record, which may be `limit` bytes long.
    pub fn extend(&mut self, limit: usize) -> Result<()> {
        // Two more bytes may be the line end.
        let most = limit.saturating_add(2);
        if self.text.len() >= most {
            return Err(self.error_at(0, |line| Flaw::too_long(line, limit)));
        }
        self.fill((2 * self.text.len() + 1).min(most))
    }

    /// Removes the first `length` bytes of `text`.
    pub fn take(&mut self, length: usize) -> String {
        let mut rest =
            String::with_capacity(if self.ended { 0 } else { self.text.len() + READ_BYTES });
        rest.push_str(&self.text[length..]);
        self.text.truncate(length);
        self.line += u64::from(count_lines(&self.text));
        std::mem::replace(&mut self.text, rest)
    }

    /// The error for a flaw that lies `offset` bytes into `text`.
    pub fn error_at(&self, offset: usize, flaw: impl FnOnce(u32) -> Flaw) -> Error {
        flaw(count_lines(&self.text[..offset])).at(&self.name, self.line)
    }
}

/// The number of line ends: LF, CRLF, or CR in a text that has no other.
pub(crate) fn count_lines(text: &str) -> u32 {
    let count = |end| memchr::memchr_iter(end, text.as_bytes()).count() as u32;
    match count(b'\n') {
        0 => count(b'\r'),
        lines => lines,
    }
}

/// Where the line that holds `offset` ends, its line end included.
pub(crate) fn end_of_line(text: &str, offset: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let end = offset + memchr::memchr2(b'\n', b'\r', &bytes[offset..])?;
    Some(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// Where the last whole line of `bytes[range]` ends. A final CR may yet be followed by LF.
pub(crate) fn last_line_end(bytes: &[u8], range: std::ops::Range<usize>) -> Option<usize> {
    let open_ended = range.end == bytes.len() && bytes[range.clone()].ends_with(b"\r");
    let searched = &bytes[range.start..range.end - usize::from(open_ended)];
    memchr::memrchr2(b'\n', b'\r', searched).map(|end| range.start + end + 1)
}
