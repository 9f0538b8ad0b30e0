//! Which cells of an array a launch may read, and what to say when it reads another.

use super::ghosts::EVERYWHERE;
use crate::error::{Error, error};
use crate::kernel::bounds::Bound;
use crate::kernel::reach::Read;
use crate::layout::{AXES, Cells, Index, Layers, Side, StridedBox, WideIndex};

/// No index of an array is as far from zero.
const FAR: i128 = 1 << 61;

/// A read that its guard refused.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub(crate) array: usize,
    pub(crate) index: WideIndex,
    /// The kernel's own index.
    pub(crate) at: WideIndex,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Guard {
    pub(crate) array: usize,
    pub(crate) name: &'static str,
    pub(crate) dimensions: usize,
    /// Some reads are not proved, so each is tested while the kernel runs.
    pub(crate) checked: bool,
    /// The reads are tested even though they are proved, to test the proof.
    pub(crate) is_audited: bool,
    stored: Cells,
    pub(crate) owned: Cells,
    /// The owned cells with the fresh layers of ghosts.
    pub(crate) readable: Cells,
    /// Beyond these lies a face with no wall.
    defined: Cells,
    /// Of the readable cells, the ones outside the owned cells on several axes are stale.
    pub(crate) lacks_corners: bool,
    /// How far from the kernel's own index a read may be.
    pub(crate) radius: WideIndex,
    /// For an array that teams write: the extents of a team's tile on the leading axes.
    pub(crate) tile: Vec<i64>,
    pub(crate) is_written: bool,
    /// Reads beyond the ends of the owned rows go to the other end, and not to the ghosts.
    pub(crate) wraps_rows: bool,
}

impl Guard {
    pub(crate) fn new(array: usize, name: &'static str, dimensions: usize, stored: Cells) -> Self {
        let owned = stored;
        let readable = stored;
        let radius = Index::splat(i64::MAX);
        Self {
            array,
            name,
            dimensions,
            checked: false,
            is_audited: false,
            stored,
            owned,
            readable,
            defined: EVERYWHERE,
            lacks_corners: false,
            radius,
            tile: Vec::new(),
            is_written: false,
            wraps_rows: false,
        }
    }

    /// Whether each read is tested while the kernel runs.
    pub(crate) fn is_tested(&self) -> bool {
        self.checked || self.is_audited
    }

    /// Allows only `owned` and the `fresh` layers around it.
    pub(crate) fn restrict(&mut self, owned: Cells, fresh: Layers) {
        self.owned = owned;
        self.readable = owned.grown_by_axis(fresh.depth).intersection(&self.stored);
        self.lacks_corners = fresh.lacks_corners();
    }

    /// Allows nothing outside `defined`.
    pub(crate) fn keep_within(&mut self, defined: Cells) {
        (self.readable, self.defined) = (self.readable.intersection(&defined), defined);
    }

    /// Allows a team only its own `tile` of `range`, on the leading axes.
    pub(crate) fn keep_to_tiles(&mut self, tile: &[i64], range: &StridedBox<AXES>) {
        self.tile = tile.to_vec();
        // The last tile ends with the range.
        for (axis, of_range) in (AXES - self.dimensions..).zip(AXES - tile.len()..AXES) {
            self.readable = self.readable.split(axis, range.end()[of_range]).0;
        }
    }

    /// A box that holds most cells that may be read, and none that may not.
    pub(crate) fn plainly_readable(&self) -> Cells {
        if self.lacks_corners { self.owned.intersection(&self.readable) } else { self.readable }
    }

    /// Whether the leading components of `index` are in the tile that begins `at`.
    #[inline(always)]
    pub(crate) fn is_in_tile(&self, index: &[i64], at: &[i64]) -> bool {
        let offsets = index.iter().zip(at).map(|(index, at)| index.wrapping_sub(*at) as u64);
        offsets.zip(&self.tile).all(|(offset, extent)| offset < *extent as u64)
    }

