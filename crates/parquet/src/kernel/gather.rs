//! Looks up dictionary indices.

/// Appends the entry of `dictionary` for each index. If one is out of range, appends nothing and
/// returns `None`.
#[inline]
pub(crate) fn gather<T: Copy>(dictionary: &[T], indices: &[u32], out: &mut Vec<T>) -> Option<()> {
    super::vectorized(
        #[inline(always)]
        || {
            // One vector pass here takes the place of a branch for every value.
            let highest = indices.iter().fold(0, |highest, &index| highest.max(index));
            if highest as usize >= dictionary.len() && !indices.is_empty() {
                return None;
            }
            // SAFETY: no index is above `highest`, which is within the dictionary.
            out.extend(
                indices.iter().map(|&index| unsafe { *dictionary.get_unchecked(index as usize) }),
            );
            Some(())
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn agrees_with_its_twin(dictionary: Vec<u64>, indices in vec(0..40u32, 0..70)) {
            let twin: Option<Vec<u64>> =
                indices.iter().map(|&index| dictionary.get(index as usize).copied()).collect();
            let mut fast = Vec::new();
            prop_assert_eq!(super::gather(&dictionary, &indices, &mut fast).map(|()| fast), twin);
        }
    }
}
