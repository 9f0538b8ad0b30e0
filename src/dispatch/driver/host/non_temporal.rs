//! Stores that bypass the cache, and so do not read their lines first.

use super::caches::CACHE_LINE;
use super::isa::ByIsa;

/// Copies so many whole lines to an aligned target.
type Lines = unsafe fn(*const u8, *mut u8, usize);

/// Its stores are ordered before whatever follows its end.
pub(crate) struct NonTemporal(Lines);

impl NonTemporal {
    pub(crate) const EXISTS: bool = cfg!(target_arch = "x86_64");

    pub(crate) fn new() -> Self {
        Self(LINES.best())
    }

    /// Lines of the target that it fills only in part get plain stores.
    ///
    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    #[inline]
    pub(crate) unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) {
        let head = to.align_offset(CACHE_LINE).min(bytes);
        let lines = (bytes - head) / CACHE_LINE;
        let tail = head + lines * CACHE_LINE;
        // SAFETY: the three parts make up the caller's range, and the processor has the instructions.
        unsafe {
            if head > 0 || tail < bytes {
                to.copy_from_nonoverlapping(from, head);
                to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
            }
            (self.0)(from.add(head), to.add(head), lines);
        }
    }
}

impl Drop for NonTemporal {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has this.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// A line that is written by one store leaves the core sooner than one that is written by four.
#[cfg(target_arch = "x86_64")]
const LINES: ByIsa<Lines> = {
    use std::arch::x86_64::*;

    macro_rules! lines {
        ($feature:literal, $width:literal, $load:ident, $store:ident) => {{
            #[target_feature(enable = $feature)]
            unsafe fn lines(from: *const u8, to: *mut u8, count: usize) {
                for offset in (0..count * CACHE_LINE / $width).map(|vector| vector * $width) {
                    // SAFETY: passed on to the caller.
                    unsafe { $store(to.add(offset).cast(), $load(from.add(offset).cast())) };
                }
            }
            lines
        }};
    }
    ByIsa([
        lines!("sse2", 16, _mm_loadu_si128, _mm_stream_si128),
        lines!("avx", 32, _mm256_loadu_si256, _mm256_stream_si256),
        lines!("avx512f", 64, _mm512_loadu_si512, _mm512_stream_si512),
    ])
};

#[cfg(not(target_arch = "x86_64"))]
const LINES: ByIsa<Lines> =
    // SAFETY: passed on to the caller.
    ByIsa(
        [|from, to, count| unsafe { to.copy_from_nonoverlapping(from, count * CACHE_LINE) }; 3],
    );
