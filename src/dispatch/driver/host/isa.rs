//! The vector instructions of the processor, found at run time so that users need no flags.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Isa {
    Baseline,
    Avx2,
    Avx512,
}

static FOUND: LazyLock<Isa> = LazyLock::new(Isa::detect);

/// The position of the highest level that may be used.
static LIMIT: AtomicU8 = AtomicU8::new(Isa::Avx512 as u8);

impl Isa {
    pub(crate) fn best() -> Self {
        let level = (*FOUND as u8).min(LIMIT.load(Relaxed));
        [Self::Baseline, Self::Avx2, Self::Avx512][usize::from(level)]
    }

    /// Keeps the whole process to this `level` or below, and tells whether the processor has it.
    pub(crate) fn limit_to(level: u8) -> bool {
        LIMIT.store(level, Relaxed);
        *FOUND as u8 >= level
    }

    fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi2") {
                let wide =
                    has!("avx512f") && has!("avx512dq") && has!("avx512vl") && has!("avx512bw");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}

/// A function, compiled for each [`Isa`].
#[derive(Clone, Copy)]
pub(crate) struct ByIsa<F>(pub(crate) [F; 3]);

impl<F: Copy> ByIsa<F> {
    /// The copy for the best instructions that the processor has.
    pub(crate) fn best(&self) -> F {
        self.0[Isa::best() as usize]
    }
}

/// Defines `$name()`, which gives a copy of an always-inlined function for each [`Isa`].
///
/// Rust never fuses or reorders float arithmetic, so all copies give the same bits. References are
/// arguments of the copies themselves, which tells the optimiser that they alias nothing. `with HAS_AVX` gives the function one more
/// constant, which is true in the copies that have AVX2 and FMA.
macro_rules! multiversion {
    ($(#[$each:meta])* $visibility:vis fn $name:ident[$($generics:tt)*]($($argument:ident: $Type:ty),*) = $function:ident[$($names:tt)*] $(with $avx:ident)?;) => {
        $visibility const fn $name<$($generics)*>() -> $crate::dispatch::driver::host::isa::ByIsa<unsafe fn($($Type),*)> {
            use $crate::dispatch::driver::host::isa::ByIsa;

            $(#[$each])*
            fn baseline<$($generics)*>($($argument: $Type),*) {
                $(const $avx: bool = false;)?
                $function::<$($names)* $(, $avx)?>($($argument),*)
            }

            // A debug build is slow anyway, and compiles three times as fast with one copy.
            #[cfg(any(debug_assertions, not(target_arch = "x86_64")))]
            return ByIsa([baseline::<$($names)*>; 3]);

            #[cfg(all(not(debug_assertions), target_arch = "x86_64"))]
            {
                #[target_feature(enable = "avx2,fma,bmi2")]
                $(#[$each])*
                fn avx2<$($generics)*>($($argument: $Type),*) {
                    $(const $avx: bool = true;)?
                    $function::<$($names)* $(, $avx)?>($($argument),*)
                }

                #[target_feature(enable = "avx2,fma,bmi2,avx512f,avx512dq,avx512vl,avx512bw")]
                $(#[$each])*
                fn avx512<$($generics)*>($($argument: $Type),*) {
                    $(const $avx: bool = true;)?
                    $function::<$($names)* $(, $avx)?>($($argument),*)
                }

                ByIsa([baseline::<$($names)*>, avx2::<$($names)*>, avx512::<$($names)*>])
            }
        }
    };
}

pub(crate) use multiversion;
