//! The processor's caches: how much of them a device can count on, and asking for lines.

use std::sync::LazyLock;

pub(crate) const CACHE_LINE: usize = 64;

/// Tiles of less are slower even where the second level is smaller: the third is then a fast one.
const LEAST_NEAR_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct Caches {
    /// The other ranks on this machine, which are taken to have as many threads.
    pub(crate) other_ranks: usize,
    /// For tests: the steps of every pass, and the size of every cache.
    pub(crate) forced: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
struct Cache {
    level: u32,
    bytes: usize,
    /// The hardware threads that share one.
    sharers: usize,
}

static CACHES: LazyLock<Vec<Cache>> = LazyLock::new(list);

impl Caches {
    /// What one thread's tiles may fill.
    pub(crate) fn near_bytes(&self) -> usize {
        let second = CACHES.iter().find(|cache| cache.level == 2);
        let own = second.map_or(0, |cache| cache.bytes / cache.sharers.max(2));
        self.forced.map_or(own.max(LEAST_NEAR_BYTES), |(_, bytes)| bytes)
    }

    /// The share of the last level that a rank of so many threads has.
    pub(crate) fn last_level_bytes(&self, threads: usize) -> usize {
        let largest = CACHES.iter().max_by_key(|cache| cache.bytes);
        let (bytes, sharers) =
            largest.map_or((32 << 20, usize::MAX), |cache| (cache.bytes, cache.sharers));
        let ranks = self.other_ranks + 1;
        self.forced.map_or(bytes * (threads * ranks).div_ceil(sharers) / ranks, |(_, near)| near)
    }
}

#[cfg(target_arch = "x86_64")]
fn list() -> Vec<Cache> {
    use std::arch::x86_64::__cpuid_count;
    // Intel and AMD list their caches in one format, under different leaves.
    let leaves = [4, 0x8000_001d]
        .into_iter()
        .filter(|leaf| __cpuid_count(leaf & 0x8000_0000, 0).eax >= *leaf);
    let caches = leaves.flat_map(|leaf| (0..8).map(move |number| __cpuid_count(leaf, number)));
    let caches = caches.filter(|cache| cache.eax & 0x1f != 0).map(|cache| {
        let counts = [cache.ebx >> 22, cache.ebx >> 12 & 0x3ff, cache.ebx & 0xfff, cache.ecx];
        Cache {
            level: cache.eax >> 5 & 7,
            bytes: counts.iter().map(|&count| count as usize + 1).product(),
            sharers: (cache.eax >> 14 & 0xfff) as usize + 1,
        }
    });
    caches.collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn list() -> Vec<Cache> {
    Vec::new()
}

/// Asks for so many `bytes` to be brought to the cache of `LEVEL` 1 or 2.
#[inline(always)]
#[allow(unused_variables)]
pub(crate) fn prefetch<const LEVEL: u32>(from: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let at = from.wrapping_add(line * CACHE_LINE).cast();
        // SAFETY: every x86-64 has this, and it never faults, whatever the address.
        unsafe {
            if LEVEL == 1 {
                _mm_prefetch::<_MM_HINT_T0>(at)
            } else {
                _mm_prefetch::<_MM_HINT_T1>(at)
            }
        }
    }
}
