//! Builds a bitmap from pieces of any length, with no branch.

use arrow_buffer::BooleanBuffer;

/// The most bits of one piece.
pub(crate) const PIECE_BITS: usize = 56;

pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    length: usize,
    /// The bits of the last byte, while it is not full.
    partial: u64,
}

impl BitWriter {
    /// It takes no more than `capacity` bits.
    #[inline(always)]
    pub fn new(capacity: usize) -> Self {
        Self { bytes: vec![0; capacity / 8 + 8], length: 0, partial: 0 }
    }

    /// `bits` has none set above its first `count`.
    #[inline(always)]
    pub fn push(&mut self, bits: u64, count: usize) {
        let (byte, used) = (self.length / 8, self.length % 8);
        let word = self.partial | bits << used;
        self.bytes[byte..byte + 8].copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((used + count) / 8 * 8);
        self.length += count;
    }

    #[inline(always)]
    pub fn finish(self) -> BooleanBuffer {
        BooleanBuffer::new(self.bytes.into(), 0, self.length)
    }
}
