//! Commits over a store that refuses them or loses their replies.

use std::fmt;
use std::sync::{Arc, Mutex};

use futures::stream::BoxStream;
use lakebed_iceberg::partition::object_store::memory::InMemory;
use lakebed_iceberg::partition::object_store::path::Path;
use lakebed_iceberg::partition::object_store::*;
use lakebed_iceberg::{ErrorKind, Location, Table};

use crate::common::{ID_P, create, fails, files, ids, reread};

/// What happens to requests about the metadata file of the second commit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    /// It lands, and the client's own retry is then told that it exists.
    RetryCollides,
    /// It lands, and so many requests about it get no answer.
    Silence(usize),
    /// No request is answered, and the file is held back.
    Delay,
    Denied,
}

#[derive(Debug, Default)]
struct Faulty {
    inner: InMemory,
    fault: Mutex<Fault>,
    held: Mutex<Option<(Path, PutPayload)>>,
    /// The paths whose writes have completed, in order.
    written: Mutex<Vec<String>>,
}

impl Faulty {
    fn fault(&self, path: &Path) -> Fault {
        let mut fault = self.fault.lock().unwrap();
        match *fault {
            _ if path.filename() != Some("v2.metadata.json") => Fault::None,
            Fault::Silence(0) => Fault::None,
            Fault::Silence(left) => std::mem::replace(&mut fault, Fault::Silence(left - 1)),
            other => other,
        }
    }
}

fn timeout<T>() -> Result<T> {
    Err(Error::Generic { store: "faulty", source: "timed out".into() })
}

impl fmt::Display for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("faulty")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let put = || self.inner.put_opts(path, payload.clone(), options.clone());
        match self.fault(path) {
            Fault::None => {
                put().await.inspect(|_| self.written.lock().unwrap().push(path.to_string()))
            }
            Fault::RetryCollides => put().await.and(put().await),
            Fault::Silence(_) => put().await.map_or_else(|_| timeout(), |_| timeout()),
            Fault::Delay => {
                *self.held.lock().unwrap() = Some((path.clone(), payload.clone()));
                timeout()
            }
            Fault::Denied => {
                Err(Error::PermissionDenied { path: path.to_string(), source: "denied".into() })
            }
        }
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        match self.fault(path) {
            Fault::Silence(_) | Fault::Delay => timeout(),
            _ => self.inner.get_opts(path, options).await,
        }
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(path, options).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.inner.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.inner.copy_opts(from, to, options).await
    }
}

async fn faulty_table(fault: Fault) -> (Arc<Faulty>, Table) {
    let store = Arc::new(Faulty { fault: fault.into(), ..Faulty::default() });
    let table =
        create(&Location::from_store(store.clone(), "memory:///t").unwrap(), ID_P, "p", &[]).await;
    store.written.lock().unwrap().clear();
    (store, table)
}

#[tokio::test]
async fn a_commit_that_finds_its_own_write_makes_one_version() {
    // Eight requests are all that the put itself makes, so then the commit looks for its snapshot.
    for fault in [Fault::RetryCollides, Fault::Silence(1), Fault::Silence(8)] {
        let (_, mut table) = faulty_table(fault).await;
        assert!(table.append(ids("a", [1])).await.unwrap().version.is_some());
        assert_eq!(
            (&*reread(&table).await.unwrap(), files(&table, ".json").await.len()),
            ("1,a", 2)
        );
    }
}

#[tokio::test]
async fn an_unknown_outcome_deletes_nothing_so_the_commit_may_still_land() {
    let (store, mut table) = faulty_table(Fault::Delay).await;
    assert_eq!(
        fails(table.append(ids("a", [1])).await, "may or may not").kind(),
        ErrorKind::CommitUnknown
    );
    *store.fault.lock().unwrap() = Fault::None;
    assert_eq!(reread(&table).await.unwrap(), "");
    let (path, payload) = store.held.lock().unwrap().take().unwrap();
    store.put(&path, payload).await.unwrap();
    assert_eq!(reread(&table).await.unwrap(), "1,a");
}

#[tokio::test]
async fn a_refused_commit_leaves_no_file_behind() {
    let (_, mut table) = faulty_table(Fault::Denied).await;
    let before = files(&table, "").await;
    assert_ne!(fails(table.append(ids("a", [1])).await, "denied").kind(), ErrorKind::CommitUnknown);
    assert_eq!(files(&table, "").await, before);
}

#[tokio::test]
async fn each_file_is_stored_before_the_one_that_names_it() {
    let (store, mut table) = faulty_table(Fault::None).await;
    table.append(ids("a", [1])).await.unwrap();
    let written = store.written.lock().unwrap().clone();
    let parts = [".parquet", "-m0.avro", "/snap-", "v2.metadata.json", "version-hint.text"];
    assert!(
        written.len() == parts.len()
            && written.iter().zip(parts).all(|(path, part)| path.contains(part)),
        "{written:?}"
    );
}
