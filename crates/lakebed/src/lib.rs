//! Lakehouse tables without a JVM: one API over Parquet files, Hive folders and Delta Lake
