//! `lakebed restore`

use lakebed::Table;

use crate::app::App;
use crate::args::When;
use crate::failure::Outcome;

/// Make an old state current again, as a new commit
#[derive(clap::Args)]
#[command(mut_group("When", |group| group.required(true)), after_help = "\
Examples:
  lakebed restore orders --version 3
  lakebed restore orders --as-of '2025-07-01 12:00'")]
pub struct Args {
    /// A Delta or Iceberg table
    table: String,
    #[command(flatten)]
    when: When,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let target = app.target(&args.table).await?;
    let committed = Table::open(&target).await?.restore(args.when.at()).await?;
    app.report_change(&committed, "Restored", &target)
}
