//! CSV, JSON, Arrow and Parquet files as Arrow batches, loaded into Lakebed tables
