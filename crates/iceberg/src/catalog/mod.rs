//! Catalogs: what maps a table's name to its current metadata, and swaps that atomically.

mod apply;
mod commit;
#[cfg(any(feature = "rest", feature = "sqlite"))]
mod connect;
pub mod metadata_file;
mod name;
pub(crate) mod new_table;
pub(crate) mod path;
#[cfg(feature = "rest")]
mod rest;
#[cfg(feature = "sqlite")]
mod sql;

use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use lakebed_core::Result;
use lakebed_partition::Location;

pub use commit::{Commit, Requirement, Update};
#[cfg(any(feature = "rest", feature = "sqlite"))]
pub use connect::{CatalogOptions, connect};
pub use name::{Namespace, TableName};
pub use new_table::NewTable;
#[cfg(feature = "rest")]
pub use rest::RestCatalog;
#[cfg(feature = "sqlite")]
pub use sql::SqliteCatalog;

use crate::spec::{Properties, TableMetadata};

/// A table as a catalog hands it out.
#[derive(Clone, Debug)]
pub struct LoadedTable {
    /// The metadata.
    pub metadata: Arc<TableMetadata>,
    /// The file that holds it; `None` for a table that is only staged.
    pub metadata_location: Option<String>,
    /// The table's folder, with the credentials to reach it.
    pub root: Location,
}

/// A set of namespaces and tables.
///
/// Every method fails with `NotFound` for a namespace or table that is not there, and with
/// `Conflict` for one that would be there twice.
#[async_trait]
pub trait Catalog: Debug + Send + Sync {
    /// The namespaces directly under `parent`, or at the top.
    async fn list_namespaces(&self, parent: Option<&Namespace>) -> Result<Vec<Namespace>>;

    /// Creates a namespace.
    async fn create_namespace(&self, namespace: &Namespace, properties: &Properties) -> Result<()>;

    /// A namespace's properties.
    async fn namespace_properties(&self, namespace: &Namespace) -> Result<Properties>;

    /// Sets some of a namespace's properties, and removes others.
    async fn update_namespace(
        &self,
        namespace: &Namespace,
        set: &Properties,
        remove: &[String],
    ) -> Result<()>;

    /// Drops a namespace. One that is not empty is a `Conflict`.
    async fn drop_namespace(&self, namespace: &Namespace) -> Result<()>;

    /// The tables directly in a namespace.
    async fn list_tables(&self, namespace: &Namespace) -> Result<Vec<TableName>>;

    /// A table's current metadata.
    async fn load_table(&self, name: &TableName) -> Result<LoadedTable>;

    /// Chooses a new table's location and metadata, and stores nothing. The table comes to be with
    /// a commit that begins as [`Commit::create`] does.
    async fn stage_table(&self, name: &TableName, table: &NewTable) -> Result<LoadedTable>;

    /// Creates an empty table.
    async fn create_table(&self, name: &TableName, table: &NewTable) -> Result<LoadedTable> {
        let staged = self.stage_table(name, table).await?;
        self.commit_table(name, &Commit::create(&staged.metadata)).await
    }

    /// Applies a commit atomically. `Conflict` means that it was not applied, and may be built
    /// again on the newer table; `CommitUnknown` that it may or may not have been.
    async fn commit_table(&self, name: &TableName, commit: &Commit) -> Result<LoadedTable>;

    /// Gives a name to the table that a metadata file describes.
    async fn register_table(
        &self,
        name: &TableName,
        metadata_location: &str,
    ) -> Result<LoadedTable>;

    /// Renames a table, or moves it to another namespace. Its files stay where they are.
    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()>;

    /// Forgets a table. Its files stay.
    async fn drop_table(&self, name: &TableName) -> Result<()>;
}
