//! Reads a file on an object store from start to end, fetching one range ahead.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use lakebed::Location;
use lakebed::partition::Entry;
use lakebed_core::{Error, Result};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Ranges double from the first size to the second, since a file is often opened only for its start.
const RANGE_BYTES: (u64, u64) = (256 << 10, 8 << 20);

#[derive(Clone)]
pub(crate) struct Object {
    pub location: Location,
    pub entry: Entry,
    pub runtime: Handle,
}

impl Object {
    pub fn open(&self) -> impl Read + Send + use<> {
        let mut download =
            Download { object: self.clone(), bytes: Bytes::new(), requested: 0, next: None };
        download.request();
        download
    }
}

struct Download {
    object: Object,
    bytes: Bytes,
    requested: u64,
    next: Option<JoinHandle<Result<Bytes>>>,
}

impl Download {
    fn request(&mut self) {
        let Object { location, entry, runtime } = self.object.clone();
        let start = self.requested;
        let end = entry.size.min(start + start.clamp(RANGE_BYTES.0, RANGE_BYTES.1));
        let fetch = async move {
            let bytes = location.get_range(start..end).await?;
            // Ranges of two versions would join into rows that neither has.
            if start > 0
                && end == entry.size
                && !location.head().await?.is_some_and(|now| is_same(&now, &entry))
            {
                return Err(Error::conflict("the file was replaced while it was read"));
            }
            Ok(bytes)
        };
        self.requested = end;
        self.next = (start < end).then(|| runtime.spawn(fetch));
    }
}

/// A listing and a reply to `HEAD` may differ in whether they quote the tag.
fn is_same(a: &Entry, b: &Entry) -> bool {
    let [a_tag, b_tag] =
        [a, b].map(|entry| entry.version.as_deref().map(|tag| tag.trim_matches('"')));
    a.size == b.size && a_tag == b_tag
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(next) = self.next.take_if(|_| self.bytes.is_empty()) {
            self.bytes = futures::executor::block_on(next)?.map_err(io::Error::other)?;
            self.request();
        }
        (&mut self.bytes).reader().read(buffer)
    }
}
