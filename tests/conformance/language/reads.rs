//! Runs a kernel with an array that just holds its reads, and with one that is a cell short at either end.

use std::cell::Cell;
use std::ops;

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::sample;

/// Enough for a CPU to work out bounds.
const CELLS: usize = 300;

/// The body reads `$x` at indices to which it adds `$shift`.
macro_rules! assert_reads {
    ($backend:expr, |$k:ident, $p:ident, $q:ident, $m:ident, $x:ident, $shift:ident| $body:expr) => {
        $crate::language::reads::assert_all(
            $backend,
            &|$k, [$p, $q, $shift], $m, $x| $body,
            &|policy, [$p, $q, $shift], data, $x, found| {
                let work = halofield::kernel!(|i| {
                    let ($k, $m) = (i[0], data[i] as i64);
                    found[i] = $body;
                });
                halofield::parallel_for("reads", policy, work)
            },
        )?
    };
}
pub(super) use assert_reads;

/// An array without ends, which notes the least and the greatest index that is read.
pub(super) struct Endless {
    values: Vec<i64>,
    ends: Cell<Option<(i64, i64)>>,
}

impl ops::Index<i64> for Endless {
    type Output = i64;

    fn index(&self, at: i64) -> &i64 {
        let (least, greatest) = self.ends.get().unwrap_or((at, at));
        self.ends.set(Some((least.min(at), greatest.max(at))));
        &self.values[at.rem_euclid(self.values.len() as i64) as usize]
    }
}

type Plain<'a> = &'a dyn Fn(i64, [i64; 3], i64, &Endless) -> i64;
type Launch<'a> = &'a dyn Fn(RangePolicy<1>, [i64; 3], &[u8], &[i64], &mut [i64]) -> Result<()>;

pub(super) fn assert_all(backend: &Backend, plain: Plain, launch: Launch) -> Result<()> {
    let noise = |salt, count| (0..count as i64).map(move |n| sample::<i64, 1>(Index([n]), salt));
    let data = Vec::from_iter(noise(1, CELLS).map(|number| number as u8));
    let device = backend.private_device()?;
    for (p, q, device) in [(9, 1, device.clone()), (150, 3, device.with_audited_reads())] {
        let x = Endless { values: noise(2, 1009).collect(), ends: Cell::new(None) };
        let cells = (0..).zip(&data).map(|(k, &m)| plain(k, [p, q, 0], m.into(), &x));
        let (expected, ends) = (Vec::from_iter(cells), x.ends.get());
        let (least, greatest) = ends.unwrap_or((0, -1));
        let (x, mut found) = (Vec::from_iter((least..=greatest).map(|at| x[at])), vec![0; CELLS]);
        let mut run = |shift, x: &[i64]| {
            launch(RangePolicy::from_count(CELLS)?.on(&device), [p, q, shift], &data, x, &mut found)
        };
        if ends.is_some() {
            let beyond = format!("`x` at [{}]", x.len() - 1);
            assert_error(run(-least, &x[..x.len() - 1]), ErrorKind::KernelFault, &[&beyond]);
            assert_error(run(-least - 1, &x[1..]), ErrorKind::KernelFault, &["`x` at [-1]"]);
        }
        run(-least, &x)?;
        assert_eq!(found, expected);
    }
    Ok(())
}
