//! Unpacks groups of eight bit-packed values.

use crate::encoding::bitpack;

/// Unpacks values of one width, up to 32 bits.
#[derive(Clone, Copy)]
pub(crate) struct Unpacker {
    width: usize,
    /// Set only where the processor has AVX2 and the width suits it.
    #[cfg(target_arch = "x86_64")]
    avx2: bool,
}

/// Runs `work` as [`vectorized`](super::vectorized) does, with the best unpacker for `width`.
#[inline(always)]
pub(crate) fn with_unpacker<R>(width: usize, work: impl FnOnce(Unpacker) -> R) -> R {
    let unpacker = Unpacker {
        width,
        #[cfg(target_arch = "x86_64")]
        avx2: super::has_avx2() && width <= avx2::MAX_WIDTH,
    };
    super::vectorized(
        #[inline(always)]
        || work(unpacker),
    )
}

impl Unpacker {
    /// Fills `groups` from `packed`, reading zeros past its end.
    #[inline(always)]
    pub fn unpack(self, packed: &[u8], groups: &mut [[u32; 8]]) {
        #[cfg(target_arch = "x86_64")]
        if self.avx2 {
            // SAFETY: `avx2` is set only after the feature was detected.
            return unsafe { avx2::unpack(packed, self.width, groups) };
        }
        portable(packed, self.width, groups)
    }
}

fn portable(packed: &[u8], width: usize, groups: &mut [[u32; 8]]) {
    for (index, group) in groups.iter_mut().enumerate() {
        let bytes: [u8; 40] = bitpack::padded(packed, index * width);
        *group = std::array::from_fn(|lane| bitpack::get(&bytes, width.min(32), lane) as u32);
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use crate::encoding::bitpack;

    /// A value may start at bit 7 of a byte, and must end within four bytes.
    pub const MAX_WIDTH: usize = 25;

    /// For each width and lane: which four bytes hold its value, and the bit that it starts at.
    /// Shuffles stay within 16 bytes, so the upper four lanes count from byte `width / 2`.
    static LAYOUTS: [[[u32; 8]; 2]; MAX_WIDTH + 1] = {
        let mut layouts = [[[0; 8]; 2]; MAX_WIDTH + 1];
        let mut index = 0;
        while index < layouts.len() * 8 {
            let (width, lane) = (index / 8, index % 8);
            let bit = (lane * width - lane / 4 * (width / 2 * 8)) as u32;
            layouts[width][0][lane] = bit / 8 * 0x0101_0101 + 0x0302_0100;
            layouts[width][1][lane] = bit % 8;
            index += 1;
        }
        layouts
    };

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn unpack(packed: &[u8], width: usize, groups: &mut [[u32; 8]]) {
        let [shuffle, shifts]: [__m256i; 2] = cast(LAYOUTS[width]);
        let mask = _mm256_set1_epi32((1 << width) - 1);
        let half = width / 2;
        let group_at = |bytes: &[u8; 32]| -> [u32; 8] {
            // SAFETY: `half` is at most 12, so both loads of 16 bytes lie within the 32.
            let halves = unsafe {
                _mm256_loadu2_m128i(bytes.as_ptr().add(half).cast(), bytes.as_ptr().cast())
            };
            let lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(halves, shuffle), shifts);
            cast(_mm256_and_si256(lanes, mask))
        };
        for (index, group) in groups.iter_mut().enumerate() {
            let start = index * width;
            *group = match packed.get(start..start + 32).and_then(<[u8]>::first_chunk) {
                Some(bytes) => group_at(bytes),
                None => group_at(&bitpack::padded(packed, start)),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_its_twin(packed: Vec<u8>, width in 0..=32usize, count in 0..20usize) {
            let (mut fast, mut twin) = (vec![[7; 8]; count], vec![[9; 8]; count]);
            with_unpacker(width, |unpacker| unpacker.unpack(&packed, &mut fast));
            portable(&packed, width, &mut twin);
            prop_assert_eq!(&fast, &twin);
            for (index, &value) in twin.as_flattened().iter().enumerate() {
                prop_assert_eq!(u64::from(value), bitpack::get(&packed, width, index));
            }
        }
    }
}
