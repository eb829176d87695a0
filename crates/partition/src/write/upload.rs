//! Sending one file to an object store while it is being written.

use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{Error, Result};
use object_store::{MultipartUpload, ObjectStoreExt};

use super::outputs::Outputs;
use crate::Location;
use crate::runtime::Share;

/// Every part but the last has this size, which some stores insist on. It allows files of 78 GiB.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 4;

/// What to do about a file that is already there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Publish {
    /// There is none, since the name is random; so the file is also safe to delete.
    Unique,
    Create,
    Replace,
}

/// The sending end of an upload. Dropping it unfinished aborts the upload.
pub(super) struct Upload {
    outputs: Arc<Outputs>,
    buffer: Vec<u8>,
    parts: UnboundedSender<Part>,
}

struct Part {
    bytes: Bytes,
    is_last: bool,
    _backlog: Share,
}

impl Upload {
    pub fn start(outputs: Arc<Outputs>, file: Location, publish: Publish) -> Self {
        let (parts, receiver) = unbounded();
        let (running, task_outputs) = (outputs.uploads.add(1), outputs.clone());
        outputs.runtime.spawn(async move {
            if let Err(error) = send(&task_outputs, &file, receiver, publish).await {
                task_outputs.upload_failed(error);
            }
            drop(running);
        });
        Self { outputs, buffer: Vec::new(), parts }
    }

    /// Takes as many of `bytes` as the current part has room for.
    pub fn write(&mut self, bytes: &[u8]) -> usize {
        if self.buffer.len() == PART_BYTES {
            self.send_part(false);
        }
        let taken = bytes.len().min(PART_BYTES - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        taken
    }

    pub fn finish(mut self) {
        self.send_part(true);
    }

    fn send_part(&mut self, is_last: bool) {
        let bytes = Bytes::from(take(&mut self.buffer));
        let part = Part { _backlog: self.outputs.backlog.add(bytes.len()), bytes, is_last };
        // The receiver is gone only after a failure, which the writer learns of from `outputs`.
        let _ = self.parts.unbounded_send(part);
    }
}

async fn send(
    outputs: &Outputs,
    file: &Location,
    mut parts: UnboundedReceiver<Part>,
    publish: Publish,
) -> Result<()> {
    let Some(first) = parts.next().await else { return Ok(()) };
    if first.is_last {
        let _permit = outputs.requests.acquire().await;
        outputs.check()?;
        return match publish {
            Publish::Create => file.put_if_absent(first.bytes.clone()).await,
            Publish::Unique | Publish::Replace => file.put(first.bytes.clone()).await,
        };
    }
    file.counters().request(0);
    let mut upload = file.objects().put_multipart(file.key()).await.map_err(|e| file.error(e))?;
    let sent = send_parts(outputs, file, upload.as_mut(), first, parts, publish).await;
    if sent.is_err() {
        // The first error is the one to report.
        let _ = upload.abort().await;
    }
    sent
}

async fn send_parts(
    outputs: &Outputs,
    file: &Location,
    upload: &mut dyn MultipartUpload,
    first: Part,
    rest: UnboundedReceiver<Part>,
    publish: Publish,
) -> Result<()> {
    let mut is_whole = false;
    let requests = stream::iter([first]).chain(rest).map(|part| {
        is_whole = part.is_last;
        file.counters().request(0);
        let request = upload.put_part(part.bytes.clone().into());
        async move {
            let _held_until_sent = part;
            outputs.check()?;
            request.await.map_err(|error| file.error(error))
        }
    });
    requests.buffer_unordered(PARTS_IN_FLIGHT).try_collect::<()>().await?;
    if !is_whole {
        return Err(Error::storage("the upload was given up").context(file));
    }
    // Completing an upload cannot be made conditional, so this is the latest moment to look.
    if publish == Publish::Create && file.head().await?.is_some() {
        return Err(Error::conflict("already exists").context(file));
    }
    outputs.check()?;
    file.counters().request(0);
    upload.complete().await.map_err(|error| file.error(error))?;
    Ok(())
}
