//! A team's nested range on the CPU.

use std::cell::Cell;
use std::ops::Range;

use crate::dispatch::capture::position::Position;
use crate::dispatch::capture::reduce::combiner::{Combiner, join_all};
use crate::error::debug_by_name;
use crate::kernel::lower::LONGEST_NESTED_RANGE;
use crate::kernel::value::Value;
use crate::layout::Index;

/// A range that the members of a [`Team`](crate::Team) share. It has at most 2^31 - 1 indices.
///
/// The closures cannot change the team's variables. They hand values on by `reduce`, `scan`, or
/// [`Scratch`](crate::Scratch).
#[must_use = "nothing runs before `for_each`, `reduce` or `scan`"]
pub struct Members<'team, P, const N: usize> {
    begin: P,
    extents: [usize; N],
    /// Where the present thread's rank is kept, the indices that a thread takes at a time, and the
    /// number of threads.
    threads: Option<(&'team Cell<usize>, usize, usize)>,
}

debug_by_name!([P, const N: usize] Members<'_, P, N>);

impl<'team, P: Position<N>, const N: usize> Members<'team, P, N> {
    #[inline(always)]
    pub(super) fn new(
        range: Range<P>,
        threads: Option<(&'team Cell<usize>, usize, usize)>,
    ) -> Self {
        let mut extents = [0; N];
        let mut count = 1usize;
        for (axis, extent) in extents.iter_mut().enumerate() {
            *extent = (range.end.component(axis) - range.start.component(axis)).max(0) as usize;
            count = count.saturating_mul(*extent);
        }
        assert!(count <= LONGEST_NESTED_RANGE, "a nested range has more than 2^31 - 1 indices");
        Self { begin: range.start, extents, threads }
    }

    /// Calls `visit` for stretches of at most `longest` indices along the last axis, with their
    /// length and their start.
    #[inline(always)]
    fn stretches(&self, longest: usize, mut visit: impl FnMut(usize, RowPart<'_, 'team, P, N>)) {
        if self.extents.contains(&0) {
            return;
        }
        let mut offset = Index::<N>::splat(0);
        let mut position = 0;
        let length = self.extents[N - 1];
        loop {
            let cells = longest.min(length - offset[N - 1] as usize);
            visit(cells, RowPart { members: self, offset, position });
            position += cells;
            offset[N - 1] += cells as i64;
            for axis in (1..N).rev() {
                if offset[axis] as usize == self.extents[axis] {
                    offset[axis] = 0;
                    offset[axis - 1] += 1;
                }
            }
            if offset[0] as usize == self.extents[0] {
                return;
            }
        }
    }

    /// Runs `work` for each index.
    #[inline(always)]
    pub fn for_each(self, work: impl Fn(P)) {
        self.stretches(
            usize::MAX,
            #[inline(always)]
            |cells, stretch| {
                for n in 0..cells {
                    work(stretch.enter(n));
                }
            },
        );
    }

    /// Combines `value` of each index, and gives the result to all members.
    #[inline(always)]
    pub fn reduce<T: Value>(self, combiner: impl Combiner<T>, value: impl Fn(P) -> T) -> T {
        // The values pass through a buffer, so that both they and their joins vectorise.
        const BUFFERED: usize = 64;
        let mut total = combiner.identity();
        let mut values = [total; BUFFERED];
        self.stretches(
            BUFFERED,
            #[inline(always)]
            |cells, stretch| {
                for (n, slot) in values[..cells].iter_mut().enumerate() {
                    *slot = value(stretch.enter(n));
                }
                total = combiner.join(total, join_all(&combiner, &values[..cells], |value| *value));
            },
        );
        total
    }

    /// Calls `with_prefix` for each index with the join of `value` of all indices before it, and
    /// gives the join of them all. The join need not be commutative.
    #[inline(always)]
    pub fn scan<T: Value>(
        self,
        combiner: impl Combiner<T>,
        value: impl Fn(P) -> T,
        with_prefix: impl Fn(P, T),
    ) -> T {
        let mut total = combiner.identity();
        self.stretches(
            usize::MAX,
            #[inline(always)]
            |cells, stretch| {
                for n in 0..cells {
                    let index = stretch.enter(n);
                    let next = combiner.join(total, value(index));
                    with_prefix(index, std::mem::replace(&mut total, next));
                }
            },
        );
        total
    }
}

/// The start of some indices that follow each other along the last axis.
struct RowPart<'a, 'team, P, const N: usize> {
    members: &'a Members<'team, P, N>,
    offset: Index<N>,
    position: usize,
}

impl<P: Position<N>, const N: usize> RowPart<'_, '_, P, N> {
    /// Becomes the member that has the `n`-th index, and gives that index.
    #[inline(always)]
    fn enter(&self, n: usize) -> P {
        if let Some((rank, at_a_time, threads)) = self.members.threads {
            rank.set(self.position.wrapping_add(n) / at_a_time.max(1) % threads.max(1));
        }
        self.members.begin.moved(self.offset.shifted(N - 1, n as i64))
    }
}
