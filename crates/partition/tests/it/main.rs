//! Tests of `lakebed-partition` through its public API.

mod common;
mod deletes;
mod faulty;
mod hive_crash;
mod hive_read;
mod hive_write;
mod remote;
mod scan;
mod schemas;
mod store;
mod transforms;
mod write;
