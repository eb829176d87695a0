//! Writes the Arrow IPC stream on standard input as a Parquet file, with options given as JSON:
//!
//! ```sh
//! cargo run --example arrow_to_parquet -- out.parquet \
//!     '{"page_version": "V2", "every_column": {"compression": "Snappy"}}' < in.arrows
//! ```

use arrow_ipc::reader::StreamReader;
use lakebed_parquet::Writer;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: arrow_to_parquet FILE [OPTIONS] < STREAM")?;
    let options = serde_json::from_str(arguments.next().as_deref().unwrap_or("{}"))?;

    let batches = StreamReader::try_new(std::io::stdin().lock(), None)?;
    let mut writer = Writer::create(path, batches.schema(), options)?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.finish()?;
    Ok(())
}
