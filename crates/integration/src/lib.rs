//! Tests across Lakebed's crates
