//! Cuts CSV text into records. Bare cells are borrowed where they lie; `csv-core` reads quoted ones.

use csv_core::ReadFieldResult;

use crate::text::cell::{Cell, Flaw, Kind, Scratch};
use crate::text::decoded::{count_lines, last_line_end};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Syntax {
    pub delimiter: u8,
    pub quotes: bool,
    pub keep_spaces: bool,
}

impl Syntax {
    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' && self.delimiter != b' '
    }

    fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Where the last whole record of `text` ends. Only quotes are visited, so that one thread can
    /// deal out blocks faster than many can parse them.
    pub fn last_record_end(self, text: &str) -> Option<usize> {
        let bytes = text.as_bytes();
        let mut quotes =
            memchr::memchr_iter(b'"', if self.quotes { bytes } else { &[] }).peekable();
        let mut unquoted = Vec::new();
        let mut start = Some(0);
        while let (Some(from), Some(open)) = (start, quotes.next()) {
            let before = bytes[..open].iter().rev().find(|&&byte| !self.is_padding(byte));
            if before.is_some_and(|&byte| !self.ends_cell(byte)) {
                continue;
            }
            unquoted.push(from..open);
            start = loop {
                let Some(quote) = quotes.next() else { break None };
                if quotes.next_if_eq(&(quote + 1)).is_none() {
                    break Some(quote + 1);
                }
            };
        }
        unquoted.extend(start.map(|start| start..bytes.len()));
        unquoted.into_iter().rev().find_map(|range| last_line_end(bytes, range))
    }
}

pub(crate) struct Records<'a> {
    text: &'a str,
    syntax: Syntax,
    quoted: csv_core::Reader,
    scratch: Scratch<'a>,
    /// Where the next record starts.
    pub offset: usize,
    pub line: u32,
}

impl<'a> Records<'a> {
    /// `scratch` is as long as `text`.
    pub fn new(text: &'a str, syntax: Syntax, scratch: &'a mut [u8]) -> Self {
        let quoted = csv_core::ReaderBuilder::new().delimiter(syntax.delimiter).build();
        Self { text, syntax, quoted, scratch: Scratch(scratch), offset: 0, line: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// Replaces `cells` with the next record's: null if empty, else bare or quoted.
    #[inline]
    pub fn read(&mut self, cells: &mut Vec<Cell<'a>>, most_cells: usize) -> Result<(), Flaw> {
        cells.clear();
        let (bytes, line) = (self.text.as_bytes(), self.line);
        let mut start = self.offset;
        loop {
            let mut end = start + cell_length(&bytes[start..], self.syntax.delimiter);
            let is_ordinary = |byte: u8| (b'#'..0x80).contains(&byte);
            let text = &self.text[start..end];
            let (text, kind) = match *text.as_bytes() {
                [] => (text, Kind::Null),
                [first, ..] if is_ordinary(first) && is_ordinary(bytes[end - 1]) => {
                    (text, Kind::Bare)
                }
                _ => self.unusual_cell(start, &mut end)?,
            };
            cells.push(Cell { text, line, kind });
            if bytes.get(end) != Some(&self.syntax.delimiter) {
                self.offset =
                    bytes.len().min(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 });
                self.line += 1;
                return Ok(());
            }
            if cells.len() >= most_cells {
                return Err(Flaw::past_limit(
                    line,
                    format!("more cells than the limit of {most_cells} columns"),
                ));
            }
            start = end + 1;
        }
    }

    /// A cell that may have quotes or spaces around it. Moves `end` past a closing quote.
    fn unusual_cell(&mut self, start: usize, end: &mut usize) -> Result<(&'a str, Kind), Flaw> {
        let raw = &self.text[start..*end];
        let padding = raw.bytes().take_while(|&byte| self.syntax.is_padding(byte)).count();
        if self.syntax.quotes && raw[padding..].starts_with('"') {
            let (text, length) = self.quoted_cell(&self.text[start + padding..])?;
            *end = start + padding + length;
            return Ok((text, Kind::Quoted));
        }
        let text = if self.syntax.keep_spaces { raw } else { raw.trim() };
        Ok((text, if text.is_empty() { Kind::Null } else { Kind::Bare }))
    }

    /// The content of the quoted cell that starts `input`, and the length of what it was written as.
    fn quoted_cell(&mut self, input: &'a str) -> Result<(&'a str, usize), Flaw> {
        let (result, read, written) = self.quoted.read_field(input.as_bytes(), self.scratch.0);
        let length = read - usize::from(matches!(result, ReadFieldResult::Field { .. }));
        let raw = input.get(..length).unwrap_or(input);
        let closed = raw.trim_end_matches(' ');
        let content_length = written.saturating_sub(raw.len() - closed.len());
        let inner = closed[1..].strip_suffix('"');
        // `csv-core` forgives a quote that never closes, and text after one that does.
        let content = match inner {
            Some(inner) if inner.len() == content_length => Some(inner),
            Some(inner) => {
                let doubled =
                    |content: &&str| content.len() + content.matches('"').count() == inner.len();
                self.scratch
                    .keep(content_length)
                    .filter(doubled)
                    .filter(|_| inner.matches('"').count() % 2 == 0)
            }
            None => None,
        };
        let content = content.ok_or_else(|| Flaw::new(self.line, bad_quotes(raw)))?;
        if content.bytes().fold(false, |found, byte| found | (byte < b' ')) {
            self.line += count_lines(content);
        }
        Ok((content, length))
    }
}

#[cold]
fn bad_quotes(raw: &str) -> &'static str {
    if raw.matches('"').count() % 2 == 1 && raw[1..].replace("\"\"", "").find('"').is_none() {
        "a quote opens and never closes; if quotes are ordinary characters here, use --no-quotes"
    } else {
        "text follows a closing quote; double the quotes inside a cell, or use --no-quotes"
    }
}

/// The distance to the next delimiter or line end, found eight bytes at a time.
#[inline]
fn cell_length(bytes: &[u8], delimiter: u8) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // The lowest set high bit marks the first byte that equals `byte`.
        let equal = |byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference
        };
        let found = (equal(delimiter) | equal(b'\n') | equal(b'\r')) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let in_tail = tail.iter().position(|&byte| byte == delimiter || byte == b'\n' || byte == b'\r');
    words.len() * 8 + in_tail.unwrap_or(tail.len())
}
