//! Paths as tasks and data files hold them, and as URIs.

use std::borrow::Cow;

use lakebed_core::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/').remove(b'=');

/// Turns a URI, as a table's log holds it, into the path that [`Location::join`] takes.
///
/// A relative URI is decoded; an absolute one stays a URL.
///
/// ```
/// # use lakebed_partition::path_from_uri;
/// assert_eq!(path_from_uri("p=a%2520b/f.parquet")?, "p=a%20b/f.parquet");
/// assert_eq!(path_from_uri("file:/data/f.parquet")?, "file:///data/f.parquet");
/// # Ok::<(), lakebed_partition::Error>(())
/// ```
///
/// # Errors
/// `Corrupt` if the escapes are not UTF-8.
///
/// [`Location::join`]: crate::Location::join
pub fn path_from_uri(uri: &str) -> Result<String> {
    match uri.split_once(":/") {
        Some((scheme, rest)) if is_scheme(scheme) && rest.starts_with('/') => Ok(uri.to_owned()),
        // Hadoop leaves an empty authority out.
        Some((scheme, rest)) if is_scheme(scheme) => Ok(format!("{scheme}:///{rest}")),
        _ => decode(uri).map(Cow::into_owned),
    }
}

/// The inverse of [`path_from_uri`].
pub fn path_to_uri(path: &str) -> String {
    match split_scheme(path) {
        Some(_) => path.to_owned(),
        None => utf8_percent_encode(path, ESCAPED).to_string(),
    }
}

pub(super) fn decode(text: &str) -> Result<Cow<'_, str>> {
    percent_decode_str(text)
        .decode_utf8()
        .map_err(|_| Error::corrupt(format!("the escapes in `{text}` are not UTF-8")))
}

/// Splits a URL into its store and its path, or gives `None` for a plain path.
///
/// A `?` or `#` is part of the path: it is common in file names, and no store gives it a meaning.
pub(super) fn split_url(text: &str) -> Result<Option<(Url, &str)>> {
    let Some((scheme, rest)) = split_scheme(text) else { return Ok(None) };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let base = Url::parse(&format!("{scheme}://{authority}/")).map_err(Error::invalid_input)?;
    if base.scheme() == "file" && base.has_host() {
        return Err(Error::invalid_input("a file URL has three slashes, as in file:///data"));
    }
    Ok(Some((base, path)))
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}
