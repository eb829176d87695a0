//! Walks the pages in a range of a file, reading little more than it is asked for.

use std::ops::Range;

use bytes::{Buf, Bytes};
use lakebed_core::{Error, Result};

use super::source::Input;
use crate::format::PageHeader;
use crate::thrift::{Cursor, Wire};

/// A range up to this long is read at once. In a longer one, so are this many bytes of small pages.
const WINDOW: u64 = 128 << 10;
const SMALL_PAGE: u64 = 4 << 10;

pub(crate) struct PageStream {
    input: Input,
    rest: Range<u64>,
    /// Bytes already read from the start of `rest`.
    ahead: Bytes,
    /// How many bytes to read along with a page, in the hope that they hold the next header.
    header_guess: u64,
}

impl PageStream {
    pub fn new(input: Input, range: Range<u64>) -> Self {
        Self { input, rest: range, ahead: Bytes::new(), header_guess: 128 }
    }

    /// Moves to another range.
    pub fn visit(&mut self, range: Range<u64>) {
        (self.rest, self.ahead) = (range, Bytes::new());
    }

    /// As [`visit`](Self::visit), for a range that is all wanted, and so takes one read.
    pub fn load(&mut self, range: Range<u64>) -> Result<()> {
        self.visit(range);
        self.fill(self.left())
    }

    pub fn position(&self) -> u64 {
        self.rest.start
    }

    fn left(&self) -> u64 {
        self.rest.end - self.rest.start
    }

    fn fill(&mut self, length: u64) -> Result<()> {
        let length = if self.left() <= WINDOW { self.left() } else { length.min(self.left()) };
        self.ahead = Bytes::new();
        self.ahead = self.input.read(self.rest.start..self.rest.start + length)?;
        Ok(())
    }

    fn pass(&mut self, length: u64) {
        self.rest.start += length;
        self.ahead.advance(self.ahead.len().min(length as usize));
    }

    /// Reads a header. [`body`](Self::body) or [`skip_body`](Self::skip_body) must follow.
    pub fn header(&mut self) -> Result<Option<PageHeader>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        loop {
            let mut cursor = Cursor::new(&self.ahead);
            match PageHeader::read(&mut cursor) {
                Ok(header) => {
                    let length = cursor.position() as u64;
                    self.header_guess = length + 16;
                    self.pass(length);
                    if u64::from(header.compressed_page_size) > self.left() {
                        return Err(Error::corrupt(
                            "the page runs past the end of its column chunk",
                        ));
                    }
                    return Ok(Some(header));
                }
                Err(error) if self.ahead.len() as u64 == self.left() => {
                    return Err(error.context("header"));
                }
                // Nothing gives a header's length, so it may only have needed more bytes.
                Err(_) => self.fill(self.header_guess.max(self.ahead.len() as u64 * 16))?,
            }
        }
    }

    /// The page's bytes as stored, checked against its CRC if it has one.
    pub fn body(&mut self, header: &PageHeader) -> Result<Bytes> {
        let length = u64::from(header.compressed_page_size);
        if (self.ahead.len() as u64) < length {
            self.fill(if length <= SMALL_PAGE { WINDOW } else { length + self.header_guess })?;
        }
        let body = self.ahead.slice(..length as usize);
        self.pass(length);
        match header.crc {
            Some(crc) if crc as u32 != crc32fast::hash(&body) => {
                Err(Error::corrupt("the page's CRC does not match its bytes"))
            }
            _ => Ok(body),
        }
    }

    pub fn skip_body(&mut self, header: &PageHeader) {
        self.pass(header.compressed_page_size.into());
    }
}
