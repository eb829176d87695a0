"""Upserts beside deltalake, and scans of a table with deleted rows."""
