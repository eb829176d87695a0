//! Looks up dictionary indices.

use arrow_buffer::ArrowNativeType;

use super::cpu::Cpu;

/// Appends the entry of `dictionary` for each index. If one is out of range, appends nothing and
/// returns `None`.
#[inline]
pub(crate) fn gather<T: ArrowNativeType>(
    dictionary: &[T],
    indices: &[u32],
    out: &mut Vec<T>,
) -> Option<()> {
    gather_on(Cpu::get(), dictionary, indices, out)
}

#[inline]
fn gather_on<T: ArrowNativeType>(
    cpu: Cpu,
    dictionary: &[T],
    mut indices: &[u32],
    out: &mut Vec<T>,
) -> Option<()> {
    // One vector pass here takes the place of a branch for every value.
    let highest = cpu.run(
        #[inline(always)]
        || indices.iter().fold(0, |highest, &index| highest.max(index)),
    );
    if highest as usize >= dictionary.len() && !indices.is_empty() {
        return None;
    }
    out.reserve(indices.len());
    #[cfg(target_arch = "x86_64")]
    if cpu.avx2 && matches!(size_of::<T>(), 4 | 8 | 16) {
        let blocks;
        (blocks, indices) = indices.as_chunks();
        // SAFETY: the features are there, each index is within the dictionary, and `out` has room
        // for the values, which the kernels write all of.
        unsafe {
            let to = out.as_mut_ptr().add(out.len());
            if cpu.avx512 && size_of_val(dictionary) <= x86::SMALL_BYTES {
                x86::permute(dictionary, blocks, to);
            } else {
                x86::load(dictionary, blocks, to);
            }
            out.set_len(out.len() + blocks.as_flattened().len());
        }
    }
    // SAFETY: no index is above `highest`, which is within the dictionary.
    out.extend(indices.iter().map(|&index| unsafe { *dictionary.get_unchecked(index as usize) }));
    Some(())
}

/// Both kernels need `T` of 4, 8 or 16 bytes, indices within the dictionary, and room at `to`.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use arrow_buffer::{ArrowNativeType, ToByteSlice};
    use bytemuck::cast;

    use crate::encoding::bitpack::padded;
    use crate::kernel::cpu::vector;

    /// Two registers.
    pub const SMALL_BYTES: usize = 128;

    /// Waiting for the output's cache lines is the main cost, and wide stores wait for more at once.
    #[target_feature(enable = "avx2")]
    pub unsafe fn load<T>(dictionary: &[T], blocks: &[[u32; 16]], to: *mut T) {
        for (number, indices) in blocks.as_flattened().chunks_exact(32 / size_of::<T>()).enumerate()
        {
            // SAFETY: the caller's promises.
            unsafe {
                let entry = |lane: usize| dictionary.as_ptr().add(indices[lane] as usize);
                let values: __m256i = match size_of::<T>() {
                    16 => _mm256_loadu2_m128i(entry(1).cast(), entry(0).cast()),
                    8 => cast::<[u64; 4], _>(std::array::from_fn(|it| {
                        entry(it).cast::<u64>().read_unaligned()
                    })),
                    _ => cast::<[u32; 8], _>(std::array::from_fn(|it| {
                        entry(it).cast::<u32>().read_unaligned()
                    })),
                };
                _mm256_storeu_si256(to.cast::<__m256i>().add(number), values);
            }
        }
    }

    /// For a dictionary that fits two registers, taken as 32 words.
    #[target_feature(enable = "avx512f")]
    pub unsafe fn permute<T: ArrowNativeType>(dictionary: &[T], blocks: &[[u32; 16]], to: *mut T) {
        let [low, high] =
            [0, 64].map(|start| vector(cast(padded::<64>(dictionary.to_byte_slice(), start))));
        let words = size_of::<T>() / 4;
        let lanes =
            |value: &dyn Fn(usize) -> usize| vector(std::array::from_fn(|it| value(it) as u32));
        let word_in_entry = lanes(&|lane| lane % words);
        let owners = [0, 1, 2, 3].map(|part| lanes(&|lane| (16 * part + lane) / words));
        for (block, &indices) in blocks.iter().enumerate() {
            let first_words =
                _mm512_sll_epi32(vector(indices), _mm_cvtsi32_si128(words.ilog2() as i32));
            for (part, &owners) in owners[..words].iter().enumerate() {
                let wanted =
                    _mm512_or_si512(_mm512_permutexvar_epi32(owners, first_words), word_in_entry);
                let values = _mm512_permutex2var_epi32(low, wanted, high);
                // SAFETY: the caller's promise of room.
                unsafe {
                    _mm512_storeu_si512(to.cast::<__m512i>().add(block * words + part), values)
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn check<T: ArrowNativeType>(dictionary: &[T], indices: &[u32]) {
        let twin: Option<Vec<T>> =
            indices.iter().map(|&it| dictionary.get(it as usize).copied()).collect();
        for cpu in Cpu::each() {
            let mut fast = vec![T::default()];
            let fast = gather_on(cpu, dictionary, indices, &mut fast).map(|()| fast.split_off(1));
            assert_eq!(fast, twin, "{cpu:?}");
        }
    }

    proptest! {
        #[test]
        fn agrees_with_its_twin(entries in vec(any::<u128>(), 1..40), draws in vec(0..1003u32, 0..70)) {
            let indices = Vec::from_iter(draws.iter().map(|it| it * entries.len() as u32 / 1000));
            check(&entries, &indices);
            check(&Vec::from_iter(entries.iter().map(|&it| it as u64)), &indices);
            check(&Vec::from_iter(entries.iter().map(|&it| it as u32)), &indices);
            check(&Vec::from_iter(entries.iter().map(|&it| it as u8)), &indices);
        }
    }
}
