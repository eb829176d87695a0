//! Telling a table's folder from a Hive folder.
//!
//! A table's folder also holds dead files and deleted rows, so listing it gives wrong rows, and
//! replacing its files destroys the table.

use std::iter::successors;

use futures::future::join_all;
use lakebed_core::{Error, Result};

use crate::{HiveFolder, Location};

/// The folder that each format keeps its log in.
const LOGS: [(&str, &str); 3] =
    [("_delta_log", "Delta"), (".hoodie", "Hudi"), ("metadata", "Iceberg")];

impl HiveFolder {
    /// Looks in every folder under the root, and in those above it, for a table's log.
    ///
    /// # Errors
    /// `InvalidInput`, naming the table, if the folder is, contains or lies inside one.
    pub async fn check_no_table(&self) -> Result<()> {
        self.clone().allow_tables(false).walk(None).await.map(drop)
    }
}

/// Fails if one of `folder`'s `children` is a table's log.
pub(super) async fn refuse_logs(
    root: &Location,
    folder: &Location,
    children: &[String],
) -> Result<()> {
    for (log, format) in LOGS {
        if children.iter().any(|child| child == log) && holds_log(folder, log).await? {
            return Err(match folder == root {
                true => refusal(root, format!("is a table in {format} format")),
                false => refusal(root, format!("contains the {format} table {folder}")),
            });
        }
    }
    Ok(())
}

/// Fails if `root` lies inside a table.
pub(super) async fn refuse_enclosing(root: &Location) -> Result<()> {
    let above: Vec<_> = successors(root.parent(), Location::parent).collect();
    let places: Vec<_> = above.iter().flat_map(|folder| LOGS.map(|log| (folder, log))).collect();
    let found = join_all(
        places.iter().map(|(folder, (log, _))| holds_log(folder, log)).collect::<Vec<_>>(),
    );
    // Credentials often reach no higher than the folder itself, so a failure here says nothing.
    match found.await.iter().position(|found| matches!(found, Ok(true))).map(|at| places[at]) {
        Some((table, (_, format))) => {
            Err(refusal(root, format!("lies inside the {format} table {table}")))
        }
        None => Ok(()),
    }
}

async fn holds_log(folder: &Location, log: &str) -> Result<bool> {
    let files = folder.join(log)?.list().await?.files;
    Ok(files.iter().any(|file| log != "metadata" || file.path.contains(".metadata.json")))
}

fn refusal(root: &Location, why: String) -> Error {
    Error::invalid_input(format!(
        "{root} {why}, so it is never written as a Hive folder, and is read as one only with --format hive"
    ))
}
