//! Sets of Parquet files on an object store: partitioning, scans and writes
