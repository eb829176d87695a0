//! CSV, JSON, Arrow and Parquet files as Arrow batches, loaded into Lakebed tables.

mod input;
mod names;
mod options;
mod output;
mod parallel;
mod progress;
mod rows;
mod sources;
mod text;
mod thread;
mod values;

pub use lakebed_core::{Error, ErrorKind, Limits, Result};

pub use self::options::{DateOrder, DecimalMark, InputFormat, ReadOptions};
pub use self::output::{TextFormat, TextWriter};
pub use self::progress::{Phase, Progress};
pub use self::rows::Rows;
pub use self::sources::read;
