//! Unrolls a kernel's loops on the CPU.
//!
//! A row is vectorised only if its body has no loop left, and the optimiser keeps all but the smallest.

use std::ops::Range;

use super::builtin::PlainNumber;
use super::value::CellValue;

/// The longest is as on a GPU. A shorter loop over components the optimiser unrolls itself, but not one with a user's body.
const UNROLLED: Range<usize> = 5..33;

/// A debug build would only grow.
const IS_ON: bool = cfg!(any(test, not(debug_assertions)));

macro_rules! for_each_turn {
    ($turn:ident => $statement:expr) => {
        for_each_turn!($turn => $statement;
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($turn:ident => $statement:expr; $($number:literal)*) => {{
        $({
            const $turn: usize = $number;
            $statement
        })*
    }};
}

#[inline(always)]
pub(crate) fn count_to<const N: usize>(mut body: impl FnMut(usize)) {
    if const { IS_ON && UNROLLED.start <= N && N < UNROLLED.end } {
        for_each_turn!(TURN => if const { TURN < N } { body(TURN) })
    } else {
        for turn in 0..N {
            body(turn);
        }
    }
}

/// For the numbers of a cell, of which there are up to 64.
#[inline(always)]
pub(crate) fn count_components<T: CellValue>(mut body: impl FnMut(usize)) {
    if const { IS_ON } {
        for_each_turn!(TURN => if const { TURN < size_of::<T>() / size_of::<T::Bits>() } { body(TURN) });
        for_each_turn!(TURN => if const { 32 + TURN < size_of::<T>() / size_of::<T::Bits>() } { body(32 + TURN) });
    } else {
        (0..size_of::<T>() / size_of::<T::Bits>()).for_each(body);
    }
}

/// Gives a closure the signature of a loop's body.
#[inline(always)]
pub fn turn_of<T, Body: FnMut(T)>(_: &Range<T>, body: Body) -> Body {
    body
}

/// What `for` becomes if its bounds are named like constants. They are such if `turns`, which subtracts them,
/// captures nothing. Which turns run depends on `range` alone.
///
/// The body is inlined `MOST` times before the turns beyond the end are dropped, and its variables stay even then. So
/// short loops, which most kernels have, must not pay for long ones.
#[inline(always)]
#[allow(clippy::manual_range_contains)]
pub fn for_constant<const MOST: usize, T: PlainNumber, Turns: Fn() -> i128>(
    range: Range<T>,
    turns: Turns,
    mut body: impl FnMut(T),
) {
    let (mut counter, turns) = (range.start, turns());
    // It calls nothing here that other loops call too, as that would hide the constant.
    if const { IS_ON && size_of::<Turns>() == 0 } && 1 < turns && turns <= MOST as i128 {
        for_each_turn!(TURN => if const { TURN < MOST } && (TURN as i128) < turns && counter < range.end {
            body(counter);
            counter += T::__of(1.0);
        })
    }
    while counter < range.end {
        body(counter);
        counter += T::__of(1.0);
    }
}

/// The most turns that [`for_few`] unrolls. A vectorised row pays for each, taken or not.
pub(crate) const FEW_TURNS: usize = 4;

/// What `for` becomes if its bounds are captured. It is unrolled if it `has_few_turns`, which is a
/// constant in each of a kernel's loops.
#[inline(always)]
pub fn for_few<I: Iterator>(mut items: I, has_few_turns: bool, mut body: impl FnMut(I::Item)) {
    if has_few_turns {
        return for_each_turn!(_TURN => if let Some(item) = items.next() { body(item) }; 0 1 2 3);
    }
    for item in items {
        body(item);
    }
}

#[cfg(test)]
mod tests {
    use super::{FEW_TURNS, count_to, for_constant, for_few};

    #[test]
    fn each_turn_is_taken_once_and_in_order() {
        macro_rules! assert_turns {
            ($($count:literal)*) => {$(
                let (mut counted, mut looped) = (Vec::new(), Vec::new());
                count_to::<$count>(|turn| counted.push(turn));
                for_constant::<32, _, _>(-2..$count - 2, || $count, |turn| looped.push(turn));
                assert!(counted.into_iter().eq(0..$count) && looped.into_iter().eq(-2..$count - 2));
            )*};
        }
        assert_turns!(1 4 5 19 32 33);
        for end in 0..=FEW_TURNS {
            let mut looped = Vec::new();
            for_few(0..end, true, |turn| looped.push(turn));
            assert!(looped.into_iter().eq(0..end));
        }
        for end in [0, 3, 9] {
            let mut looped = Vec::new();
            for_constant::<32, _, _>(0..end, || 6, |turn| looped.push(turn));
            assert!(looped.into_iter().eq(0..end));
        }
    }
}
