//! Parquet stores no value for a null, and Arrow has a slot for each. This bridges the two.

use arrow_buffer::NullBuffer;

use crate::kernel;

/// Moves `values`, one for each valid slot of `nulls`, to their slots, and zeroes the others. A
/// value is `stride` elements. It works from the back, so nothing is overwritten before it moves.
pub(crate) fn spread<T: Copy + Default>(values: &mut Vec<T>, stride: usize, nulls: &NullBuffer) {
    let mut unmoved = nulls.len() - nulls.null_count();
    values.resize(nulls.len() * stride, T::default());
    if stride > 1 {
        for slot in (0..nulls.len()).rev() {
            if nulls.is_valid(slot) {
                unmoved -= 1;
                values.copy_within(unmoved * stride..(unmoved + 1) * stride, slot * stride);
            } else {
                values[slot * stride..][..stride].fill(T::default());
            }
        }
        return;
    }
    let words: Vec<u64> =
        nulls.inner().bit_chunks().iter_padded().take(nulls.len().div_ceil(64)).collect();
    kernel::vectorized(
        #[inline(always)]
        || {
            let mut lifted = [T::default(); 64];
            for (index, mut word) in words.into_iter().enumerate().rev() {
                let slots = index * 64..values.len().min(index * 64 + 64);
                if unmoved == slots.end {
                    break;
                }
                let valid = word.count_ones() as usize;
                unmoved -= valid;
                if valid == slots.len() {
                    values.copy_within(unmoved..unmoved + valid, slots.start);
                    continue;
                }
                lifted[..valid].copy_from_slice(&values[unmoved..unmoved + valid]);
                let slots = &mut values[slots];
                slots.fill(T::default());
                for &value in &lifted[..valid] {
                    slots[word.trailing_zeros() as usize] = value;
                    word &= word - 1;
                }
            }
        },
    )
}
