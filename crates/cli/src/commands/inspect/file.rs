//! The anatomy of one Parquet file.

use lakebed::parquet::anatomy::{Anatomy, Chunk, RowGroup};
use lakebed::{Error, Table};
use serde_json::json;

use super::{Args, facts};
use crate::app::{App, print_text};
use crate::draw::{FAINT, STRONG, bar, escape, paint};
use crate::failure::Outcome;
use crate::grid::Grid;
use crate::units::{bytes, count, counted, percent};

const ROW_GROUPS_SHOWN: usize = 3;
const BAR_CELLS: usize = 16;
const BOUND_CHARS: usize = 24;

pub async fn print(table: &Table, heading: String, args: &Args, app: &App) -> Outcome {
    let file = table.anatomy().await?;
    let groups = file.row_groups.len();
    if let Some(index) = args.row_group.iter().find(|&&index| index >= groups) {
        let has = counted(groups as u64, "row group");
        let message = format!("there is no row group {index}: the file has {has}, counting from 0");
        return Err(Error::invalid_input(message).context(table.location()).into());
    }
    let description = table.describe().await?;
    if app.json {
        let mut object = json!(file);
        object["format"] = json!(description.format);
        object["schema"] = json!(description.columns);
        object["properties"] = json!(description.properties);
        return app.print(&object, String::new);
    }

    let keys: Vec<_> = description.properties.into_keys().collect();
    let summary = facts([
        ("rows", format!("{} in {}", count(file.rows), counted(groups as u64, "row group"))),
        ("size", format!("{}, with a footer of {}", bytes(file.bytes), bytes(file.footer_bytes))),
        ("written by", file.created_by.clone().unwrap_or_default()),
        ("metadata", keys.join(", ")),
    ]);
    let mut sections = vec![heading + &summary, columns(&file).to_string()];
    let first: Vec<_> = (0..groups.min(ROW_GROUPS_SHOWN)).collect();
    for &index in if args.row_group.is_empty() { &first } else { &args.row_group } {
        let group = &file.row_groups[index];
        sections.push(format!("{}\n{}", title(index, group), chunks(group)));
        sections.extend(args.pages.then(|| pages(group).to_string()));
    }
    if args.row_group.is_empty() && groups > first.len() {
        let more = counted((groups - first.len()) as u64, "more row group");
        sections.push(paint(FAINT, format_args!("{more}: --row-group N shows any, --json all")));
    }
    print_text(sections.join("\n\n"))
}

fn columns(file: &Anatomy) -> Grid {
    let mut grid = Grid::new(["column", "type", "stored as", ">size", ">ratio", ">share", ""]);
    let total = file.columns.iter().map(|column| column.bytes).fold(0, u64::saturating_add);
    let largest = file.columns.iter().map(|column| column.bytes).max().unwrap_or(0);
    for column in &file.columns {
        grid.styled_row([
            escape(&column.path).into_owned(),
            escape(&column.data_type).into_owned(),
            column.physical_type.clone(),
            bytes(column.bytes),
            format!("{:.1}×", column.uncompressed_bytes as f64 / column.bytes.max(1) as f64),
            percent(column.bytes, total),
            bar(column.bytes, largest, BAR_CELLS),
        ]);
    }
    grid
}

fn title(index: usize, group: &RowGroup) -> String {
    let name = paint(STRONG, format_args!("Row group {index}"));
    let mut title = format!("{name}  {}, {}", counted(group.rows, "row"), bytes(group.bytes));
    if !group.sorted_by.is_empty() {
        title += &format!(", sorted by {}", escape(&group.sorted_by.join(", ")));
    }
    title
}

fn chunks(group: &RowGroup) -> Grid {
    let titles =
        ["column", "codec", "encodings", ">pages", ">size", ">nulls", "min", "max", "indexes"];
    let mut grid = Grid::new(titles);
    for chunk in &group.chunks {
        grid.row([
            chunk.path.clone(),
            chunk.codec.clone(),
            chunk.encodings.join(" → "),
            count(chunk.pages.len() as u64),
            bytes(chunk.bytes),
            chunk.null_count.map(count).unwrap_or_default(),
            bound(chunk.min.as_deref(), chunk.min_is_exact),
            bound(chunk.max.as_deref(), chunk.max_is_exact),
            indexes(chunk),
        ]);
    }
    grid
}

/// A bound ends in `…` if the file holds it shortened, or if it is shortened here.
fn bound(text: Option<&str>, is_exact: Option<bool>) -> String {
    let Some(text) = text else { return String::new() };
    let shown: String = text.chars().take(BOUND_CHARS).collect();
    if shown.len() < text.len() || is_exact == Some(false) { shown + "…" } else { shown }
}

fn indexes(chunk: &Chunk) -> String {
    let indexes = [(chunk.has_page_index, "page"), (chunk.has_bloom_filter, "bloom")];
    indexes.iter().filter(|it| it.0).map(|it| it.1).collect::<Vec<_>>().join(", ")
}

fn pages(group: &RowGroup) -> Grid {
    let titles =
        ["column", "page", "encoding", ">offset", ">values", ">size", ">uncompressed", "CRC"];
    let mut grid = Grid::new(titles);
    for chunk in &group.chunks {
        for page in &chunk.pages {
            grid.row([
                chunk.path.clone(),
                page.kind.clone(),
                page.encoding.clone(),
                count(page.offset),
                count(page.values),
                bytes(page.bytes),
                bytes(page.uncompressed_bytes),
                if page.has_crc { "yes" } else { "no" }.into(),
            ]);
        }
    }
    grid
}
