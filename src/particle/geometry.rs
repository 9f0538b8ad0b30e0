//! Which coordinates are in which cell, and so on which rank.
//!
//! A coordinate's cell is the floor of `(x - origin) * scale`, rounded as the loops round it. The
//! bounds between cells are the least coordinates for which that holds, so ownership is decided by
//! comparisons alone, and alike everywhere.

use super::container::Boundary;
use crate::dispatch::particles::{Axis, Tuning, confine};
use crate::error::{Result, bail};
use crate::field::Layout;
use crate::kernel::scalar::ScalarType;

/// Shaders count cells in 32 bits, with room for some periods on both sides.
const MOST_CELLS: usize = 1 << 27;

/// Floats of either type, held as `f64`.
#[derive(Clone, Copy)]
struct Precision(ScalarType);

impl Precision {
    fn rounded(self, x: f64) -> f64 {
        if self.0 == ScalarType::F32 { (x as f32).into() } else { x }
    }

    fn next(self, x: f64, up: bool) -> f64 {
        match (self.0, up) {
            (ScalarType::F32, true) => (x as f32).next_up().into(),
            (ScalarType::F32, false) => (x as f32).next_down().into(),
            (_, true) => x.next_up(),
            (_, false) => x.next_down(),
        }
    }

    /// An `f64` holds enough digits that rounding twice gives what `f32` arithmetic gives.
    fn in_cells(self, x: f64, origin: f64, scale: f64) -> f64 {
        self.rounded(self.rounded(x - origin) * scale)
    }

    /// The least coordinate up to `end` that is at least so many `cells` from the origin.
    fn bound(self, cells: i64, [origin, end]: [f64; 2], scale: f64) -> f64 {
        let (mut below, mut at) = (origin, if cells == 0 { origin } else { end });
        loop {
            let middle = self.rounded(below.midpoint(at));
            if middle <= below || middle >= at {
                return at;
            }
            *(if self.in_cells(middle, origin, scale) >= cells as f64 {
                &mut at
            } else {
                &mut below
            }) = middle;
        }
    }
}

/// The axes of `layout` for coordinates of type `real`.
pub(super) fn axes_of<const D: usize>(
    layout: &Layout<D>,
    real: ScalarType,
    boundaries: &[[Boundary; 2]; D],
) -> Result<[Axis; D]> {
    let (precision, mesh, owned) = (Precision(real), layout.mesh(), layout.owned());
    let (tile, mut axes) = (Tuning::of(layout.context().device(), D).tile, [Axis::default(); D]);
    for (number, axis) in axes.iter_mut().enumerate() {
        let (origin, size, cells) =
            (mesh.origin()[number], mesh.size()[number], mesh.shape()[number]);
        let [low, end, length] = [origin, origin + size, size].map(|x| precision.rounded(x));
        let mut scale = precision.rounded(cells as f64 / (end - low));
        let farthest = low.abs().max(end.abs());
        let resolution = precision.next(farthest, true) - farthest;
        if cells > MOST_CELLS
            || !(precision.rounded(4.0 * farthest).is_finite()
                && scale.is_finite()
                && 4.0 * resolution * scale <= 1.0)
        {
            bail!(
                InvalidInput,
                "particles with coordinates of {} bits cannot tell apart the {cells} cells of axis \
                 {number}, from {origin} to {}; use f64, move the origin nearer to 0, or use at \
                 most {MOST_CELLS} cells",
                real.bits(),
                origin + size
            );
        }
        // So that the upper end itself is outside.
        while precision.in_cells(end, low, scale) < cells as f64 {
            scale = precision.next(scale, true);
        }
        let bound = |cell| precision.bound(cell, [low, end], scale);
        let (high, own) = (bound(cells as i64), [owned.begin()[number], owned.end()[number]]);
        let is_periodic = layout.partition().periodic()[number];
        *axis = Axis {
            ends: [low, high, precision.next(high, false), length],
            faces: boundaries[number]
                .map(|boundary| if is_periodic { confine::PERIODIC } else { boundary.code() }),
            scale,
            cells: cells as i64,
            own: own.map(bound),
            is_at_end: [own[0] == 0, own[1] == cells as i64]
                .map(|is_at_end| is_at_end && !owned.is_empty()),
            first_cell: own[0],
            tile,
            tiles: owned.shape()[number].div_ceil(tile as usize).max(1),
        };
    }
    Ok(axes)
}

/// The cell of a coordinate, or the nearest one.
pub(super) fn cell_of(axis: &Axis, real: ScalarType, x: f64) -> i64 {
    (Precision(real).in_cells(x, axis.ends[0], axis.scale) as i64).clamp(0, axis.cells - 1)
}

/// Whether a coordinate is beyond a face that absorbs.
pub(super) fn is_absorbed(axis: &Axis, x: f64) -> bool {
    let sides = [x < axis.ends[0], x >= axis.ends[1]].into_iter().zip(axis.faces);
    sides.into_iter().any(|(is_beyond, face)| is_beyond && face == confine::ABSORBING)
}
