//! Everything that one write has put on the store, so that it can be made durable or taken back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lakebed_core::{Context, Error, Result};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::durable::{sync_all, sync_folder};
use super::upload::{Publish, Upload};
use crate::Location;
use crate::runtime::{Gauge, clean_up_later, handle, lock};
use crate::store::CONCURRENT_REQUESTS;

pub(crate) struct Outputs {
    pub root: Location,
    pub runtime: Handle,
    /// The bytes that wait to be uploaded.
    pub backlog: Gauge,
    /// The uploads that have not ended.
    pub uploads: Gauge,
    pub requests: Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Nothing more may be made.
    closed: bool,
    files: Vec<PathBuf>,
    /// The local folders that did not exist before, parents first.
    folders: Vec<PathBuf>,
    objects: Vec<String>,
    failed_upload: Option<Error>,
}

/// Where one file's bytes go. Writing never waits for the network.
pub(super) enum Sink {
    Local(BufWriter<File>),
    Remote(Upload),
}

impl Outputs {
    pub fn new(root: &Location) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            root: root.clone(),
            runtime: handle()?,
            backlog: Gauge::default(),
            uploads: Gauge::default(),
            requests: Semaphore::new(CONCURRENT_REQUESTS),
            state: Mutex::default(),
        }))
    }

    pub(super) fn create(self: &Arc<Self>, path: &str, publish: Publish) -> Result<Sink> {
        let location = self.root.join(path)?;
        // Under the lock, `discard` either sees this file or keeps it from being made.
        let mut state = lock(&self.state);
        state.check()?;
        let Some(local) = location.local_path() else {
            state.objects.extend((publish == Publish::Unique).then(|| path.to_owned()));
            return Ok(Sink::Remote(Upload::start(self.clone(), location, publish)));
        };
        let file = state.create_file(&local).context(|| &location)?;
        state.files.push(local);
        Ok(Sink::Local(BufWriter::with_capacity(64 << 10, file)))
    }

    /// Makes a local root now, to be removed with the rest if it was not there.
    pub fn create_root(&self) -> Result<()> {
        let Some(root) = self.root.local_path() else { return Ok(()) };
        lock(&self.state).create_folder(&root).context(|| &self.root)
    }

    /// Fails if an upload has, or if the write has been given up. Long steps ask now and then.
    pub fn check(&self) -> Result<()> {
        lock(&self.state).check()
    }

    pub fn upload_failed(&self, error: Error) {
        lock(&self.state).failed_upload.get_or_insert(error);
    }

    /// Waits for the uploads; syncs local files, then every folder on the way to them.
    pub async fn make_durable(&self) -> Result<()> {
        self.uploads.falls_to(0).await;
        self.check()?;
        let Some(root) = self.root.local_path() else { return Ok(()) };
        let (files, created) = {
            let state = lock(&self.state);
            (state.files.clone(), state.folders.clone())
        };
        // Another writer may have made a folder under the root and not yet synced its name.
        let above = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders = above.filter(|folder| folder.starts_with(&root));
        let folders = folders.chain(created.iter().filter_map(|folder| folder.parent()));
        let folders: BTreeSet<_> = folders.map(Path::to_owned).collect();
        sync_all(files, |path| File::options().write(true).open(path)?.sync_all()).await?;
        sync_all(folders.into_iter().collect(), sync_folder).await
    }

    /// Hands the files over: they are no longer this write's to remove.
    pub fn keep(&self) {
        *lock(&self.state) = State { closed: true, ..State::default() };
    }

    /// Removes local files now, and remote ones in the background. Gives what ends when they are gone.
    pub fn discard(self: &Arc<Self>) -> Gauge {
        let state =
            std::mem::replace(&mut *lock(&self.state), State { closed: true, ..State::default() });
        state.files.iter().for_each(|file| drop(fs::remove_file(file)));
        state.folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
        let pending = Gauge::default();
        if !self.root.is_local() && !state.closed {
            let (outputs, running) = (self.clone(), pending.add(1));
            clean_up_later(&self.runtime, async move {
                outputs.uploads.falls_to(0).await;
                // If the store is gone the files stay as orphans, which no table refers to.
                let _ = outputs.root.delete_all(state.objects).await;
                drop(running);
            });
        }
        pending
    }
}

impl State {
    fn check(&self) -> Result<()> {
        match &self.failed_upload {
            Some(error) => Err(Error::new(error.kind(), error)),
            None if self.closed => {
                Err(Error::invalid_input("the write has already failed or ended"))
            }
            None => Ok(()),
        }
    }

    fn create_file(&mut self, path: &Path) -> io::Result<File> {
        // Another writer that gives up may remove an empty folder just after it was seen here.
        for _ in 0..3 {
            match File::create_new(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    path.parent().map_or(Ok(()), |folder| self.create_folder(folder))?
                }
                created => return created,
            }
        }
        File::create_new(path)
    }

    fn create_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        self.folders.extend(missing.iter().rev().map(|folder| folder.to_path_buf()));
        fs::create_dir_all(folder)
    }
}

impl Sink {
    pub fn close(self) -> io::Result<()> {
        match self {
            Self::Local(mut file) => return file.flush(),
            Self::Remote(upload) => upload.finish(),
        }
        Ok(())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Local(file) => file.write(bytes),
            Self::Remote(upload) => Ok(upload.write(bytes)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Local(file) => file.flush(),
            Self::Remote(_) => Ok(()),
        }
    }
}
