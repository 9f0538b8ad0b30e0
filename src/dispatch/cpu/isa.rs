//! The vector instructions of the processor, found at run time so that users need no flags.

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) enum Isa {
    Baseline,
    Avx2,
    Avx512,
}

impl Isa {
    pub(crate) fn best() -> Self {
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

/// Defines `$name()`, which gives the best of several copies of an always-inlined function.
///
/// Rust never fuses or reorders float arithmetic, so all copies give the same bits. References are
/// arguments of the copies themselves, which tells the optimiser that they alias nothing.
macro_rules! multiversion {
    ($visibility:vis fn $name:ident[$($generics:tt)*]($($argument:ident: $Type:ty),*) = $function:ident[$($names:tt)*];) => {
        /// The copy may be called if `isa` is not above [`Isa::best`].
        $visibility fn $name<$($generics)*>(isa: Isa) -> unsafe fn($($Type),*) {
            fn baseline<$($generics)*>($($argument: $Type),*) {
                $function::<$($names)*>($($argument),*)
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi2")]
            fn avx2<$($generics)*>($($argument: $Type),*) {
                $function::<$($names)*>($($argument),*)
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi2,avx512f,avx512dq,avx512vl,avx512bw")]
            fn avx512<$($generics)*>($($argument: $Type),*) {
                $function::<$($names)*>($($argument),*)
            }
            // A debug build is slow anyway, and compiles three times as fast with one copy.
            if const { cfg!(debug_assertions) } {
                return baseline::<$($names)*>;
            }
            match isa {
                #[cfg(target_arch = "x86_64")]
                Isa::Avx512 => avx512::<$($names)*>,
                #[cfg(target_arch = "x86_64")]
                Isa::Avx2 => avx2::<$($names)*>,
                _ => baseline::<$($names)*>,
            }
        }
    };
}
pub(crate) use multiversion;
