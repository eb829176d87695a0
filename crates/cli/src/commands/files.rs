//! `lakebed files`

use lakebed::{FileEntry, Location};
use serde_json::{Value, json};

use crate::app::{App, print_json_list, print_text};
use crate::args::{Versioned, Where};
use crate::draw::{FAINT, paint};
use crate::failure::Outcome;
use crate::grid::Grid;
use crate::units::{bytes, count, counted};

/// List the data files that a scan would open, without opening them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed files flights --where 'month = 7'
  lakebed files flights --version 0 --json")]
pub struct Args {
    #[command(flatten)]
    filter: Where,
    #[command(flatten)]
    table: Versioned,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let table = args.table.open(app).await?;
    let files = args.filter.apply(table.scan())?.files().await?;
    if app.json {
        return print_json_list(files.iter().map(as_json));
    }
    print_text(as_text(&files, table.location()))
}

fn as_json(file: &FileEntry) -> Value {
    json!({ "path": file.location.to_string(), "size": file.size, "rows": file.rows })
}

fn as_text(files: &[FileEntry], root: &Location) -> String {
    let mut grid = Grid::new([">size", ">rows", "path"]);
    for file in files {
        let path = file.location.relative_to(root).filter(|path| !path.is_empty());
        let path = path.unwrap_or_else(|| file.location.to_string());
        grid.row([bytes(file.size), file.rows.map(count).unwrap_or_default(), path]);
    }
    format!("{grid}\n{}", paint(FAINT, summary(files)))
}

/// `12 files, 5.4 MiB, 336,776 rows`. The rows are left out unless every file's are known.
pub fn summary(files: &[FileEntry]) -> String {
    let (size, rows) = totals(files);
    let rows = rows.map(|rows| format!(", {}", counted(rows, "row"))).unwrap_or_default();
    format!("{}, {}{rows}", counted(files.len() as u64, "file"), bytes(size))
}

/// The size of the files, and their rows.
pub fn totals(files: &[FileEntry]) -> (u64, Option<u64>) {
    let size = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    (size, files.iter().try_fold(0_u64, |rows, file| rows.checked_add(file.rows?)))
}
