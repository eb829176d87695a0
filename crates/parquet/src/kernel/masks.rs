//! Levels as bitmaps, so that nested columns are put together 64 entries at a time.

use arrow_buffer::BooleanBuffer;

use super::cpu::Cpu;
use crate::encoding::bit_writer::BitWriter;
use crate::encoding::bitpack::{bits_of, padded};

/// A bit for each of `levels`, set if it is `least` or more. Bits past the last are clear.
pub(crate) fn at_least(levels: &[u8], least: u8) -> Vec<u64> {
    at_least_on(Cpu::get(), levels, least)
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused))]
fn at_least_on(cpu: Cpu, levels: &[u8], least: u8) -> Vec<u64> {
    let portable = |block: &[u8; 64]| {
        let flags = block.map(|level| u8::from(level >= least));
        u64::from_le_bytes(std::array::from_fn(|byte| bits_of(flags.as_chunks().0[byte])))
    };
    let (blocks, rest) = levels.as_chunks();
    let mut words = Vec::with_capacity(blocks.len() + 1);
    #[cfg(target_arch = "x86_64")]
    if cpu.avx2 {
        // SAFETY: the features are there.
        unsafe { x86::at_least(blocks, least, &mut words) };
    }
    words.extend(blocks[words.len()..].iter().map(portable));
    words.extend((!rest.is_empty()).then(|| portable(&padded(rest, 0)) & ((1 << rest.len()) - 1)));
    words
}

/// Those of `bits` whose bit in `mask` is set.
pub(crate) fn extract(bits: &[u64], mask: &[u64]) -> BooleanBuffer {
    extract_on(Cpu::get(), bits, mask)
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused))]
fn extract_on(cpu: Cpu, bits: &[u64], mask: &[u64]) -> BooleanBuffer {
    let from_word = |bits: u64, mut mask: u64| {
        #[cfg(target_arch = "x86_64")]
        if cpu.avx2 {
            // SAFETY: that flag stands for BMI2 as well.
            return unsafe { std::arch::x86_64::_pext_u64(bits, mask) };
        }
        (0..mask.count_ones()).fold(0, |kept, place| {
            let bit = bits >> mask.trailing_zeros() & 1;
            mask &= mask - 1;
            kept | bit << place
        })
    };
    cpu.run(
        #[inline(always)]
        || {
            let mut out = BitWriter::new(mask.len() * 64);
            for (&bits, &mask) in bits.iter().zip(mask) {
                let (kept, count) = (from_word(bits, mask), mask.count_ones() as usize);
                out.push(kept & u64::from(u32::MAX), count.min(32));
                out.push(kept >> 32, count.saturating_sub(32));
            }
            out.finish()
        },
    )
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx2")]
    pub fn at_least(blocks: &[[u8; 64]], least: u8, words: &mut Vec<u64>) {
        let least = _mm256_set1_epi8(least as i8);
        let mask = |levels| {
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_max_epu8(levels, least), levels)) as u32
        };
        for &block in blocks {
            let [low, high]: [__m256i; 2] = bytemuck::cast(block);
            words.push(u64::from(mask(low)) | u64::from(mask(high)) << 32);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agree_with_their_twins(levels in vec(any::<u8>(), 0..300), slot: u8, defined: u8) {
            let twin: BooleanBuffer = levels.iter().filter(|&&it| it >= slot).map(|&it| it >= defined).collect();
            for cpu in Cpu::each() {
                let [bits, mask] = [defined, slot].map(|least| at_least_on(cpu, &levels, least));
                prop_assert_eq!(&extract_on(cpu, &bits, &mask), &twin);
            }
        }
    }
}
