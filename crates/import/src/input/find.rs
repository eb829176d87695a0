//! Turns what the user typed into files and tables.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use lakebed::{IntoTarget, Location, Target};
use lakebed_core::{Context, Error, Result};
use tokio::runtime::Handle;

use super::remote::Object;
use super::spool::Spool;
use super::{Input, Store, format_by_name, partition};
use crate::source::Place;
use crate::{InputFormat, Progress, ReadOptions, Source};

const GLOB: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub(crate) enum Found {
    File(Input),
    /// A table, a Hive folder or a remote Parquet file, to be scanned.
    Target(Target),
}

impl Found {
    /// The size of a file that is read from start to end, which is what progress counts.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::File(input) if input.format.is_text() => input.store.size(),
            _ => None,
        }
    }
}

pub(crate) struct Finder<'a> {
    options: &'a ReadOptions,
    progress: &'a Progress,
    runtime: &'a Handle,
    pub found: Vec<Found>,
    pub notes: Vec<String>,
}

/// A file, by its path below the folder that the user named or that a pattern starts from.
type Member = (String, Store);

impl<'a> Finder<'a> {
    pub fn new(options: &'a ReadOptions, progress: &'a Progress, runtime: &'a Handle) -> Self {
        Self { options, progress, runtime, found: Vec::new(), notes: Vec::new() }
    }

    /// A name that exists is never taken as a pattern.
    pub fn add(&mut self, source: &Source) -> Result<()> {
        match &source.0 {
            Place::Target(target) => self.add_target(target),
            Place::Url(url) => self.add_url(url),
            Place::Local(path) if path == "-" => {
                self.add_pipe("standard input", Box::new(io::stdin()))
            }
            Place::Local(path) => match split_pattern(&path.to_string_lossy()) {
                Some((folder, pattern)) if path.symlink_metadata().is_err() => {
                    self.add_matches(folder, pattern)
                }
                _ => self.add_path(path),
            },
        }
    }

    fn add_path(&mut self, path: &Path) -> Result<()> {
        let name = path.to_string_lossy();
        let metadata = fs::metadata(path).context(|| &name)?;
        if metadata.is_dir() && is_table(path) || name.ends_with(".metadata.json") {
            self.add_target(path)
        } else if metadata.is_dir() {
            let mut files = Vec::new();
            walk(path, "", &mut files)?;
            self.add_folder(&name, path, files)
        } else if metadata.is_file() {
            self.add_file(&name, Store::File(path.into(), metadata.len()))
        } else {
            self.add_pipe(&name, Box::new(fs::File::open(path).context(|| &name)?))
        }
    }

    fn add_matches(&mut self, folder: &str, pattern: &str) -> Result<()> {
        let name = format!("{folder}{pattern}");
        let paths = glob::glob_with(&name, GLOB).map_err(Error::invalid_input).context(|| &name)?;
        let (before, mut files) = (self.found.len(), Vec::new());
        for path in paths {
            let path = path.map_err(Error::storage)?;
            let below = path
                .strip_prefix(folder)
                .unwrap_or(&path)
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            let metadata = fs::metadata(&path).context(|| path.display())?;
            // `**` matches folders as well as the files in them, which would then be read twice.
            if is_writers_own(&below) || metadata.is_dir() && pattern.contains("**") {
                continue;
            }
            let mut between = path.ancestors().skip(1).take(below.matches('/').count());
            match between.find(|folder| is_table(folder)) {
                Some(table) => return Err(table_inside(table.display())),
                None if metadata.is_dir() && is_table(&path) => self.add_target(path)?,
                None if metadata.is_dir() => walk(&path, &format!("{below}/"), &mut files)?,
                None => files.push((below, Store::File(path, metadata.len()))),
            }
        }
        self.add_members(folder, files)?;
        if self.found.len() == before { Err(no_match(&name)) } else { Ok(()) }
    }

    fn add_url(&mut self, url: &str) -> Result<()> {
        let location = Location::parse_with(url, &self.options.storage)?;
        if let Some(path) = location.local_path() {
            return self.add(&path.into());
        }
        if let Some(entry) = self.runtime.block_on(location.head())? {
            let name = location.name().to_ascii_lowercase();
            if self.options.format.is_none()
                && (name.ends_with(".parquet") || name.ends_with(".metadata.json"))
            {
                return self.add_target(location);
            }
            return self.add_file(
                url,
                Store::Remote(Object { location, entry, runtime: self.runtime.clone() }),
            );
        }
        let split = split_pattern(url);
        let folder = split.map_or(Ok(location), |(folder, _)| {
            Location::parse_with(folder, &self.options.storage)
        })?;
        let mut entries = self.runtime.block_on(folder.list_all())?;
        let tables: Vec<String> =
            entries.iter().filter_map(|entry| Some(table_of(&entry.path)?.to_owned())).collect();
        if split.is_none() && tables.iter().any(String::is_empty) {
            return self.add_target(folder);
        }
        if let Some((_, pattern)) = split {
            let pattern = Pattern::new(pattern).map_err(Error::invalid_input).context(|| url)?;
            entries.retain(|entry| {
                pattern.matches_with(&entry.path, GLOB) && !is_writers_own(&entry.path)
            });
        } else {
            entries.retain(|entry| !entry.path.split('/').any(is_hidden));
        }
        let mut inner = tables.iter().filter(|table| !table.is_empty());
        if let Some(table) =
            inner.find(|&table| entries.iter().any(|entry| entry.path.starts_with(table)))
        {
            return Err(table_inside(format!("{folder}/{table}")));
        }
        let files = entries.into_iter().map(|entry| {
            let (path, location) = (entry.path.clone(), folder.join(&entry.path)?);
            Ok((path, Store::Remote(Object { location, entry, runtime: self.runtime.clone() })))
        });
        match (files.collect::<Result<Vec<_>>>()?, split) {
            (files, _) if files.is_empty() => Err(no_match(url)),
            (files, Some((folder, _))) => self.add_members(folder, files),
            (files, None) => self.add_folder(url, folder, files),
        }
    }

