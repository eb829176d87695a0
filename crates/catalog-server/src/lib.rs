//! An Iceberg REST catalog over SQLite.
