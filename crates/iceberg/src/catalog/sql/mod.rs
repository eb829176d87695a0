//! A catalog in a SQLite file, in the layout of Iceberg's JDBC catalog.

mod commit;
mod database;
mod places;
mod rows;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use lakebed_core::{Error, ErrorKind, Result};
use lakebed_partition::Location;

use super::{
    Catalog, CatalogOptions, Commit, LoadedTable, Namespace, NewTable, TableName, metadata_file,
};
use crate::spec::Properties;
use database::Database;
use places::Places;

/// A catalog in a SQLite file, which PyIceberg's `SqlCatalog` and Java's `JdbcCatalog` can share.
/// Any number of processes on one machine may use it at once.
#[derive(Clone, Debug)]
pub struct SqliteCatalog {
    database: Database,
    places: Places,
}

impl SqliteCatalog {
    /// The catalog in `file`. The first change makes the file; until then, reads give `NotFound`.
    ///
    /// # Errors
    /// As [`Location::parse_with`], for the warehouse.
    pub fn new(file: impl AsRef<Path>, options: CatalogOptions) -> Result<Self> {
        let file = std::path::absolute(file)?;
        let warehouse = options.properties.get("warehouse");
        let warehouse =
            warehouse.map(|it| Location::parse_with(it, &options.storage)).transpose()?;
        Ok(Self {
            database: Database { file, catalog: options.name, timeout: options.timeout },
            places: Places::new(warehouse, options.storage),
        })
    }

    /// The catalog at `sqlite:///FILE`. As in PyIceberg, `FILE` is a path as it stands, so an
    /// absolute one makes four slashes.
    ///
    /// # Errors
    /// `InvalidInput` for a URI of any other form, and otherwise as [`new`](Self::new).
    pub fn from_uri(uri: &str, options: CatalogOptions) -> Result<Self> {
        match uri.strip_prefix("sqlite:///") {
            Some("" | ":memory:") | None => Err(Error::invalid_input(
                "a SQLite catalog is sqlite:///relative/path.db or sqlite:////absolute/path.db",
            )),
            Some(file) => Self::new(file, options),
        }
    }

    /// Refuses from now on to read or write any table outside the warehouse, with `InvalidInput`.
    ///
    /// # Errors
    /// `InvalidInput` if there is no warehouse.
    pub fn confined(self) -> Result<Self> {
        Ok(Self {
            places: self.places.confined(Location::from_path(&self.database.file)?)?,
            ..self
        })
    }

    /// Makes the file and its SQL tables, unless they are there.
    ///
    /// # Errors
    /// `Corrupt` if the file is not a SQLite database, and `Storage` if it cannot be written.
    pub async fn initialize(&self) -> Result<()> {
        self.database.write(|_| Ok(())).await
    }

    /// The location of a table's current metadata file, or `None` if there is no such table.
    ///
    /// # Errors
    /// `NotFound` if the catalog's file is not there.
    pub async fn metadata_location(&self, name: &TableName) -> Result<Option<String>> {
        let name = name.clone();
        self.database.read(move |rows| rows.pointer(&name)).await
    }

    /// As [`register_table`](Catalog::register_table), but takes the name from a table that has it.
    pub async fn replace_table(
        &self,
        name: &TableName,
        metadata_location: &str,
    ) -> Result<LoadedTable> {
        self.register(name, metadata_location, true).await
    }

    /// Drops a table and deletes the files in its `data` and `metadata` folders. The files stay if
    /// `gc.enabled` is false, or if another table of the database lies in the table's folder.
    pub async fn purge_table(&self, name: &TableName) -> Result<()> {
        let table = self.load_table(name).await?;
        let (name, root) = (name.clone(), table.root.clone());
        let drop =
            move |rows: &rows::Rows| rows.delete_table(&name).and_then(|()| rows.is_in_use(&root));
        let is_shared = self.database.write(drop).await?;
        if is_shared || places::says(&table.metadata, "gc.enabled", "false") {
            return Ok(());
        }
        self.places.purge(&table.root).await
    }

