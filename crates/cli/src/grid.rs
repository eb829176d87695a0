//! Text in aligned columns.

use std::fmt::{self, Display};

use crate::draw::{FAINT, STRONG, escape, paint, width};

/// A longer cell pushes the rest of its own line to the right, not that of every line.
const MAX_ALIGNED_WIDTH: usize = 100;
const GAP: usize = 2;

/// Rows under an optional header. It displays with no line break at its end.
pub struct Grid {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    bytes: usize,
    has_header: bool,
}

struct Column {
    title: String,
    right: bool,
    width: usize,
}

impl Grid {
    /// A title that starts with `>` aligns its column right. With only empty titles, there is no
    /// header.
    pub fn new<'a>(titles: impl IntoIterator<Item = &'a str>) -> Self {
        let aligned =
            |title: &'a str| title.strip_prefix('>').map_or((title, false), |it| (it, true));
        Self::aligned(titles.into_iter().map(aligned))
    }

    /// Takes each column's title, and whether it aligns right.
    pub fn aligned<'a>(columns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let column = |(title, right)| {
            let title = escape(title).into_owned();
            Column { width: width(&title), title, right }
        };
        let columns: Vec<_> = columns.into_iter().map(column).collect();
        let has_header = columns.iter().any(|column| !column.title.is_empty());
        Self { columns, rows: Vec::new(), bytes: 0, has_header }
    }

    /// Adds a row of plain text, which may hold anything.
    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        self.styled_row(cells.into_iter().map(|cell| escape(cell.as_ref()).into_owned()));
    }

    /// Adds a row whose text is already escaped.
    pub fn styled_row(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells: Vec<_> = cells.into_iter().collect();
        for (column, cell) in self.columns.iter_mut().zip(&cells) {
            column.width = column.width.max(width(cell).min(MAX_ALIGNED_WIDTH));
            self.bytes += cell.len();
        }
        self.rows.push(cells);
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The size of the cells that it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The text so far. Later rows follow on from it, in columns that are at least as wide.
    pub fn take(&mut self) -> String {
        let text = self.to_string();
        self.rows.clear();
        (self.bytes, self.has_header) = (0, false);
        text
    }

    fn line(&self, cells: &[String]) -> String {
        // Spaces are written only once text follows them, so that no line ends in any.
        let (mut line, mut spaces) = (String::new(), 0);
        for (column, cell) in self.columns.iter().zip(cells) {
            let padding = column.width.saturating_sub(width(cell));
            let (before, after) = if column.right { (padding, 0) } else { (0, padding) };
            spaces += before;
            if !cell.is_empty() {
                line.extend(std::iter::repeat_n(' ', std::mem::take(&mut spaces)));
                line += cell;
            }
            spaces += after + GAP;
        }
        line
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = Vec::new();
        if self.has_header {
            let cells = |cell: fn(&Column) -> String| {
                let titled = |column: &Column| (!column.title.is_empty()).then(|| cell(column));
                self.columns.iter().map(|column| titled(column).unwrap_or_default()).collect()
            };
            header.push(cells(|column| paint(STRONG, &column.title)));
            header.push(cells(|column| paint(FAINT, "─".repeat(column.width))));
        }
        let lines: Vec<_> = header.iter().chain(&self.rows).map(|row| self.line(row)).collect();
        f.write_str(&lines.join("\n"))
    }
}
