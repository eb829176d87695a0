//! Decoders for the RLE/bit-packing hybrid, which holds levels, dictionary indices and booleans.

use arrow_buffer::BooleanBufferBuilder;
use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use bytes::Bytes;
use lakebed_core::{Error, Result};

use super::{bitpack, too_few_values, varint};
use crate::kernel;

/// What is left of one run.
#[derive(Clone, Copy, Default)]
struct Run {
    count: usize,
    /// The value, if the run repeats one.
    repeated: Option<u32>,
    /// Where the next value starts, if the run is bit-packed.
    bit: usize,
}

/// The runs of a stream, in order.
struct Runs {
    data: Bytes,
    position: usize,
    width: usize,
    current: Run,
}

impl Runs {
    fn new(data: Bytes, width: usize) -> Self {
        Self { data, position: 0, width, current: Run::default() }
    }

    /// Moves on to a run that has values left, unless the stream ends first.
    #[inline(always)]
    fn advance(&mut self) -> Option<()> {
        while self.current.count == 0 {
            let header = u32::try_from(varint::read(&self.data, &mut self.position)?).ok()?;
            let (start, length) = (self.position, (header >> 1) as usize);
            let left = self.data.len() - start;
            if header & 1 == 0 {
                let bytes = Some(self.width.div_ceil(8)).filter(|&bytes| bytes <= left)?;
                let value = bitpack::get(&self.data[start..], bytes * 8, 0) as u32;
                self.current = Run { count: length, repeated: Some(value), bit: 0 };
                self.position += bytes;
            } else {
                // Some writers leave out the padding of the last run.
                let bytes = length * self.width;
                let count = if bytes <= left { length * 8 } else { left * 8 / self.width };
                self.current = Run { count, repeated: None, bit: start * 8 };
                self.position += bytes.min(left);
            }
        }
        Some(())
    }

    /// Takes up to `most` values of the current run.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Run {
        let taken = Run { count: self.current.count.min(most), ..self.current };
        self.current.count -= taken.count;
        self.current.bit += taken.count * self.width;
        taken
    }
}

/// How many values are unpacked at a time: enough to spread the cost of a call, and few enough to
/// stay in the first-level cache.
const CAPACITY: usize = 1024;

/// Repeats up to this long are written out among their neighbours, which saves the caller a branch
/// that it cannot predict.
const SHORT_RUN: usize = 32;

/// Some values of a stream.
pub(crate) enum Piece<'a> {
    Repeat { value: u32, count: usize },
    Values(&'a [u32]),
}

/// Decodes values of up to 32 bits.
pub(crate) struct Hybrid {
    runs: Runs,
    unpacked: Box<[u32; CAPACITY + SHORT_RUN]>,
    start: usize,
    end: usize,
}

impl Hybrid {
    pub fn new(data: Bytes, width: usize) -> Result<Self> {
        if width > 32 {
            return Err(Error::corrupt(format!("a bit width of {width} is above 32")));
        }
        let unpacked = Box::new([0; CAPACITY + SHORT_RUN]);
        Ok(Self { runs: Runs::new(data, width), unpacked, start: 0, end: 0 })
    }

    /// Dictionary indices, whose first byte is their width. A page of nulls may lack even that.
    pub fn indices(data: Bytes) -> Result<Self> {
        let width = data.first().map_or(0, |&width| usize::from(width));
        Self::new(data.slice(data.len().min(1)..), width)
    }

    /// Gives the next `count` values to `visit`, a piece at a time.
    #[inline]
    pub fn read(
        &mut self,
        mut count: usize,
        mut visit: impl FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        while count > 0 {
            if self.start == self.end {
                self.runs.advance().ok_or_else(too_few_values)?;
                if let Run { repeated: Some(value), count: SHORT_RUN.., .. } = self.runs.current {
                    let taken = self.runs.take(count).count;
                    visit(Piece::Repeat { value, count: taken })?;
                    count -= taken;
                    continue;
                }
                self.unpack();
            }
            let taken = count.min(self.end - self.start);
            visit(Piece::Values(&self.unpacked[self.start..self.start + taken]))?;
            self.start += taken;
            count -= taken;
        }
        Ok(())
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        let buffered = count.min(self.end - self.start);
        self.start += buffered;
        count -= buffered;
        // Whole groups of eight are passed over without being unpacked.
        while count >= 8 {
            self.runs.advance().ok_or_else(too_few_values)?;
            count -= self.runs.take(count / 8 * 8).count;
        }
        self.read(count, |_| Ok(()))
    }

