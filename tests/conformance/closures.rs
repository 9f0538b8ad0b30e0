//! Closures and functors hold any Rust on the CPU, and are refused on a GPU.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::halo_suite::Grid;
use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, sample_field};

cases!([serial, cpu]:
    a_bare_closure_gets_each_index_once,
    a_closure_gets_its_own_cells_and_its_inputs,
    a_stencil_exchanges_the_whole_halo_for_a_functor,
    a_closure_cannot_read_outside_an_array_or_stale_ghosts,
    a_panic_is_an_error_and_the_device_lives_on,
);
cases!([gpu]: every_kind_of_closure_is_refused);

struct Diagonal(i64);

impl<const D: usize> Functor<(&mut i64, &Reader<i64, D>), D> for Diagonal {
    type Output = ();

    fn call(&self, i: Index<D>, (out, u): (&mut i64, &Reader<i64, D>)) {
        *out = u[i + Index::splat(self.0)] - u[i];
    }
}

fn a_bare_closure_gets_each_index_once(device: &Device) -> Result<()> {
    let cells = IndexBox::new([-3, 2], [14, 25])?;
    let visits: BTreeMap<_, _> = cells.iter().map(|i| (i, AtomicUsize::new(0))).collect();
    parallel_for("count", RangePolicy::from(cells).on(device), |i: Index<2>| {
        visits[&i].fetch_add(1, Ordering::Relaxed);
    })?;
    assert!(visits.into_values().all(|visits| visits.into_inner() == 1));
    Ok(())
}

fn a_closure_gets_its_own_cells_and_its_inputs(device: &Device) -> Result<()> {
    let numbers: Vec<i64> = (0..500).map(|n| n * n * n).collect();
    let (mut digits, mut steps) = (vec![0usize; 500], vec![-1i64; 500]);
    let work = closure((&mut digits, &numbers, &mut steps), |i, (digits, numbers, step)| {
        (*digits, *step) = (numbers[i].to_string().len(), numbers[i] - numbers[i - 1]);
        *digits
    });
    let total = parallel_reduce("digits", RangePolicy::new(1, 500)?.on(device), Sum, work)?;
    assert_eq!((digits[0], steps[0], total), (0, -1, digits.iter().sum()));
    for n in 1..500 {
        assert_eq!(digits[n], numbers[n].ilog10() as usize + 1);
        assert_eq!(steps[n], numbers[n] - numbers[n - 1]);
    }
    Ok(())
}

fn a_stencil_exchanges_the_whole_halo_for_a_functor(backend: &Backend) -> Result<()> {
    let grid = Grid { shape: [9, 14], periodic: [true, false], width: 2, mirrored: true };
    for ranks in [1, 4, 7] {
        backend.on_ranks(ranks, |context| {
            let u = grid.field::<i64>(&grid.layout(context)?, 1)?;
            let mut out = u.zeros_like()?;
            stencil("diagonal", functor((&mut out, &u), &Diagonal(-2)))?;
            assert_cells(&out, &|i| grid.value::<i64>(i - [2, 2], 1) - grid.value::<i64>(i, 1))
        })?;
    }
    Ok(())
}

fn a_closure_cannot_read_outside_an_array_or_stale_ghosts(context: &Context) -> Result<()> {
    let layout = Layout::builder([4, 6]).periodic([true; 2]).build(context)?;
    let u = sample_field::<i64, 2>(&layout, 1)?;
    let mut out = u.zeros_like()?;
    let stale = parallel_for("stale", u.owned(), functor((&mut out, &u), &Diagonal(-1)));
    assert_error(stale, ErrorKind::StaleGhosts, &["`stale`", "`operand 1`", "[-1, -1]"]);
    let far = stencil("far", functor((&mut out, &u), &Diagonal(2)));
    assert_error(far, ErrorKind::KernelFault, &["`far`", "`operand 1`", "[2, 2]"]);
    let wide = parallel_for("wide", [4, 8], functor((&mut out, &u), &Diagonal(0)));
    assert_error(wide, ErrorKind::InvalidInput, &["`wide`", "`operand 0`"]);
    Ok(())
}

fn a_panic_is_an_error_and_the_device_lives_on(device: &Device) -> Result<()> {
    let below = |limit: i64| move |i: Index<1>| assert!(i[0] < limit, "{i} is too large");
    let failed = parallel_for("picky", first(1000, device), below(700));
    assert_error(failed, ErrorKind::KernelFault, &["`picky`", "[700] is too large"]);
    parallel_for("content", first(1000, device), below(1000))
}

#[cfg(feature = "gpu")]
fn every_kind_of_closure_is_refused(context: &Context) -> Result<()> {
    let u = sample_field::<i64, 2>(&Layout::builder([4, 6]).build(context)?, 1)?;
    let mut out = u.zeros_like()?;
    for outcome in [
        parallel_for("plain", first(3, context.device()), |_: Index<1>| ()),
        parallel_for("plain", u.owned(), closure(&mut out, |_, cell| *cell = 1)),
        stencil("plain", functor((&mut out, &u), &Diagonal(1))),
    ] {
        assert_error(outcome, ErrorKind::Unsupported, &["`plain`", "GPU", "`kernel!`"]);
    }
    assert_cells(&out, &|_| 0)
}
