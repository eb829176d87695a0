//! Deciding when a file has reached its target size.

use std::io::Write;

use lakebed_core::Result;
use lakebed_parquet::Writer;

/// Below this most of a file is still unencoded when it is full, so its writer's estimate is poor.
const ESTIMATED_FROM: u64 = 32 << 20;

/// Follows the files of one partition, learning how well its rows compress.
#[derive(Default)]
pub(super) struct Roller {
    /// What the current file's rows took in memory.
    row_bytes: u64,
    /// Stored bytes for each of those, when that was last measured.
    ratio: Option<f64>,
}

impl Roller {
    /// Whether to close the file, now that it has been given `bytes` more of rows.
    pub fn is_full(
        &mut self,
        writer: &mut Writer<impl Write>,
        bytes: usize,
        target: u64,
    ) -> Result<bool> {
        let estimate = writer.estimated_size();
        if target >= ESTIMATED_FROM {
            return Ok(estimate >= target);
        }
        self.row_bytes += bytes as u64;
        let expected = (self.row_bytes as f64 * self.ratio.unwrap_or(1.0)) as u64;
        // The estimate still tells when the rows have stopped compressing as they did.
        if expected.max(estimate / 4) < target {
            return Ok(false);
        }
        // With no row group open, the estimate is exact.
        writer.flush_row_group()?;
        let size = writer.estimated_size();
        self.ratio = Some(size as f64 / self.row_bytes as f64);
        let is_full = size >= target - target / 5;
        if is_full {
            self.row_bytes = 0;
        }
        Ok(is_full)
    }
}
