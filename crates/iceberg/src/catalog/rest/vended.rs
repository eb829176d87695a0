//! The storage settings and credentials that a catalog hands out with a table.

use lakebed_core::{Error, Result};
use lakebed_partition::{Location, StorageOptions};
use serde::Deserialize;

use crate::catalog::metadata_file::locate;
use crate::spec::Properties;

/// Iceberg's names for settings, and `object_store`'s. Of two for one setting, the later counts.
const NAMES: [(&str, &str); 9] = [
    ("client.region", "aws_region"),
    ("s3.region", "aws_region"),
    ("s3.endpoint", "aws_endpoint"),
    ("s3.access-key-id", "aws_access_key_id"),
    ("s3.secret-access-key", "aws_secret_access_key"),
    ("s3.session-token", "aws_session_token"),
    ("gcs.oauth2.token", "google_bearer_token"),
    ("adls.token", "azure_storage_token"),
    ("adls.auth.shared-key.account.key", "azure_storage_account_key"),
];

/// The host or name of the storage account follows this.
const SAS_TOKEN: &str = "adls.sas-token.";

#[derive(Deserialize)]
pub(super) struct StorageCredential {
    prefix: String,
    config: Properties,
}

/// The settings of the credential with the longest prefix of the table's folder.
pub(super) fn choose(credentials: Vec<StorageCredential>, location: &str) -> Properties {
    let folder = format!("{}/", location.trim_end_matches('/'));
    let covering = credentials.into_iter().filter(|it| folder.starts_with(&it.prefix));
    covering.max_by_key(|it| it.prefix.len()).map(|it| it.config).unwrap_or_default()
}

/// A table's folder, opened with the catalog's settings for that table.
#[derive(Clone)]
pub(super) struct Access {
    location: String,
    pub settings: Properties,
    pub root: Location,
}

impl Access {
    pub fn new(location: &str, settings: Properties, storage: &StorageOptions) -> Result<Self> {
        if settings
            .get("scan-planning-mode")
            .is_some_and(|mode| mode.eq_ignore_ascii_case("server"))
        {
            return Err(Error::unsupported("the catalog allows only server-side scan planning"));
        }
        let named = NAMES.iter().filter_map(|(theirs, ours)| Some((*ours, settings.get(*theirs)?)));
        let signatures = settings.iter().filter_map(|(key, token)| {
            let account = key.strip_prefix(SAS_TOKEN)?.split('.').next()?;
            location.contains(&format!("@{account}.")).then_some(("azure_storage_sas_key", token))
        });
        let options = named
            .chain(signatures)
            .fold(storage.clone(), |options, (key, value)| options.set(key, value));
        Ok(Self { root: locate(location, &options)?, location: location.into(), settings })
    }

    /// Whether this, with its open connections, can be kept.
    pub fn serves(&self, location: &str, settings: &Properties) -> bool {
        self.location == location && self.settings == *settings
    }
}
