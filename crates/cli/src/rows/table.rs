//! Rows in aligned columns.

use std::io::Write;

use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use lakebed::ScanStream;

use crate::draw::{FAINT, escape, paint};
use crate::failure::Outcome;
use crate::grid::Grid;
use crate::units::counted;

/// How many rows are measured together before they are printed.
const BLOCK_ROWS: usize = 1000;
const NULL: &str = "NULL";

pub async fn print(mut rows: ScanStream) -> Outcome {
    let schema = rows.schema().clone();
    let titles = schema.fields().iter().map(|it| (it.name().as_str(), it.data_type().is_numeric()));
    let mut grid = Grid::aligned(titles);
    while let Some(batch) = rows.try_next().await? {
        add(&mut grid, &batch)?;
    }
    let total = paint(FAINT, counted(rows.metrics().rows, "row"));
    Ok(writeln!(anstream::stdout(), "{grid}\n{total}")?)
}

fn add(grid: &mut Grid, batch: &RecordBatch) -> Outcome {
    let options = FormatOptions::new().with_null(NULL);
    let columns = batch.columns().iter().map(|column| {
        ArrayFormatter::try_new(column, &options).map(|values| (values, column.logical_nulls()))
    });
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    for row in 0..batch.num_rows() {
        if grid.len() == BLOCK_ROWS {
            writeln!(anstream::stdout(), "{}", grid.take())?;
        }
        grid.styled_row(columns.iter().map(|(values, nulls)| match nulls {
            Some(nulls) if nulls.is_null(row) => paint(FAINT, NULL),
            _ => escape(&values.value(row).to_string()).into_owned(),
        }));
    }
    Ok(())
}
