//! Applies the faces' conditions to a block that has moved, and marks who must leave the rank.

use std::ops::Range;

use super::worker::{LoopReport, ParticleBlock};
use crate::dispatch::capture::port::BLOCK;
use crate::dispatch::driver::host::isa::multiversion;
use crate::dispatch::plan::particles::confine::confine;
use crate::dispatch::plan::particles::{Motion, ParticleLoop, status};
use crate::kernel::scalar::{Real, Scalar, ScalarType};

const _: () = assert!(BLOCK <= 64, "a word has a bit for each lane");

/// Sets the bit of each of `lanes` whose coordinate is not within `own`.
#[inline(always)]
fn find_outside<T: Real>(coordinates: &[T], own: [T; 2], lanes: Range<usize>, outside: &mut u64) {
    let is_outside = |x: T| u64::from(!((x >= own[0]) & (x < own[1])));
    if coordinates.iter().fold(0, |any, &x| any | is_outside(x)) == 0 {
        return;
    }
    let mut bits = 0;
    for (&x, lane) in coordinates.iter().zip(lanes.start as u64..) {
        bits |= is_outside(x) << (lane % 64);
    }
    *outside |= bits;
}

multiversion! {
    fn finder[T: Real](coordinates: &[T], own: [T; 2], lanes: Range<usize>, outside: &mut u64) = find_outside[T];
}

/// # Safety
/// Nothing else may use the block's particles.
pub(super) unsafe fn apply(
    work: &ParticleLoop,
    motion: &Motion,
    block: &ParticleBlock,
    report: LoopReport,
) {
    let apply = if work.real == ScalarType::F32 { apply_as::<f32> } else { apply_as::<f64> };
    // SAFETY: passed on to the caller.
    unsafe { apply(work, motion, block, report) }
}

unsafe fn apply_as<T: Real>(
    work: &ParticleLoop,
    motion: &Motion,
    block: &ParticleBlock,
    report: LoopReport,
) {
    let column = |array: usize| work.launch.arrays()[array].host_pointer().unwrap_or_default();
    let coordinate =
        |axis: usize, slot: usize| column(motion.positions[axis]).cast::<T>().wrapping_add(slot);
    let find = const { finder::<T>() }.best();
    let (mut outside, mut at_a_face) = (0, 0);
    for (number, axis) in work.axes.iter().enumerate() {
        let mut on_this_axis = 0;
        let faces =
            [0, 1].map(|side| if axis.is_at_end[side] { axis.own[side] } else { axis.ends[side] });
        // SAFETY: the lanes are particles, and the processor has the instructions of its best level.
        unsafe {
            let coordinates = std::slice::from_raw_parts(
                coordinate(number, block.first + block.lanes.start),
                block.lanes.len(),
            );
            find(coordinates, axis.own.map(T::of), block.lanes.clone(), &mut on_this_axis);
            if on_this_axis != 0 {
                find(coordinates, faces.map(T::of), block.lanes.clone(), &mut at_a_face);
            }
        }
        outside |= on_this_axis;
    }
    // Most have only crossed to another rank.
    report.mark_lanes(block.first, outside & !at_a_face);
    outside &= at_a_face;
    while outside != 0 {
        let slot = block.first + outside.trailing_zeros() as usize;
        outside &= outside - 1;
        // SAFETY: the slot is one of the block's, and each axis has its own column.
        let coordinates =
            || (0..work.axes.len()).map(|axis| unsafe { &mut *coordinate(axis, slot) });
        if !coordinates().all(|x| x.is_finite()) {
            report.fail(status::NOT_FINITE, slot);
            continue;
        }
        let mut leaves = false;
        let mut absorbed_by = None;
        for (number, (axis, x)) in work.axes.iter().zip(coordinates()).enumerate() {
            if (axis.own[0]..axis.own[1]).contains(&f64::of(*x)) {
                continue;
            }
            let (confined, has_turned, absorbed) = confine(*x, axis.ends.map(T::of), axis.faces);
            *x = confined;
            leaves |= f64::of(confined) < axis.own[0] && !axis.is_at_end[0];
            leaves |= f64::of(confined) >= axis.own[1] && !axis.is_at_end[1];
            absorbed_by =
                absorbed_by.or(absorbed.checked_sub(1).map(|side| 2 * number + side as usize));
            for &(_, array) in
                motion.velocities.iter().filter(|(along, _)| has_turned && *along == number)
            {
                // SAFETY: a velocity is a column of floats, and the slot is one of the block's.
                unsafe {
                    match work.launch.arrays()[array].ty.element.bytes() {
                        4 => *column(array).cast::<f32>().add(slot) *= -1.0,
                        _ => *column(array).cast::<f64>().add(slot) *= -1.0,
                    }
                }
            }
        }
        absorbed_by.iter().for_each(|face| report.count(status::ABSORBED + face));
        if leaves || absorbed_by.is_some() {
            report.mark(slot);
        }
    }
}
