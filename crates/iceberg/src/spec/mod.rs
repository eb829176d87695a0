//! Table metadata as the specification has it: one model for format versions 1 to 3.
//!
//! Each type serialises to the JSON of metadata files and of the REST protocol.

mod json;
mod layout;
mod metadata;
mod schema;
mod snapshot;
mod types;

pub use layout::{Direction, NullOrder, PartitionField, PartitionSpec, SortField, SortOrder};
pub use metadata::{MetadataLogEntry, Properties, TableMetadata};
pub use schema::Schema;
pub use snapshot::{MAIN, RefKind, Snapshot, SnapshotLogEntry, SnapshotRef};
pub use types::{Field, Type};

pub(crate) use json::or_default;
pub(crate) use layout::FIRST_PARTITION_ID;
pub(crate) use metadata::check_version;
