//! CSV and its relatives.

mod head;
mod records;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use lakebed_core::Result;

use self::head::Row;
use self::records::{Records, Syntax};
use super::cell::{Cell, Flaw, Kind, Member, apply_nulls};
use super::decoded::{Decoded, count_lines, end_of_line};
use super::{BLOCK_BYTES, NULL_CELL};
use crate::ReadOptions;

/// What quotes around a column's cells say.
#[derive(Clone, Copy, Debug)]
enum Quoting {
    /// The file quotes every cell, so nothing: `""` is null and spaces do not count.
    Everything,
    /// The file quotes its whole header: the content is exact, and may be of any type.
    Freely,
    /// The file quotes only where it must, so needless quotes suggest text.
    Sparingly,
    /// As `Sparingly`, but the column's name is quoted too: any quotes mean text.
    MarksText,
}

#[derive(Debug)]
pub(crate) struct Heading {
    pub name: String,
    unnamed: bool,
    quoting: Quoting,
}

/// What a file's first rows say about the rest.
#[derive(Debug)]
pub(crate) struct Layout {
    syntax: Syntax,
    pub headings: Vec<Heading>,
    /// A row may stop after the last named column, or go on with empty cells as the first row does.
    widths: RangeInclusive<usize>,
}

impl Layout {
    /// Reads up to the first row of data. Without a header, columns take `default_names`.
    pub fn read(
        file: &mut Decoded,
        delimiter: Option<u8>,
        default_names: &[String],
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let limits = &options.limits;
        for _ in 0..options.skip_lines.unwrap_or(0) {
            let end = first_line(file, limits.line_bytes)?;
            if file.take(end).is_empty() {
                break;
            }
        }
        let end = first_line(file, limits.line_bytes)?;
        // Excel's way to name the delimiter.
        let declared = match file.text[..end].trim_end_matches(['\r', '\n']).as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
            _ => None,
        };
        file.take(declared.map_or(0, |_| end));
        file.fill(BLOCK_BYTES.max(4 * end))?;

        let mut syntax = Syntax {
            delimiter: b',',
            quotes: !options.no_quotes,
            keep_spaces: options.keep_spaces,
        };
        let found = || head::delimiter(&file.text, file.ended, syntax, limits.columns);
        syntax.delimiter = delimiter.or(declared).unwrap_or_else(found);
        let mut scratch = vec![0; file.text.len()];
        let (rows, flaw) =
            head::sample(&file.text, file.ended, syntax, limits.columns, &mut scratch);
        let searching = options.skip_lines.is_none() && !options.no_header;
        let titles = if searching { head::header_index(&rows, syntax.delimiter) } else { 0 };
        let Some((first, below)) = rows[titles..].split_first() else {
            return match flaw {
                Some(flaw) => Err(flaw.at(&file.name, file.line)),
                None => Ok(Self { syntax, headings: Vec::new(), widths: 0..=0 }),
            };
        };
        if options.no_header {
            return Ok(Self::without_header(syntax, first, default_names));
        }

