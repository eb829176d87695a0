//! DELTA_LENGTH_BYTE_ARRAY, which puts the lengths before all the bytes, and DELTA_BYTE_ARRAY,
//! which also leaves out the prefix that each value shares with the one before.

use bytes::Bytes;
use lakebed_core::{Error, Result};

use super::{delta_binary_packed, too_few_values};

/// How many lengths are decoded at a time.
const STRIDE: usize = 1024;

pub(crate) struct Decoder {
    /// Present in DELTA_BYTE_ARRAY.
    prefix_lengths: Option<delta_binary_packed::Decoder>,
    lengths: delta_binary_packed::Decoder,
    data: Bytes,
    position: usize,
    last: Vec<u8>,
}

impl Decoder {
    /// Reads DELTA_LENGTH_BYTE_ARRAY.
    pub fn lengths(data: Bytes) -> Result<Self> {
        let lengths = delta_binary_packed::Decoder::new(data)?;
        let data = lengths.rest()?;
        Ok(Self { prefix_lengths: None, lengths, data, position: 0, last: Vec::new() })
    }

    /// Reads DELTA_BYTE_ARRAY.
    pub fn prefixes(data: Bytes) -> Result<Self> {
        let prefix_lengths = delta_binary_packed::Decoder::new(data)?;
        let suffixes = Self::lengths(prefix_lengths.rest()?)?;
        Ok(Self { prefix_lengths: Some(prefix_lengths), ..suffixes })
    }

    /// The most bytes that a value can repeat from the one before. Shared prefixes let a small
    /// page stand for any amount of data, so callers read few values at a time when this is high.
    pub fn longest_prefix(&self, values: usize) -> usize {
        let mut longest = 0;
        if let Some(mut lengths) = self.prefix_lengths.clone() {
            // An error is reported when the values are read.
            let _ = lengths
                .read(values.min(lengths.remaining()), |it| longest = longest.max(it as i32));
        }
        self.data.len().min(longest as usize)
    }

    /// Gives the next `count` values to `visit`.
    #[inline]
    pub fn read(
        &mut self,
        mut count: usize,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut prefixes, mut lengths) = (Vec::new(), Vec::new());
        while count > 0 {
            let stride = count.min(STRIDE);
            count -= stride;
            prefixes.clear();
            lengths.clear();
            self.lengths.read(stride, |length| lengths.push(length as u32 as usize))?;
            if let Some(decoder) = &mut self.prefix_lengths {
                decoder.read(stride, |length| prefixes.push(length as u32 as usize))?;
            }
            for (index, &length) in lengths.iter().enumerate() {
                let stored = self.data[self.position..].get(..length).ok_or_else(too_few_values)?;
                self.position += length;
                let Some(&prefix) = prefixes.get(index) else {
                    visit(stored)?;
                    continue;
                };
                if prefix > self.last.len() {
                    return Err(Error::corrupt("a prefix is longer than the value before it"));
                }
                self.last.truncate(prefix);
                self.last.extend_from_slice(stored);
                visit(&self.last)?;
            }
        }
        Ok(())
    }
}

/// Appends `values` as DELTA_LENGTH_BYTE_ARRAY.
pub(crate) fn encode_lengths(values: &[&[u8]], out: &mut Vec<u8>) {
    let lengths: Vec<i64> = values.iter().map(|value| value.len() as i64).collect();
    delta_binary_packed::encode(&lengths, 32, out);
    values.iter().for_each(|value| out.extend_from_slice(value));
}

/// Appends `values` as DELTA_BYTE_ARRAY.
pub(crate) fn encode_prefixes(values: &[&[u8]], out: &mut Vec<u8>) {
    let mut last: &[u8] = &[];
    let split = values.iter().map(|&value| {
        let shared = last.iter().zip(value).take_while(|(a, b)| a == b).count();
        last = value;
        (shared as i64, &value[shared..])
    });
    let (prefixes, suffixes): (Vec<i64>, Vec<&[u8]>) = split.unzip();
    delta_binary_packed::encode(&prefixes, 32, out);
    encode_lengths(&suffixes, out);
}
