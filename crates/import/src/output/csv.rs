//! Values as CSV cells.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::json::Tree;
use super::scalar::{self, Render, Result};
use crate::text::NULL_CELL;
use crate::values::class::{Class, Style, fits};

pub(super) fn header(
    names: &[String],
    first: Option<&RecordBatch>,
    escape_formulas: bool,
) -> String {
    let mut marked: Vec<bool> = (0..names.len())
        .map(|column| first.is_some_and(|batch| has_text_like_a_grouped_number(batch, column)))
        .collect();
    // A header with every name in quotes would say that the file quotes everything.
    if marked.iter().all(|&marked| marked) {
        marked.fill(false);
    }
    let mut out = String::new();
    for (column, name) in names.iter().enumerate() {
        out.extend((column > 0).then_some(','));
        let quote = marked[column] || name.starts_with(['#', '{', '[']);
        push_text(name, quote, escape_formulas, &mut out);
    }
    out + "\n"
}

/// Quotes around `1,234` are needed anyway, so they cannot tell the reader that it is text.
/// Quotes around the column's name do.
fn has_text_like_a_grouped_number(batch: &RecordBatch, column: usize) -> bool {
    let Some(Ok(array)) = batch.columns().get(column).map(scalar::plain_layout) else {
        return false;
    };
    let Some(strings) = array.as_string_view_opt() else { return false };
    let mut texts = strings.iter().flatten().filter(|text| text.contains(',')).peekable();
    texts.peek().is_some() && texts.all(looks_typed)
}

fn looks_typed(text: &str) -> bool {
    Class::of_cell(text, Style::default()).fits != fits::TEXT_ONLY
}

pub(super) fn rows(batch: &RecordBatch, escape_formulas: bool) -> Result<String> {
    let columns = Tree::all(batch.schema_ref().fields(), batch.columns())?;
    let renderers = columns.iter().map(|column| renderer(column, escape_formulas));
    let renderers = renderers.collect::<Result<Vec<_>>>()?;
    let null_row = null_row(&columns);
    let mut out = String::new();
    for row in 0..batch.num_rows() {
        if columns.iter().all(|column| column.is_null(row)) {
            out.push_str(&null_row);
            continue;
        }
        for (column, render) in columns.iter().zip(&renderers) {
            if !column.is_null(row) {
                render(row, &mut out)?;
            }
            out.push(',');
        }
        out.pop();
        out.push('\n');
    }
    Ok(out)
}

/// Readers skip a row of empty cells, so a row of nulls spells one of them out: as `""` if it has
/// a column where that cannot be the empty string.
fn null_row(columns: &[Tree]) -> String {
    let mut cells = vec![""; columns.len().max(1)];
    let is_typed = |column: &Tree| {
        let data_type = column.array.data_type();
        data_type.is_primitive() || data_type == &DataType::Boolean
    };
    match columns.iter().position(is_typed) {
        Some(column) => cells[column] = "\"\"",
        None => cells[0] = NULL_CELL,
    }
    cells.join(",") + "\n"
}

fn renderer(column: &Tree, escape_formulas: bool) -> Result<Render<'_>> {
    if let Some(strings) = column.array.as_string_view_opt() {
        return Ok(Box::new(move |row, out| {
            let text = strings.value(row);
            push_text(text, text == NULL_CELL || looks_typed(text), escape_formulas, out);
            Ok(())
        }));
    }
    if !column.array.data_type().is_nested() {
        return scalar::renderer(&column.array);
    }
    let render = column.renderer()?;
    Ok(Box::new(move |row, out| {
        let mut json = String::new();
        render(row, &mut json)?;
        push_text(&json, false, false, out);
        Ok(())
    }))
}

fn push_text(text: &str, quote: bool, escape_formulas: bool, out: &mut String) {
    let formula = escape_formulas
        && (text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']));
    // The other delimiters are quoted too, lest a reader take them for the file's.
    let special = |byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t' | b'|');
    let fragile = text.is_empty() || text.trim().len() < text.len() || text.starts_with('\u{feff}');
    if !(quote || formula || fragile || text.bytes().any(special)) {
        return out.push_str(text);
    }
    out.push_str(if formula { "\"'" } else { "\"" });
    for part in text.split_inclusive('"') {
        out.push_str(part);
        out.extend(part.ends_with('"').then_some('"'));
    }
    out.push('"');
}
