//! The crate's only `unsafe`: small kernels behind safe functions, each tested against a safe twin.
#![allow(unsafe_code)]

mod gather;
mod unpack;
mod views;

pub(crate) use gather::gather;
pub(crate) use unpack::with_unpacker;
pub(crate) use views::{ViewBuilder, ViewDictionary};

/// Runs `work`, compiled for AVX2 if this processor has it. Mark the closure `#[inline(always)]`,
/// since only inlined code is compiled again.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has the features that the function is compiled for.
        return unsafe { with_avx2(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2,popcnt")]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}
