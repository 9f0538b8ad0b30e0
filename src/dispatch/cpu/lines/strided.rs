//! Moves some neighbouring lines between an array and contiguous rows.

use std::marker::PhantomData;

use super::transpose::{SQUARE, best_transpose};
use crate::dispatch::driver::host::caches::{CACHE_LINE, prefetch};
use crate::dispatch::plan::lines::Lines;
use crate::dispatch::shape::parts::share;

/// Longer lines would push each other out of the cache before they are used.
const LONGEST_PREFETCH: usize = 2048;

/// Some neighbouring lines, which may go through several arrays.
pub(super) struct Bundle<'a, T> {
    pieces: &'a [Lines<'a>],
    is_complex: bool,
    first: [usize; 3],
    pub(super) lines: usize,
    real: PhantomData<T>,
}

impl<'a, T: Copy> Bundle<'a, T> {
    pub(super) fn new(
        pieces: &'a [Lines],
        is_complex: bool,
        first: [usize; 3],
        lines: usize,
    ) -> Self {
        Self { pieces, is_complex, first, lines, real: PhantomData }
    }

    fn piece(&self, all: &Lines) -> Strided<T> {
        Strided::new(all, self.is_complex, self.first, self.lines)
    }

    pub(super) fn stored_reals(&self) -> usize {
        self.pieces.iter().map(|piece| piece.stored).sum::<usize>() << usize::from(self.is_complex)
    }

    /// The start of the first line and the reals from one to the next, if each has so many and no gaps.
    pub(super) fn contiguous(&self, reals: usize) -> Option<(*mut T, usize)> {
        let [only] = self.pieces else { return None };
        let only = self.piece(only);
        (only.step == 1 && self.stored_reals() == reals)
            .then(|| (only.start, only.reals(only.stride)))
    }

    /// Copies each line to a row, or back if `SCATTERS`. Rows are `pitch` reals apart.
    ///
    /// # Safety
    /// The lines must be readable, or writable if `SCATTERS`.
    pub(super) unsafe fn copy<const SCATTERS: bool>(&self, rows: &mut [T], pitch: usize) {
        assert!(self.stored_reals() <= pitch && self.lines * pitch <= rows.len());
        let mut next = rows.as_mut_ptr();
        for piece in self.pieces.iter().map(|all| self.piece(all)) {
            // SAFETY: the rows are long enough, and the caller vouches for the lines.
            unsafe {
                match self.is_complex {
                    true => piece.copy::<[T; 2], SCATTERS>(next.cast(), pitch / 2),
                    false => piece.copy::<T, SCATTERS>(next, pitch),
                }
            }
            next = next.wrapping_add(piece.reals(piece.stored));
        }
    }

    /// Asks for one of so many `parts` of the lines to be brought near.
    pub(super) fn prefetch(&self, part: usize, parts: usize) {
        if self.pieces.len() == 1 || self.pieces[0].step == 1 {
            return self.pieces.iter().for_each(|all| self.piece(all).prefetch(part, parts));
        }
        let turns = parts.div_ceil(self.pieces.len());
        for turn in share(turns * self.pieces.len(), part, parts) {
            self.piece(&self.pieces[turn / turns]).prefetch(turn % turns, turns);
        }
    }
}

/// Some neighbouring lines of an array. Offsets count numbers.
struct Strided<T> {
    start: *mut T,
    is_complex: bool,
    lines: usize,
    stride: usize,
    step: usize,
    stored: usize,
}

impl<T: Copy> Strided<T> {
    fn new(all: &Lines, is_complex: bool, first: [usize; 3], lines: usize) -> Self {
        let memory = all.buffer.host_pointer().expect("the lines are on the host").cast::<T>();
        let start = memory.wrapping_add(all.start_of(first) << usize::from(is_complex));
        let Lines { strides: [.., stride], step, stored, .. } = *all;
        Self { start, is_complex, lines, stride, step, stored }
    }

    fn reals(&self, numbers: usize) -> usize {
        numbers << usize::from(self.is_complex)
    }

    /// # Safety
    /// As for [`Bundle::copy`]. `E` must be a number, and each line must have a row.
    unsafe fn copy<E: Copy, const SCATTERS: bool>(&self, rows: *mut E, pitch: usize) {
        let Self { start, lines, stride, step, stored, .. } = *self;
        let ends = |line: usize, at: usize| {
            let in_array = start.cast::<E>().wrapping_add(line * stride + at * step);
            let in_row = rows.wrapping_add(line * pitch + at);
            if SCATTERS { (in_row, in_array) } else { (in_array, in_row) }
        };
        let copy_run = |(from, to): (*mut E, *mut E), count| {
            // SAFETY: these numbers are in a line and in its row, which are different memory.
            unsafe { to.copy_from_nonoverlapping(from, count) }
        };
        if step == 1 {
            return (0..lines).for_each(|line| copy_run(ends(line, 0), stored));
        }
        let square_lines = if stride == 1 { lines / SQUARE * SQUARE } else { 0 };
        let square_numbers = stored / SQUARE * SQUARE;
        let transpose = best_transpose();
        let pitches = if SCATTERS { [pitch, step] } else { [step, pitch] };
        let moves = if SCATTERS { [pitch, 1] } else { [1, pitch] };
        for at in (0..square_numbers).step_by(SQUARE) {
            let (from, to) = ends(0, at);
            // SAFETY: the squares are within the lines, which are side by side, and their rows.
            unsafe { transpose(from, to, pitches, moves, square_lines / SQUARE) };
        }
        for line in 0..lines {
            let first = if line < square_lines { square_numbers } else { 0 };
            (first..stored).for_each(|at| copy_run(ends(line, at), 1));
        }
    }

    fn prefetch(&self, part: usize, parts: usize) {
        let number_bytes = self.reals(size_of::<T>());
        let numbers = self.stored.min(LONGEST_PREFETCH);
        let at = |offset: usize| self.start.cast::<u8>().wrapping_add(offset * number_bytes);
        if self.step == 1 {
            return prefetch::<2>(at(part * self.stride), numbers * number_bytes);
        }
        let portion = numbers.div_ceil(parts);
        if self.step * number_bytes <= CACHE_LINE {
            prefetch::<2>(at(part * portion * self.step), portion * self.step * number_bytes);
        } else if self.stride == 1 {
            for number in part * portion..(part + 1) * portion {
                prefetch::<2>(at(number * self.step), self.lines * number_bytes);
            }
        }
    }
}
