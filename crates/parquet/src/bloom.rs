//! Split-block bloom filters, over the xxHash64 of PLAIN values without their lengths.

use bytes::Bytes;
use lakebed_core::Result;

use crate::format::{BloomFilterChoice, BloomFilterHeader};
use crate::thrift::{Cursor, Wire};

/// The format's multipliers, one for each word of a block.
const SALT: [u32; 8] = [
    0x47b6_137b,
    0x4497_4d91,
    0x8824_ad5b,
    0xa2b7_289d,
    0x7054_95c7,
    0x2df1_424b,
    0x9efc_4947,
    0x5c6b_fb31,
];
const BLOCK_BYTES: usize = 32;
const MAX_BYTES: usize = 128 << 20;

/// Enough for any header.
pub(crate) const HEADER_BYTES: u64 = 64;

pub(crate) fn hash(value: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, value)
}

/// The byte and the bit in it, for each of the eight bits of `hash` in a bitset of `bytes` bytes.
fn bits(hash: u64, bytes: usize) -> [(usize, u8); 8] {
    let block = (((hash >> 32) * (bytes / BLOCK_BYTES) as u64) >> 32) as usize;
    std::array::from_fn(|word| {
        let bit = ((hash as u32).wrapping_mul(SALT[word]) >> 27) as usize;
        (block * BLOCK_BYTES + word * 4 + bit / 8, 1 << (bit % 8))
    })
}

/// A filter with its header, sized to hold `hashes` with the given chance of a false positive.
pub(crate) fn build(mut hashes: Vec<u64>, false_positive_rate: f64) -> Result<Vec<u8>> {
    hashes.sort_unstable();
    hashes.dedup();
    let bytes = hashes.len() as f64 / -(1.0 - false_positive_rate.powf(1.0 / 8.0)).ln();
    // Some readers take only powers of two.
    let bytes = (bytes as usize).clamp(BLOCK_BYTES, MAX_BYTES).next_power_of_two();
    let mut filter = header(bytes as u32).to_bytes()?;
    let start = filter.len();
    filter.resize(start + bytes, 0);
    for (byte, bit) in hashes.into_iter().flat_map(|hash| bits(hash, bytes)) {
        filter[start + byte] |= bit;
    }
    Ok(filter)
}

fn header(num_bytes: u32) -> BloomFilterHeader {
    use BloomFilterChoice::Standard;
    BloomFilterHeader { num_bytes, algorithm: Standard, hash: Standard, compression: Standard }
}

/// Where the bitset lies in the filter that `bytes` start. `None` for a kind that we do not know.
pub(crate) fn bitset_range(bytes: &[u8]) -> Result<Option<std::ops::Range<usize>>> {
    let mut cursor = Cursor::new(bytes);
    let found = BloomFilterHeader::read(&mut cursor)?;
    let length = found.num_bytes as usize;
    let known =
        found == header(found.num_bytes) && length > 0 && length.is_multiple_of(BLOCK_BYTES);
    Ok(known.then(|| cursor.position()..cursor.position() + length))
}

/// `bitset` is the range that [`bitset_range`] gave.
pub(crate) fn may_contain(bitset: &Bytes, hash: u64) -> bool {
    bits(hash, bitset.len()).iter().all(|&(byte, bit)| bitset[byte] & bit != 0)
}
