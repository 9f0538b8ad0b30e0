//! Solves the coarsest level directly, by the modes of each axis.
//!
//! Further levels would have next to no work, but as many launches as the finest.

use halofield_macros::kernel;

use super::modes::Modes;
use crate::dispatch::capture::kernel::baseline;
use crate::dispatch::launch::array::DeviceArray;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::launch::parallel::unchecked_for;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::memory::device::Device;
use crate::error::Result;
use crate::field::{Field, Layout};
use crate::kernel::scalar::Real;
use crate::solver::ends::{End, Ends};

/// A point costs a product for each point of its lines.
const MOST_CELLS: usize = 512;
const LONGEST_AXIS: usize = 32;

/// Whether a level with so many `cells` on each axis is the last.
pub(super) fn is_bottom(cells: &[usize]) -> bool {
    cells.iter().all(|&cells| cells <= LONGEST_AXIS)
        && cells.iter().product::<usize>() <= MOST_CELLS
}

/// The last level, on the one rank that has all of it.
pub(super) struct Bottom<T> {
    /// The points on each axis.
    shape: Vec<usize>,
    /// The analysis of each axis, and then the synthesis of each.
    matrices: DeviceArray<T>,
    /// For each axis, each point's place along it. A kernel that divides may fail, and so gets no tape.
    places: DeviceArray<u32>,
    /// For each mode, one over its eigenvalue.
    response: DeviceArray<T>,
    values: [DeviceArray<T>; 2],
    /// From the right-hand side, and to the solution.
    copies: [CopyList; 2],
}

impl<T: Real> Bottom<T> {
    /// For `shift - laplace` between fields like `rhs`. Gives nothing on the other ranks.
    pub(super) fn new<const D: usize>(
        rhs: &Field<T, D>,
        ends: &Ends<D>,
        shift: f64,
    ) -> Result<Option<Self>> {
        let layout: &Layout<D> = rhs.layout();
        if layout.owned().is_empty() {
            return Ok(None);
        }
        assert!(layout.owned() == layout.domain());
        let shape = layout.domain().shape();
        let (spacing, nodal) = (layout.mesh().spacing(), layout.centring().nodal());
        let axes = (0..D).map(|axis| (shape[axis], spacing[axis], ends.0[axis], nodal[axis]));
        let geometry = &rhs.storage.whole_region().geometry;
        let copies = [CopyList::packing, CopyList::unpacking]
            .map(|list| list(size_of::<T>(), geometry, &[layout.domain().widen()]));
        Self::of_axes(layout.context().device(), &Vec::from_iter(axes), shift, copies).map(Some)
    }

    fn of_axes(
        device: &Device,
        axes: &[(usize, f64, [End; 2], bool)],
        shift: f64,
        copies: [CopyList; 2],
    ) -> Result<Self> {
        let mut matrices = [Vec::new(), Vec::new()];
        let mut sums = vec![shift];
        for &(points, h, ends, is_nodal) in axes {
            let Modes { analysis, synthesis, mut eigenvalues } =
                Modes::new(points, h, ends, is_nodal);
            if ends.iter().all(|end| [End::Periodic, End::NEUMANN].contains(end)) {
                // That of the constant, which rounding has left a little above.
                eigenvalues
                    .iter_mut()
                    .min_by(|a, b| a.total_cmp(b))
                    .into_iter()
                    .for_each(|x| *x = 0.0);
            }
            matrices[0].extend(analysis);
            matrices[1].extend(synthesis);
            sums =
                sums.iter().flat_map(|sum| eigenvalues.iter().map(move |own| sum + own)).collect();
        }
        let response = sums.iter().map(|&sum| if sum == 0.0 { 0.0 } else { sum.recip() }).collect();
        let array = |numbers: Vec<f64>| {
            DeviceArray::from_slice(
                device,
                [numbers.len()],
                &Vec::from_iter(numbers.into_iter().map(T::of)),
            )
        };
        let shape = Vec::from_iter(axes.iter().map(|axis| axis.0));
        let mut places = Vec::new();
        for (axis, points) in shape.iter().enumerate() {
            let stride: usize = shape[axis + 1..].iter().product();
            places.extend((0..sums.len()).map(|n| (n / stride % points) as u32));
        }
        Ok(Self {
            shape,
            places: DeviceArray::from_slice(device, [places.len()], &places)?,
            matrices: array(matrices.concat())?,
            response: array(response)?,
            values: [
                DeviceArray::zeros(device, [sums.len()])?,
                DeviceArray::zeros(device, [sums.len()])?,
            ],
            copies,
        })
    }

    /// Sets the points of `x`. Both fields must be like the one that this was made for.
    pub(super) fn solve<const D: usize>(
        &mut self,
        rhs: &Field<T, D>,
        x: &mut Field<T, D>,
    ) -> Result<()> {
        let [from, to] = [rhs.storage.whole_region(), x.storage.whole_region_mut()];
        assert!(from.geometry == to.geometry && from.geometry.cells.len() >= self.response.len());
        // SAFETY: the list reads the points of `rhs`, and writes as many values of this.
        unsafe { self.values[0].buffer.copy_from(from.buffer, &self.copies[0])? };
        self.invert()?;
        // SAFETY: the other list goes back, and `x` is borrowed exclusively.
        unsafe { to.buffer.copy_from(&self.values[0].buffer, &self.copies[1]) }
    }

    fn invert(&mut self) -> Result<()> {
        let Self { shape, matrices, places, response, values, .. } = self;
        let mut first = 0;
        for (pass, axis) in (0..shape.len()).chain(0..shape.len()).enumerate() {
            let points = shape[axis] as u32;
            let stride = shape[axis + 1..].iter().product::<usize>() as u32;
            let first_place = (axis * response.len()) as u32;
            let has_modes = pass + 1 == shape.len();
            let [source, target] = &mut *values;
            let multiply = kernel!(|n| {
                let along = places[first_place + n[0] as u32];
                let line = n[0] as u32 - along * stride;
                let mut sum = T::zero();
                for k in 0..points {
                    sum += matrices[first + along * points + k] * source[line + k * stride];
                }
                target[n] = if has_modes { sum * response[n] } else { sum };
            });
            // SAFETY: each line has so many points, and each matrix as many rows and columns.
            unsafe { unchecked_for("multigrid bottom", 0..response.len(), baseline(multiply))? };
            first += points * points;
            values.swap(0, 1);
        }
        Ok(())
    }
}
