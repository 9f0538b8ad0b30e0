//! Cuts a range into tiles that share the work evenly and keep what is read again in cache.

use crate::dispatch::shape::parts::share;
use crate::layout::{AXES, Cells, Index, WideIndex};

/// What a tile may use of the caches near a core. With much less, short runs of rows defeat the
/// hardware's prefetching.
const CACHE_BYTES: usize = 1 << 19;

/// Cutting an axis into pieces this long leaves them within a few percent of each other.
const EVEN_ENOUGH: usize = 16;

/// The border of a tile is read twice, so one that is narrower loses more than it gains.
const NARROWEST: usize = 8;

/// Rows shorter than this are cut only when nothing else can be.
const LONG_ROW: usize = 1024;

const LAST: usize = AXES - 1;

/// Tiles are numbered in row-major order, and hold positions counted from 0.
pub(super) struct Tiling {
    shape: [usize; AXES],
    cuts: [usize; AXES],
    /// The extent of each tile but the last, if the user chose it.
    tile: Option<WideIndex>,
}

impl Tiling {
    pub(super) fn explicit(shape: [usize; AXES], tile: WideIndex) -> Self {
        let cuts = std::array::from_fn(|axis| shape[axis].div_ceil(tile[axis] as usize));
        Self { shape, cuts, tile: Some(tile) }
    }

    /// Tiles that fall into `parts` equal runs. If those are `slabs`, the runs are cut from the
    /// outer axes alone, as the memory was when it was first touched.
    ///
    /// `reused_bytes[axis]` is how much is held for each cell of a layer while the kernel moves
    /// along `axis`, or 0 if it reads no neighbour there.
    pub(super) fn automatic(
        shape: [usize; AXES],
        parts: usize,
        slabs: bool,
        reused_bytes: [usize; AXES],
    ) -> Self {
        let for_cache = cuts_for_cache(shape, reused_bytes);
        let parts = if slabs { parts } else { parts.div_ceil(for_cache.iter().product()) };
        let for_threads = cuts_for_parts(shape, parts, reused_bytes);
        let cuts = std::array::from_fn(|axis| {
            for_cache[axis].next_multiple_of(for_threads[axis]).min(shape[axis])
        });
        Self { shape, cuts, tile: None }
    }

    /// At least `parts` tiles where there are so many cells, each a stretch of the row-major order.
    pub(super) fn in_order(shape: [usize; AXES], mut parts: usize) -> Self {
        let cuts = shape.map(|extent| {
            let cuts = extent.min(parts);
            parts = parts.div_ceil(extent);
            cuts
        });
        Self { shape, cuts, tile: None }
    }

    /// The same with no cut across `axis`.
    pub(super) fn of_lines(shape: [usize; AXES], axis: usize, parts: usize) -> Self {
        let mut layer = shape;
        layer[axis] = 1;
        Self { shape, ..Self::in_order(layer, parts) }
    }

    pub(super) fn tiles(&self) -> usize {
        self.cuts.iter().product()
    }

    pub(super) fn tile(&self, mut number: usize) -> Cells {
        let mut begin = Index::splat(0);
        let mut end = Index::splat(1);
        for axis in (0..AXES).rev().filter(|&axis| self.shape[axis] > 1) {
            let extent = self.shape[axis];
            let cuts = self.cuts[axis];
            let piece = number % cuts;
            number /= cuts;
            let range = self.tile.map_or(share(extent, piece, cuts), |tile| {
                let width = tile[axis] as usize;
                piece * width..extent.min((piece + 1) * width)
            });
            (begin[axis], end[axis]) = (range.start as i64, range.end as i64);
        }
        Cells::between(begin, end)
    }
}

/// Narrows the layers across the outermost axis with neighbours until those fit in cache.
fn cuts_for_cache(shape: [usize; AXES], reused_bytes: [usize; AXES]) -> [usize; AXES] {
    let mut cuts = [1; AXES];
    let Some(marching) = (0..LAST).find(|&axis| reused_bytes[axis] > 0 && shape[axis] > 1) else {
        return cuts;
    };
    let mut room = CACHE_BYTES / reused_bytes[marching];
    for axis in (marching + 1..AXES).rev() {
        let narrowest = if axis == LAST { LONG_ROW } else { NARROWEST };
        let width = room.max(narrowest).min(shape[axis]);
        cuts[axis] = shape[axis].div_ceil(width);
        room /= width;
    }
    cuts
}

fn cuts_for_parts(
    shape: [usize; AXES],
    mut parts: usize,
    reused_bytes: [usize; AXES],
) -> [usize; AXES] {
    let mut cuts = [1; AXES];
    for axis in 0..LAST {
        let extent = shape[axis];
        let most = if reused_bytes[axis] > 0 { extent / NARROWEST } else { extent };
        let common = (1..=parts.min(most))
            .rev()
            .find(|n| parts.is_multiple_of(*n) && extent.is_multiple_of(*n));
        cuts[axis] = if extent >= EVEN_ENOUGH * parts { parts } else { common.unwrap_or(1) };
        parts /= cuts[axis];
    }
    let room = |axis: usize| shape[axis] / cuts[axis];
    let outer = (0..LAST).rev().max_by_key(|&axis| room(axis)).unwrap_or(0);
    let rows_are_better = room(LAST) >= LONG_ROW * parts || room(outer) < parts.min(room(LAST));
    cuts[if rows_are_better { LAST } else { outer }] *= parts;
    cuts
}
