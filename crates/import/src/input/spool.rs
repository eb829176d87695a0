//! Lets a pipe be read more than once, by keeping what has come through in a nameless file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

const PULL_BYTES: u64 = 256 << 10;

pub(crate) struct Spool(Mutex<State>);

struct State {
    /// `None` once it has ended.
    pipe: Option<Box<dyn Read + Send>>,
    file: File,
    length: u64,
}

impl State {
    /// Draws from the pipe until the file is longer than `offset`.
    fn pull(&mut self, offset: u64) -> io::Result<()> {
        while let Some(pipe) = self.pipe.as_mut().filter(|_| self.length <= offset) {
            let mut bytes = Vec::with_capacity(PULL_BYTES as usize);
            if pipe.take(PULL_BYTES).read_to_end(&mut bytes)? < PULL_BYTES as usize {
                self.pipe = None;
            }
            self.file.seek(SeekFrom::End(0))?;
            self.file.write_all(&bytes).map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("keeping a copy in the temporary folder: {error}"),
                )
            })?;
            self.length += bytes.len() as u64;
        }
        Ok(())
    }
}

impl Spool {
    pub fn new(pipe: Box<dyn Read + Send>) -> io::Result<Self> {
        Ok(Self(Mutex::new(State { pipe: Some(pipe), file: tempfile::tempfile()?, length: 0 })))
    }

    /// Reads from the start.
    pub fn open(self: Arc<Self>) -> impl Read + Send {
        Cursor { spool: self, offset: 0 }
    }
}

struct Cursor {
    spool: Arc<Spool>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.spool.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.pull(self.offset)?;
        state.file.seek(SeekFrom::Start(self.offset))?;
        state.file.read(buffer).inspect(|&length| self.offset += length as u64)
    }
}
