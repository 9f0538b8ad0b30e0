//! A route with its buffers and tables, for values of any type.

use std::sync::Arc;

use super::moves::{Move, share};
use super::route::{Route, RouteArray, RouteStep, whole_axes};
use super::run::{StepWork, number_bytes, run};
use super::transform::FftAxis;
use crate::context::Context;
use crate::dispatch::launch::backend::lines::LineTransform;
use crate::dispatch::memory::message::Passage;
use crate::dispatch::plan::lines::{LineKind, LineSpec};
use crate::error::Result;
use crate::field::memory::FieldMemory;
use crate::field::storage::Storage;
use crate::field::wide_layout::WideLayout;
use crate::kernel::scalar::ScalarType;
use crate::layout::{AXES, WideMesh};

/// So much stays in the cache from one transform, through its messages, to the next.
const ROUND_BYTES_PER_THREAD: usize = 512 << 10;

/// What the elements of a field are made of.
#[derive(Clone, Copy, Debug)]
pub(super) struct ElementForm {
    pub(super) scalar: ScalarType,
    pub(super) components: usize,
    pub(super) is_complex: bool,
}

pub(super) struct FftPlan {
    pub(super) spectrum: WideLayout,
    scalar: ScalarType,
    /// The arrays between the field and the spectrum.
    between: Vec<Storage>,
    /// Where an inverse works that must leave the spectrum alone. Made at its first use.
    spare: Option<Storage>,
    forward: Vec<(RouteStep, StepWork)>,
    inverse: Vec<(RouteStep, StepWork)>,
}

impl FftPlan {
    /// It does not communicate. `round_bytes` is what [`round_bytes`] gives.
    pub(super) fn new(
        layout: &WideLayout,
        axes: &[FftAxis],
        numbers: ElementForm,
        round_bytes: usize,
    ) -> Result<Self> {
        let context = layout.context();
        let scalar = numbers.scalar;
        let Route { mut arrays, steps, .. } =
            Route::new(layout.partition(), axes, numbers.is_complex)?;
        let layout_of = |RouteArray { partition, .. }| {
            let mesh = WideMesh::new(
                &partition.domain().shape()[layout.axes()],
                &[0.0; AXES],
                &[1.0; AXES],
            )?;
            let splittable = whole_axes(&partition).map(|is_whole| !is_whole);
            Ok(WideLayout::of_cells(context, mesh, partition, splittable))
        };
        let allocate = |array: RouteArray| {
            let bytes = numbers.components * number_bytes(scalar, array.is_complex);
            layout_of(array).and_then(|layout| Storage::zeroed(&layout, "u8", bytes))
        };
        let spectrum = layout_of(arrays.pop().expect("a route ends in an array of its own"))?;
        let between = arrays.into_iter().skip(1).map(allocate).collect::<Result<_>>()?;
        let prepare = |step: RouteStep, direct: fn(LineKind) -> LineKind| {
            let Some(axis) = step.axis else {
                return Ok((step, StepWork::Move(Move::new(round_bytes))));
            };
            let FftAxis { kind, length, .. } = axes[layout.shown_axis(axis)];
            let kind = direct(kind);
            let spec = LineSpec { kind, length, scalar, is_along_rows: axis + 1 == AXES };
            Ok((step, StepWork::Lines(kind, LineTransform::new(context.device(), spec)?)))
        };
        let forward = steps.iter().map(|&step| prepare(step, |kind| kind));
        let inverse = steps.iter().rev().map(|step| prepare(step.reversed(), LineKind::inverse));
        let forward = forward.collect::<Result<_>>()?;
        let inverse = inverse.collect::<Result<_>>()?;
        Ok(Self { spectrum, scalar, between, spare: None, forward, inverse })
    }

    /// Lets the ranks of a node copy straight to and from each other's arrays. Collective.
    pub(super) fn share_arrays(&mut self, field: &WideLayout) -> Result<()> {
        if !matches!(field.context().passage(), Passage::Host) {
            return Ok(());
        }
        let between = self.between.iter().map(|array| &array.layout);
        let layouts =
            Vec::from_iter([field].into_iter().chain(between).chain([&self.spectrum]).cloned());
        for (array, number) in self.between.iter_mut().zip(1..) {
            let ends = self.forward.iter().chain(&self.inverse).map(|(step, _)| step);
            let moves = ends.filter(|step| step.axis.is_none() && step.from.array == number);
            let moves = moves.map(|step| (step.from, layouts[step.to.array].clone(), step.to));
            let Some(others) = share(array, &Vec::from_iter(moves))?.map(Arc::new) else {
                continue;
            };
            for (step, work) in self.forward.iter_mut().chain(&mut self.inverse) {
                let pulls = step.from.array == number;
                if let StepWork::Move(work) = work
                    && (pulls || (step.to.array == number && work.shared.is_none()))
                {
                    work.shared = Some((Arc::clone(&others), pulls));
                }
            }
        }
        Ok(())
    }

    /// Lets inverses leave their spectrum alone, whose elements have this size.
    pub(super) fn make_spare(&mut self, element_bytes: usize) -> Result<()> {
        let (first, _) = self.inverse[0];
        if self.spare.is_none() && first.from.array == first.to.array {
            self.spare = Some(Storage::zeroed(&self.spectrum, "u8", element_bytes)?);
        }
        Ok(())
    }

    /// Collective. A rank whose device fails goes on, so `agree` on the result.
    ///
    /// # Safety
    /// Both must have the cuts, the device and the numbers that the plan was made for. No one else
    /// may write the field's owned cells or use the spectrum's.
    pub(super) unsafe fn forward(
        &mut self,
        field: FieldMemory,
        spectrum: FieldMemory,
    ) -> Result<()> {
        let arrays = in_order(field, &self.between, spectrum);
        // SAFETY: the route writes all arrays but the first, and those between are the plan's own.
        unsafe { run(&mut self.forward, field, &arrays, self.scalar, 1.0) }
    }

    /// Like [`Self::forward`]. The spectrum is spoiled unless it `is_kept`.
    ///
    /// # Safety
    /// As for `forward`, but it is the field that no one else may use; and also the spectrum,
    /// unless it `is_kept`. That needs [`Self::make_spare`] first.
    pub(super) unsafe fn inverse(
        &mut self,
        spectrum: FieldMemory,
        is_kept: bool,
        field: FieldMemory,
        scale: f64,
    ) -> Result<()> {
        let spare = self.spare.as_ref().filter(|_| is_kept);
        let arrays = in_order(field, &self.between, spare.map_or(spectrum, Storage::memory));
        // SAFETY: if the route writes the last array, that is the spare or the caller gave it up.
        unsafe { run(&mut self.inverse, spectrum, &arrays, self.scalar, scale) }
    }
}

/// The size of a round of messages that suits all ranks. Collective.
pub(super) fn round_bytes(context: &Context) -> Result<usize> {
    let device = context.device();
    // A GPU has no cache to stay in, and each round costs it launches.
    let on_host = ROUND_BYTES_PER_THREAD * device.threads();
    let own = device.capabilities().transfer_bytes.map_or(on_host, |bytes| 4 * bytes);
    context.communicator().all_reduce(own, usize::max)
}

fn in_order<'a>(
    field: FieldMemory<'a>,
    between: &'a [Storage],
    spectrum: FieldMemory<'a>,
) -> Vec<FieldMemory<'a>> {
    [field].into_iter().chain(between.iter().map(Storage::memory)).chain([spectrum]).collect()
}
