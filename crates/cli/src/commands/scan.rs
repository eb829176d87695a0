//! `lakebed scan`

use crate::app::App;
use crate::args::{Selection, Versioned};
use crate::failure::Outcome;
use crate::rows::Output;

/// Print rows
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed scan flights --columns carrier,dep_delay --where 'month = 7' --limit 10
  lakebed scan s3://lake/orders --version 3 --output csv > orders.csv")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    table: Versioned,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    args.output.check(app)?;
    let table = args.table.open(app).await?;
    let rows = args.selection.apply(table.scan(), app)?.stream().await?;
    args.output.print(rows, app).await
}
