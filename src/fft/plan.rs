//! A route with its buffers and tables, for values of any type.

use super::route::{Array, Route, Step, whole_axes};
use super::run::{Work, number_bytes, run};
use super::transform::Axis;
use crate::context::Context;
use crate::dispatch::buffer::SLAB_BYTES;
use crate::dispatch::lines::{LineKind, LineSpec, LineTransform};
use crate::error::Result;
use crate::field::Layout;
use crate::field::values::{UntypedField, Values};
use crate::kernel::scalar::ScalarType;
use crate::layout::Mesh;

/// So much stays in the cache from one transform, through its messages, to the next.
const ROUND_BYTES_PER_THREAD: usize = 512 << 10;

/// What the elements of a field are made of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    pub(super) scalar: ScalarType,
    pub(super) components: usize,
    pub(super) is_complex: bool,
}

pub(super) struct Plan<const D: usize> {
    pub(super) spectrum: Layout<D>,
    scalar: ScalarType,
    /// The arrays between the field and the spectrum.
    between: Vec<UntypedField<D>>,
    /// Where an inverse works that must leave the spectrum alone. Made at its first use.
    spare: Option<UntypedField<D>>,
    forward: Vec<(Step<D>, Work)>,
    inverse: Vec<(Step<D>, Work)>,
}

impl<const D: usize> Plan<D> {
    /// It does not communicate. `round_bytes` is what [`round_bytes`] gives.
    pub(super) fn new(
        layout: &Layout<D>,
        axes: &[Axis; D],
        numbers: Numbers,
        round_bytes: usize,
    ) -> Result<Self> {
        let (context, scalar) = (layout.context(), numbers.scalar);
        let Route { mut arrays, steps } = Route::new(layout.partition(), axes, numbers.is_complex)?;
        let layout_of = |Array { partition, .. }| {
            let mesh = Mesh::new(partition.domain().shape(), [0.0; D], [1.0; D])?;
            let splittable = whole_axes(&partition).map(|is_whole| !is_whole);
            Ok(Layout::of_cells(context, mesh, partition, splittable))
        };
        let allocate = |array: Array<D>| {
            let bytes = numbers.components * number_bytes(scalar, array.is_complex);
            layout_of(array).and_then(|layout| UntypedField::zeros(&layout, bytes))
        };
        let spectrum = layout_of(arrays.pop().expect("a route ends in an array of its own"))?;
        let between = arrays.into_iter().skip(1).map(allocate).collect::<Result<_>>()?;
        let prepare = |step: Step<D>, direct: fn(LineKind) -> LineKind| {
            let Some(axis) = step.axis else {
                return Ok((step, Work::Move { plans: Vec::new(), round_bytes }));
            };
            let (kind, length) = (direct(axes[axis].kind), axes[axis].length);
            let spec = LineSpec { kind, length, scalar, is_along_rows: axis + 1 == D };
            Ok((step, Work::Lines(kind, LineTransform::new(context.device(), spec)?)))
        };
        let forward = steps.iter().map(|&step| prepare(step, |kind| kind));
        let inverse = steps.iter().rev().map(|step| prepare(step.reversed(), LineKind::inverse));
        let (forward, inverse) = (forward.collect::<Result<_>>()?, inverse.collect::<Result<_>>()?);
        Ok(Self { spectrum, scalar, between, spare: None, forward, inverse })
    }

    /// Lets inverses leave their spectrum alone, whose elements have this size.
    pub(super) fn make_spare(&mut self, element_bytes: usize) -> Result<()> {
        let (first, _) = self.inverse[0];
        if self.spare.is_none() && first.from.array == first.to.array {
            self.spare = Some(UntypedField::zeros(&self.spectrum, element_bytes)?);
        }
        Ok(())
    }

    /// Collective. A rank whose device fails goes on, so `agree` on the result.
    ///
    /// # Safety
    /// Both must have the cuts, the device and the numbers that the plan was made for. No one else
    /// may write the field's owned cells or use the spectrum's.
    pub(super) unsafe fn forward(&mut self, field: Values<D>, spectrum: Values<D>) -> Result<()> {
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
        spectrum: Values<D>,
        is_kept: bool,
        field: Values<D>,
        scale: f64,
    ) -> Result<()> {
        let spare = self.spare.as_ref().filter(|_| is_kept);
        let arrays = in_order(field, &self.between, spare.map_or(spectrum, UntypedField::values));
        // SAFETY: if the route writes the last array, that is the spare or the caller gave it up.
        unsafe { run(&mut self.inverse, spectrum, &arrays, self.scalar, scale) }
    }
}

/// The size of a round of messages that suits all ranks. Collective.
pub(super) fn round_bytes(context: &Context) -> Result<usize> {
    let device = context.device();
    // A GPU is waited for in each round, so it wants few.
    let own = if device.as_gpu().is_some() {
        SLAB_BYTES
    } else {
        ROUND_BYTES_PER_THREAD * device.threads()
    };
    context.communicator().all_reduce(own, usize::max)
}

fn in_order<'a, const D: usize>(
    field: Values<'a, D>,
    between: &'a [UntypedField<D>],
    spectrum: Values<'a, D>,
) -> Vec<Values<'a, D>> {
    [field].into_iter().chain(between.iter().map(UntypedField::values)).chain([spectrum]).collect()
}
