//! `lakebed explain`

use std::time::{Duration, Instant};

use lakebed::{Count, ScanMetrics};
use serde::Serialize;

use crate::app::{App, heading};
use crate::args::{Selection, Versioned};
use crate::draw::{FAINT, GOOD, STRONG, bar, paint};
use crate::failure::Outcome;
use crate::grid::Grid;
use crate::rows::drain;
use crate::units::{bytes, count, counted, duration, percent};

const BAR_CELLS: usize = 28;

/// Run a scan, and show what each level let it skip
///
/// Each bar counts only what the level above let through: the row groups of the files that were
/// opened, and the pages of the wanted columns in the row groups that were read. The bytes are
/// measured against all of the table's data files.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lakebed explain flights --columns dep_delay --where 'month = 7'
  lakebed explain orders.parquet --where 'amount > 990' --json")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    table: Versioned,
}

#[derive(Serialize)]
struct Report {
    rows: u64,
    bytes_read: u64,
    bytes_total: u64,
    requests: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    manifests: Option<Count>,
    files: Count,
    row_groups: Count,
    pages: Count,
    seconds: f64,
}

pub async fn run(args: Args, app: &App) -> Outcome {
    let start = Instant::now();
    let table = args.table.open(app).await?;
    let mut rows = args.selection.apply(table.scan(), app)?.count_skipped().stream().await?;
    drain(&mut rows).await?;
    let report = Report::new(rows.metrics(), start.elapsed());
    app.print(&report, || {
        let title = heading(&args.table.target, &table) + &question(&args.selection);
        format!("{title}\n\n{}\n\n{}", report.bars(), report.result())
    })
}

/// What was asked for, a clause to a line.
fn question(selection: &Selection) -> String {
    let columns = Some(selection.columns().join(", ")).filter(|list| !list.is_empty());
    let limit = selection.limit.map(count);
    let clauses =
        [("columns", columns), ("where", selection.filter.condition.clone()), ("limit", limit)];
    let line = |(name, text): (&str, Option<String>)| {
        Some(format!(
            "\n{}{}",
            paint(FAINT, format_args!("{name:12}")),
            crate::draw::escape(&text?)
        ))
    };
    clauses.into_iter().filter_map(line).collect()
}

impl Report {
    fn new(metrics: ScanMetrics, time: Duration) -> Self {
        let ScanMetrics { rows, bytes_read, bytes_total, requests, .. } = metrics;
        let ScanMetrics { manifests, files, row_groups, pages, .. } = metrics;
        let seconds = time.as_secs_f64();
        Self {
            rows,
            bytes_read,
            bytes_total,
            requests,
            manifests,
            files,
            row_groups,
            pages,
            seconds,
        }
    }

    fn bars(&self) -> Grid {
        let mut grid = Grid::new(["", "", ">", "", ">"]);
        let mut level = |name: &str, Count { read, total }, unit: fn(u64) -> String| {
            let verdict = match total.saturating_sub(read) {
                _ if total == 0 => String::new(),
                0 => paint(FAINT, "all read"),
                skipped => paint(GOOD, format_args!("{} skipped", percent(skipped, total))),
            };
            let whole = paint(FAINT, format_args!("of {}", unit(total)));
            let bar = bar(read, total, BAR_CELLS);
            grid.styled_row([format!("{name:10}"), bar, unit(read), whole, verdict]);
        };
        if let Some(manifests) = self.manifests {
            level("manifests", manifests, count);
        }
        level("files", self.files, count);
        level("row groups", self.row_groups, count);
        level("pages", self.pages, count);
        level("bytes", Count { read: self.bytes_read, total: self.bytes_total }, bytes);
        grid
    }

    fn result(&self) -> String {
        let rows = paint(STRONG, counted(self.rows, "row"));
        let time = duration(Duration::from_secs_f64(self.seconds));
        format!("{rows} in {time}, with {}", counted(self.requests, "request"))
    }
}
