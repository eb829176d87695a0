//! What `created_by` tells of the known faults of a file's writer.

use crate::schema::{Leaf, SortOrder};

/// In the form that parquet-java parses. It ignores the statistics of writers that it cannot.
pub(crate) const CREATED_BY: &str =
    concat!("lakebed version ", env!("CARGO_PKG_VERSION"), " (build release)");

#[derive(Debug)]
pub(crate) struct WriterVersion {
    application: String,
    /// Zeros where the writer gave none.
    version: [u32; 3],
}

impl WriterVersion {
    /// Parses text such as `parquet-mr version 1.8.0 (build abc)`.
    pub fn parse(created_by: &str) -> Self {
        let (application, rest) = created_by.split_once(" version ").unwrap_or((created_by, ""));
        let mut numbers = rest.split(|c: char| !c.is_ascii_digit());
        let version = [(); 3].map(|()| numbers.next().and_then(|it| it.parse().ok()).unwrap_or(0));
        Self { application: application.trim().to_ascii_lowercase(), version }
    }

    fn is_before(&self, application: &str, fixed_in: [u32; 3]) -> bool {
        self.application.starts_with(application) && self.version < fixed_in
    }

    /// Whether the bounds that this writer gave `leaf` may be false.
    pub fn has_false_bounds(&self, leaf: &Leaf) -> bool {
        let order = leaf.sort_order();
        // PARQUET-251: byte arrays were reused while the statistics still pointed to them.
        let reused = leaf.is_byte_array() && self.is_before("parquet-mr", [1, 8, 0]);
        // PARQUET-686: everything was compared as signed.
        let signed =
            matches!(order, SortOrder::Unsigned | SortOrder::Bytes | SortOrder::SignedBytes)
                && (self.is_before("parquet-mr", [1, 10, 0])
                    || self.is_before("parquet-cpp", [1, 3, 0]));
        // PARQUET-1655: decimals in byte arrays were compared wrongly.
        let decimal = order == SortOrder::SignedBytes && self.is_before("parquet-cpp", [4, 0, 0]);
        reused || signed || decimal
    }

    /// PARQUET-816: a chunk's size left out the header of its dictionary page.
    pub fn uncounted_chunk_bytes(&self) -> u64 {
        if self.is_before("parquet-mr", [1, 2, 9]) { 100 } else { 0 }
    }
}
