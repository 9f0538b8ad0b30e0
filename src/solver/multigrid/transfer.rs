//! Restriction and prolongation, one axis at a time.

use super::coarsening::Coarsening;
use super::line::Line;
use super::resample::resample;
use crate::dispatch::capture::window::Region;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::shape::geometry::Geometry;
use crate::error::Result;
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::layout::IndexBox;

/// The layers that restriction reads. Prolongation reads one of the coarse level.
pub(super) const FINE_GHOSTS: usize = 2;

/// Between two levels whose cuts line up.
pub(super) struct GridTransfer<const D: usize> {
    /// In ascending order of axis, so that the last axis, whose pass is the slowest, meets the
    /// fewest points in both directions.
    passes: Vec<AxisTransfer<D>>,
    /// What lies between each two passes.
    stages: Vec<(Buffer, Geometry)>,
}

/// One axis. Each box holds the ghosts that the passes after it need.
struct AxisTransfer<const D: usize> {
    axis: usize,
    line: Line,
    restricted: IndexBox<D>,
    prolonged: IndexBox<D>,
}

impl<const D: usize> GridTransfer<D> {
    pub(super) fn new<T>(
        coarsening: &Coarsening<D>,
        fine: &Layout<D>,
        coarse: &Layout<D>,
    ) -> Result<Self> {
        let device = fine.context().device();
        let fine = fine.owned();
        let coarse = coarse.owned();
        let lines: Vec<_> =
            (0..D).filter_map(|axis| Some((axis, coarsening.lines[axis]?))).collect();
        // The box that is coarse on the first `done` of those axes, and fine on the others.
        let mixed = |done: usize, coarse_ghosts: i64, fine_ghosts: i64| {
            lines.iter().enumerate().fold(fine, |cells, (number, &(axis, _))| {
                let (of, ghosts) =
                    if number < done { (coarse, coarse_ghosts) } else { (fine, fine_ghosts) };
                cells.with_axis(axis, of.begin()[axis] - ghosts, of.end()[axis] + ghosts)
            })
        };
        let lines_here = if fine.is_empty() { &[] } else { &lines[..] };
        let passes = lines_here.iter().enumerate().map(|(number, &(axis, line))| AxisTransfer {
            axis,
            line,
            restricted: mixed(number + 1, 0, FINE_GHOSTS as i64),
            prolonged: mixed(number, 1, 0),
        });
        let stages = (1..lines_here.len()).map(|done| {
            let geometry = Geometry::packed(mixed(done, 1, FINE_GHOSTS as i64).widen());
            Ok((Buffer::zeroed(device, geometry.length() * size_of::<T>())?, geometry))
        });
        Ok(Self { passes: passes.collect(), stages: stages.collect::<Result<_>>()? })
    }

    /// Sets `coarse` to weighted means of `fine`. Collective.
    pub(super) fn restrict<T: Real>(
        &mut self,
        coarse: &mut Field<T, D>,
        fine: &Field<T, D>,
    ) -> Result<()> {
        fine.fill_halo()?;
        let ends = [fine.storage.whole_region(), coarse.storage.whole_region_mut()];
        for (number, AxisTransfer { axis, line, restricted, .. }) in self.passes.iter().enumerate()
        {
            let source = self.stage(number, ends);
            let target = self.stage(number + 1, ends);
            // SAFETY: the stages are different buffers, and all but `fine` are borrowed exclusively.
            unsafe {
                resample::<T, D>(target, *restricted, source, *axis, &line.restriction(), false)?
            };
        }
        coarse.apply_walls()
    }

    /// Interpolates `coarse`, and adds that to `fine`. Collective.
    pub(super) fn prolong<T: Real>(
        &mut self,
        fine: &mut Field<T, D>,
        coarse: &Field<T, D>,
    ) -> Result<()> {
        coarse.fill_halo()?;
        let ends = [fine.storage.whole_region_mut(), coarse.storage.whole_region()];
        for (number, AxisTransfer { axis, line, prolonged, .. }) in
            self.passes.iter().enumerate().rev()
        {
            let source = self.stage(number + 1, ends);
            let target = self.stage(number, ends);
            for taps in [0, 1].map(|parity| line.interpolation(parity)) {
                // SAFETY: as above, with `coarse` for `fine`.
                unsafe { resample::<T, D>(target, *prolonged, source, *axis, &taps, number == 0)? };
            }
        }
        fine.apply_walls()
    }

    /// The values that are coarse on the axes of the first `done` passes.
    fn stage<'a>(&'a self, done: usize, [fine, coarse]: [Region<'a>; 2]) -> Region<'a> {
        match done.checked_sub(1).map(|number| self.stages.get(number)) {
            None => fine,
            Some(Some((buffer, geometry))) => Region { buffer, geometry: *geometry, ..fine },
            Some(None) => coarse,
        }
    }
}
