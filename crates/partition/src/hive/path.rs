//! Folder names of the form `name=value`.

use std::borrow::Cow;

use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use lakebed_core::{Result, Scalar};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn escape(bytes: &[u8]) -> String {
    percent_encode(bytes, ESCAPED).to_string()
}

/// A column's name with as few escapes as may be, since Polars and DuckDB decode only values.
pub(super) fn spell_name(name: &str) -> String {
    let spell = |(at, c): (usize, char)| {
        let hides = at == 0 && c == '.';
        match hides || c.is_ascii_control() || "\"#%'*/:<=>?[\\]^{|".contains(c) {
            true => format!("%{:02X}", c as u8),
            false => c.to_string(),
        }
    };
    name.char_indices().map(spell).collect()
}

/// How `path` spells the column `name`, if it has a folder for it.
pub(super) fn spelling_in<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let is_it = |folder: &&str| parse_folder(folder).is_some_and(|(column, _)| column == name);
    Some(path.split('/').find(is_it)?.split_once('=')?.0)
}

/// The folder for a partition value of `data_type`. The `name` is escaped already.
pub(crate) fn folder_name(name: &str, value: &Scalar, data_type: &DataType) -> Result<String> {
    let value = match value {
        Scalar::Null => NULL.to_owned(),
        // With its first letter escaped, text that some reader takes for null stays text.
        Scalar::String(text) if text == NULL || text.eq_ignore_ascii_case("null") => {
            format!("%{:02X}{}", text.as_bytes()[0], &text[1..])
        }
        Scalar::String(text) => escape(text.as_bytes()),
        Scalar::Binary(bytes) => escape(bytes),
        other => escape(text(other, data_type)?.as_bytes()),
    };
    Ok(format!("{name}={value}"))
}

/// Timestamps are in UTC, in the form that Hive writes.
fn text(value: &Scalar, data_type: &DataType) -> Result<String> {
    let array = match data_type {
        DataType::Timestamp(unit, _) => value.to_array(&DataType::Timestamp(*unit, None), 1)?,
        other => value.to_array(other, 1)?,
    };
    let options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    Ok(ArrayFormatter::try_new(&array, &options)?.value(0).to_string())
}

/// The name and the value, which is `None` for null. It splits first, and then decodes once.
pub(super) fn parse_folder(folder: &str) -> Option<(String, Option<String>)> {
    // Some writers escape nothing, and then a `%` may start anything.
    let decode =
        |text| percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text)).into_owned();
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    Some((decode(name), (value != NULL).then(|| decode(value))))
}

/// Whether a folder is some job's own, such as `_temporary`. A column's name may start so too.
pub(super) fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

pub(super) fn is_named_parquet(name: &str) -> bool {
    has_extension(name, &["parquet", "parq", "pq", "pqt"])
}

/// Whether a file should hold rows. Hive's own have no extension, so any that is not known to be
/// something else counts: a stray file is then an error, and never a shorter table.
pub(super) fn is_data_file(name: &str, size: u64) -> bool {
    const SIDE_FILES: &[&str] = &["crc", "json", "log", "md", "tmp", "txt", "yaml", "yml"];
    !name.starts_with(['_', '.'])
        && (is_named_parquet(name) || size > 0 && !has_extension(name, SIDE_FILES))
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