    fn is_own(&self, index: WideIndex, at: WideIndex) -> bool {
        self.is_in_tile(&index.0[AXES - self.dimensions..], &at.0[AXES - self.tile.len()..])
    }

    fn within_radius(&self, index: WideIndex, at: WideIndex) -> bool {
        (0..AXES).all(|axis| index[axis].abs_diff(at[axis]) <= self.radius[axis] as u64)
    }

    pub(crate) fn allows(&self, index: WideIndex, at: WideIndex) -> bool {
        self.readable.contains(index)
            && self.within_radius(index, at)
            && self.is_own(index, at)
            && self.allows_all(&Cells::between(index, index + Index::splat(1)))
    }

    fn allows_all(&self, cells: &Cells) -> bool {
        self.readable.covers(cells)
            && !(self.lacks_corners && Layers::holding(&self.owned, cells).axes() > 1)
    }

    /// Compares `reads` over the range `hull` with what may be read. Reads that might be out of
    /// bounds make the guard `checked`; one that surely is gives its fault.
    pub(crate) fn prove(
        &mut self,
        reads: &[Read],
        hull: &Cells,
        kernel_dimensions: usize,
    ) -> Option<Fault> {
        for read in reads {
            if !self.stays_within(read, hull, kernel_dimensions) {
                self.checked = true;
                if let Some(fault) =
                    self.witness(read, hull, kernel_dimensions).filter(|_| read.certain)
                {
                    return Some(fault);
                }
            }
        }
        None
    }

    fn stays_within(&self, read: &Read, hull: &Cells, kernel_dimensions: usize) -> bool {
        let mut leading = read.spans.iter().zip(&self.tile).enumerate();
        let stays_in_tile = leading.all(|(axis, (span, &extent))| {
            span.axis == Some(axis) && span.low >= 0 && span.high < extent.into()
        });
        stays_in_tile && self.allows_all(&self.cells_read(read, hull, kernel_dimensions))
    }

    /// Whether `read` needs no check over the range `hull`.
    pub(crate) fn proves(&self, read: &Read, hull: &Cells, kernel_dimensions: usize) -> bool {
        let radii = &self.radius.0[AXES - self.dimensions..];
        let is_near = read.spans.iter().zip(radii).enumerate().all(|(axis, (span, &radius))| {
            radius == i64::MAX
                || span.axis == Some(axis) && (-span.low).max(span.high) <= radius.into()
        });
        is_near && self.stays_within(read, hull, kernel_dimensions)
    }

    /// Whether it allows every read within these bounds, which have one for each axis.
    pub(crate) fn allows_within(&self, read: &[Bound]) -> bool {
        let (mut begin, mut end) = (Index::splat(0), Index::splat(1));
        let mut is_near = true;
        for (axis, Bound { index, offset }) in (AXES - self.dimensions..).zip(read) {
            begin[axis] = index.0.clamp(-FAR, FAR) as i64;
            end[axis] = index.1.clamp(-FAR, FAR) as i64 + 1;
            is_near &= self.radius[axis] == i64::MAX
                || (-offset.0).max(offset.1) <= self.radius[axis].into();
        }
        is_near && self.tile.is_empty() && self.allows_all(&Cells::between(begin, end))
    }

    /// A box that holds all that `read` can reach over the range `hull`, without a fault.
    pub(crate) fn cells_used(&self, read: &Read, hull: &Cells, kernel_dimensions: usize) -> Cells {
        let cells = self.cells_read(read, hull, kernel_dimensions);
        let has_radius = self.checked && self.radius != Index::splat(i64::MAX);
        if has_radius { cells.intersection(&hull.grown_by_axis(self.radius)) } else { cells }
    }

