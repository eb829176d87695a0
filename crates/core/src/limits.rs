//! Bounds on what untrusted input may ask for.

use serde::{Deserialize, Serialize};

macro_rules! limits {
    ($($(#[$doc:meta])* $field:ident, $builder:ident = $default:expr;)*) => {
        /// Bounds on what a file may ask of a reader. Input past one is refused before anything is
        /// allocated for it, with [`ErrorKind::LimitExceeded`](crate::ErrorKind::LimitExceeded).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $field: usize,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Limits {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
            #[must_use]
            pub fn $builder(mut self, $field: usize) -> Self {
                self.$field = $field;
                self
            }
        )*}
    };
}

limits! {
    /// The size of a Parquet footer. 1 GiB by default.
    footer_bytes, with_footer_bytes = 1 << 30;
    /// How deep lists, maps and structs may nest. 64 by default.
    nesting_depth, with_nesting_depth = 64;
    /// The columns of one schema. A million by default.
    columns, with_columns = 1_000_000;
    /// The size of one page, stored or decompressed. 2 GiB less one byte by default.
    page_bytes, with_page_bytes = i32::MAX as usize;
    /// The decoded bytes per stored byte of a page. Two million by default.
    expansion, with_expansion = 2_000_000;
    /// The bytes that one row may decode to. 3 GiB by default.
    row_bytes, with_row_bytes = 3 << 30;
    /// The size of one CSV or JSON record. 64 MiB by default.
    line_bytes, with_line_bytes = 64 << 20;
}
