//! Transactions on the SQLite file.

use std::path::PathBuf;
use std::time::Duration;

use lakebed_core::{Context, Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::rows::Rows;

/// The layout that Java and PyIceberg make. Their older one lacks `iceberg_type`.
const LAYOUT: &str = "
    CREATE TABLE IF NOT EXISTS iceberg_tables (
        catalog_name VARCHAR(255) NOT NULL,
        table_namespace VARCHAR(255) NOT NULL,
        table_name VARCHAR(255) NOT NULL,
        metadata_location VARCHAR(1000),
        previous_metadata_location VARCHAR(1000),
        iceberg_type VARCHAR(5),
        PRIMARY KEY (catalog_name, table_namespace, table_name));
    CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
        catalog_name VARCHAR(255) NOT NULL,
        namespace VARCHAR(255) NOT NULL,
        property_key VARCHAR(255) NOT NULL,
        property_value VARCHAR(1000) NOT NULL,
        PRIMARY KEY (catalog_name, namespace, property_key));";

/// Each transaction opens a connection of its own, which costs less than reading one metadata file
/// and leaves all locking to SQLite.
#[derive(Clone, Debug)]
pub(super) struct Database {
    pub file: PathBuf,
    pub catalog: String,
    pub timeout: Duration,
}

impl Database {
    /// Runs `work` on one state of the catalog.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Rows) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|database| {
            let absent =
                || Error::not_found(format!("there is no catalog in {}", database.file.display()));
            if !database.file.try_exists().context(|| database.file.display())? {
                return Err(absent());
            }
            let mut connection = database.open(OpenFlags::empty())?;
            let transaction = connection.transaction().map_err(|error| database.error(error))?;
            work(&Rows::new(&transaction, database)?.ok_or_else(absent)?)
        })
        .await
    }

    /// Runs `work` with every other writer locked out, and commits durably if it succeeds.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Rows) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|database| {
            let failed = |error| database.error(error);
            if let Some(folder) = database.file.parent() {
                std::fs::create_dir_all(folder)
                    .map_err(Error::storage)
                    .context(|| folder.display())?;
            }
            let mut connection = database.open(OpenFlags::SQLITE_OPEN_CREATE)?;
            // Deleting the journal is what commits, and only EXTRA syncs the folder after that.
            connection.pragma_update(None, "synchronous", "EXTRA").map_err(failed)?;
            let transaction = connection
                .transaction_with_behavior(TransactionBehavior::Immediate)
                .map_err(failed)?;
            transaction.execute_batch(LAYOUT).map_err(failed)?;
            let rows = Rows::new(&transaction, database)?;
            let output =
                work(&rows.ok_or_else(|| Error::corrupt("the catalog's SQL tables are missing"))?)?;
            transaction.commit().map_err(|error| match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy) => failed(error),
                _ => Error::commit_unknown(failed(error))
                    .context("the change may or may not have been made"),
            })?;
            Ok(output)
        })
        .await
    }

    pub fn error(&self, error: rusqlite::Error) -> Error {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) | None => {
                Error::corrupt(&error)
            }
            _ => Error::storage(&error),
        }
        .context(self.file.display())
        .with_source(error)
    }

    fn open(&self, flags: OpenFlags) -> Result<Connection> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let longest = Duration::from_millis(i32::MAX as u64);
        let open = || {
            let connection = Connection::open_with_flags(&self.file, flags)?;
            connection.busy_timeout(self.timeout.min(longest)).map(|()| connection)
        };
        open().map_err(|error| self.error(error))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.clone();
        let runtime = tokio::runtime::Handle::try_current().map_err(Error::invalid_input)?;
        runtime.spawn_blocking(move || work(&database)).await.map_err(Error::storage)?
    }
}
