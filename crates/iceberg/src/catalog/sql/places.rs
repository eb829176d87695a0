//! Where tables go, and which locations the catalog may touch.

use lakebed_core::{Error, Result};
use lakebed_partition::{Location, StorageOptions};

use super::rows::Rows;
use crate::catalog::TableName;
use crate::catalog::metadata_file::{catalog_number, locate, recorded, stem};
use crate::properties::METADATA_PATH;
use crate::spec::TableMetadata;

#[derive(Clone, Debug)]
pub(super) struct Places {
    warehouse: Option<Location>,
    storage: StorageOptions,
    /// If the catalog is confined to its warehouse, its own file, which no table may displace.
    guarded: Option<Location>,
}

pub(super) fn says(table: &TableMetadata, property: &str, word: &str) -> bool {
    table.properties.get(property).is_some_and(|value| value.eq_ignore_ascii_case(word))
}

impl Places {
    pub fn new(warehouse: Option<Location>, storage: StorageOptions) -> Self {
        Self { warehouse, storage, guarded: None }
    }

    pub fn confined(&self, database: Location) -> Result<Self> {
        self.warehouse()?;
        Ok(Self { guarded: Some(database), ..self.clone() })
    }

    fn warehouse(&self) -> Result<&Location> {
        let missing = || {
            Error::invalid_input("the catalog has no warehouse for new tables; give --warehouse")
        };
        self.warehouse.as_ref().ok_or_else(missing)
    }

    /// Every location passes through here. Links and `..` are resolved before it is judged.
    pub fn locate(&self, location: &str) -> Result<Location> {
        let found = locate(location, &self.storage);
        let Some(database) = &self.guarded else { return found };
        let is_allowed = |found: &Location| {
            let path = self.warehouse.as_ref().and_then(|warehouse| found.relative_to(warehouse));
            // SQLite's journals are named as its file is, with a dash and a suffix.
            let rest =
                recorded(found).strip_prefix(&recorded(database)).map(|rest| rest.chars().next());
            path.is_some_and(|path| !path.is_empty())
                && !matches!(rest, Some(None | Some('/' | '-')))
        };
        // One message for every cause, so that it tells nothing of what lies outside.
        found.ok().filter(is_allowed).ok_or_else(|| {
            Error::invalid_input(format!(
                "`{location}` is not a place for tables inside the warehouse"
            ))
        })
    }

    /// The folder of a table that is about to be written.
    pub fn locate_table(&self, location: &str) -> Result<Location> {
        let root = self.locate(location)?;
        self.locate(&format!("{location}/metadata")).map(|_| root)
    }

    /// The folder of the table whose metadata is in `file`. A table that was copied away from its
    /// recorded location is read from where it lies.
    pub fn root(&self, file: &Location, table: &TableMetadata) -> Result<Location> {
        let is_in_table = !table.properties.contains_key(METADATA_PATH);
        let folder = file.parent().filter(|folder| is_in_table && folder.name() == "metadata");
        match folder.and_then(|folder| folder.parent()) {
            Some(root) if self.guarded.is_none() => Ok(root),
            _ => self.locate(&table.location),
        }
    }

    /// A folder for a new table: under its namespace's `location`, or else as PyIceberg would choose.
    /// Later choices are numbered, so that writers who create one table at once agree on its folder.
    pub fn choose(&self, rows: &Rows, table: &TableName, choice: u64) -> Result<Location> {
        let parent = match rows.properties(&table.namespace)?.get("location") {
            Some(location) => self.locate(location)?,
            None => self.warehouse()?.join(&folder_name(&table.namespace.to_string()))?,
        };
        let name = folder_name(&table.name);
        parent.join(&if choice == 1 { name } else { format!("{name}-{choice}") })
    }

    pub async fn purge(&self, root: &Location) -> Result<()> {
        let mut files = Vec::new();
        for name in ["data", "metadata"] {
            let folder = root.join(name)?;
            if self.is_really_in(&folder, root) {
                files.extend(
                    folder.list_all().await?.iter().map(|file| format!("{name}/{}", file.path)),
                );
            }
        }
        files.retain(|path| root.join(path).is_ok_and(|file| self.is_really_in(&file, root)));
        root.delete_all(files).await
    }

    /// The path from `root` to a recorded location, if that lies under it.
    pub fn path_in(&self, location: &str, root: &Location) -> Option<String> {
        self.locate(location).ok()?.relative_to(root)
    }

    /// Whether no link on the way to `file` leads out of `root`.
    fn is_really_in(&self, file: &Location, root: &Location) -> bool {
        file.local_path().is_none() || self.path_in(&recorded(file), root).is_some()
    }
}

/// Whether `root` holds more than a writer leaves there before its new table is in the catalog.
pub(super) async fn is_occupied(root: &Location) -> Result<bool> {
    let top = root.list().await?;
    if !top.files.is_empty() || top.folders.iter().any(|it| it != "data" && it != "metadata") {
        return Ok(true);
    }
    let files = root.join("metadata")?.list().await?.files;
    Ok(files.iter().any(|file| stem(&file.path).is_some() && catalog_number(&file.path) != Some(0)))
}

/// A name as one folder's, in characters that no engine escapes or gives a meaning.
fn folder_name(name: &str) -> String {
    let is_plain = |at: usize, c: char| c.is_alphanumeric() || c == '-' || (c == '.' && at > 0);
    let kept = name.char_indices().take_while(|(at, _)| *at < 200);
    kept.map(|(at, c)| if is_plain(at, c) { c } else { '_' }).collect()
}
