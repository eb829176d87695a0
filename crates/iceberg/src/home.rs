//! Where a table's current metadata is kept.

use std::sync::Arc;

use lakebed_core::{Error, Result};
use lakebed_partition::Location;

use crate::catalog::{Catalog, Commit, LoadedTable, TableName, metadata_file, path};
use crate::properties;
use crate::uri::{self, Paths};

#[derive(Clone, Debug)]
pub(crate) enum Home {
    /// The table's own folder.
    Path,
    Catalog(Arc<dyn Catalog>, TableName),
    /// A catalog that the table was opened without.
    Elsewhere,
    /// Nowhere: the table was opened by one of its metadata files.
    File,
}

impl Home {
    /// Opens a table's folder or one of its metadata files.
    pub async fn open(location: Location) -> Result<(Self, LoadedTable)> {
        if metadata_file::stem(location.name()).is_none() {
            let (table, has_catalog) = path::open(&location).await?;
            return Ok((if has_catalog { Self::Elsewhere } else { Self::Path }, table));
        }
        let metadata = metadata_file::read(&location).await?;
        let is_in_table = !metadata.properties.contains_key(properties::METADATA_PATH);
        let folder = location.parent().filter(|folder| is_in_table && folder.name() == "metadata");
        let root = match folder.and_then(|folder| folder.parent()) {
            Some(root) => root,
            None => location.join(&Paths::url(&metadata.location))?,
        };
        let metadata_location = Some(uri::recorded(&location));
        Ok((Self::File, LoadedTable { metadata: Arc::new(metadata), metadata_location, root }))
    }

    pub async fn reload(&self, known: &LoadedTable) -> Result<LoadedTable> {
        match self {
            Self::Path => path::latest(&known.root).await,
            Self::Catalog(catalog, name) => catalog.load_table(name).await,
            Self::Elsewhere => Ok(path::open(&known.root).await?.0),
            Self::File => Ok(known.clone()),
        }
    }

    pub fn check_writable(&self) -> Result<()> {
        let why = match self {
            Self::Path | Self::Catalog(..) => return Ok(()),
            Self::Elsewhere => {
                "a catalog owns this table, so it is read-only by path; write to it with --catalog"
            }
            Self::File => {
                "a table opened by a metadata file is read-only; open its folder, or its catalog"
            }
        };
        Err(Error::unsupported(why))
    }

    pub async fn commit(&self, base: &LoadedTable, commit: &Commit) -> Result<LoadedTable> {
        self.check_writable()?;
        match self {
            Self::Catalog(catalog, name) => catalog.commit_table(name, commit).await,
            _ => path::commit(base, commit).await,
        }
    }
}
