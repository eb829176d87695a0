//! Files and folders on a local disk or an object store.

mod cache;
#[cfg(feature = "cloud")]
mod cloud;
mod commit;
mod counters;
mod error;
mod list;
mod location;
mod options;
mod requests;
mod uri;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use lakebed_core::{Error, Result};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use url::Url;

use crate::runtime::lock;
pub(crate) use cache::Cache;
pub(crate) use counters::Counters;
pub use counters::IoCounts;
pub(crate) use list::local_version;
pub use list::{Entry, Listing};
pub use location::{IntoLocation, Location};
pub use options::StorageOptions;
pub use uri::{path_from_uri, path_to_uri};

/// How many small requests are in flight at once.
pub(crate) const CONCURRENT_REQUESTS: usize = 16;

/// One bucket, or the local file system.
struct Store {
    objects: Arc<dyn ObjectStore>,
    /// The scheme and the bucket.
    base: Url,
    /// Whether the files can be reached without `objects`, through the operating system.
    local: bool,
    /// The server, which tells buckets of one name apart in the cache.
    endpoint: String,
    options: StorageOptions,
    cache: Option<Arc<Cache>>,
    counters: Arc<Counters>,
    /// The other buckets that absolute paths have led to.
    others: Mutex<HashMap<Url, Arc<Store>>>,
}

impl Store {
    fn new(objects: Arc<dyn ObjectStore>, base: Url, options: &StorageOptions) -> Result<Self> {
        Ok(Self { cache: options.open_cache()?, ..Self::uncached(objects, base, options) })
    }

    fn uncached(objects: Arc<dyn ObjectStore>, base: Url, options: &StorageOptions) -> Self {
        Self {
            objects,
            base,
            local: false,
            endpoint: String::new(),
            options: options.clone(),
            cache: None,
            counters: Arc::default(),
            others: Mutex::default(),
        }
    }

    fn open(base: Url, options: &StorageOptions) -> Result<Self> {
        match base.scheme() {
            "file" => {
                // With this a put syncs the file, its folder, and every folder that it made.
                let disk = Arc::new(LocalFileSystem::new().with_fsync(true));
                Ok(Self { local: true, ..Self::uncached(disk, base, options) })
            }
            #[cfg(feature = "cloud")]
            _ => cloud::open(base, options),
            #[cfg(not(feature = "cloud"))]
            scheme => Err(Error::unsupported(format!(
                "`{scheme}://` is not a local path, and this build lacks the `cloud` feature"
            ))),
        }
    }

    /// The store at `base`, with this one's settings and counters.
    fn reach(self: &Arc<Self>, base: Url) -> Result<Arc<Self>> {
        if base == self.base {
            return Ok(self.clone());
        }
        if base.scheme() == "file" && !self.local {
            return Err(Error::unsupported("a table on an object store cannot name a local file"));
        }
        let mut others = lock(&self.others);
        if let Some(store) = others.get(&base) {
            return Ok(store.clone());
        }
        let counters = self.counters.clone();
        let store = Arc::new(Self { counters, ..Self::open(base.clone(), &self.options)? });
        others.insert(base, store.clone());
        Ok(store)
    }
}
