//! `lakebed changes`

use lakebed::Table;

use crate::app::App;
use crate::args::Selection;
use crate::failure::Outcome;
use crate::rows::Output;

/// Print the rows that a range of versions changed, each with its _change_type
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed changes orders --from 3
  lakebed changes orders --from -1    # every change since the table was empty
  lakebed changes orders --from 3 --to 5 --where \"_change_type = 'delete'\" --output csv")]
pub struct Args {
    /// A Delta or Iceberg table
    table: String,
    /// The version after which the changes start; -1 is before the first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    from: i64,
    /// The last version whose changes count [default: the latest]
    #[arg(long, value_name = "M", allow_negative_numbers = true)]
    to: Option<i64>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    args.output.check(app)?;
    let table = Table::open(app.target(&args.table).await?).await?;
    let rows = args.selection.apply(table.changes(args.from, args.to), app)?.stream().await?;
    args.output.print(rows, app).await
}