    async fn register(&self, name: &TableName, file: &str, replace: bool) -> Result<LoadedTable> {
        let file = metadata_file::recorded(&self.places.locate(file)?);
        let table = self.read(file.clone()).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::Corrupt => Error::invalid_input(error),
            _ => error,
        })?;
        let name = name.clone();
        let insert = move |rows: &rows::Rows| {
            if replace && rows.pointer(&name)?.is_some() {
                rows.delete_table(&name)?;
            }
            rows.insert_table(&name, &file)
        };
        self.database.write(insert).await.map(|()| table)
    }

    async fn read(&self, metadata_location: String) -> Result<LoadedTable> {
        let file = self.places.locate(&metadata_location)?;
        let metadata = metadata_file::read(&file).await?;
        let root = self.places.root(&file, &metadata)?;
        Ok(LoadedTable {
            metadata: Arc::new(metadata),
            metadata_location: Some(metadata_location),
            root,
        })
    }

    /// The folder that was `asked` for, or else one that no other table has. A renamed or dropped
    /// table keeps its folder, and were that shared, a purge of one would ruin the other.
    async fn new_root(&self, name: &TableName, asked: Option<&str>) -> Result<Location> {
        let mut choice = 0;
        loop {
            choice += 1;
            let (name, places, given) =
                (name.clone(), self.places.clone(), asked.map(String::from));
            let choose = move |rows: &rows::Rows| {
                rows.check_vacant(&name)?;
                let root = match given {
                    Some(location) => places.locate(&location)?,
                    None => places.choose(rows, &name, choice)?,
                };
                Ok((places.locate_table(&metadata_file::recorded(&root))?, rows.is_in_use(&root)?))
            };
            let (root, is_in_use) = self.database.read(choose).await?;
            if asked.is_some() || !(is_in_use || places::is_occupied(&root).await?) {
                return Ok(root);
            }
        }
    }

    async fn find(&self, name: &TableName) -> Result<Option<LoadedTable>> {
        let mut tried = None;
        while let Some(file) = self.metadata_location(name).await? {
            match self.read(file.clone()).await {
                // A newer commit may just have deleted the file. If not, this is damage, which
                // must not pass for a table that is yet to be made.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    if tried.replace(file.clone()) == Some(file) {
                        return Err(
                            Error::corrupt(error).context(format!("the metadata of {name}"))
                        );
                    }
                }
                table => return table.map(Some),
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl Catalog for SqliteCatalog {
    async fn list_namespaces(&self, parent: Option<&Namespace>) -> Result<Vec<Namespace>> {
        let parent = parent.cloned();
        self.database.read(move |rows| rows.namespaces(parent.as_ref())).await
    }

    async fn create_namespace(&self, namespace: &Namespace, properties: &Properties) -> Result<()> {
        let (namespace, properties) = (namespace.clone(), properties.clone());
        self.database.write(move |rows| rows.insert_namespace(&namespace, &properties)).await
    }

    async fn namespace_properties(&self, namespace: &Namespace) -> Result<Properties> {
        let namespace = namespace.clone();
        self.database.read(move |rows| rows.properties(&namespace)).await
    }

    async fn update_namespace(
        &self,
        namespace: &Namespace,
        set: &Properties,
        remove: &[String],
    ) -> Result<()> {
        let (namespace, set, remove) = (namespace.clone(), set.clone(), remove.to_vec());
        self.database.write(move |rows| rows.update_namespace(&namespace, &set, &remove)).await
    }

    async fn drop_namespace(&self, namespace: &Namespace) -> Result<()> {
        let namespace = namespace.clone();
        self.database.write(move |rows| rows.delete_namespace(&namespace)).await
    }

    async fn list_tables(&self, namespace: &Namespace) -> Result<Vec<TableName>> {
        let namespace = namespace.clone();
        self.database.read(move |rows| rows.tables(&namespace)).await
    }

    async fn load_table(&self, name: &TableName) -> Result<LoadedTable> {
        self.find(name).await?.ok_or_else(|| rows::no_table(name))
    }

    async fn stage_table(&self, name: &TableName, table: &NewTable) -> Result<LoadedTable> {
        let root = self.new_root(name, table.location.as_deref()).await?;
        let metadata = NewTable { location: None, ..table.clone() }
            .metadata(&metadata_file::recorded(&root))?;
        Ok(LoadedTable { metadata: Arc::new(metadata), metadata_location: None, root })
    }

    async fn commit_table(&self, name: &TableName, commit: &Commit) -> Result<LoadedTable> {
        Ok(self.commit_tables(&[(name, commit)]).await?.remove(0))
    }

    async fn register_table(
        &self,
        name: &TableName,
        metadata_location: &str,
    ) -> Result<LoadedTable> {
        self.register(name, metadata_location, false).await
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        let (from, to) = (from.clone(), to.clone());
        self.database.write(move |rows| rows.rename_table(&from, &to)).await
    }

    async fn drop_table(&self, name: &TableName) -> Result<()> {
        let name = name.clone();
        self.database.write(move |rows| rows.delete_table(&name)).await
    }
}
