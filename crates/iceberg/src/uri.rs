//! Locations as Iceberg records them.
//!
//! They look like URLs, but nothing in them is escaped: `p=a%2Fb` is the very name of a folder.

use std::path::Path;

use lakebed_core::Result;
use lakebed_partition::{Location, StorageOptions, path_to_uri};

/// A location as table metadata spells it: always with a scheme, and with nothing escaped.
pub fn recorded(location: &Location) -> String {
    match location.local_path() {
        Some(path) => format!("file://{}", path.display()),
        None => location.to_string(),
    }
}

/// The place that a location in table metadata or in a catalog names.
///
/// # Errors
/// As [`Location::parse_with`].
pub fn locate(recorded: &str, options: &StorageOptions) -> Result<Location> {
    match Parts::of(recorded) {
        Parts { scheme: "file", path, .. } => Location::parse_with(path, options),
        Parts { scheme, authority, path } => {
            Location::parse_with(&format!("{scheme}://{authority}{path}"), options)
        }
    }
}

/// The recorded location of `path` under the recorded `folder`.
pub(crate) fn under(folder: &str, path: &str) -> String {
    format!("{}/{path}", trimmed(folder))
}

/// A folder's location with no slash at its end, other than those of its scheme.
pub(crate) fn trimmed(folder: &str) -> &str {
    folder.strip_suffix('/').filter(|_| !folder.ends_with("://")).unwrap_or(folder)
}

/// The rest of `path`, if it lies under `folder`.
fn inside(path: &str, folder: &str) -> Option<String> {
    Some(path.strip_prefix(folder)?.strip_prefix('/')?.trim_start_matches('/').to_owned())
}

/// A location, with the several spellings of one scheme made one.
struct Parts<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
}

impl<'a> Parts<'a> {
    fn of(location: &'a str) -> Self {
        let is_scheme =
            |text: &str| text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let (scheme, rest) = match location.split_once(':') {
            Some(("s3a" | "s3n", rest)) => ("s3", rest),
            Some((scheme, rest)) if is_scheme(scheme) && rest.starts_with('/') => (scheme, rest),
            _ => {
                return Self {
                    scheme: "file",
                    authority: "",
                    path: location.trim_start_matches("./"),
                };
            }
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        Self { scheme, authority, path }
    }

    fn is_relative(&self) -> bool {
        self.scheme == "file" && !self.path.starts_with('/')
    }
}

/// Turns the locations that a table records into paths from the folder where it lies.
#[derive(Clone, Debug)]
pub(crate) struct Paths {
    /// The recorded location of the table, with no slash at its end.
    folder: String,
    /// Where it lies, spelled the same way.
    here: String,
    /// Whether the table lies elsewhere than it records.
    pub is_moved: bool,
}

impl Paths {
    pub fn new(folder: &str, root: &Location) -> Self {
        let here = recorded(root);
        let (theirs, ours) = (Parts::of(folder), Parts::of(&here));
        let is_same = (theirs.scheme, theirs.authority) == (ours.scheme, ours.authority)
            && (theirs.path.trim_end_matches('/') == ours.path.trim_end_matches('/')
                // A link may lead to the same folder.
                || theirs.scheme == "file" && Location::from_path(theirs.path).is_ok_and(|it| it == *root));
        Self { folder: trimmed(folder).into(), here, is_moved: !is_same }
    }

    /// The path of `location` as [`Location::join`] takes it.
    pub fn relative(&self, location: &str) -> String {
        inside(location, &self.folder).unwrap_or_else(|| {
            let (file, folder) = (Parts::of(location), Parts::of(&self.folder));
            // Hadoop spells one place both with and without the name of its cluster.
            let may_be_inside = (file.scheme, file.authority) == (folder.scheme, folder.authority)
                || [&file, &folder].iter().any(|parts| parts.authority.is_empty()) && self.is_moved;
            inside(file.path, folder.path).filter(|_| may_be_inside).unwrap_or_else(|| {
                Self::url(self.beside(&file, &folder).as_deref().unwrap_or(location))
            })
        })
    }

    /// Where a file lies that is outside the table's folder, if both are recorded as paths from
    /// their writer's working folder.
    fn beside(&self, file: &Parts, folder: &Parts) -> Option<String> {
        let (mut theirs, mut ours) = (folder.path, self.here.as_str());
        while file.is_relative() && folder.is_relative() {
            ours = ours.rsplit_once('/')?.0;
            let Some((parent, _)) = theirs.rsplit_once('/') else {
                return Some(under(ours, file.path));
            };
            if let Some(rest) = inside(file.path, parent) {
                return Some(under(ours, &rest));
            }
            theirs = parent;
        }
        None
    }

    /// A recorded location as a URL. A relative path starts from the working folder.
    pub fn url(location: &str) -> String {
        let parts = Parts::of(location);
        let whole = parts.is_relative().then(|| std::path::absolute(parts.path).ok()).flatten();
        let Parts { scheme, authority, path } = parts;
        let path = whole.as_deref().and_then(Path::to_str).unwrap_or(path);
        format!("{scheme}://{authority}/{}", path_to_uri(path.trim_start_matches('/')))
    }

    /// The location to record for a `path` that [`Location::join`] takes.
    pub fn absolute(&self, root: &Location, path: &str) -> Result<String> {
        let file = root.join(path)?;
        Ok(file
            .relative_to(root)
            .map_or_else(|| recorded(&file), |path| under(&self.folder, &path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_found_from_where_their_table_lies() {
        let paths = Paths::new("./lake/db/t", &Location::from_path("/no/such/db/t").unwrap());
        for (recorded, found) in [
            ("lake/db/t/data/a", "data/a"),
            ("lake/db/t2/a", "file:///no/such/db/t2/a"),
            ("lake/raw/a b", "file:///no/such/raw/a%20b"),
            ("raw/a", "file:///no/raw/a"),
            ("/raw/a", "file:///raw/a"),
            ("s3a://bucket/a", "s3://bucket/a"),
        ] {
            assert_eq!(paths.relative(recorded), found);
        }
    }

    #[test]
    fn a_relative_path_in_a_table_that_has_none_starts_from_the_working_folder() {
        let root = Location::from_path("/no/such/t").unwrap();
        let found = root.join(&Paths::new("/no/such/t", &root).relative("raw/a")).unwrap();
        assert_eq!(found, Location::from_path("raw/a").unwrap());
    }
}
