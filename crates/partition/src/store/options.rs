//! Settings for reaching a store.

use std::env;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use lakebed_core::{Error, Result};

use super::Cache;

const DEFAULT_CACHE_BYTES: u64 = 1 << 30;

/// Credentials, endpoints and the disk cache. What is not set here comes from the environment.
///
/// ```
/// let options = lakebed_partition::StorageOptions::default()
///     .set("aws_region", "eu-west-1")
///     .cache("/var/cache/lakebed", 10 << 30);
/// ```
#[derive(Clone, Default)]
pub struct StorageOptions {
    pub(super) settings: Vec<(String, String)>,
    cache: Option<(PathBuf, u64)>,
}

impl StorageOptions {
    /// Sets one of `object_store`'s configuration keys, such as `aws_endpoint`, in either case.
    #[must_use]
    pub fn set(mut self, key: impl AsRef<str>, value: impl Into<String>) -> Self {
        self.settings.push((key.as_ref().to_ascii_lowercase(), value.into()));
        self
    }

    /// Keeps up to `max_bytes` of the ranges read from remote data files in `folder`.
    ///
    /// Without this, `LAKEBED_CACHE_DIR` and `LAKEBED_CACHE_BYTES` (1 GiB) turn the cache on.
    #[must_use]
    pub fn cache(self, folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        Self { cache: Some((folder.into(), max_bytes)), ..self }
    }

    pub(super) fn open_cache(&self) -> Result<Option<Arc<Cache>>> {
        let (folder, max_bytes) = match (&self.cache, env::var_os("LAKEBED_CACHE_DIR")) {
            (Some(cache), _) => cache.clone(),
            (None, Some(folder)) if !folder.is_empty() => (folder.into(), cache_bytes()?),
            (None, _) => return Ok(None),
        };
        Ok(Some(Arc::new(Cache::open(folder, max_bytes)?)))
    }
}

fn cache_bytes() -> Result<u64> {
    env::var("LAKEBED_CACHE_BYTES").map_or(Ok(DEFAULT_CACHE_BYTES), |text| {
        text.parse().map_err(|_| {
            Error::invalid_input(format!("LAKEBED_CACHE_BYTES is `{text}`, not a number of bytes"))
        })
    })
}

/// Leaves the values out, since some are secrets.
impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.settings.iter().map(|(key, _)| key).collect();
        f.debug_struct("StorageOptions").field("keys", &keys).field("cache", &self.cache).finish()
    }
}
