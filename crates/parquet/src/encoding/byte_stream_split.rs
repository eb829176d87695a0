//! BYTE_STREAM_SPLIT: the first bytes of all values, then their second bytes, and so on.

use bytes::Bytes;
use lakebed_core::{Error, Result};

use super::too_few_values;
use crate::kernel;

pub(crate) struct Decoder {
    data: Bytes,
    width: usize,
    next: usize,
}

impl Decoder {
    pub fn new(data: Bytes, width: usize) -> Result<Self> {
        if !data.len().is_multiple_of(width) {
            return Err(Error::corrupt("BYTE_STREAM_SPLIT streams are of unequal length"));
        }
        Ok(Self { data, width, next: 0 })
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.next += count;
        if self.next <= self.data.len() / self.width { Ok(()) } else { Err(too_few_values()) }
    }

    /// Replaces `plain` with the next `count` values, PLAIN-encoded.
    pub fn read(&mut self, count: usize, plain: &mut Vec<u8>) -> Result<()> {
        let (start, total) = (self.next, self.data.len() / self.width);
        self.skip(count)?;
        plain.resize(count * self.width, 0);
        let stream = |byte: usize| &self.data[byte * total + start..][..count];
        match self.width {
            4 => interleave::<4>(std::array::from_fn(stream), plain),
            8 => interleave::<8>(std::array::from_fn(stream), plain),
            width => (0..width).for_each(|byte| {
                plain
                    .chunks_exact_mut(width)
                    .zip(stream(byte))
                    .for_each(|(to, from)| to[byte] = *from)
            }),
        }
        Ok(())
    }
}

fn interleave<const WIDTH: usize>(streams: [&[u8]; WIDTH], plain: &mut [u8]) {
    kernel::vectorized(
        #[inline(always)]
        || {
            let values = plain.as_chunks_mut::<WIDTH>().0;
            let streams = streams.map(|stream| &stream[..values.len()]);
            for (index, value) in values.iter_mut().enumerate() {
                *value = std::array::from_fn(|byte| streams[byte][index]);
            }
        },
    )
}

/// Appends the PLAIN values of `width` bytes in `plain`.
pub(crate) fn encode(plain: &[u8], width: usize, out: &mut Vec<u8>) {
    for byte in 0..width {
        out.extend(plain.chunks_exact(width).map(|value| value[byte]));
    }
}
