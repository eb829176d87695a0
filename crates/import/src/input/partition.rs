//! Columns that a file takes from the `name=value` folders above it.

use std::collections::HashSet;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use crate::values::number::small_integer;

pub(crate) struct Folder {
    pub name: String,
    pub value: Option<String>,
    /// Whether all the folders of this name hold integers.
    pub is_integer: bool,
}

pub(crate) type Partition = Arc<[Folder]>;

/// The partition of each of `paths`, which start below the folder that the user named.
pub(super) fn of_all(paths: &[&str]) -> Vec<Partition> {
    let is_text = |value: &String| small_integer(value).is_none();
    let pairs = paths.iter().flat_map(|path| pairs(path));
    let text: HashSet<String> = pairs
        .filter(|(_, value)| value.as_ref().is_some_and(is_text))
        .map(|(name, _)| name)
        .collect();
    let folder = |(name, value)| Folder { is_integer: !text.contains(&name), name, value };
    paths.iter().map(|path| self::pairs(path).map(folder).collect()).collect()
}

fn pairs(path: &str) -> impl Iterator<Item = (String, Option<String>)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let is_null = |value: &&str| matches!(*value, "" | "__HIVE_DEFAULT_PARTITION__");
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    pairs.map(move |(name, value)| {
        (decode(name), Some(value).filter(|value| !is_null(value)).map(decode))
    })
}
