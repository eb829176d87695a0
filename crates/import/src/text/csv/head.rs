//! Finds the delimiter and the header from a file's first rows.

use super::records::{Records, Syntax};
use crate::text::cell::{Cell, Flaw, Kind};
use crate::values::class::{Style, fits};
use crate::values::number::Plain;

/// In the order that wins a tie: a comma is the likeliest to be part of a cell.
const DELIMITERS: [u8; 4] = *b"\t;,|";
const SAMPLE_ROWS: usize = 100;
const MOST_TITLE_ROWS: usize = 40;

/// A row that is not empty.
pub(super) struct Row<'a> {
    pub cells: Vec<Cell<'a>>,
    pub start: usize,
    pub end: usize,
    after_gap: bool,
    /// It has a space after a delimiter, or within its only cell.
    reads_as_prose: bool,
}

impl Row<'_> {
    fn filled(&self) -> impl Iterator<Item = &Cell<'_>> {
        self.cells.iter().filter(|cell| !cell.text.is_empty())
    }

    pub fn is_all_typed(&self) -> bool {
        self.filled().all(is_typed)
    }
}

/// Codes such as `01234` count, since they are no more likely to be names than numbers are.
fn is_typed(cell: &Cell) -> bool {
    Plain::parse(cell.text).is_some() || cell.class(Style::default()).fits != fits::TEXT_ONLY
}

/// The first rows of `text`, up to any that is flawed. Unless `text` is the whole file, its last
/// row may be cut off, and is left out if there are others.
pub(super) fn sample<'a>(
    text: &'a str,
    whole: bool,
    syntax: Syntax,
    most_cells: usize,
    scratch: &'a mut [u8],
) -> (Vec<Row<'a>>, Option<Flaw>) {
    let mut records = Records::new(text, syntax, scratch);
    let (mut rows, mut after_gap) = (Vec::new(), false);
    while rows.len() < SAMPLE_ROWS && !records.is_done() {
        let (start, mut cells) = (records.offset, Vec::new());
        if let Err(flaw) = records.read(&mut cells, most_cells) {
            return (rows, Some(flaw));
        }
        if cells.iter().all(|cell| cell.kind == Kind::Null) {
            after_gap = true;
        } else if whole || rows.is_empty() || !records.is_done() {
            let reads_as_prose = match cells[..] {
                [only] => only.text.contains(' '),
                _ => text.as_bytes()[start..records.offset]
                    .windows(2)
                    .any(|pair| pair == [syntax.delimiter, b' ']),
            };
            rows.push(Row { cells, start, end: records.offset, after_gap, reads_as_prose });
            after_gap = false;
        }
    }
    (rows, None)
}

/// The delimiter that gives the header's width to the most rows.
pub(super) fn delimiter(text: &str, whole: bool, syntax: Syntax, most_cells: usize) -> u8 {
    let mut scratch = vec![0; text.len()];
    let mut score = |delimiter| {
        let (rows, _) =
            sample(text, whole, Syntax { delimiter, ..syntax }, most_cells, &mut scratch);
        let rows = rows.get(header_index(&rows, delimiter)..)?;
        let width = Some(rows.first()?.cells.len()).filter(|&width| width > 1)?;
        Some((rows.iter().filter(|row| row.cells.len() == width).count(), width))
    };
    let scores =
        DELIMITERS.iter().rev().filter_map(|&delimiter| Some((score(delimiter)?, delimiter)));
    scores.max_by_key(|&(score, _)| score).map_or(b',', |(_, delimiter)| delimiter)
}

/// How many of `rows` stand above the header. When in doubt, none: a wrong width is then reported.
pub(super) fn header_index(rows: &[Row], delimiter: u8) -> usize {
    (1..rows.len().min(MOST_TITLE_ROWS))
        .rev()
        .find(|&index| {
            is_header_under_titles(&rows[..index], &rows[index], &rows[index + 1..], delimiter)
        })
        .unwrap_or(0)
}

fn is_header_under_titles(above: &[Row], header: &Row, below: &[Row], delimiter: u8) -> bool {
    let (width, names) = (header.cells.len(), header.filled().count());
    let is_comment = |row: &&Row| row.cells[0].text.starts_with('#') && row.cells.len() != width;
    let titles: Vec<&Row> = above.iter().filter(|row| !is_comment(row)).collect();
    if below.first().is_some_and(|row| row.cells.len() != width)
        || header.filled().next().is_some_and(is_typed)
    {
        return false;
    }
    let all_names = !header.filled().any(is_typed);
    // A title may have as many cells as the header, or more, if something else sets it apart.
    let stands_apart = |title: &&Row| {
        let is_prose = header.after_gap && title.reads_as_prose && !header.reads_as_prose;
        (is_prose || title.cells.len() != width) && !title.filled().any(is_typed)
    };
    if all_names && titles.iter().all(stands_apart) && heads_typed_column(header, below) {
        return true;
    }
    // As pandas and R write a header, with no name for the labels of the rows.
    let lacks_one_name = |row: &Row| {
        row.cells.len() == width
            && row.filled().count() + 1 == width
            && !row.cells[width - 1].text.is_empty()
    };
    if names < 2
        || titles.iter().any(|title| title.filled().count() >= names)
        || !header.after_gap && titles.iter().any(|title| lacks_one_name(title))
    {
        return false;
    }
    if all_names && below.iter().take(3).any(|row| row.filled().any(is_typed)) {
        return true;
    }
    // The values do not show where the data starts, so the rows above must look like titles.
    let is_title = |title: &&Row| match (title.filled().count(), title.cells.len()) {
        (1, _) if header.after_gap && !title.cells[0].text.is_empty() => true,
        // Otherwise this could be the one column of `tags`, `a|b`, `c|d`.
        (1, 1) => !below.is_empty() && (delimiter == b',' || title.cells[0].text.contains(' ')),
        (1, _) => all_names && names > 2 && !title.cells[0].text.is_empty(),
        _ => all_names && header.after_gap && !below.is_empty(),
    };
    titles.iter().all(is_title)
}

/// Whether every cell of `header` is a name, and all the values under one of them have a type.
fn heads_typed_column(header: &Row, below: &[Row]) -> bool {
    let is_typed_column = |column: usize| {
        let cells = below.iter().filter_map(|row| row.cells.get(column));
        let mut values = cells.filter(|cell| !cell.is_missing());
        values.clone().count() > 1 && values.all(is_typed)
    };
    !header.cells.iter().any(Cell::is_missing) && (0..header.cells.len()).any(is_typed_column)
}
