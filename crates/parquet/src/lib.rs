//! A fast Parquet reader and writer for Arrow data, with no async runtime
