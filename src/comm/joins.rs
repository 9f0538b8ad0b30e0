//! Finds out ranks that give an all-reduce different joins.
//!
//! Two closures may be other code and mean the same, so only their results can be compared. That
//! takes more messages, which are saved where all ranks have the same code and it captures nothing.

use std::any::type_name;
use std::cell::RefCell;
use std::panic::Location;

use super::calls::{mix, without_paths};
use super::communicator::Communicator;
use super::round::{Round, frame, unframe};
use crate::error::{Result, error};

/// The code of a join that may differ between ranks.
const UNKNOWN: [u8; 8] = [0; 8];

/// Appends the join of two values.
type Append<'a> = &'a dyn Fn(&[u8], &[u8], &mut Vec<u8>);

pub(super) struct UserJoin {
    /// Equal only for joins that do the same, unless it is [`UNKNOWN`].
    code: [u8; 8],
    name: &'static str,
    given_at: &'static Location<'static>,
}

impl UserJoin {
    #[track_caller]
    pub(super) fn of<T, F: Fn(T, T) -> T>(_: &F) -> Self {
        fn call<T, F: Fn(T, T) -> T>(join: &F, a: T, b: T) -> T {
            join(a, b)
        }
        // Each process loads the program at another address, but the distances within it are fixed.
        let given_at = Location::caller();
        let origin = std::ptr::from_ref(given_at).addr();
        let distance = (call::<T, F> as fn(&F, T, T) -> T as usize).wrapping_sub(origin) as u64;
        let code = mix(mix(distance, given_at.line().into()), given_at.column().into());
        let code = if size_of::<F>() == 0 { code.to_ne_bytes() } else { UNKNOWN };
        Self { code, name: type_name::<F>(), given_at }
    }

    /// Joins the `value` of all ranks.
    pub(super) fn reduce(
        &self,
        ranks: &Communicator,
        round: &Round,
        value: &[u8],
        append: Append,
    ) -> Result<Vec<u8>> {
        let length = value.len();
        let last_operands = RefCell::new(Vec::new());
        let mut joined = round.all_reduce([value, &self.code].concat(), &|left, right| {
            let ((left, left_code), (right, right_code)) =
                (left.split_at(length), right.split_at(length));
            let code = if left_code == right_code { left_code } else { &UNKNOWN };
            if code == UNKNOWN {
                last_operands.replace([frame(left), frame(right)].concat());
            }
            let mut joined = Vec::with_capacity(length + code.len());
            append(left, right, &mut joined);
            joined.extend_from_slice(code);
            joined
        })?;
        let is_known = joined[length..] != UNKNOWN;
        joined.truncate(length);
        if !is_known && ranks.ranks() > 1 {
            self.compare(ranks, last_operands.into_inner(), &joined, append)?;
        }
        Ok(joined)
    }

    /// Every rank repeats rank 0's last join, as some have not made one of their own.
    fn compare(
        &self,
        ranks: &Communicator,
        operands: Vec<u8>,
        result: &[u8],
        append: Append,
    ) -> Result<()> {
        let own = format!("`{}` at {}", without_paths(self.name), self.given_at);
        let first =
            ranks.broadcast(0, [frame(result), frame(own.as_bytes()), operands].concat())?;
        let [expected, first, left, right] = &unframe::<u8>(&first)[..] else {
            unreachable!("rank 0 makes the last join")
        };
        let mut repeated = Vec::new();
        append(left, right, &mut repeated);
        ranks.agree((result == expected && repeated == *expected).then_some(()).ok_or_else(|| {
            error!(
                Communication,
                "rank 0 is in all_reduce with the join {}, but rank {} with {own}, which gives \
                 another result; every rank must give the same join",
                String::from_utf8_lossy(first),
                ranks.rank()
            )
        }))
    }
}
