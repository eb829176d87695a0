//! What the user names as input.

use std::path::{Path, PathBuf};

use lakebed::Target;

/// Something to read: a file, a folder, a glob pattern, a table, or `-` for standard input.
///
/// Text may be a local path or a URL. A [`Target`] names a table in a catalog, or says which format
/// to read a folder as.
#[derive(Clone, Debug)]
pub struct Source(pub(crate) Place);

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Local(PathBuf),
    Url(String),
    Target(Target),
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self(if text.contains("://") { Place::Url(text.into()) } else { Place::Local(text.into()) })
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Path> for Source {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        Self(Place::Local(path))
    }
}

impl From<Target> for Source {
    fn from(target: Target) -> Self {
        Self(Place::Target(target))
    }
}

impl<T: Into<Source> + Clone> From<&T> for Source {
    fn from(source: &T) -> Self {
        source.clone().into()
    }
}
