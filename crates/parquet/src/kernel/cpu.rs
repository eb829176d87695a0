//! Which instructions this processor has.

use std::sync::LazyLock;

/// A flag is set only if its instructions were detected, which is what the kernels' safety rests on.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(super) struct Cpu {
    /// With BMI1, BMI2 and POPCNT.
    pub avx2: bool,
    /// F, BW and VBMI, and `avx2`. The first processors with AVX-512 lack VBMI, and scan faster
    /// with AVX2 alone, so they get no 512-bit kernel at all.
    pub avx512: bool,
}

/// `LAKEBED_SIMD` holds the kernels to `avx2` or to `none`, so that those can be measured anywhere.
static CPU: LazyLock<Cpu> = LazyLock::new(|| match std::env::var("LAKEBED_SIMD").as_deref() {
    Ok("none") => Cpu::default(),
    Ok("avx2") => Cpu { avx512: false, ..Cpu::detect() },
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
        Self { avx2, avx512: avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512vbmi") }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Self {
        Self::default()
    }

    /// This processor, and each lesser one that it can stand in for.
    #[cfg(test)]
    pub fn each() -> [Self; 3] {
        [Self::detect(), Self { avx512: false, ..Self::detect() }, Self::default()]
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