    fn cells_read(&self, read: &Read, hull: &Cells, kernel_dimensions: usize) -> Cells {
        let mut begin = Index::splat(0);
        let mut end = Index::splat(1);
        for (axis, span) in (AXES - self.dimensions..).zip(&read.spans) {
            let (low, high) = span.axis.map_or((0, 0), |source| {
                let source = AXES - kernel_dimensions + source;
                (hull.begin()[source], hull.end()[source] - 1)
            });
            begin[axis] = (span.low + i128::from(low)).clamp(-FAR, FAR) as i64;
            end[axis] = (span.high + i128::from(high)).clamp(-FAR, FAR) as i64 + 1;
        }
        Cells::between(begin, end)
    }

    /// A corner of the range at which `read` is refused.
    fn witness(&self, read: &Read, hull: &Cells, kernel_dimensions: usize) -> Option<Fault> {
        let last = hull.end() - Index::splat(1);
        (0..1 << kernel_dimensions).find_map(|corner: usize| {
            let high = |axis| corner >> (AXES - 1 - axis) & 1 == 1;
            let at =
                Index::from_fn(|axis| if high(axis) { last[axis] } else { hull.begin()[axis] });
            let one = Cells::between(at, at + Index::splat(1));
            let index = self.cells_read(read, &one, kernel_dimensions).begin();
            (!self.allows(index, at)).then_some(Fault { array: self.array, index, at })
        })
    }

    /// The face with no wall beyond which `index` lies.
    fn face_before(&self, index: WideIndex) -> Option<(usize, Side)> {
        (AXES - self.dimensions..AXES).enumerate().find_map(|(axis, wide)| match index[wide] {
            at if at < self.defined.begin()[wide] => Some((axis, Side::Lower)),
            at if at >= self.defined.end()[wide] => Some((axis, Side::Upper)),
            _ => None,
        })
    }

    pub(crate) fn explain(&self, label: &str, kernel_dimensions: usize, fault: &Fault) -> Error {
        let name = self.name;
        let dimensions = self.dimensions;
        let index = fault.index.shown(dimensions);
        let at = fault.at.shown(kernel_dimensions);
        let verb = if self.is_written { "uses" } else { "reads" };
        let read = format!("kernel `{label}` at index {at} {verb} `{name}` at {index}");
        if self.is_audited && !self.checked {
            return error!(Other, "{read}, which halofield had wrongly proved to be safe");
        }
        let is_past_the_last_tile = !self.tile.is_empty() && self.stored.contains(fault.index);
        if !self.is_own(fault.index, fault.at) || is_past_the_last_tile {
            error!(
                KernelFault,
                "{read}, outside its team's tile of {:?}, where it could race with another team; \
                 size the tiles with `TeamPolicy::tiled`, or use atomics",
                self.tile
            )
        } else if !self.within_radius(fault.index, fault.at) {
            let radius = self.radius.shown(dimensions);
            error!(
                KernelFault,
                "{read}, but its ghosts reach only {radius} cells from that index; give the \
                 layout a larger ghost width"
            )
        } else if !self.stored.contains(fault.index) {
            let stored = self.stored.shown(dimensions);
            let remedy = if self.stored == self.owned {
                "mend the index or the range, or make the array larger"
            } else {
                "shrink the range or give the layout a larger ghost width"
            };
            error!(KernelFault, "{read}, outside its cells {stored}; {remedy}")
        } else if let Some((axis, side)) = self.face_before(fault.index) {
            error!(InvalidInput, "{read}, {}", beyond_no_wall(axis, side))
        } else {
            error!(
                StaleGhosts,
                "{read}, a ghost cell that has not been filled since `{name}` changed; call \
                 `{name}.fill_halo()` first, or launch with `stencil`, which does"
            )
        }
    }
}

/// The end of the message for a read of a field beyond a face with no wall.
pub(crate) fn beyond_no_wall(axis: usize, side: Side) -> String {
    format!(
        "beyond the {side} end of axis {axis}, where that has no wall; give it one with \
         `set_walls`, or `Wall::untouched()` to keep ghosts that you write"
    )
}
