//! A store in memory that records its requests, and fails those that a test chooses.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use lakebed_partition::object_store::memory::InMemory;
use lakebed_partition::object_store::path::Path;
use lakebed_partition::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use lakebed_partition::{Location, StorageOptions};

#[derive(Clone, Copy)]
pub enum Fault {
    /// The request never arrives.
    Dropped,
    /// It is carried out, and its reply is lost.
    ReplyLost,
    /// The client sends a put again, not knowing that it has arrived.
    Repeated,
}

/// Judges a request such as `GET table/a.parquet`.
type Script = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

#[derive(Clone, Default)]
pub struct Faulty {
    objects: Arc<InMemory>,
    requests: Arc<Mutex<Vec<String>>>,
    script: Arc<Mutex<Option<Script>>>,
}

impl Faulty {
    pub fn root(&self) -> Location {
        self.root_with(&StorageOptions::default())
    }

    pub fn root_with(&self, options: &StorageOptions) -> Location {
        Location::from_store_with(Arc::new(self.clone()), "test://bucket/table", options).unwrap()
    }

    pub fn fail(&self, script: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.script.lock().unwrap() = Some(Box::new(script));
    }

    pub fn mend(&self) {
        self.fail(|_| None);
    }

    /// The requests of one kind since the last call.
    pub fn take(&self, verb: &str) -> Vec<String> {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        requests
            .iter()
            .filter_map(|request| Some(request.strip_prefix(verb)?.trim().into()))
            .collect()
    }

    async fn send<T, F: Future<Output = Result<T>>>(
        &self,
        verb: &str,
        path: &Path,
        request: impl Fn() -> F,
    ) -> Result<T> {
        let line = format!("{verb} {path}");
        let fault = self.script.lock().unwrap().as_mut().and_then(|script| script(&line));
        self.requests.lock().unwrap().push(line);
        let timed_out = || Error::Generic { store: "test", source: "timed out".into() };
        match fault {
            None => request().await,
            Some(Fault::Dropped) => Err(timed_out()),
            Some(Fault::ReplyLost) => request().await.and_then(|_| Err(timed_out())),
            Some(Fault::Repeated) => request().await.and(request().await),
        }
    }
}

impl fmt::Debug for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Faulty")
    }
}

impl fmt::Display for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(
        &self,
        path: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.send("PUT", path, || self.objects.put_opts(path, payload.clone(), options.clone()))
            .await
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.send("MULTIPART", path, || self.objects.put_multipart(path)).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let verb = if options.head { "HEAD" } else { "GET" };
        self.send(verb, path, || self.objects.get_opts(path, options.clone())).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |path: Result<Path>| {
            let store = store.clone();
            async move {
                let path = path?;
                store.send("DELETE", &path, || store.objects.delete(&path)).await?;
                Ok(path)
            }
        };
        paths.then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.objects.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.send("LIST", prefix.unwrap_or(&Path::ROOT), || {
            self.objects.list_with_delimiter(prefix)
        })
        .await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.send("COPY", to, || self.objects.copy_opts(from, to, options.clone())).await
    }
}
