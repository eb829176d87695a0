//! Put-if-absent, on which every table format's commit rests.

use std::time::Duration;

use bytes::Bytes;
use lakebed_core::{Error, ErrorKind, Result};
use object_store::{Error as StoreError, PutMode};

use super::Location;

const ATTEMPTS: u32 = 4;

impl Location {
    /// Creates the file, atomically and durably, unless it exists.
    ///
    /// When a reply is lost, or a retried request collides with its own first try, the file is
    /// read back, and equal bytes count as this call's write. So `bytes` must hold something that
    /// no other writer's do, such as a random id.
    ///
    /// # Errors
    /// - `Conflict`: another writer's file is there.
    /// - `CommitUnknown`: the file may be there, or may yet appear. Delete nothing that it names.
    /// - Any other kind: the file was not written.
    pub async fn put_if_absent(&self, bytes: Bytes) -> Result<()> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            self.counters().request(0);
            let put =
                self.objects().put_opts(self.key(), bytes.clone().into(), PutMode::Create.into());
            let Err(error) = put.await else { return Ok(()) };
            if self.is_local() {
                return Err(self.local_failure(error, &bytes).await);
            }
            match self.get().await {
                Ok(found) if found == bytes => return Ok(()),
                Ok(_) => return Err(Error::conflict("already exists").context(self)),
                Err(_) if attempt == 1 && is_refusal(&error) => return Err(self.error(error)),
                // Absence proves nothing while a request may be on its way. Trying again does:
                // only one of the tries can land, and they all carry the same bytes.
                Err(_) if attempt < ATTEMPTS => {}
                Err(_) => return Err(unknown(self.error(error))),
            }
            let pause = fastrand::u64(10..20) << (2 * attempt);
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    /// A disk loses no replies, but may fail between linking the file and syncing its folder.
    async fn local_failure(&self, error: StoreError, bytes: &Bytes) -> Error {
        let error = self.error(error);
        match error.kind() != ErrorKind::Conflict && self.get().await.is_ok_and(|b| b == bytes) {
            true => unknown(error),
            false => error,
        }
    }
}

/// Whether the store has answered that it will not carry the request out.
fn is_refusal(error: &StoreError) -> bool {
    matches!(
        error,
        StoreError::PermissionDenied { .. }
            | StoreError::Unauthenticated { .. }
            | StoreError::NotFound { .. }
            | StoreError::NotImplemented { .. }
            | StoreError::NotSupported { .. }
            | StoreError::InvalidPath { .. }
    )
}

fn unknown(cause: Error) -> Error {
    Error::commit_unknown(format!("{cause}; the write may or may not have landed"))
        .with_source(cause)
}
