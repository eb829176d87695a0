//! Sixteen bytes that stand for a sort key in most comparisons.

use arrow_row::Rows;

pub(super) type Prefix = [u64; 2];

/// How many leading bytes of the keys are looked at.
const WINDOW: usize = 64;

/// Picks the first bytes in which some keys differ. Most of a key's bytes are the same in all:
/// null flags, and the high bytes of numbers.
pub(super) struct Picker {
    positions: Vec<usize>,
    /// Whether keys with equal prefixes are equal.
    pub is_exact: bool,
}

impl Picker {
    pub fn new(batches: &[Rows]) -> Self {
        let keys = || batches.iter().flat_map(Rows::iter).map(|key| key.data());
        let first: [u8; WINDOW] = keys().next().map_or([0; WINDOW], padded);
        let (mut differs, mut longest) = ([0; WINDOW], 0);
        for key in keys() {
            longest = longest.max(key.len());
            let key: [u8; WINDOW] = padded(key);
            differs = std::array::from_fn(|at| differs[at] | (key[at] ^ first[at]));
        }
        let mut positions: Vec<_> = (0..WINDOW).filter(|&at| differs[at] != 0).collect();
        let is_exact = longest <= WINDOW && positions.len() <= size_of::<Prefix>();
        positions.truncate(size_of::<Prefix>());
        Self { positions, is_exact }
    }

    pub fn pick(&self, key: &[u8]) -> Prefix {
        let mut picked = [0; size_of::<Prefix>()];
        for (byte, &at) in picked.iter_mut().zip(&self.positions) {
            *byte = key.get(at).copied().unwrap_or(0);
        }
        leading(&picked)
    }
}

/// The first bytes, as numbers that compare alike.
pub(super) fn leading(key: &[u8]) -> Prefix {
    let prefix = u128::from_be_bytes(padded(key));
    [(prefix >> 64) as u64, prefix as u64]
}

/// No key is the start of another, so padding makes no two equal.
fn padded<const N: usize>(key: &[u8]) -> [u8; N] {
    let mut padded = [0; N];
    let length = key.len().min(N);
    padded[..length].copy_from_slice(&key[..length]);
    padded
}
