//! DELTA_BINARY_PACKED: differences between integers, bit-packed in miniblocks.
//!
//! All arithmetic wraps, so 32-bit values are the low halves of 64-bit ones.

use bytes::Bytes;
use lakebed_core::{Error, Result};

use super::{bitpack, too_few_values, varint};

#[derive(Clone)]
pub(crate) struct Decoder {
    data: Bytes,
    /// The end of the current miniblock, or of the header before the first.
    position: usize,
    miniblocks_per_block: usize,
    miniblock_values: usize,
    /// Values not yet given out.
    remaining: usize,
    last: i64,
    /// Whether `last` is the header's first value, and still to be given out.
    at_first: bool,
    min_delta: i64,
    /// Where the widths of the block's later miniblocks are.
    widths: std::ops::Range<usize>,
    miniblock: Miniblock,
}

#[derive(Clone, Copy, Default)]
struct Miniblock {
    start: usize,
    width: usize,
    next: usize,
}

impl Decoder {
    pub fn new(data: Bytes) -> Result<Self> {
        let mut position = 0;
        let mut number = || varint::read(&data, &mut position).ok_or_else(too_few_values);
        // A page of nulls may have no bytes at all.
        let [block_values, miniblocks, count, first] = if data.is_empty() {
            [128, 4, 0, 0]
        } else {
            [number()?, number()?, number()?, number()?]
        };
        let miniblock_values = block_values.checked_div(miniblocks).unwrap_or(0);
        if block_values.max(count) > i32::MAX as u64
            || miniblock_values == 0
            || !miniblock_values.is_multiple_of(8)
            || miniblock_values * miniblocks != block_values
        {
            return Err(Error::corrupt("a DELTA_BINARY_PACKED header has impossible sizes"));
        }
        Ok(Self {
            data,
            position,
            miniblocks_per_block: miniblocks as usize,
            miniblock_values: miniblock_values as usize,
            remaining: count as usize,
            last: varint::unzigzag(first),
            at_first: count > 0,
            min_delta: 0,
            widths: 0..0,
            miniblock: Miniblock { next: miniblock_values as usize, ..Miniblock::default() },
        })
    }

    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Gives the next `count` values to `visit`.
    #[inline]
    pub fn read(&mut self, mut count: usize, mut visit: impl FnMut(i64)) -> Result<()> {
        self.remaining = self.remaining.checked_sub(count).ok_or_else(too_few_values)?;
        if count > 0 && std::mem::take(&mut self.at_first) {
            visit(self.last);
            count -= 1;
        }
        while count > 0 {
            if self.miniblock.next == self.miniblock_values {
                self.next_miniblock()?;
            }
            let Miniblock { start, width, next } = self.miniblock;
            let end = self.miniblock_values.min(next + count);
            let packed = &self.data[start..];
            if end * width > packed.len() * 8 {
                return Err(too_few_values());
            }
            let mut value = self.last;
            for index in next..end {
                let delta = self.min_delta.wrapping_add(bitpack::get(packed, width, index) as i64);
                value = value.wrapping_add(delta);
                visit(value);
            }
            (self.last, self.miniblock.next) = (value, end);
            count -= end - next;
        }
        Ok(())
    }

    /// The bytes after the stream. Call it before reading any value.
    pub fn rest(&self) -> Result<Bytes> {
        let mut ahead = self.clone();
        for _ in 0..self.remaining.saturating_sub(1).div_ceil(self.miniblock_values) {
            ahead.next_miniblock()?;
        }
        Ok(self.data.slice(ahead.position..))
    }

    /// A width is looked at only when its miniblock is needed: those past the last value may be junk.
    fn next_miniblock(&mut self) -> Result<()> {
        if self.widths.is_empty() {
            let min_delta =
                varint::read(&self.data, &mut self.position).ok_or_else(too_few_values)?;
            self.min_delta = varint::unzigzag(min_delta);
            self.widths = self.position..self.position + self.miniblocks_per_block;
            self.position = self.widths.end;
        }
        let width = self.widths.next().filter(|_| self.position <= self.data.len());
        let width = usize::from(self.data[width.ok_or_else(too_few_values)?]);
        if width > 64 {
            return Err(Error::corrupt(format!("a miniblock's bit width of {width} is above 64")));
        }
        self.miniblock = Miniblock { start: self.position, width, next: 0 };
        self.position = self.data.len().min(self.position + self.miniblock_values / 8 * width);
        Ok(())
    }
}

const BLOCK: usize = 128;
const MINIBLOCK: usize = 32;

/// Appends `values`, which are signed integers of `bits` bits. Differences wrap at that size, so
/// that no miniblock is wider.
pub(crate) fn encode(values: &[i64], bits: usize, out: &mut Vec<u8>) {
    let first = varint::zigzag(values.first().copied().unwrap_or(0));
    for number in [BLOCK as u64, (BLOCK / MINIBLOCK) as u64, values.len() as u64, first] {
        varint::write(number, out);
    }
    let unused = 64 - bits;
    for start in (1..values.len()).step_by(BLOCK) {
        let pairs = values[start - 1..values.len().min(start + BLOCK)].windows(2);
        let deltas = pairs.map(|pair| pair[1].wrapping_sub(pair[0]) << unused >> unused);
        let (count, min_delta) = (deltas.len(), deltas.clone().min().unwrap_or(0));
        let mut block = [0; BLOCK];
        block
            .iter_mut()
            .zip(deltas)
            .for_each(|(to, delta)| *to = delta.wrapping_sub(min_delta) as u64);
        varint::write(varint::zigzag(min_delta), out);
        let width = |miniblock: &[u64]| bitpack::width_of(miniblock.iter().fold(0, |a, b| a | b));
        out.extend(block.chunks(MINIBLOCK).map(|miniblock| width(miniblock) as u8));
        for miniblock in block.chunks(MINIBLOCK).take(count.div_ceil(MINIBLOCK)) {
            bitpack::pack_wide(miniblock, width(miniblock), out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(encoded: Vec<u8>, count: usize) -> Vec<i64> {
        let mut values = Vec::new();
        Decoder::new(encoded.into()).unwrap().read(count, |value| values.push(value)).unwrap();
        values
    }

    #[test]
    fn differences_wrap() {
        let (mut wide, mut narrow) = (Vec::new(), Vec::new());
        encode(&[i64::MIN, i64::MAX, 0, i64::MIN], 64, &mut wide);
        assert_eq!(decode(wide, 4), [i64::MIN, i64::MAX, 0, i64::MIN]);
        encode(&[i32::MIN.into(), i32::MAX.into(), 0], 32, &mut narrow);
        let narrow: Vec<_> = decode(narrow, 3).into_iter().map(|value| value as i32).collect();
        assert_eq!(narrow, [i32::MIN, i32::MAX, 0]);
    }

    #[test]
    fn unused_miniblocks_may_have_junk_widths() {
        // Three values from 7 in steps of 1, then the widths, then a byte of what follows.
        let encoded = vec![0x80, 0x01, 4, 3, 14, 2, 0, 0xFF, 0x77, 0x41, b'x'];
        assert_eq!(Decoder::new(encoded.clone().into()).unwrap().rest().unwrap(), &b"x"[..]);
        assert_eq!(decode(encoded, 3), [7, 8, 9]);
    }
}
