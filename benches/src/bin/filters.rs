//! Times the pruner on 200,000 files, and filter evaluation beside Arrow's kernels.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringViewArray, UInt64Array};
use arrow_schema::DataType;
use lakebed_core::{ColumnPath, ColumnStatistics, Predicate, Result, Scalar, Statistics, col};

const LEN: usize = 200_000;

/// Row `i` of the two batches holds the bounds of file `i`.
struct Files {
    min: RecordBatch,
    max: RecordBatch,
    null_count: UInt64Array,
    row_count: UInt64Array,
}

impl Statistics for Files {
    fn containers(&self) -> usize {
        LEN
    }

    fn column(&self, column: &ColumnPath, _: &DataType) -> Result<ColumnStatistics> {
        Ok(ColumnStatistics::default()
            .with_bounds(column.array(&self.min)?, column.array(&self.max)?)
            .with_null_count(self.null_count.clone())
            .with_row_count(self.row_count.clone()))
    }
}

fn rows(first: i64) -> Result<RecordBatch> {
    let ids = || (first..).step_by(10).take(LEN);
    let traces = ids().map(|id| format!("trace-{id:08}"));
    Ok(RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(ids())) as ArrayRef),
        ("amount", Arc::new(Float64Array::from_iter_values(ids().map(|id| id as f64)))),
        ("trace", Arc::new(StringViewArray::from_iter_values(traces))),
    ])?)
}

/// Prints the best of ten runs.
fn time<T>(name: &str, run: impl Fn() -> Result<T>) -> Result<()> {
    let mut best = f64::INFINITY;
    for _ in 0..10 {
        let start = Instant::now();
        black_box(run()?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{name:<40} {:>8.3} ms", best * 1e3);
    Ok(())
}

fn main() -> Result<()> {
    let files = Files {
        min: rows(0)?,
        max: rows(9)?,
        null_count: UInt64Array::from_value(0, LEN),
        row_count: UInt64Array::from_value(10, LEN),
    };
    let batch = &files.min;
    let time_filter = |name: &str, predicate: Predicate| {
        let filter = predicate.bind(batch.schema_ref())?;
        time(&format!("prune     {name}"), || filter.prune(&files))?;
        time(&format!("evaluate  {name}"), || filter.evaluate(batch))
    };
    let limits =
        [("id", Scalar::Int(1000)), ("amount", 1000.into()), ("trace", "trace-001".into())];
    for (column, limit) in limits {
        let name = format!("{column} > {limit}");
        let array = ColumnPath::from(column).array(batch)?;
        let datum = arrow_array::Scalar::new(limit.to_array(array.data_type(), 1)?);
        time_filter(&name, col(column).gt(limit))?;
        time(&format!("arrow     {name}"), || Ok(arrow_ord::cmp::gt(&array, &datum)?))?;
    }
    time_filter("id IN (2,000 values)", col("id").is_in((0..2000).map(|i| i * 1000)))?;
    time_filter("trace LIKE 'trace-001%'", col("trace").like("trace-001%"))
}
