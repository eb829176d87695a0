"""Parquet reads and writes beside arrow-rs, Polars, pyarrow and DuckDB."""
