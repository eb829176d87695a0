//! Which instructions this processor has.

use std::sync::LazyLock;

/// A flag is set only if its instructions were detected, which is what the kernels' safety rests on.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(super) struct Cpu {
    /// With BMI1, BMI2 and POPCNT.
    pub avx2: bool,
    /// The foundation set, and `avx2`.
    pub avx512: bool,
    /// Byte permutations, and `avx512`. The first processors with AVX-512 lack them.
    pub vbmi: bool,
}

/// `LAKEBED_SIMD` holds the kernels to `avx2` or to `none`, so that those can be measured anywhere.
static CPU: LazyLock<Cpu> = LazyLock::new(|| match std::env::var("LAKEBED_SIMD").as_deref() {
    Ok("none") => Cpu::default(),
    Ok("avx2") => Cpu { avx2: Cpu::detect().avx2, ..Cpu::default() },
    _ => Cpu::detect(),
});

impl Cpu {
    #[inline(always)]
    pub fn get() -> Self {
        *CPU
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
        let avx512 = avx2 && has!("avx512f");
        Self { avx2, avx512, vbmi: avx512 && has!("avx512bw") && has!("avx512vbmi") }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Self {
        Self::default()
    }

    /// This processor, and each lesser one that it can stand in for.
    #[cfg(test)]
    pub fn each() -> [Self; 4] {
        let (all, none) = (Self::detect(), Self::default());
        [all, Self { vbmi: false, ..all }, Self { avx2: all.avx2, ..none }, none]
    }

    /// Runs `work`, compiled for AVX2 if this processor has it.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.avx2 {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { with_avx2(work) };
        }
        work()
    }
}

/// Runs `work`, compiled for AVX2 if this processor has it. Mark the closure `#[inline(always)]`,
/// since only inlined code is compiled again.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Cpu::get().run(work)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn vector(lanes: [u32; 16]) -> std::arch::x86_64::__m512i {
    // SAFETY: both are 64 bytes of any value.
    unsafe { std::mem::transmute(lanes) }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn lanes(vector: std::arch::x86_64::__m512i) -> [u32; 16] {
    // SAFETY: both are 64 bytes of any value.
    unsafe { std::mem::transmute(vector) }
}