    /// Fills the buffer from as many runs as fit, stopping before a long repeat.
    fn unpack(&mut self) {
        let (runs, unpacked) = (&mut self.runs, &mut *self.unpacked);
        let end = kernel::with_unpacker(
            runs.width,
            #[inline(always)]
            |unpacker| {
                let mut end = 0;
                while end + 8 <= CAPACITY && runs.advance().is_some() {
                    if let Some(value) = runs.current.repeated {
                        if runs.current.count >= SHORT_RUN {
                            break;
                        }
                        unpacked[end..end + SHORT_RUN].fill(value);
                        end += runs.take(SHORT_RUN).count;
                    } else {
                        let run = runs.take((CAPACITY - end) / 8 * 8);
                        let groups =
                            unpacked[end..end + run.count.next_multiple_of(8)].as_chunks_mut().0;
                        unpacker.unpack(&runs.data[run.bit / 8..], groups);
                        end += run.count;
                    }
                }
                end
            },
        );
        (self.start, self.end) = (0, end);
    }
}

/// Decodes values of one bit straight into a bitmap.
pub(crate) struct Bits(Runs);

impl Bits {
    pub fn new(data: Bytes) -> Self {
        Self(Runs::new(data, 1))
    }

    /// PLAIN booleans, which are one bit-packed run without its header.
    pub fn plain(data: Bytes) -> Self {
        let current = Run { count: data.len() * 8, repeated: None, bit: 0 };
        Self(Runs { position: data.len(), data, width: 1, current })
    }

    /// Appends the next `count` bits to `out`, or passes over them. Returns how many are set.
    pub fn read(
        &mut self,
        mut count: usize,
        mut out: Option<&mut BooleanBufferBuilder>,
    ) -> Result<usize> {
        let mut set = 0;
        while count > 0 {
            self.0.advance().ok_or_else(too_few_values)?;
            let run = self.0.take(count);
            count -= run.count;
            set += match run.repeated {
                Some(2..) => return Err(Error::corrupt("a run of bits repeats a value above 1")),
                Some(value) => value as usize * run.count,
                None => UnalignedBitChunk::new(&self.0.data, run.bit, run.count).count_ones(),
            };
            match (&mut out, run.repeated) {
                (None, _) => {}
                (Some(out), Some(value)) => out.append_n(run.count, value == 1),
                (Some(out), None) => {
                    out.append_packed_range(run.bit..run.bit + run.count, &self.0.data)
                }
            }
        }
        Ok(set)
    }
}

/// Whether `data` is whole runs, of which the last holds the last of `count` values. Values of no
/// width need no runs. parquet-java writes them all the same, as a repeat unless they are few.
pub(crate) fn is_exact(data: &[u8], width: usize, mut count: usize) -> bool {
    let mut position = 0;
    while count > 0
        && let Some(header) = varint::read(data, &mut position)
    {
        let length = (header as u32 >> 1) as usize;
        let (values, bytes) = match header & 1 {
            0 => (length, width.div_ceil(8)),
            _ if width == 0 && count > 8 => return false,
            _ => (length * 8, length * width),
        };
        (count, position) = (count.saturating_sub(values), position + bytes);
    }
    count == 0 && position == data.len() || width == 0 && data.is_empty()
}

/// Splits a stream that starts with its length in four bytes off the front of `data`.
pub(crate) fn split_prefixed(data: &mut Bytes) -> Result<Bytes> {
    let (stream, _) = super::plain::split_byte_array(data).ok_or_else(too_few_values)?;
    let length = stream.len();
    Ok(data.split_to(4 + length).split_off(4))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::hybrid_encoder::encode;

    fn decode(decoder: &mut Hybrid, count: usize) -> Result<Vec<u32>> {
        let mut values = Vec::new();
        decoder.read(count, |piece| {
            match piece {
                Piece::Repeat { value, count } => values.resize(values.len() + count, value),
                Piece::Values(some) => values.extend(some),
            }
            Ok(())
        })?;
        Ok(values)
    }

    #[test]
    fn reads_and_skips_mixed_runs_of_every_width() {
        let mut random = fastrand::Rng::with_seed(2);
        for width in 0..=32 {
            let mut values = Vec::new();
            while values.len() < 5000 {
                let count = if random.u8(..10) == 0 { random.usize(1..100) } else { 1 };
                values.resize(values.len() + count, (random.u64(..1 << 32) >> (32 - width)) as u32);
            }
            let mut encoded = Vec::new();
            encode(&values, width, &mut encoded);
            let mut decoder = Hybrid::new(encoded.into(), width).unwrap();
            let mut rest = &values[..];
            while !rest.is_empty() {
                let expected = rest.split_off(..random.usize(..=rest.len().min(1500))).unwrap();
                if random.bool() {
                    decoder.skip(expected.len()).unwrap();
                } else {
                    assert_eq!(decode(&mut decoder, expected.len()).unwrap(), expected);
                }
            }
            assert!(decode(&mut decoder, 8).is_err());
        }
    }

    #[test]
    fn the_last_run_may_lack_its_padding() {
        let mut decoder = Hybrid::new(Bytes::from_static(&[0b11, 0x21]), 4).unwrap();
        assert_eq!(decode(&mut decoder, 2).unwrap(), [1, 2]);
        assert!(decode(&mut decoder, 1).is_err());
    }
}
