//! What CSV and JSON are both cut into: columns of cells that borrow a block of text.

use std::fmt::Display;

use lakebed_core::{Error, ErrorKind};

use crate::values::class::{Class, Style, fits};
use crate::values::is_missing;

/// How a value was written, which bounds the types that it may be inferred to have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Null,
    /// A CSV cell, or JSON's `true` or `false`.
    Bare,
    /// A CSV cell in quotes that it does not need: text, unless its column has typed bare cells.
    Quoted,
    /// Marked as text by its writer.
    Text,
    String,
    Number,
    Object,
    Array,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    /// Without quotes or escapes. For an object or an array, its JSON.
    pub text: &'a str,
    /// Where its record starts, counted from the block's first line.
    pub line: u32,
    pub kind: Kind,
}

impl Cell<'_> {
    pub const NULL: Cell<'static> = Cell { text: "", line: 0, kind: Kind::Null };

    /// Whether it is null in a column of numbers, dates or booleans.
    pub fn is_missing(&self) -> bool {
        match self.kind {
            Kind::Null => true,
            Kind::Bare | Kind::Quoted => is_missing(self.text),
            Kind::String => !self.text.trim().is_empty() && is_missing(self.text),
            _ => false,
        }
    }

    pub fn class(&self, style: Style) -> Class {
        match self.kind {
            Kind::Bare => Class::of_cell(self.text, style),
            Kind::Quoted => Class { doubtful: true, ..Class::of_cell(self.text, style) },
            Kind::String => Class::of_string(self.text, style),
            Kind::Number => Class::of_json_number(self.text),
            Kind::Object => Class::only(fits::OBJECT),
            Kind::Array => Class::only(fits::ARRAY),
            Kind::Null | Kind::Text => Class::only(fits::TEXT_ONLY),
        }
    }
}

/// Nulls the cells that the user's `nulls` name.
pub(crate) fn apply_nulls(cells: &mut [Cell], nulls: &[String]) {
    for null in nulls {
        cells.iter_mut().filter(|cell| cell.text == null).for_each(|cell| cell.kind = Kind::Null);
    }
}

/// The cells of one CSV column or JSON key.
#[derive(Debug, Default)]
pub(crate) struct Member<'a> {
    pub name: String,
    /// The header gave it no name, so it is a column only if it holds something.
    pub unnamed: bool,
    pub cells: Vec<Cell<'a>>,
    /// The row of each cell. Empty if every row has one.
    pub rows: Vec<u32>,
}

impl<'a> Member<'a> {
    pub fn placed(&self) -> impl Iterator<Item = (usize, Cell<'a>)> {
        let row = |index: usize| self.rows.get(index).map_or(index, |&row| row as usize);
        self.cells.iter().enumerate().map(move |(index, &cell)| (row(index), cell))
    }
}

/// Room for text that had to be unescaped, which is never longer than it was.
pub(crate) struct Scratch<'a>(pub &'a mut [u8]);

impl<'a> Scratch<'a> {
    pub fn room_for(cells: &[Cell]) -> Vec<u8> {
        vec![0; cells.iter().map(|cell| cell.text.len()).sum()]
    }

    /// Keeps the `length` bytes that were just written at the start.
    pub fn keep(&mut self, length: usize) -> Option<&'a str> {
        let (kept, rest) = std::mem::take(&mut self.0).split_at_mut_checked(length)?;
        self.0 = rest;
        str::from_utf8(kept).ok()
    }

    pub fn copy(&mut self, text: &str) -> Option<&'a str> {
        self.0.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        self.keep(text.len())
    }
}

/// Something wrong with a line of a block, which does not know its file.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub line: u32,
    kind: ErrorKind,
    message: String,
}

impl Flaw {
    #[cold]
    pub fn new(line: u32, message: impl Display) -> Self {
        Self { line, kind: ErrorKind::InvalidInput, message: message.to_string() }
    }

    #[cold]
    pub fn past_limit(line: u32, message: impl Display) -> Self {
        Self { kind: ErrorKind::LimitExceeded, ..Self::new(line, message) }
    }

    #[cold]
    pub fn too_long(line: u32, limit: usize) -> Self {
        Self::past_limit(line, format!("the record is longer than the limit of {limit} bytes"))
    }

    pub fn at(self, file: &str, first_line: u64) -> Error {
        let line = first_line + u64::from(self.line);
        Error::new(self.kind, self.message).context(format!("{file}: line {line}"))
    }
}

/// `text` in quotes, cut short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