        let line = file.line + u64::from(count_lines(&file.text[..first.start]));
        let mut note = |note: String| notes.push(format!("{}: line {line}: {note}", file.name));
        if titles > 0 {
            note("this is taken as the header, and the lines above are skipped; --skip-lines overrides".into());
        } else if first.is_all_typed() {
            note(
                "this is taken as the header, though it looks like data; --no-header overrides"
                    .into(),
            );
        }
        if first.end - first.start > limits.line_bytes.saturating_add(2) {
            return Err(Flaw::too_long(0, limits.line_bytes).at(&file.name, line));
        }
        if first.cells.iter().any(|cell| cell.text.contains('\0')) {
            let cause = "the header holds NUL characters; if this is text, name its --encoding";
            return Err(Flaw::new(0, cause).at(&file.name, line));
        }
        let layout = Self::with_header(syntax, first, below, note);
        file.take(first.end);
        Ok(layout)
    }

    fn without_header(syntax: Syntax, first: &Row, names: &[String]) -> Self {
        let width = first.cells.len();
        let heading = |index: usize| Heading {
            name: names.get(index).cloned().unwrap_or_else(|| format!("column_{}", index + 1)),
            unnamed: index >= names.len() && index + 1 == width,
            quoting: Quoting::Freely,
        };
        Self { syntax, headings: (0..width).map(heading).collect(), widths: width..=width }
    }

    fn with_header(
        syntax: Syntax,
        header: &Row,
        below: &[Row],
        mut note: impl FnMut(String),
    ) -> Self {
        let all_quoted = |row: &Row| row.cells.iter().all(|cell| cell.kind == Kind::Quoted);
        let quotes_freely = header.cells.iter().all(|cell| cell.kind != Kind::Bare)
            && header.cells.iter().any(|cell| !needs_quotes(cell.text, syntax.delimiter));
        let quotes_everything = quotes_freely && below.iter().all(all_quoted);
        let mut taken = HashSet::new();
        let mut headings = Vec::with_capacity(header.cells.len());
        for (index, cell) in header.cells.iter().enumerate() {
            let quoting = match cell.kind {
                _ if quotes_everything => Quoting::Everything,
                _ if quotes_freely => Quoting::Freely,
                Kind::Quoted if !needs_quotes(cell.text, syntax.delimiter) => Quoting::MarksText,
                _ => Quoting::Sparingly,
            };
            let written = if quotes_freely || cell.kind != Kind::Quoted {
                cell.text.trim()
            } else {
                cell.text
            };
            let unnamed = written.is_empty();
            let mut name =
                if unnamed { format!("column_{}", index + 1) } else { written.to_owned() };
            while !taken.insert(name.clone()) {
                name = format!("{name}_{}", index + 1);
            }
            if !unnamed && name != written {
                note(format!(
                    "the name `{written}` is repeated, so column {} is named `{name}`",
                    index + 1
                ));
            }
            let has_value =
                |row: &Row| row.cells.get(index).is_some_and(|cell| !cell.text.is_empty());
            if unnamed && below.iter().any(has_value) {
                note(format!(
                    "a column has no name, so it is named `{name}`; if this is not the header, use --skip-lines"
                ));
            }
            headings.push(Heading { name, unnamed, quoting });
        }
        let named =
            headings.iter().rposition(|heading| !heading.unnamed).map_or(0, |last| last + 1);
        let trailing = below
            .first()
            .filter(|first| below.iter().all(|row| row.cells.len() >= first.cells.len()));
        let widest = trailing.map_or(0, |row| row.cells.len()).max(headings.len());
        Self { syntax, headings, widths: named..=widest }
    }

    pub fn has_semicolons(&self) -> bool {
        self.syntax.delimiter == b';'
    }

    /// Takes whole records from `file`, about a block's worth. Empty at the end of the file.
    pub fn cut(&self, file: &mut Decoded, options: &ReadOptions) -> Result<String> {
        // Wide files get longer blocks, so that a batch still has many rows.
        file.fill((self.headings.len() << 10).clamp(BLOCK_BYTES, 8 * BLOCK_BYTES))?;
        while !file.ended {
            match self.syntax.last_record_end(&file.text) {
                Some(end) => return Ok(file.take(end)),
                None => file.extend(options.limits.line_bytes)?,
            }
        }
        Ok(file.take(file.text.len()))
    }

    /// The columns of a block, and its number of rows. Empty rows are left out.
    pub fn members<'a>(
        &self,
        text: &'a str,
        scratch: &'a mut [u8],
        options: &ReadOptions,
    ) -> Result<(Vec<Member<'a>>, usize), Flaw> {
        let capacity =
            (count_lines(text) as usize + 1).min(text.len() / self.headings.len().max(1) + 1);
        let mut columns: Vec<Vec<Cell>> =
            self.headings.iter().map(|_| Vec::with_capacity(capacity)).collect();
        let mut records = Records::new(text, self.syntax, scratch);
        let (mut row, mut rows) = (Vec::new(), 0);
        while !records.is_done() {
            let (start, line) = (records.offset, records.line);
            records.read(&mut row, options.limits.columns)?;
            if records.offset - start > options.limits.line_bytes.saturating_add(2) {
                return Err(Flaw::too_long(line, options.limits.line_bytes));
            }
            if row.iter().all(|cell| self.is_empty(cell)) {
                continue;
            }
            if row.len() != columns.len() {
                self.check_width(&row, &text[start..records.offset])?;
                row.resize(columns.len(), Cell::NULL);
            }
            for ((column, cell), heading) in columns.iter_mut().zip(&row).zip(&self.headings) {
                column.push(self.interpret(*cell, heading.quoting));
            }
            rows += 1;
        }
        let members = self.headings.iter().zip(columns).map(|(heading, mut cells)| {
            apply_nulls(&mut cells, &options.nulls);
            Member { name: heading.name.clone(), unnamed: heading.unnamed, cells, rows: Vec::new() }
        });
        Ok((members.collect(), rows))
    }

    fn is_empty(&self, cell: &Cell) -> bool {
        let quotes_everything =
            || matches!(self.headings[..], [Heading { quoting: Quoting::Everything, .. }, _, ..]);
        cell.kind == Kind::Null || cell.text.is_empty() && quotes_everything()
    }

    fn check_width(&self, row: &[Cell], record: &str) -> Result<(), Flaw> {
        let (found, expected) = (row.len(), self.headings.len());
        if self.widths.contains(&found)
            && row.iter().skip(expected).all(|cell| cell.text.is_empty())
        {
            return Ok(());
        }
        let hint = if expected == 1 { "; see --delimiter and --skip-lines" } else { "" };
        let record = super::cell::excerpt(record.trim_end());
        Err(Flaw::new(
            row[0].line,
            format!("expected {expected} columns but found {found} in {record}{hint}"),
        ))
    }

    #[inline]
    fn interpret<'a>(&self, cell: Cell<'a>, quoting: Quoting) -> Cell<'a> {
        let kind = match (cell.kind, quoting) {
            (Kind::Bare, _) if cell.text == NULL_CELL => Kind::Null,
            (Kind::Quoted, Quoting::Everything) => {
                let text = if self.syntax.keep_spaces { cell.text } else { cell.text.trim() };
                return Cell {
                    text,
                    kind: if text.is_empty() { Kind::Null } else { Kind::Bare },
                    ..cell
                };
            }
            (Kind::Quoted, Quoting::Freely) => Kind::Bare,
            (Kind::Quoted, Quoting::MarksText) if !cell.is_missing() => Kind::Text,
            (Kind::Quoted, _) if cell.text.as_bytes().contains(&self.syntax.delimiter) => {
                Kind::Bare
            }
            (kind, _) => kind,
        };
        Cell { kind, ..cell }
    }
}

fn needs_quotes(text: &str, delimiter: u8) -> bool {
    text.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r'))
}

/// Decodes the first line of `file`, and gives its length with its line end.
fn first_line(file: &mut Decoded, limit: usize) -> Result<usize> {
    loop {
        match end_of_line(&file.text, 0) {
            Some(end) if end < file.text.len() => return Ok(end),
            _ if file.ended => return Ok(file.text.len()),
            _ => file.extend(limit)?,
        }
    }
}
