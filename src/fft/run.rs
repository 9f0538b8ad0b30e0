//! Takes the steps of a route.

use super::route::{Place, Step};
use crate::dispatch::lines::{Batch, LineKind, LineTransform, Lines, transform_lines};
use crate::error::Result;
use crate::field::copy_plan::CopyPlan;
use crate::field::values::Values;
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

/// What a step needs.
pub(super) enum Work {
    Lines(LineKind, LineTransform),
    Move {
        /// One for each ghost width and component that has been met.
        plans: Vec<CopyPlan>,
        message_bytes: usize,
    },
}

pub(super) fn number_bytes(scalar: ScalarType, is_complex: bool) -> usize {
    (scalar.bits() as usize / 8) << usize::from(is_complex)
}

/// The first step reads `input` in place of its array. The transform of the last axis is scaled.
///
/// # Safety
/// The arrays must be those of the route. No one else may write `input`, or use what is written.
pub(super) unsafe fn run<const D: usize>(
    steps: &mut [(Step<D>, Work)],
    input: Values<D>,
    arrays: &[Values<D>],
    scalar: ScalarType,
    scale: f64,
) -> Result<()> {
    let (device, mut input) = (input.layout.context().device(), Some(input));
    // Lines that are not along the first of three axes lie within its planes. Such steps, and a move
    // after them, can go plane by plane.
    let is_in_planes = |step: &Step<D>| D == 3 && step.axis.is_some_and(|axis| axis > 0);
    let mut outcome = Ok(());
    for steps in steps.chunk_by_mut(|(a, _), (b, _)| is_in_planes(a) && b.axis != Some(0)) {
        let mut batches = Vec::new();
        for (step, work) in steps {
            let (from, to) =
                (input.take().unwrap_or(arrays[step.from.array]), arrays[step.to.array]);
            match work {
                Work::Lines(kind, transform) => {
                    let axis = step.axis.expect("lines run along an axis");
                    let [read, written] = kind.is_complex().map(|c| number_bytes(scalar, c));
                    let (counts, from) = lines(from, step.from, axis, read);
                    let (same_counts, to) = lines(to, step.to, axis, written);
                    assert_eq!(counts, same_counts);
                    let scale = if axis + 1 == D { scale } else { 1.0 };
                    batches.push((&*transform, Batch { counts, from, to, scale }));
                }
                Work::Move { plans, message_bytes } => {
                    let plan = plan_for(plans, step, [from, to], *message_bytes);
                    let first = step.from.cells.intersect(&from.layout.owned()).begin()[0];
                    let (batches, mut done) = (std::mem::take(&mut batches), first);
                    let mut prepare = |end: i64| {
                        if batches.is_empty() || end <= done {
                            return Ok(());
                        }
                        let planes = (done - first) as usize..(end - first) as usize;
                        done = end;
                        let parts =
                            batches.iter().map(|(with, all)| (*with, all.planes(planes.clone())));
                        // SAFETY: as for the whole batches below.
                        unsafe { transform_lines(device, &parts.collect::<Vec<_>>()) }
                    };
                    // SAFETY: the caller vouches for both arrays.
                    outcome = outcome.and(unsafe { plan.exchange(to, from, &mut prepare) });
                }
            }
        }
        if !batches.is_empty() {
            // SAFETY: the lines are owned cells of the arrays, for which the caller vouches. Within
            // one array, both places of a step begin at the same cell.
            outcome = outcome.and(unsafe { transform_lines(device, &batches) });
        }
    }
    outcome
}

/// The one of `plans` that suits where these values are in memory, made if there is none.
fn plan_for<'a, const D: usize>(
    plans: &'a mut Vec<CopyPlan>,
    step: &Step<D>,
    [from, to]: [Values<D>; 2],
    message_bytes: usize,
) -> &'a mut CopyPlan {
    let number = plans.iter().position(|plan| plan.serves(to, from)).unwrap_or_else(|| {
        plans.push(CopyPlan::between(to, step.to.cells, from, step.from.cells, message_bytes));
        plans.len() - 1
    });
    &mut plans[number]
}

/// This rank's lines along `axis`, with their counts on the other axes and within an element.
fn lines<'a, const D: usize>(
    values: Values<'a, D>,
    place: Place<D>,
    axis: usize,
    number_bytes: usize,
) -> ([usize; 3], Lines<'a>) {
    let (cells, along) = (place.cells.intersect(&values.layout.owned()).widen(), AXES - D + axis);
    let (shape, numbers) = (cells.shape(), values.element_bytes / number_bytes);
    let [outer, middle] = match AXES - along {
        1 => [AXES - 3, AXES - 2],
        2 => [AXES - 3, AXES - 1],
        _ => [AXES - 2, AXES - 1],
    };
    let stride = |axis: usize| values.geometry.strides[axis] as usize * numbers;
    let lines = Lines {
        buffer: values.buffer,
        first: (values.geometry.offset(cells.begin()) as usize).wrapping_mul(numbers),
        strides: [stride(outer), stride(middle), 1],
        step: stride(along),
        stored: shape[along],
    };
    (if cells.is_empty() { [0; 3] } else { [shape[outer], shape[middle], numbers] }, lines)
}
