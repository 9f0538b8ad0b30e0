//! Takes the steps of a route.

use std::ops::Range;

use super::moves::Move;
use super::route::{RoutePlace, RouteStep};
use crate::dispatch::launch::backend::lines::{LineTransform, transform_lines};
use crate::dispatch::plan::lines::{Batch, LineKind, Lines};
use crate::error::Result;
use crate::field::memory::FieldMemory;
use crate::kernel::scalar::ScalarType;
use crate::layout::AXES;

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
    mut steps: &mut [(RouteStep, StepWork)],
    input: FieldMemory<'a>,
    arrays: &[FieldMemory<'a>],
    scalar: ScalarType,
    scale: f64,
) -> Result<()> {
    let device = input.layout.context().device();
    let axes = input.layout.axes();
    let mut input = Some(input);
    let mut ends =
        |step: &RouteStep| [input.take().unwrap_or(arrays[step.from.array]), arrays[step.to.array]];
    // Lines that are not along the first of three axes lie within its planes. Such steps can go
    // plane by plane, and a move between them with them.
    let is_in_planes = |(step, _): &(RouteStep, _)| {
        axes.len() == 3 && step.axis.is_some_and(|axis| axis > axes.start)
    };
    let count_in_planes = |steps: &[_]| steps.iter().take_while(|step| is_in_planes(step)).count();
    let mut outcome = Ok(());
    while !steps.is_empty() {
        let count = count_in_planes(steps).max(usize::from(steps[0].0.axis.is_some()));
        let lines = steps.split_off_mut(..count).expect("there are so many");
        let before = batches(lines, &mut ends, scalar, scale);
        if !(lines.iter().all(is_in_planes) && steps.first().is_some_and(|s| s.0.axis.is_none())) {
            // SAFETY: the lines are owned cells of the arrays, for which the caller vouches. Within
            // one array, both places of a step begin at the same cell.
            outcome = outcome.and(unsafe { transform_lines(device, &before) });
            continue;
        }
        let Some((step, StepWork::Move(work))) = steps.split_off_first_mut() else {
            unreachable!("a step along no axis is a move")
        };
        let [from, to] = ends(step);
        let lines = steps.split_off_mut(..count_in_planes(steps)).expect("there are so many");
        let after = batches(lines, &mut ends, scalar, scale);
        let on_planes =
            |batches: &[(_, Batch)], place: RoutePlace, of: FieldMemory, at: Range<i64>| {
                let first = place.cells.intersection(&of.layout.owned()).begin()[axes.start];
                let planes = (at.start - first) as usize..(at.end - first) as usize;
                let parts = batches.iter().map(|(with, all)| (*with, all.planes(planes.clone())));
                match batches {
                    [] => Ok(()),
                    // SAFETY: as for the whole batches above.
                    _ => unsafe { transform_lines(device, &parts.collect::<Vec<_>>()) },
                }
            };
        let prepare = &mut |planes| on_planes(&before, step.from, from, planes);
        let finish = &mut |planes| on_planes(&after, step.to, to, planes);

        // SAFETY: the caller vouches for both arrays.
        outcome = outcome.and(unsafe { work.run(step, [from, to], [prepare, finish]) });
    }
    outcome
}

/// The lines of `steps`, none of which is a move. `ends` gives what a step reads and writes.
fn batches<'a, 'v>(
    steps: &'a [(RouteStep, StepWork)],
    ends: &mut dyn FnMut(&RouteStep) -> [FieldMemory<'v>; 2],
    scalar: ScalarType,
    scale: f64,
) -> Vec<(&'a LineTransform, Batch<'v>)> {
    let batch = |(step, work): &'a (RouteStep, StepWork)| {
        let (StepWork::Lines(kind, transform), Some(axis)) = (work, step.axis) else {
            unreachable!("lines run along an axis")
        };
        let [from, to] = ends(step);
        let [read, written] = kind.is_complex().map(|is_complex| number_bytes(scalar, is_complex));
        let (counts, from) = lines(from, step.from, axis, read);
        let (same_counts, to) = lines(to, step.to, axis, written);
        assert_eq!(counts, same_counts);
        (transform, Batch { counts, from, to, scale: if axis + 1 == AXES { scale } else { 1.0 } })
    };
    steps.iter().map(batch).collect()
}

/// This rank's lines along `axis`, with their counts on the other axes and within an element.
fn lines<'a>(
    values: FieldMemory<'a>,
    place: RoutePlace,
    along: usize,
    number_bytes: usize,
) -> ([usize; 3], Lines<'a>) {
    let cells = place.cells.intersection(&values.layout.owned());
    let shape = cells.shape();
    let numbers = values.element_bytes / number_bytes;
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
