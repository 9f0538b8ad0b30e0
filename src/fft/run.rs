//! Takes the steps of a route.

use super::batches::Batches;
use super::moves::Move;
use super::route::RouteStep;
use crate::dispatch::launch::backend::lines::LineTransform;
use crate::dispatch::plan::lines::LineKind;
use crate::error::Result;
use crate::field::memory::FieldMemory;
use crate::kernel::scalar::ScalarType;

/// What a step needs.
pub(super) enum StepWork {
    Lines(LineKind, LineTransform),
    Move(Move),
}

pub(super) fn number_bytes(scalar: ScalarType, is_complex: bool) -> usize {
    (scalar.bits() as usize / 8) << usize::from(is_complex)
}

/// The first step reads `input` in place of its array. The transform of the last axis is scaled.
///
/// # Safety
/// The arrays must be those of the route. No one else may write `input`, or use what is written.
pub(super) unsafe fn run<'a>(
    mut steps: &'a mut [(RouteStep, StepWork)],
    input: FieldMemory<'a>,
    arrays: &[FieldMemory<'a>],
    scalar: ScalarType,
    scale: f64,
) -> Result<()> {
    let place = || (input.layout.context().device(), input.layout.axes());
    let mut first = Some(input);
    let ends = &mut |step: &RouteStep| {
        [first.take().unwrap_or(arrays[step.from.array]), arrays[step.to.array]]
    };
    let mut outcome = Ok(());
    while !steps.is_empty() {
        let before = Batches::take(&mut steps, ends, place(), (scalar, scale));
        if steps.first().is_none_or(|(step, _)| step.axis.is_some()) {
            // SAFETY: the caller vouches for the arrays.
            outcome = outcome.and(unsafe { before.run() });
            continue;
        }
        let Some((step, StepWork::Move(work))) = steps.split_off_first_mut() else {
            unreachable!("a step along no axis is a move")
        };
        let arrays = ends(step);
        let after = Batches::take(&mut steps, ends, place(), (scalar, scale));
        // SAFETY: the caller vouches for the arrays.
        outcome = outcome.and(unsafe { work.run(step, arrays, [&before, &after]) });
    }
    outcome
}
