//! Chooses the boxes that groups take of a range, and their order. The numbers suit an H100.

use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::layout::AXES;

const LAST: usize = AXES - 1;

/// Rows of 2^6 first: four such rows share most of the neighbours that they read.
const WIDEST_ROW: u32 = 6;

/// Shaders count the threads of a flat range in 31 bits, with some to spare.
const LARGEST_FLAT: usize = 1 << 30;

/// A thread takes at most 2^2 cells. It finds its index once, and its cache has most of what the
/// next cell reads.
const MOST_TURNS: u32 = 2;

/// It does so only while this many threads remain, which fill a large GPU twice.
const LEAST_THREADS: usize = 1 << 19;

/// And only with so many cells from one turn to the next, or a subgroup's loads would lie apart.
const LEAST_SLICE: usize = 32;

/// A cache holds a few slices of this many cells, as a stencil needs.
const CACHED_SLICE: usize = 1 << 18;

/// A band reads its neighbours' cells again, which would outweigh the gain of a thinner one.
const THINNEST_BAND: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Boxes {
    /// A group's threads span two to the power of this along each axis.
    pub(super) spans: [u32; AXES],
    /// Boxes would stand out too far, so threads are numbered through, and each is a box of its own.
    pub(super) is_flat: bool,
    /// Each thread takes two to the power of this many cells along the marching axis.
    pub(super) turns: u32,
    /// The range is cut into bands across this axis, which are taken one after another.
    pub(super) banded: usize,
    /// The boxes of one band along each axis. They are taken in row-major order.
    pub(super) in_a_band: [usize; AXES],
}

impl Boxes {
    /// One for each cell.
    pub(super) fn cells(counts: [usize; AXES]) -> Self {
        Self { spans: [0; AXES], is_flat: false, turns: 0, banded: LAST, in_a_band: counts }
    }

    /// For a range with these `counts`, whose shader can loop along the `marching` axis. Also gives
    /// the number of groups.
    pub(super) fn new(counts: [usize; AXES], marching: Option<usize>) -> (Self, usize) {
        let cells = counts.iter().product::<usize>();
        let mut spans = spans(counts);
        let threads = (0..AXES).map(|axis| boxes_along(counts[axis], spans[axis]));
        let threads = threads.fold(GROUP_THREADS, usize::saturating_mul);
        // The shader for one axis has no flat form, which would gain nothing.
        let is_flat = cells > counts[LAST] && cells <= LARGEST_FLAT && threads > cells + cells / 8;
        if is_flat {
            spans = [0; AXES];
        }
        let mut extents = spans;
        let mut turns = 0;
        if let Some(axis) = marching.filter(|&axis| cells >= LEAST_SLICE * counts[axis]) {
            let most = (cells / LEAST_THREADS).min(counts[axis] >> spans[axis]);
            turns = most.max(1).ilog2().min(MOST_TURNS);
            extents[axis] += turns;
        }
        let mut in_a_band = std::array::from_fn(|axis| boxes_along(counts[axis], extents[axis]));
        let (banded, bands) = bands(counts, in_a_band);
        let across = in_a_band[banded];
        in_a_band[banded] = across.div_ceil(bands);
        let boxes = in_a_band.iter().product::<usize>() * across.div_ceil(in_a_band[banded]);
        let groups = if is_flat { boxes.div_ceil(GROUP_THREADS) } else { boxes };
        (Self { spans, is_flat, turns, banded, in_a_band }, groups)
    }
}

/// Those of `2^span` cells that cover `count`, with no division.
fn boxes_along(count: usize, span: u32) -> usize {
    (count + (1 << span) - 1) >> span
}

fn spans(counts: [usize; AXES]) -> [u32; AXES] {
    let mut spans = [0; AXES];
    let mut spare = GROUP_THREADS.ilog2();
    for axis in (0..AXES).rev() {
        let widest = if axis == LAST { WIDEST_ROW } else { spare };
        spans[axis] = counts[axis].next_power_of_two().ilog2().min(widest);
        spare -= spans[axis];
    }
    spans[LAST] += spare;
    spans
}

/// The axis to cut and the number of bands, so that a slice across the slowest axis with several
/// `boxes` is still cached when the next slice reads it.
fn bands(counts: [usize; AXES], boxes: [usize; AXES]) -> (usize, usize) {
    let Some(slowest) = (0..LAST).find(|&axis| boxes[axis] > 1) else { return (LAST, 1) };
    let slice: usize = counts[slowest + 1..].iter().product();
    let longest = (slowest + 1..AXES).rev().max_by_key(|&axis| counts[axis]).unwrap_or(LAST);
    (longest, (slice / CACHED_SLICE).min(counts[longest] / THINNEST_BAND).max(1))
}
