//! A size-bounded disk cache of ranges of immutable files, which processes can share.
//!
//! An entry is one file: the range's bytes, then a CRC-32 of its key and those bytes. A torn,
//! damaged or colliding entry fails that check and is a miss.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use bytes::Bytes;
use lakebed_core::{Context, Result};

use crate::runtime::lock;

const EXTENSION: &str = "lakebed-range";

pub(crate) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
    /// The bytes in the folder when it was last counted, and those written since.
    used: Mutex<Option<u64>>,
}

impl Cache {
    pub fn open(folder: PathBuf, max_bytes: u64) -> Result<Self> {
        fs::create_dir_all(&folder).context(|| format!("cache folder {}", folder.display()))?;
        Ok(Self { folder, max_bytes, used: Mutex::default() })
    }

    pub fn get(&self, key: &str) -> Option<Bytes> {
        let mut file = File::options().read(true).write(true).open(self.path(key)).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (bytes, stored) = entry.split_last_chunk()?;
        if *stored != checksum(key, bytes) {
            return None;
        }
        // The time of last use decides what is evicted.
        let _ = file.set_modified(SystemTime::now());
        entry.truncate(bytes.len());
        Some(entry.into())
    }

    pub fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let size = bytes.len() as u64 + 4;
        let Some(room) = self.max_bytes.checked_sub(size) else { return Ok(()) };
        let mut used = lock(&self.used);
        let before = match *used {
            Some(used) if used <= room => used,
            _ => self.evict(room)?,
        };
        *used = Some(before + size);
        let mut file = File::create(self.path(key))?;
        file.write_all(bytes)?;
        file.write_all(&checksum(key, bytes))
    }

    /// Counts the folder. If it holds more than `room`, deletes the entries used longest ago,
    /// and an eighth more so that the next puts need not count again. Gives the bytes left.
    fn evict(&self, room: u64) -> io::Result<u64> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let path = entry.ok()?.path();
                let metadata = (path.extension()? == EXTENSION).then(|| path.metadata())?.ok()?;
                Some((metadata.modified().ok()?, metadata.len(), path))
            })
            .collect();
        let mut used: u64 = entries.iter().map(|(_, size, _)| size).sum();
        let goal = if used > room { room - room / 8 } else { room };
        entries.sort_unstable();
        for (_, size, path) in entries {
            if used > goal && fs::remove_file(path).is_ok() {
                used -= size;
            }
        }
        Ok(used)
    }

    fn path(&self, key: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        self.folder.join(format!("{:016x}.{EXTENSION}", hasher.finish()))
    }
}

fn checksum(key: &str, bytes: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(key.as_bytes());
    crc.update(bytes);
    crc.finalize().to_le_bytes()
}
