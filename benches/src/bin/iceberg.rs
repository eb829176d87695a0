//! Times opening an Iceberg table and planning a filter, and prints the result as JSON.

use lakebed_benches::best_time;
use lakebed_iceberg::{Predicate, Query, Table};
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, table, filter] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: iceberg TABLE FILTER".into());
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let query = Query::default().filter(Predicate::parse(filter)?);
    let plan = || runtime.block_on(async { Table::open(table.as_str()).await?.plan(&query).await });
    let planned = plan()?;
    let ms = best_time(|| drop(plan()));
    println!("{}", json!({ "ms": ms, "files": planned.tasks.len(), "total": planned.files_total }));
    Ok(())
}
