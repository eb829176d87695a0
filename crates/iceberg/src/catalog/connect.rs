//! Reaching a catalog by its URI.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use lakebed_core::{Error, Result};
use lakebed_partition::StorageOptions;

use super::Catalog;
use crate::spec::Properties;

/// The environment's variables, and the properties that they set.
const VARIABLES: [(&str, &str); 4] = [
    ("LAKEBED_CATALOG_TOKEN", "token"),
    ("LAKEBED_CATALOG_CREDENTIAL", "credential"),
    ("LAKEBED_CATALOG_OAUTH2_SERVER_URI", "oauth2-server-uri"),
    ("LAKEBED_CATALOG_SCOPE", "scope"),
];

/// Settings for a catalog. Each kind of catalog ignores those that are another kind's.
#[derive(Clone)]
pub struct CatalogOptions {
    pub(super) name: String,
    pub(super) properties: Properties,
    pub(super) storage: StorageOptions,
    pub(super) timeout: Duration,
}

impl Default for CatalogOptions {
    fn default() -> Self {
        Self {
            name: "default".into(),
            properties: Properties::new(),
            storage: StorageOptions::default(),
            timeout: Duration::from_secs(60),
        }
    }
}

impl CatalogOptions {
    /// The defaults, with the sign-in that `LAKEBED_CATALOG_TOKEN`, `LAKEBED_CATALOG_CREDENTIAL`
    /// (`id:secret`), `LAKEBED_CATALOG_OAUTH2_SERVER_URI` and `LAKEBED_CATALOG_SCOPE` give.
    pub fn from_env() -> Self {
        VARIABLES.iter().fold(Self::default(), |options, (variable, key)| {
            match env::var(variable).unwrap_or_default().trim() {
                "" => options,
                value => options.property(*key, value),
            }
        })
    }

    /// SQLite: which of the database's catalogs this is. It is `default` by default.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// SQLite: the folder that new tables go under. REST: the warehouse to ask the server for.
    #[must_use]
    pub fn warehouse(self, warehouse: impl Into<String>) -> Self {
        self.property("warehouse", warehouse)
    }

    /// REST: a bearer token.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        self.property("token", token)
    }

    /// REST: OAuth2 client credentials, which are exchanged for tokens as those expire.
    #[must_use]
    pub fn credential(self, client_id: &str, client_secret: &str) -> Self {
        self.property("credential", format!("{client_id}:{client_secret}"))
    }

    /// REST: a setting by its Iceberg name, such as `oauth2-server-uri`, `scope`, `prefix`,
    /// `header.NAME` or `s3.endpoint`. It outranks the server's defaults, but not its overrides.
    #[must_use]
    pub fn property(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.insert(key.into(), value.into());
        self
    }

    /// How to reach the tables' files. Credentials that a REST catalog vends outrank these.
    #[must_use]
    pub fn storage(self, storage: StorageOptions) -> Self {
        Self { storage, ..self }
    }

    /// How long to wait for a server's reply or a database's lock. It is a minute by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

/// Leaves the values of properties out, since some are secrets.
impl fmt::Debug for CatalogOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CatalogOptions")
            .field("name", &self.name)
            .field("properties", &self.properties.keys())
            .field("storage", &self.storage)
            .field("timeout", &self.timeout)
            .finish()
    }
}

/// The catalog at `sqlite:///FILE` (cargo feature `sqlite`) or `http(s)://…` (feature `rest`).
///
/// # Errors
/// `InvalidInput` for any other URI, and otherwise as that catalog's constructor.
pub async fn connect(uri: &str, options: CatalogOptions) -> Result<Arc<dyn Catalog>> {
    match uri.split_once(':').map(|(scheme, _)| scheme) {
        #[cfg(feature = "sqlite")]
        Some("sqlite") => Ok(Arc::new(super::SqliteCatalog::from_uri(uri, options)?)),
        #[cfg(feature = "rest")]
        Some("http" | "https") => Ok(Arc::new(super::RestCatalog::connect(uri, options).await?)),
        #[cfg(not(feature = "sqlite"))]
        Some("sqlite") => Err(Error::unsupported("this build lacks the cargo feature `sqlite`")),
        #[cfg(not(feature = "rest"))]
        Some("http" | "https") => {
            Err(Error::unsupported("this build lacks the cargo feature `rest`"))
        }
        // The URI stays out of the message, as it may hold a password.
        _ => Err(Error::invalid_input("a catalog is sqlite:///FILE, http://HOST or https://HOST")),
    }
}
