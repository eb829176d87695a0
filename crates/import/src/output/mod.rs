//! Batches as CSV or JSON Lines that import again unchanged.

mod csv;
mod json;
mod scalar;

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringViewArray};
use arrow_schema::Schema;
use rayon::prelude::*;

/// Rows that one thread renders at a time.
const ROWS_PER_TASK: usize = 2048;

/// A text format that [`TextWriter`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextFormat {
    /// RFC 4180 with a header and `\n` line ends. Null is an empty cell, the empty string is `""`,
    /// and text that looks like another type is quoted. Nested values are JSON.
    Csv,
    /// One object a line, with every key. NaN and the infinities are strings.
    JsonLines,
}

/// Writes batches as text.
///
/// ```
/// use arrow_array::record_batch;
/// use lakebed_import::{TextFormat, TextWriter};
///
/// let batch = record_batch!(("id", Int64, [1, 2]), ("code", Utf8, [Some("42"), None]))?;
/// let mut writer = TextWriter::new(Vec::new(), &batch.schema(), TextFormat::Csv);
/// writer.write(&batch)?;
/// assert_eq!(writer.finish()?, b"id,code\n1,\"42\"\n2,\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct TextWriter<W> {
    sink: W,
    format: TextFormat,
    escape_formulas: bool,
    /// The names of a CSV header that is not written yet.
    header: Option<Vec<String>>,
}

impl<W: Write> TextWriter<W> {
    /// Starts the text for batches of `schema`. Writes are large, so `sink` needs no buffer.
    pub fn new(sink: W, schema: &Schema, format: TextFormat) -> Self {
        let names = || schema.fields().iter().map(|field| field.name().clone()).collect();
        let header = (format == TextFormat::Csv).then(names);
        Self { sink, format, escape_formulas: false, header }
    }

    /// Puts `'` before CSV text that a spreadsheet would run as a formula. Numbers are left alone.
    pub fn escape_formulas(mut self, escape: bool) -> Self {
        self.escape_formulas = escape;
        self
    }

    /// Writes the rows of `batch`.
    ///
    /// # Errors
    /// The sink's own, or `InvalidData` for a value that has no text, such as a time past midnight.
    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(());
        }
        self.write_header(Some(batch))?;
        let (format, escape_formulas) = (self.format, self.escape_formulas);
        let starts: Vec<usize> = (0..rows).step_by(ROWS_PER_TASK).collect();
        for starts in starts.chunks(2 * rayon::current_num_threads()) {
            let render = |&start: &usize| {
                let part = batch.slice(start, ROWS_PER_TASK.min(rows - start));
                match format {
                    TextFormat::Csv => csv::rows(&part, escape_formulas),
                    TextFormat::JsonLines => json::rows(&part),
                }
            };
            for text in starts.par_iter().map(render).collect::<Vec<_>>() {
                let text =
                    text.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
                self.sink.write_all(text.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Writes the CSV header if no row came, flushes, and gives the sink back.
    ///
    /// # Errors
    /// The sink's own.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_header(None)?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn write_header(&mut self, first: Option<&RecordBatch>) -> io::Result<()> {
        let Some(names) = self.header.take() else { return Ok(()) };
        self.sink.write_all(csv::header(&names, first, self.escape_formulas).as_bytes())
    }
}

/// The text of each value, as a CSV cell holds it.
pub(crate) fn texts(array: &ArrayRef) -> scalar::Result<ArrayRef> {
    let column = json::Tree::new(array)?;
    let render = if array.data_type().is_nested() {
        column.renderer()?
    } else {
        scalar::renderer(&column.array)?
    };
    let text = |row| {
        let mut text = String::new();
        (!column.is_null(row)).then(|| render(row, &mut text).map(|()| text)).transpose()
    };
    Ok(Arc::new((0..array.len()).map(text).collect::<scalar::Result<StringViewArray>>()?))
}
