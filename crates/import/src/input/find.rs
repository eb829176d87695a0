//! Turns what the user typed into files and tables.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakebed_core::{Context, Error, Result};
use percent_encoding::percent_decode_str;

use super::spool::Spool;
use super::{Input, Partition, Store, format_by_name};
use crate::progress::Progress;
use crate::{InputFormat, ReadOptions};

pub(crate) enum Found {
    File(Input),
    /// A table, a Hive folder or a remote Parquet file, to be scanned.
    Target(String),
}

pub(crate) struct Finder<'a> {
    options: &'a ReadOptions,
    progress: &'a Progress,
    pub found: Vec<Found>,
    pub notes: Vec<String>,
}

impl<'a> Finder<'a> {
    pub fn new(options: &'a ReadOptions, progress: &'a Progress) -> Self {
        Self { options, progress, found: Vec::new(), notes: Vec::new() }
    }

    /// Adds a path, a glob pattern or `-`. A path that exists is never taken as a pattern.
    pub fn add_local(&mut self, source: &Path) -> Result<()> {
        let name = source.to_string_lossy();
        if name == "-" {
            return self.add_pipe("standard input", Box::new(io::stdin()));
        }
        if !is_pattern(&name) || source.symlink_metadata().is_ok() {
            return self.add_path(source);
        }
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&name, options)
            .map_err(|error| Error::invalid_input(error).context(&name))?;
        let mut paths = paths.collect::<Result<Vec<_>, _>>().map_err(Error::storage)?;
        // Writers leave markers such as `_SUCCESS` beside their files.
        paths.retain(|path| {
            !is_hidden(&file_name(path)) || format_by_name(&file_name(path)).is_some()
        });
        // `**` matches folders as well as the files in them, which would then be read twice.
        paths.retain(|path| !(name.contains("**") && path.is_dir()));
        if paths.is_empty() {
            return Err(Error::not_found("no file matches").context(name));
        }
        paths.iter().try_for_each(|path| self.add_path(path))
    }

    fn add_pipe(&mut self, name: &str, pipe: Box<dyn Read + Send>) -> Result<()> {
        let spool = Spool::new(pipe).context(|| format!("{name}: making a temporary file"))?;
        self.add_file(name, Store::Other(Arc::new(spool)), None, "")
    }

    fn add_path(&mut self, path: &Path) -> Result<()> {
        let name = path.to_string_lossy();
        let metadata = fs::metadata(path).context(|| &name)?;
        if metadata.is_dir() {
            let mut files = Vec::new();
            if is_table(path) {
                self.found.push(Found::Target(name.into()));
                return Ok(());
            }
            walk(path, "", &mut files)?;
            let files =
                files.into_iter().map(|(relative, path, size)| (relative, Store::File(path), size));
            self.add_folder(&name, files.collect())
        } else if name.ends_with(".metadata.json") {
            self.found.push(Found::Target(name.into()));
            Ok(())
        } else if metadata.is_file() {
            self.add_file(&name, Store::File(path.into()), Some(metadata.len()), "")
        } else {
            self.add_pipe(&name, Box::new(fs::File::open(path).context(|| &name)?))
        }
    }

    /// Adds the `files` of a folder, given by relative path, or the folder itself if they are Parquet.
    pub fn add_folder(&mut self, folder: &str, files: Vec<(String, Store, u64)>) -> Result<()> {
        let format = |path: &str| self.options.format.map(Ok).or_else(|| format_by_name(path));
        // Hive and Spark name their files `part-00000`, with no extension.
        let is_data = |path: &str| match self.options.format {
            Some(_) => true,
            None => {
                format(path).is_some()
                    || path.rsplit('/').next().is_some_and(|name| name.starts_with("part-"))
            }
        };
        let (data, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(path, ..)| is_data(path));
        if data.is_empty() {
            let cause = "the folder has no file with a known extension; --input-format reads every file in it";
            return Err(Error::not_found(cause).context(folder));
        }
        if data.iter().all(|(path, ..)| matches!(format(path), Some(Ok(InputFormat::Parquet)))) {
            self.found.push(Found::Target(folder.into()));
            return Ok(());
        }
        if let Some((first, ..)) = others.first() {
            let count = others.len();
            self.notes.push(format!(
                "{folder}: skipped {count} file(s) of no known format, such as {first}"
            ));
        }
        for (path, store, size) in data {
            self.add_file(
                &format!("{}/{path}", folder.trim_end_matches('/')),
                store,
                Some(size),
                &path,
            )?;
        }
        Ok(())
    }

    /// `within` is the file's path inside the folder that the user named, if any.
    pub fn add_file(
        &mut self,
        name: &str,
        store: Store,
        size: Option<u64>,
        within: &str,
    ) -> Result<()> {
        let input = Input::new(name, store, size, self.options, self.progress)?;
        self.found.push(Found::File(Input { partition: partition(within), ..input }));
        Ok(())
    }
}

pub(crate) fn is_pattern(source: &str) -> bool {
    source.contains(['*', '?', '['])
}

/// Whether a file or folder is a writer's own, by Hadoop's convention.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn is_table(folder: &Path) -> bool {
    let mut metadata = fs::read_dir(folder.join("metadata")).into_iter().flatten().flatten();
    folder.join("_delta_log").is_dir()
        || folder.join(".hoodie").is_dir()
        || metadata.any(|entry| file_name(&entry.path()).contains(".metadata.json"))
}

/// Lists the visible files under `folder` by name, with their relative paths and sizes.
fn walk(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf, u64)>) -> Result<()> {
    let paths =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.context(|| folder.display())?;
    paths.sort();
    for path in paths.into_iter().filter(|path| !is_hidden(&file_name(path))) {
        let relative = format!("{prefix}{}", file_name(&path));
        let metadata = fs::metadata(&path).context(|| path.display())?;
        if !metadata.is_dir() {
            files.push((relative, path, metadata.len()));
        } else if is_table(&path) {
            return Err(table_inside(path.display()));
        } else {
            walk(&path, &format!("{relative}/"), files)?;
        }
    }
    Ok(())
}

/// A table's files include dead ones, so they are never read as a plain folder's.
pub(crate) fn table_inside(table: impl std::fmt::Display) -> Error {
    Error::invalid_input(
        "this table lies inside a source folder; name it, or the other files, by themselves",
    )
    .context(table)
}

fn partition(path: &str) -> Partition {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    let is_null = |value: &&str| matches!(*value, "" | "__HIVE_DEFAULT_PARTITION__");
    pairs
        .map(|(name, value)| {
            (decode(name), Some(value).filter(|value| !is_null(value)).map(decode))
        })
        .collect()
}