    /// Adds the data files of a folder, or the folder itself if they are Parquet.
    fn add_folder(
        &mut self,
        name: &str,
        folder: impl IntoTarget,
        files: Vec<Member>,
    ) -> Result<()> {
        let format = |path: &str| self.options.format.map(Ok).or_else(|| format_by_name(path));
        // Hive and Spark name their files `part-00000`, with no extension.
        let is_data = |path: &str| format(path).is_some() || file_name(path).starts_with("part-");
        let (data, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(path, _)| is_data(path));
        if data.is_empty() {
            let cause = "the folder has no file with a known extension; --input-format reads every file in it";
            return Err(Error::not_found(cause).context(name));
        }
        if data.iter().all(|(path, _)| matches!(format(path), Some(Ok(InputFormat::Parquet)))) {
            return self.add_target(folder);
        }
        if let Some((first, _)) = others.first() {
            let count = others.len();
            self.notes.push(format!(
                "{name}: skipped {count} file(s) of no known format, such as {first}"
            ));
        }
        self.add_members(&format!("{}/", name.trim_end_matches('/')), data)
    }

    fn add_members(&mut self, folder: &str, files: Vec<Member>) -> Result<()> {
        let partitions =
            partition::of_all(&files.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>());
        for ((path, store), partition) in files.into_iter().zip(partitions) {
            let input = Input::new(&format!("{folder}{path}"), store, self.options, self.progress)?;
            self.found.push(Found::File(Input { partition, ..input }));
        }
        Ok(())
    }

    fn add_pipe(&mut self, name: &str, pipe: Box<dyn Read + Send>) -> Result<()> {
        let spool = Spool::new(pipe).context(|| format!("{name}: making a temporary file"))?;
        self.add_file(name, Store::Pipe(Arc::new(spool)))
    }

    fn add_file(&mut self, name: &str, store: Store) -> Result<()> {
        self.found.push(Found::File(Input::new(name, store, self.options, self.progress)?));
        Ok(())
    }

    fn add_target(&mut self, target: impl IntoTarget) -> Result<()> {
        self.found.push(Found::Target(target.into_target()?));
        Ok(())
    }
}

/// The folder before the first wildcard, with its separator, and the rest.
fn split_pattern(source: &str) -> Option<(&str, &str)> {
    let wildcard = source.find(['*', '?', '['])?;
    Some(source.split_at(source[..wildcard].rfind(std::path::is_separator).map_or(0, |at| at + 1)))
}

/// Whether a file or folder is a writer's own, by Hadoop's convention.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// Whether a pattern passes over `path`: it takes `_2026.csv`, but not `_SUCCESS` or `_temporary/a.csv`.
fn is_writers_own(path: &str) -> bool {
    let mut parts = path.rsplit('/');
    parts.next().is_some_and(|name| is_hidden(name) && format_by_name(name).is_none())
        || parts.any(is_hidden)
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn is_table(folder: &Path) -> bool {
    let mut metadata = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
    folder.join("_delta_log").is_dir()
        || folder.join(".hoodie").is_dir()
        || metadata.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))
}

/// The folder, with its slash, of the table whose metadata holds the file at `path`.
fn table_of(path: &str) -> Option<&str> {
    let name = file_name(path);
    let folder = &path[..path.len() - name.len()];
    let iceberg = || folder.strip_suffix("metadata/").filter(|_| name.contains(".metadata.json"));
    let table =
        folder.strip_suffix("_delta_log/").or(folder.strip_suffix(".hoodie/")).or_else(iceberg);
    table.filter(|table| table.is_empty() || table.ends_with('/'))
}

/// Lists the visible files under `folder`, in the order of their names.
fn walk(folder: &Path, prefix: &str, files: &mut Vec<Member>) -> Result<()> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.context(|| folder.display())?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if is_hidden(&name) {
            continue;
        }
        let metadata = fs::metadata(&path).context(|| path.display())?;
        if metadata.is_file() {
            files.push((format!("{prefix}{name}"), Store::File(path, metadata.len())));
        } else if is_table(&path) {
            return Err(table_inside(path.display()));
        } else if metadata.is_dir() {
            walk(&path, &format!("{prefix}{name}/"), files)?;
        }
    }
    Ok(())
}

/// A table's files include dead ones, so they are never read as a plain folder's.
fn table_inside(table: impl std::fmt::Display) -> Error {
    let cause =
        "this table lies among the source files; name it, or the other files, by themselves";
    Error::invalid_input(cause).context(table)
}

fn no_match(source: &str) -> Error {
    Error::not_found("no file matches").context(source)
}
