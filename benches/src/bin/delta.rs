//! Times planning and small appends on a Delta table, and prints the result as JSON.

use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use lakebed_benches::best_time;
use lakebed_delta::{Predicate, Query, Result, Table, WriteOptions};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const APPENDS: i64 = 1001;

fn plan(runtime: &Runtime, table: &str, filter: &str) -> Result<Value> {
    let query = Query::default().filter(Predicate::parse(filter)?);
    let plan = || runtime.block_on(async { Table::open(table).await?.plan(&query).await });
    let planned = plan()?;
    let ms = best_time(|| drop(plan()));
    Ok(json!({"ms": ms, "files": planned.tasks.len(), "total": planned.files_total}))
}

/// Each append's milliseconds. With `reopen`, none knows anything from the one before.
async fn append(path: &str, reopen: bool) -> Result<Value> {
    let (mut times, mut open) = (Vec::new(), None::<Table>);
    for first in (0..APPENDS * 10).step_by(10) {
        let ids = || first..first + 10;
        let batch = RecordBatch::try_from_iter([
            ("id", Arc::new(Int64Array::from_iter_values(ids())) as ArrayRef),
            ("trace", Arc::new(StringArray::from_iter_values(ids().map(|id| format!("t{id}"))))),
            ("amount", Arc::new(Float64Array::from_iter_values(ids().map(|id| id as f64 / 7.0)))),
        ])?;
        let (start, options) = (Instant::now(), WriteOptions::default());
        let mut writer = match open.take().filter(|_| !reopen) {
            Some(table) => table.writer(&batch.schema(), options).await?,
            None => Table::create(path, batch.schema()).writer(options).await?,
        };
        writer.write(batch).await?;
        let committed = writer.commit().await?;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
        committed.upkeep_error.map_or(Ok(()), Err)?;
        open = Some(committed.table);
    }
    Ok(times.into())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plan", table, filter] => plan(&runtime, table, filter)?,
        ["append", table] => runtime.block_on(append(table, false))?,
        ["open-and-append", table] => runtime.block_on(append(table, true))?,
        _ => return Err("usage: plan TABLE FILTER | append TABLE | open-and-append TABLE".into()),
    };
    println!("{result}");
    Ok(())
}
