//! The test of a read that was not proved, on the CPU.

use std::cell::Cell;

use crate::dispatch::shape::guard::{Fault, Guard};
use crate::layout::{AXES, Index, WideIndex};

/// What a quick test needs of a guard. It passes most reads that are allowed, and none that is not.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    guard: *const Guard,
    pub(crate) is_tested: bool,
    has_radius: bool,
    begin: WideIndex,
    extents: WideIndex,
    radius: WideIndex,
}

impl Limits {
    pub(crate) fn of(guard: &Guard) -> Self {
        let cells = guard.plainly_readable();
        Self {
            guard,
            is_tested: guard.is_tested(),
            has_radius: guard.radius != Index::splat(i64::MAX),
            begin: cells.begin(),
            extents: Index::from_fn(|axis| (cells.end()[axis] - cells.begin()[axis]).max(0)),
            radius: guard.radius,
        }
    }

    /// Whether the loops for straying reads can test this array. A masked test must be exact, and a
    /// table's would be twice as long with a radius.
    pub(crate) fn may_stray(guard: &Guard) -> bool {
        !guard.lacks_corners && (guard.dimensions > 1 || !Self::of(guard).has_radius)
    }
}

/// What a masked read gives in place of a cell. A larger cell is checked by a branch.
pub(super) type Zeros = [u64; 32];

/// Two variables of a masked loop. The compiler turns a choice between a cell and the zeros into a masked load.
// They are apart from each other and from the readers, since what such a choice points into may stay in memory.
#[derive(Clone, Copy)]
pub(crate) struct Mask<'a> {
    pub(super) flag: &'a Cell<u64>,
    pub(super) zeros: &'a Zeros,
}

/// The limits for one index of a kernel. They are copies, which the compiler can keep out of the loop.
pub(super) struct Check<const N: usize> {
    guard: *const Guard,
    is_tested: bool,
    has_radius: bool,
    begin: Index<N>,
    extents: Index<N>,
    radius: Index<N>,
    /// The kernel's own index.
    pub(super) at: WideIndex,
    /// That of a masked loop.
    mask: Option<(*const Cell<u64>, *const Zeros)>,
}

impl<const N: usize> Check<N> {
    #[inline(always)]
    pub(super) fn new<const D: usize>(limits: &Limits, at: Index<D>) -> Self {
        Self {
            guard: limits.guard,
            is_tested: true,
            has_radius: N == D && limits.has_radius,
            begin: limits.begin.narrow(),
            extents: limits.extents.narrow(),
            radius: limits.radius.narrow(),
            at: at.widen(),
            mask: None,
        }
    }

    #[inline(always)]
    pub(super) fn if_needed(self, limits: &Limits) -> Self {
        // On one axis the test costs no more than asking whether it is needed.
        Self { is_tested: N == 1 || limits.is_tested, ..self }
    }

    /// For an array that suits [`Limits::may_stray`].
    #[inline(always)]
    pub(super) fn of_a_stray(self, mask: Option<Mask>) -> Self {
        let mask = mask.map(|Mask { flag, zeros }| (&raw const *flag, &raw const *zeros));
        Self { has_radius: N > 1 && self.has_radius, mask, ..self }
    }

    /// If `index` may not be read, it gives a masked loop its zeros, and stops any other.
    #[inline(always)]
    pub(super) fn stand_in(&self, index: Index<N>) -> Option<*const Zeros> {
        if let Some((flag, zeros)) = self.mask {
            // Without a branch, so that the loop is vectorised.
            let passes = self.is_inside(index) & (!self.has_radius | self.is_near(index));
            // SAFETY: readers are only lent to a body, during the loop that owns the flag.
            let flag = unsafe { &*flag };
            flag.set(flag.get() | u64::from(!passes));
            return if passes { None } else { Some(zeros) };
        }
        if self.is_tested && !(self.is_inside(index) && (!self.has_radius || self.is_near(index))) {
            match N {
                // A line has no corners, and a call that cannot return leaves the loop its registers.
                1 => fail(self.guard(), index.widen(), self.at),
                _ => check_closely(self.guard(), index.widen(), self.at),
            }
        }
        None
    }

    #[inline(always)]
    fn is_inside(&self, index: Index<N>) -> bool {
        let mut is_inside = true;
        for axis in 0..N {
            is_inside &=
                (index[axis].wrapping_sub(self.begin[axis]) as u64) < self.extents[axis] as u64;
        }
        is_inside
    }

    #[inline(always)]
    fn is_near(&self, index: Index<N>) -> bool {
        let mut is_near = true;
        for axis in 0..N {
            let (offset, radius) =
                (index[axis].wrapping_sub(self.at[AXES - N + axis]), self.radius[axis]);
            is_near &= offset.wrapping_add(radius) as u64 <= 2 * radius as u64;
        }
        is_near
    }

    #[inline(always)]
    pub(super) fn guard(&self) -> &Guard {
        // SAFETY: readers are only lent to a body, during the launch that owns the guard.
        unsafe { &*self.guard }
    }
}

#[cold]
#[inline(never)]
pub(super) fn check_closely(guard: &Guard, index: WideIndex, at: WideIndex) {
    if !guard.allows(index, at) {
        fail(guard, index, at);
    }
}

#[cold]
#[inline(never)]
fn fail(guard: &Guard, index: WideIndex, at: WideIndex) -> ! {
    let fault = Fault { array: guard.array, index, at };
    if cfg!(panic = "abort") {
        panic!("a kernel went outside an array: {fault:?}");
    }
    // Unlike `panic!`, this prints nothing: the launch turns it into an error.
    std::panic::resume_unwind(Box::new(fault));
}
