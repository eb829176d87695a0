//! Parquet stores no value for a null, and Arrow has a slot for each. This bridges the two.

use arrow_buffer::{ArrowNativeType, NullBuffer};

use super::cpu::Cpu;

/// Puts `values`, one for each valid slot of `nulls`, in their slots, with zeros in the others. A
/// value is `stride` elements.
pub(crate) fn spread<T: ArrowNativeType>(
    values: Vec<T>,
    stride: usize,
    nulls: &NullBuffer,
) -> Vec<T> {
    spread_on(Cpu::get(), values, stride, nulls)
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused))]
fn spread_on<T: ArrowNativeType>(
    cpu: Cpu,
    mut values: Vec<T>,
    stride: usize,
    nulls: &NullBuffer,
) -> Vec<T> {
    #[cfg(target_arch = "x86_64")]
    if cpu.avx2 && stride == 1 && matches!(size_of::<T>(), 4 | 8 | 16) {
        let words =
            Vec::from_iter(nulls.inner().bit_chunks().iter_padded().take(nulls.len().div_ceil(64)));
        let valid: usize = cpu.run(
            #[inline(always)]
            || words.iter().map(|it| it.count_ones() as usize).sum(),
        );
        values.resize(valid + 64 / size_of::<T>(), T::default());
        let mut slots = Vec::with_capacity(words.len() * 64);
        // SAFETY: the features are there. `values` has one for each set bit and a vector more, and
        // `slots` has room for each bit, all of which the kernels write.
        unsafe {
            match cpu.avx512 {
                true => x86::expand(values.as_ptr(), &words, slots.as_mut_ptr()),
                false => x86::permute(values.as_ptr(), &words, slots.as_mut_ptr()),
            }
            slots.set_len(nulls.len());
        }
        return slots;
    }
    portable(&values, stride, nulls)
}

fn portable<T: Copy + Default>(values: &[T], stride: usize, nulls: &NullBuffer) -> Vec<T> {
    let mut slots = vec![T::default(); nulls.len() * stride];
    for (slot, value) in nulls.valid_indices().zip(values.chunks_exact(stride)) {
        match value {
            [value] => slots[slot] = *value,
            _ => slots[slot * stride..][..stride].copy_from_slice(value),
        }
    }
    slots
}

/// Both kernels take values of 4, 8 or 16 bytes as lanes of 4, and read a vector past the last.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// For values of 1, 2 and 4 lanes: each bit of a byte, repeated once for each lane.
    static WIDENED: [[u32; 256]; 3] = {
        let mut widened = [[0; 256]; 3];
        let mut at = 0;
        while at < 3 * 256 * 8 {
            let (size, bits, bit) = (at / 2048, at / 8 % 256, at % 8);
            widened[size][bits] |=
                ((bits as u32 >> bit & 1) * ((1 << (1 << size)) - 1)) << (bit << size);
            at += 1;
        }
        widened
    };

    /// For each mask of eight lanes: where each set one comes from, and -1 for the others.
    static SOURCES: [[i8; 8]; 256] = {
        let mut sources = [[-1; 8]; 256];
        let mut at = 0;
        while at < 256 * 8 {
            let (mask, lane) = (at / 8, at % 8);
            if mask >> lane & 1 == 1 {
                sources[mask][lane] = (mask & ((1 << lane) - 1)).count_ones() as i8;
            }
            at += 1;
        }
        sources
    };

    /// Calls `step` with each vector's mask of lanes, where its values are, and where they go.
    #[inline(always)]
    fn each_vector<T>(
        bytes: usize,
        mut from: *const T,
        words: &[u64],
        mut to: *mut T,
        step: impl Fn(u32, *const T, *mut T),
    ) {
        let (slots, lanes) = (bytes / size_of::<T>(), size_of::<T>() / 4);
        for word in words {
            for first in (0..64).step_by(slots) {
                let bits = (word >> first) as u32 & ((1 << slots) - 1);
                step(
                    if lanes == 1 { bits } else { WIDENED[lanes.ilog2() as usize][bits as usize] },
                    from,
                    to,
                );
                (from, to) =
                    (from.wrapping_add(bits.count_ones() as usize), to.wrapping_add(slots));
            }
        }
    }

    #[target_feature(enable = "avx512f,popcnt")]
    pub unsafe fn expand<T>(values: *const T, words: &[u64], slots: *mut T) {
        // SAFETY: the caller's promises.
        each_vector(64, values, words, slots, |mask, from, to| unsafe {
            _mm512_storeu_si512(
                to.cast(),
                _mm512_maskz_expand_epi32(mask as u16, _mm512_loadu_si512(from.cast())),
            );
        });
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub unsafe fn permute<T>(values: *const T, words: &[u64], slots: *mut T) {
        // SAFETY: the caller's promises.
        each_vector(32, values, words, slots, |mask, from, to| unsafe {
            let sources = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytemuck::cast(
                SOURCES[mask as u8 as usize],
            )));
            let moved = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from.cast()), sources);
            _mm256_storeu_si256(
                to.cast(),
                _mm256_andnot_si256(_mm256_srai_epi32::<31>(sources), moved),
            );
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn check<T: ArrowNativeType>(slots: Vec<Option<T>>, offset: usize) {
        let nulls = NullBuffer::from_iter(
            (0..offset).map(|_| true).chain(slots.iter().map(Option::is_some)),
        );
        let twin = Vec::from_iter(slots.iter().map(|it| it.unwrap_or_default()));
        for cpu in Cpu::each() {
            let values = slots.iter().flatten().copied().collect();
            assert_eq!(
                spread_on(cpu, values, 1, &nulls.slice(offset, slots.len())),
                twin,
                "{cpu:?}"
            );
        }
    }

    proptest! {
        #[test]
        fn agrees_with_its_twin(slots in vec(any::<Option<u128>>(), 0..200), offset in 0..70usize) {
            check(slots.iter().map(|it| it.map(|it| it as u16)).collect(), offset);
            check(slots.iter().map(|it| it.map(|it| it as u32)).collect(), offset);
            check(slots.iter().map(|it| it.map(|it| it as u64)).collect(), offset);
            check(slots, offset);
        }
    }
}
