//! Finding the data files, level by level, without listing the folders that a filter rules out.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{Error, Predicate, Result};
use serde::Serialize;

use super::path::{is_data_file, is_hidden_folder, parse_folder};
use super::{HiveFolder, guard, journal, prune};
use crate::store::CONCURRENT_REQUESTS;
use crate::{Entry, Listing};

/// Names and values along a path. A null is `None`.
pub(super) type Values = Vec<(String, Option<String>)>;

/// A data file in a Hive folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HiveFile {
    /// The path from the root, as [`Location::join`](crate::Location::join) takes it.
    pub path: String,
    /// The size in bytes.
    pub size: u64,
    /// When it was last written, in milliseconds since 1970.
    pub modified: i64,
    /// The names and decoded values of its folders, outermost first. A null is `None`.
    pub partition: Vec<(String, Option<String>)>,
    #[serde(skip)]
    pub(super) version: Option<String>,
}

/// What a walk has found.
#[derive(Default)]
pub(super) struct Found {
    /// In the order of their paths.
    pub files: Vec<HiveFile>,
    /// Each partition column's distinct values, also in the folders that were ruled out.
    pub seen: BTreeMap<String, BTreeSet<String>>,
    /// The folders that were ruled out.
    pub skipped: Vec<Folder>,
    /// The files that an unfinished move has left, and that are not part of the table.
    hidden: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub(super) struct Folder {
    /// Empty, or ending in a slash.
    prefix: String,
    values: Values,
}

/// The value of `name`, if the path has one.
pub(super) fn value_of<'a>(values: &'a Values, name: &str) -> Option<Option<&'a str>> {
    values.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_deref())
}

impl HiveFolder {
    pub(super) async fn walk(&self, filter: Option<&Predicate>) -> Result<Found> {
        if !self.allow_tables {
            guard::refuse_enclosing(&self.root).await?;
        }
        let mut found = Found::default();
        self.descend(&mut found, vec![Folder::default()], filter).await?;
        Ok(found)
    }

    /// What lies in the folders that a walk has skipped.
    pub(super) async fn walk_skipped(&self, found: &Found) -> Result<Found> {
        let mut rest =
            Found { seen: found.seen.clone(), hidden: found.hidden.clone(), ..Found::default() };
        self.descend(&mut rest, found.skipped.clone(), None).await?;
        Ok(rest)
    }

    async fn descend(
        &self,
        found: &mut Found,
        mut level: Vec<Folder>,
        filter: Option<&Predicate>,
    ) -> Result<()> {
        while !level.is_empty() {
            let listings = stream::iter(take(&mut level)).map(|folder| self.list(folder));
            let mut listings = listings.buffered(CONCURRENT_REQUESTS);
            while let Some((folder, listing)) = listings.try_next().await? {
                if folder.prefix.is_empty() {
                    found.hidden = journal::hidden_files(&self.root, &listing.folders).await?;
                }
                for name in listing.folders.iter().filter(|name| !is_hidden_folder(name)) {
                    level.push(
                        found.enter(&folder, name).map_err(|error| error.context(&self.root))?,
                    );
                }
                found.add(&folder, listing.files);
            }
            if let Some(filter) = filter {
                let values: Vec<_> = level.iter().map(|folder| &folder.values).collect();
                let mut verdicts = prune::may_match(filter, &values, &self.declared)?.into_iter();
                found.skipped.extend(level.extract_if(.., |_| verdicts.next() == Some(false)));
            }
        }
        found.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(())
    }

    async fn list(&self, folder: Folder) -> Result<(Folder, Listing)> {
        let location = self.root.join(&folder.prefix)?;
        let listing = location.list().await?;
        if !self.allow_tables {
            guard::refuse_logs(&self.root, &location, &listing.folders).await?;
        }
        Ok((folder, listing))
    }
}

impl Found {
    fn enter(&mut self, parent: &Folder, name: &str) -> Result<Folder> {
        let mut folder =
            Folder { prefix: format!("{}{name}/", parent.prefix), values: parent.values.clone() };
        if let Some((column, value)) = parse_folder(name) {
            if value_of(&parent.values, &column).is_some() {
                return Err(Error::invalid_input(format!(
                    "`{}` names `{column}` twice",
                    folder.prefix
                )));
            }
            self.seen.entry(column.clone()).or_default().extend(value.clone());
            folder.values.push((column, value));
        }
        Ok(folder)
    }

    fn add(&mut self, folder: &Folder, entries: Vec<Entry>) {
        let data = entries.into_iter().filter(|entry| is_data_file(&entry.path, entry.size));
        let files = data.map(|Entry { path, size, modified, version }| {
            let (path, partition) = (format!("{}{path}", folder.prefix), folder.values.clone());
            HiveFile { path, size, modified, partition, version }
        });
        self.files.extend(files.filter(|file| !self.hidden.contains(&file.path)));
    }

    /// The partition columns, outermost first.
    pub fn partition_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (name, _) in self.files.iter().flat_map(|file| &file.partition) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }
}
