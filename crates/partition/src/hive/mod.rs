//! Hive folders: Parquet files under `name=value` folders, with no log.

mod path;

pub(crate) use path::folder_name;
