//! Commits over a store that fails requests and loses replies.

use std::fmt;
use std::sync::{Arc, Mutex};

use futures::stream::BoxStream;
use lakebed_delta::partition::object_store::memory::InMemory;
use lakebed_delta::partition::object_store::path::Path;
use lakebed_delta::partition::object_store::*;
use lakebed_delta::{ErrorKind, Location, Table};

use crate::common::{fails, ids, listing, read, table_at};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    /// The commit lands, and the client's own retry is then told that it exists.
    RetryCollides,
    /// The commit lands, and from then on nothing about it gets an answer.
    Silence,
    Denied,
    NoCheckpoints,
}

#[derive(Debug, Default)]
struct Faulty {
    inner: InMemory,
    fault: Mutex<Fault>,
    /// The paths whose writes have completed, in order.
    written: Mutex<Vec<String>>,
}

fn timeout() -> Error {
    Error::Generic { store: "faulty", source: "timed out".into() }
}

impl Faulty {
    fn fault(&self, path: &Path) -> Fault {
        let fault = *self.fault.lock().unwrap();
        let target = if fault == Fault::NoCheckpoints { ".checkpoint.parquet" } else { ".json" };
        if path.as_ref().ends_with(target) { fault } else { Fault::None }
    }

    fn set(&self, fault: Fault) {
        self.written.lock().unwrap().clear();
        *self.fault.lock().unwrap() = fault;
    }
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
        let fault = self.fault(path);
        if matches!(fault, Fault::Denied | Fault::NoCheckpoints) {
            return Err(Error::PermissionDenied {
                path: path.to_string(),
                source: "denied".into(),
            });
        }
        let result = self.inner.put_opts(path, payload.clone(), options.clone()).await;
        self.written.lock().unwrap().push(path.to_string());
        match fault {
            Fault::RetryCollides => self.inner.put_opts(path, payload, options).await,
            Fault::Silence => Err(timeout()),
            _ => result,
        }
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        if self.fault(path) == Fault::Silence
            && self.written.lock().unwrap().contains(&path.to_string())
        {
            return Err(timeout());
        }
        self.inner.get_opts(path, options).await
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
    let store = Arc::new(Faulty::default());
    let root = Location::from_store(store.clone(), "memory:///t").unwrap();
    let table = table_at(&root, &[("delta.checkpointInterval", "1")]).await;
    store.set(fault);
    (store, table)
}

#[tokio::test]
async fn a_put_that_collides_with_its_own_first_try_makes_one_version() {
    let (_, mut table) = faulty_table(Fault::RetryCollides).await;
    assert_eq!(table.append(ids("a", [1])).await.unwrap().version, Some(1));
    assert_eq!(Table::open(table.location()).await.unwrap().version(), 1);
    assert_eq!(read(table.location()).await.unwrap(), "1,a");
}

#[tokio::test]
async fn an_unknown_outcome_is_reported_and_deletes_nothing() {
    let (store, mut table) = faulty_table(Fault::Silence).await;
    assert_eq!(
        fails(table.append(ids("a", [1])).await, "version 1").kind(),
        ErrorKind::CommitUnknown
    );
    store.set(Fault::None);
    assert_eq!(read(table.location()).await.unwrap(), "1,a");
}

#[tokio::test]
async fn a_refused_commit_leaves_no_file_behind() {
    let (_, mut table) = faulty_table(Fault::Denied).await;
    assert_ne!(fails(table.append(ids("a", [1])).await, "denied").kind(), ErrorKind::CommitUnknown);
    assert_eq!(listing(&table, "").await.len(), 1);
}

#[tokio::test]
async fn a_failed_checkpoint_does_not_fail_its_commit() {
    let (_, mut table) = faulty_table(Fault::NoCheckpoints).await;
    let committed = table.append(ids("a", [1])).await.unwrap();
    assert!(committed.upkeep_error.unwrap().to_string().contains("checkpoint"));
    assert_eq!(read(table.location()).await.unwrap(), "1,a");
}

#[tokio::test]
async fn data_is_durable_before_the_commit_and_the_commit_before_its_checkpoint() {
    let (store, mut table) = faulty_table(Fault::None).await;
    table.append([ids("a", [1]), ids("b", [2])].concat()).await.unwrap();
    let written = store.written.lock().unwrap().clone();
    let ends = [".parquet", ".parquet", "1.json", "1.checkpoint.parquet", "_last_checkpoint"];
    assert_eq!(written.len(), ends.len(), "{written:?}");
    assert!(written.iter().zip(ends).all(|(path, end)| path.ends_with(end)), "{written:?}");
}
