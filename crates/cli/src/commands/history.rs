//! `lakebed history`

use lakebed::HistoryEntry;
use serde_json::{Value, json};

use crate::app::App;
use crate::args::Versioned;
use crate::failure::Outcome;
use crate::grid::Grid;
use crate::units::{count, timestamp};

/// List a table's versions, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed history orders --limit 10
  lakebed history orders --ref audit --json")]
pub struct Args {
    #[command(flatten)]
    table: Versioned,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let history = args.table.open(app).await?.history(args.limit).await?;
    app.print(&history.iter().map(as_json).collect::<Vec<_>>(), || as_text(&history))
}

fn as_json(entry: &HistoryEntry) -> Value {
    let mut object = json!(entry);
    object["timestamp"] = timestamp(entry.timestamp).into();
    object
}

fn as_text(history: &[HistoryEntry]) -> String {
    let last =
        if history.iter().all(|entry| entry.parameters.is_empty()) { "" } else { "parameters" };
    let mut grid = Grid::new([">version", "timestamp", "operation", ">rows added", last]);
    for entry in history {
        let parameters = entry.parameters.iter().filter(|(_, value)| *value != "[]");
        let parameters: Vec<_> = parameters.map(|(key, value)| format!("{key}={value}")).collect();
        grid.row([
            entry.version.to_string(),
            timestamp(entry.timestamp),
            entry.operation.clone().unwrap_or_default(),
            entry.rows_added.map(count).unwrap_or_default(),
            parameters.join(" "),
        ]);
    }
    grid.to_string()
}
