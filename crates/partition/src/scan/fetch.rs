//! Getting ranges of data files: pulled from local ones, fetched in few requests from remote ones.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{Context, Error, ErrorKind, Result};
use lakebed_parquet::Source;
use object_store::GetOptions;

use crate::Location;
use crate::runtime::blocking;
use crate::store::{Counters, local_version};

/// A gap this small arrives sooner than a second request would.
const MAX_GAP: u64 = 256 << 10;
/// Past this, requests side by side are faster than one.
const MAX_SPAN: u64 = 8 << 20;
const REQUESTS_PER_ROW_GROUP: usize = 8;

/// An open local file whose reads are counted.
pub(super) struct LocalFile {
    pub location: Location,
    pub version: String,
    file: File,
    size: u64,
    io: Arc<Counters>,
}

impl LocalFile {
    pub fn open(location: Location, io: Arc<Counters>) -> Result<Self> {
        let open = || {
            let file = File::open(location.local_path().unwrap_or_default())?;
            let metadata = file.metadata()?;
            Ok::<_, Error>((file, metadata.len(), local_version(&metadata)?))
        };
        let (file, size, version) = open().context(|| &location)?;
        Ok(Self { location, version, file, size, io })
    }
}

impl Source for LocalFile {
    fn size(&self) -> Result<u64> {
        Ok(self.size)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let bytes = Source::read(&self.file, range)?;
        self.io.request(bytes.len());
        self.location.counters().request(bytes.len());
        Ok(bytes)
    }
}

/// A file on an object store, read through the disk cache if there is one.
pub(super) struct RemoteFile {
    pub location: Location,
    pub size: u64,
    version: Option<String>,
    io: Arc<Counters>,
}

impl RemoteFile {
    pub fn new(location: Location, size: u64, version: Option<String>, io: Arc<Counters>) -> Self {
        Self { location, size, version, io }
    }

    /// Enough of the file's end to hold most footers. Corrects the size if it was recorded wrongly.
    pub async fn tail(&mut self) -> Result<Bytes> {
        let range = self.tail_range();
        if let Some(bytes) = self.cached(&range).await {
            return Ok(bytes);
        }
        let options = GetOptions::new().with_range(Some(range.clone()));
        let reply = self.location.get_with(options.with_if_match(self.version.as_ref())).await;
        self.io.request(reply.as_ref().map_or(0, |(bytes, _)| bytes.len()));
        self.size = match reply {
            Ok((bytes, size)) if size == self.size => {
                self.keep(&range, bytes.clone()).await;
                return Ok(bytes);
            }
            Ok((_, size)) => size,
            // A range that starts past the end is refused like any bad request.
            Err(error) if error.kind() == ErrorKind::Storage => match self.location.head().await {
                Ok(Some(entry)) if entry.size != self.size || entry.size == 0 => entry.size,
                _ => return Err(error),
            },
            Err(error) => return Err(error),
        };
        self.read(self.tail_range()).await
    }

    fn tail_range(&self) -> Range<u64> {
        self.size.saturating_sub((self.size / 256).clamp(64 << 10, 1 << 20))..self.size
    }

    pub async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let mut spans = self.read_all(vec![range]).await?;
        Ok(spans.pop().map(|(_, bytes)| bytes).unwrap_or_default())
    }

    /// Spans, by their offsets, such that each of `ranges` lies within one.
    pub async fn read_all(&self, ranges: Vec<Range<u64>>) -> Result<Vec<(u64, Bytes)>> {
        let (mut spans, mut missing) = (Vec::new(), Vec::new());
        for range in ranges {
            match self.cached(&range).await {
                Some(bytes) => spans.push((range.start, bytes)),
                None => missing.push(range),
            }
        }
        let requests =
            stream::iter(coalesce(missing)).map(|(span, parts)| self.request(span, parts));
        spans.extend(requests.buffered(REQUESTS_PER_ROW_GROUP).try_collect::<Vec<_>>().await?);
        Ok(spans)
    }

    async fn request(&self, span: Range<u64>, parts: Vec<Range<u64>>) -> Result<(u64, Bytes)> {
        let bytes = self.location.get_version_range(span.clone(), self.version.as_deref()).await?;
        self.io.request(bytes.len());
        // Kept one by one, the parts also serve scans of other columns.
        for part in parts {
            let within = (part.start - span.start) as usize..(part.end - span.start) as usize;
            self.keep(&part, bytes.slice(within)).await;
        }
        Ok((span.start, bytes))
    }

    async fn cached(&self, range: &Range<u64>) -> Option<Bytes> {
        let (cache, name) = self.location.cache()?;
        let key = self.key(&name, range);
        blocking(move || Ok(cache.get(&key))).await.ok()?
    }

    async fn keep(&self, range: &Range<u64>, bytes: Bytes) {
        let Some((cache, name)) = self.location.cache() else { return };
        let key = self.key(&name, range);
        // A full or failing cache disk must not fail a scan that has its bytes.
        let _ = blocking(move || Ok(cache.put(&key, &bytes)?)).await;
    }

    fn key(&self, name: &str, range: &Range<u64>) -> String {
        format!("{name} {} {:?} {range:?}", self.size, self.version)
    }
}

/// Groups ranges into the spans to request, each with the ranges that it holds.
fn coalesce(mut ranges: Vec<Range<u64>>) -> Vec<(Range<u64>, Vec<Range<u64>>)> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut spans: Vec<(Range<u64>, Vec<_>)> = Vec::new();
    for range in ranges {
        match spans.last_mut() {
            Some((span, parts))
                if range.start <= span.end + MAX_GAP && range.end <= span.start + MAX_SPAN =>
            {
                span.end = span.end.max(range.end);
                parts.push(range);
            }
            _ => spans.push((range.clone(), vec![range])),
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_ranges_share_a_request_and_far_or_large_ones_do_not() {
        let far = 30 + MAX_GAP + 1;
        let ranges = vec![20..30, 0..10, far..far + 5, far + 5..far + MAX_SPAN + 1];
        let spans: Vec<_> = coalesce(ranges).into_iter().map(|(span, _)| span).collect();
        assert_eq!(spans, [0..30, far..far + 5, far + 5..far + MAX_SPAN + 1]);
    }
}
