//! Making local files, and their names, survive a power cut.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{Context, Result};

use crate::Location;
use crate::runtime::blocking;

/// Syncs side by side, which lets the file system put many into one journal commit.
pub(super) async fn sync_all(paths: Vec<PathBuf>, sync: fn(&Path) -> io::Result<()>) -> Result<()> {
    let sync = |path: PathBuf| blocking(move || sync(&path).context(|| path.display()));
    stream::iter(paths).map(sync).buffer_unordered(8).try_collect().await
}

/// Only Unix needs, or allows, syncing a folder's entries.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Makes the deletion of `paths` under a local `root` durable, and that of the folders they left empty.
pub(crate) async fn sync_folders_above(root: &Location, paths: &[String]) -> Result<()> {
    let Some(root) = root.local_path() else { return Ok(()) };
    let above = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
    let folders: BTreeSet<_> = above.map(|folder| root.join(folder)).collect();
    let sync = |folder: &Path| match sync_folder(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        synced => synced,
    };
    sync_all(folders.into_iter().collect(), sync).await
}
