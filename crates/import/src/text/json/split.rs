//! Finds where JSON records start and end, without parsing them.

use std::ops::Range;

use lakebed_core::{Limits, Result};

use crate::text::BLOCK_BYTES;
use crate::text::cell::{Flaw, excerpt};
use crate::text::decoded::{Decoded, end_of_line, last_line_end};

/// What comes next in a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Splitter {
    Start,
    /// JSON Lines: a record is a line, so a broken one cannot swallow the next.
    Lines,
    /// An object or an array of them.
    Value,
    FirstItem,
    Item,
    CommaOrEnd,
}

impl Splitter {
    /// Takes whole records from `file`, about a block's worth or else `most`, and says where each lies.
    pub fn cut(
        &mut self,
        file: &mut Decoded,
        limits: &Limits,
        most: usize,
    ) -> Result<(String, Vec<Range<usize>>)> {
        file.fill(BLOCK_BYTES)?;
        loop {
            let mut records = Vec::new();
            let end = self.scan(file, limits, most, &mut records)?;
            if end > 0 || file.ended {
                return Ok((file.take(end), records));
            }
            file.extend(limits.line_bytes)?;
        }
    }

    fn scan(
        &mut self,
        file: &Decoded,
        limits: &Limits,
        most: usize,
        records: &mut Vec<Range<usize>>,
    ) -> Result<usize> {
        let text = &file.text;
        let mut at = 0;
        while *self != Self::Lines {
            at = text.len() - text[at..].trim_ascii_start().len();
            let fail = |cause: &str| Err(file.error_at(at, |line| Flaw::new(line, cause)));
            *self = match (*self, text.as_bytes().get(at)) {
                (Self::FirstItem | Self::Item | Self::CommaOrEnd, None) if file.ended => {
                    return fail("the file ends before its array does");
                }
                (_, None) => return Ok(at),
                (Self::Start | Self::Value, Some(b'[')) => Self::FirstItem,
                (Self::FirstItem | Self::CommaOrEnd, Some(b']')) => Self::Value,
                (Self::Item, Some(b']')) => return fail("a trailing comma ends the array"),
                (Self::CommaOrEnd, Some(b',')) => Self::Item,
                (Self::CommaOrEnd, _) => return fail("expected `,` or `]` after an object"),
                (_, Some(b'{')) if records.len() == most => return Ok(at),
                (state, Some(b'{')) => {
                    let too_deep = || file.error_at(at, |line| too_deep(line, limits));
                    let length = match measure(&text[at..], limits.nesting_depth) {
                        Extent::Closed(length) => length,
                        Extent::TooDeep => return Err(too_deep()),
                        // The parser will say what is wrong with it.
                        Extent::Open if file.ended => text.len() - at,
                        Extent::Open => return Ok(at),
                    };
                    if state == Self::Start && is_whole_line(text, at..at + length) {
                        *self = Self::Lines;
                        break;
                    }
                    records.push(at..at + length);
                    at += length;
                    let in_array = matches!(state, Self::FirstItem | Self::Item);
                    *self = if in_array && text[..at].ends_with('}') {
                        Self::CommaOrEnd
                    } else {
                        Self::Value
                    };
                    continue;
                }
                _ => return fail(&not_an_object(&text[at..])),
            };
            at += 1;
        }
        let end = if file.ended {
            text.len()
        } else {
            last_line_end(text.as_bytes(), at..text.len()).unwrap_or(at)
        };
        if end == at && matches!(measure(&text[at..], limits.nesting_depth), Extent::TooDeep) {
            return Err(file.error_at(at, |line| too_deep(line, limits)));
        }
        while at < end && records.len() < most {
            let next = end_of_line(text, at).unwrap_or(end);
            records.extend(Some(at..next).filter(|line| !text[line.clone()].trim().is_empty()));
            at = next;
        }
        Ok(at)
    }
}

fn is_whole_line(text: &str, record: Range<usize>) -> bool {
    let end = end_of_line(text, record.start).unwrap_or(text.len());
    end >= record.end && text[record.end..end].trim().is_empty()
}

pub(super) fn not_an_object(text: &str) -> String {
    format!("expected a JSON object, found {}", excerpt(text.lines().next().unwrap_or_default()))
}

pub(super) fn too_deep(line: u32, limits: &Limits) -> Flaw {
    Flaw::past_limit(
        line,
        format!("JSON nesting is deeper than the limit of {}", limits.nesting_depth),
    )
}

pub(super) enum Extent {
    Closed(usize),
    Open,
    TooDeep,
}

/// Follows the brackets of the object or array that starts `text`.
pub(super) fn measure(text: &str, most_depth: usize) -> Extent {
    let mut depth = 0_usize;
    for (at, byte) in Outside::strings(text) {
        match byte {
            b'{' | b'[' if depth == most_depth => return Extent::TooDeep,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return Extent::Closed(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    Extent::Open
}

/// The bytes of JSON text that are not in a string, with their offsets.
pub(super) struct Outside<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Outside<'a> {
    pub fn strings(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), at: 0 }
    }
}

impl Iterator for Outside<'_> {
    type Item = (usize, u8);

    #[inline]
    fn next(&mut self) -> Option<(usize, u8)> {
        let mut in_string = false;
        loop {
            let byte = *self.bytes.get(self.at)?;
            self.at += 1;
            match byte {
                b'"' => in_string = !in_string,
                _ if !in_string => return Some((self.at - 1, byte)),
                b'\\' => self.at += 1,
                _ => {}
            }
        }
    }
}
