//! Sorted runs on disk, as Arrow IPC streams.
//!
//! Runs of one size share a file, so handles stay few. The files have no names, so the system
//! frees them however the process ends.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;
use lakebed_core::{Context, Result};

use super::sort::Sorted;

/// How many runs of one level are merged into one of the next.
pub(super) const FAN_IN: usize = 64;

pub(super) struct Spill {
    folder: PathBuf,
    /// The runs of level `n` each hold `FAN_IN.pow(n)` buffers, and are older than those below.
    levels: Vec<Option<Level>>,
}

struct Level {
    file: Arc<File>,
    runs: Vec<Range<u64>>,
}

impl Spill {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, levels: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }

    /// Writes a run. If that fills the level, gives all its runs, oldest first, to be merged.
    pub fn add(
        &mut self,
        level: usize,
        schema: &Schema,
        run: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Option<Vec<Sorted>>> {
        let place = || format!("spilling to {}", self.folder.display());
        self.levels.resize_with(self.levels.len().max(level + 1), || None);
        let mut runs = match self.levels[level].take() {
            Some(runs) => runs,
            None => {
                let file = tempfile::tempfile_in(&self.folder).context(place)?;
                Level { file: Arc::new(file), runs: Vec::new() }
            }
        };
        runs.append(schema, run).context(place)?;
        if runs.runs.len() == FAN_IN {
            return runs.read().collect::<Result<_>>().map(Some);
        }
        self.levels[level] = Some(runs);
        Ok(None)
    }

    /// Every run, oldest first.
    pub fn take_all(&mut self) -> Result<Vec<Sorted>> {
        self.levels.drain(..).rev().flatten().flat_map(Level::read).collect()
    }
}

impl Level {
    fn append(
        &mut self,
        schema: &Schema,
        run: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let start = self.file.stream_position()?;
        let mut writer =
            StreamWriter::try_new(BufWriter::with_capacity(64 << 10, &*self.file), schema)?;
        for batch in run {
            writer.write(&batch?)?;
        }
        writer.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
        self.runs.push(start..self.file.stream_position()?);
        Ok(())
    }

    fn read(self) -> impl Iterator<Item = Result<Sorted>> {
        self.runs.into_iter().map(move |range| {
            let section = BufReader::new(Section { file: self.file.clone(), range });
            let batches = StreamReader::try_new(section, None)?;
            Ok(Box::new(batches.map(|batch| batch.context(|| "reading a spilled run"))) as Sorted)
        })
    }
}

/// Part of a file. Its sections share the file's cursor, and one merge reads them in turn.
struct Section {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.range.start))?;
        let read = (&*self.file).take(self.range.end - self.range.start).read(buffer)?;
        self.range.start += read as u64;
        Ok(read)
    }
}
