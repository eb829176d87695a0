//! Rows as one JSON list of objects.

use std::io::{BufWriter, Write, stdout};

use futures::TryStreamExt;
use lakebed::ScanStream;
use lakebed_import::{TextFormat, TextWriter};

use crate::failure::Outcome;

pub async fn print(mut rows: ScanStream) -> Outcome {
    let mut out = BufWriter::new(stdout());
    let mut is_empty = true;
    while let Some(batch) = rows.try_next().await? {
        let mut lines = TextWriter::new(Vec::new(), batch.schema_ref(), TextFormat::JsonLines);
        lines.write(&batch)?;
        for object in lines.finish()?.split(|&byte| byte == b'\n').filter(|it| !it.is_empty()) {
            out.write_all(if is_empty { b"[\n" } else { b",\n" })?;
            out.write_all(object)?;
            is_empty = false;
        }
    }
    out.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
    Ok(out.flush()?)
}
