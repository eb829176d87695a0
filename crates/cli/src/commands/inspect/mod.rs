//! `lakebed inspect`

mod file;
mod table;

use lakebed::Format;

use crate::app::{App, heading};
use crate::args::Versioned;
use crate::draw::{FAINT, escape, paint};
use crate::failure::{Failure, Outcome};

/// Show a file's anatomy, or a table's schema, partitioning and properties
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed inspect flights
  lakebed inspect orders.parquet --row-group 0 --pages")]
pub struct Args {
    #[command(flatten)]
    table: Versioned,
    /// Of a file, show the columns of this row group, counting from 0 (repeats) [default: the first 3]
    #[arg(long, value_name = "N")]
    row_group: Vec<usize>,
    /// Of a file, also list each page of the row groups shown
    #[arg(long)]
    pages: bool,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let table = args.table.open(app).await?;
    let heading = heading(&args.table.target, &table);
    match table.format() {
        Format::Parquet => file::print(&table, heading, &args, app).await,
        _ if args.pages || !args.row_group.is_empty() => Err(Failure::Usage(
            "--pages and --row-group are for one Parquet file; `lakebed files` lists them".into(),
        )),
        _ => table::print(&table, heading, app).await,
    }
}

/// A line for each fact that has a value, each starting with a line break.
fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let stated = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let line = |(name, value): (&str, String)| {
        format!("\n{}{}", paint(FAINT, format_args!("{name:16}")), escape(&value))
    };
    stated.map(line).collect()
}
