//! Decodes a page's repetition and definition levels, by whole rows.

use arrow_buffer::BooleanBufferBuilder;
use bytes::Bytes;
use lakebed_core::{Error, Result};

use crate::encoding::bitpack::width_of;
use crate::encoding::hybrid::{Bits, Hybrid, Piece};
use crate::levels::{count_equal, entries_in_rows};
use crate::schema::Levels;

/// How many levels are decoded ahead, to find where rows end.
const LOOKAHEAD: usize = 4096;

/// The levels of the rows read so far. Flat columns fill only `validity`, and others never do.
pub(crate) struct LevelBuffers {
    pub validity: BooleanBufferBuilder,
    pub repetition: Vec<u8>,
    pub definition: Vec<u8>,
}

impl Default for LevelBuffers {
    fn default() -> Self {
        Self {
            validity: BooleanBufferBuilder::new(0),
            repetition: Vec::new(),
            definition: Vec::new(),
        }
    }
}

/// How far one step went.
pub(crate) struct Progress {
    pub entries: usize,
    /// Rows that started.
    pub rows: usize,
    /// Entries that have a stored value.
    pub values: usize,
}

pub(crate) enum PageLevels {
    /// Every row has a value.
    Required,
    /// The levels are the validity bitmap.
    Optional(Bits),
    Nested(Box<Nested>),
}

impl PageLevels {
    /// `starts_row` demands that the page's first entry starts a row.
    pub fn new(
        max: Levels,
        repetition: Bytes,
        definition: Bytes,
        entries: usize,
        starts_row: bool,
    ) -> Result<Self> {
        Ok(match (max.repetition, max.definition) {
            (0, 0) => Self::Required,
            (0, 1) => Self::Optional(Bits::new(definition)),
            _ => {
                let mut nested = Box::new(Nested {
                    repetition: (max.repetition > 0)
                        .then(|| Stream::new(repetition, max.repetition))
                        .transpose()?,
                    definition: Stream::new(definition, max.definition)?,
                    used: 0,
                    undecoded: entries,
                });
                nested.refill()?;
                let first = nested.repetition.as_ref().and_then(|it| it.ahead.first());
                if starts_row && first.is_some_and(|&level| level > 0) {
                    return Err(Error::corrupt("the page starts in the middle of a row"));
                }
                Self::Nested(nested)
            }
        })
    }

    /// Consumes up to `entries` entries, and no more than start `rows` rows. The page must have
    /// that many entries left. They are appended to `out`, if given.
    #[inline]
    pub fn step(
        &mut self,
        entries: usize,
        rows: usize,
        out: Option<&mut LevelBuffers>,
    ) -> Result<Progress> {
        let count = entries.min(rows);
        let values = match self {
            Self::Required => count,
            Self::Optional(bits) => bits.read(count, out.map(|out| &mut out.validity))?,
            Self::Nested(nested) => return nested.step(entries, rows, out),
        };
        Ok(Progress { entries: count, rows: count, values })
    }
}

pub(crate) struct Nested {
    repetition: Option<Stream>,
    definition: Stream,
    /// How many of the levels decoded ahead have been consumed.
    used: usize,
    undecoded: usize,
}

impl Nested {
    fn refill(&mut self) -> Result<()> {
        let count = self.undecoded.min(LOOKAHEAD);
        (self.used, self.undecoded) = (0, self.undecoded - count);
        self.repetition.iter_mut().chain([&mut self.definition]).try_for_each(|it| it.decode(count))
    }

    fn step(
        &mut self,
        entries: usize,
        rows: usize,
        out: Option<&mut LevelBuffers>,
    ) -> Result<Progress> {
        if self.used == self.definition.ahead.len() {
            self.refill()?;
        }
        let available = self.used..self.definition.ahead.len().min(self.used + entries);
        let (entries, rows) = match &self.repetition {
            Some(repetition) => entries_in_rows(&repetition.ahead[available], rows),
            None => (available.len().min(rows), available.len().min(rows)),
        };
        let taken = self.used..self.used + entries;
        self.used = taken.end;
        let definition = &self.definition.ahead[taken.clone()];
        if let Some(out) = out {
            out.definition.extend_from_slice(definition);
            out.repetition
                .extend_from_slice(self.repetition.as_ref().map_or(&[], |it| &it.ahead[taken]));
        }
        Ok(Progress { entries, rows, values: count_equal(definition, self.definition.max) })
    }
}

/// One kind of level.
struct Stream {
    decoder: Hybrid<u8>,
    max: u8,
    ahead: Vec<u8>,
}

impl Stream {
    fn new(data: Bytes, max: u8) -> Result<Self> {
        Ok(Self { decoder: Hybrid::new(data, width_of(max.into()))?, max, ahead: Vec::new() })
    }

    fn decode(&mut self, count: usize) -> Result<()> {
        let ahead = &mut self.ahead;
        ahead.clear();
        self.decoder.read(count, |piece| {
            match piece {
                Piece::Repeat { value, count } => ahead.resize(ahead.len() + count, value),
                Piece::Values(levels) => ahead.extend_from_slice(levels),
            }
            Ok(())
        })?;
        match ahead.iter().fold(0, |highest, &level| highest.max(level)) {
            highest if highest > self.max => Err(Error::corrupt(format!(
                "a level of {highest} is above the column's {}",
                self.max
            ))),
            _ => Ok(()),
        }
    }
}
