//! Each of the CPU's ways to keep a kernel within its arrays gives a plain loop's values, and its faults.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::halo_suite::Grid;
use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, field_of, sample};

cases!(
    a_guarded_read_fails_exactly_where_a_plain_loop_would,
    a_read_by_data_is_checked_before_anything_depends_on_it,
    a_stray_read_among_vectors_is_named,
    loops_over_rows_of_a_sparse_matrix_are_checked,
    a_clamped_or_displaced_read_of_a_field_keeps_to_its_ghosts,
    many_outputs_are_written_in_their_own_cells,
    loops_of_constant_length_take_each_turn_once,
);
cases!([serial]: an_index_that_changes_by_itself_cannot_stray);

/// Compares a kernel with a closure for several `$last`. `$x` is the middle of a longer array, so a read
/// that is not checked gives a number and not a crash.
macro_rules! assert_as_plain {
    ($device:expr, |$i:ident, $x:ident, $last:ident| $body:expr) => {{
        let (memory, mut faults) = (Vec::from_iter(0..1000i64), 0);
        for $last in 5..13 {
            let $x = &memory[500..508];
            let found = parallel_reduce(
                "guarded",
                RangePolicy::new([0, 0], [10, 30])?.on($device),
                Sum,
                kernel!(|$i| $body),
            );
            let $x = Plain($x, std::cell::Cell::new(None));
            let sum: i64 = (0..10).map(|n| Index([n])).map(|$i| $body).sum();
            match $x.1.get() {
                None => assert_eq!(found?, 30 * sum),
                Some(_) => assert_error(found, ErrorKind::KernelFault, &["`guarded`", "`x` at"]),
            }
            faults += i32::from($x.1.get().is_some());
        }
        assert!((1..8).contains(&faults), "{faults} of them fail");
    }};
}

/// Notes a read outside.
struct Plain<'a>(&'a [i64], std::cell::Cell<Option<i64>>);

impl std::ops::Index<i64> for Plain<'_> {
    type Output = i64;

    fn index(&self, at: i64) -> &i64 {
        self.0.get(at as usize).unwrap_or_else(|| {
            self.1.set(Some(at));
            &0
        })
    }
}

fn a_guarded_read_fails_exactly_where_a_plain_loop_would(backend: &Backend) -> Result<()> {
    let device = &backend.private_device()?;
    assert_as_plain!(device, |i, x, last| x[(i[0] + 1).min(last)]);
    assert_as_plain!(device, |i, x, last| x[(i[0] + last) / 2]);
    assert_as_plain!(device, |i, x, last| x[i[0] % last]);
    assert_as_plain!(device, |i, x, last| x[(i[0] * last) >> 3]);
    assert_as_plain!(device, |i, x, last| if i[0] < last { x[i[0] + 1] } else { 7 });
    assert_as_plain!(device, |i, x, last| if i[0] > 0 && i[0] <= last { x[i[0] - 1] } else { 7 });
    assert_as_plain!(device, |i, x, last| if i[0] == 0 || i[0] > last { 7 } else { x[i[0] - 1] });
    assert_as_plain!(device, |i, x, last| x[if i[0] >= last { i[0] - last } else { i[0] }]);
    assert_as_plain!(device, |i, x, last| match x[i[0] / 2] - 496 {
        kind if kind < last => x[kind],
        _ => 7,
    });
    assert_as_plain!(device, |i, x, last| {
        let mut sum = 0;
        for k in i[0]..last {
            sum += x[k];
        }
        sum
    });
    Ok(())
}

fn a_read_by_data_is_checked_before_anything_depends_on_it(backend: &Backend) -> Result<()> {
    const CELLS: usize = 9001;
    let device = &backend.private_device()?;
    let (links, table) = (vec![2u32, 0, 1, 3], vec![10i64, 20, 30]);
    let step = |state: &mut [i64]| {
        let work = kernel!(|i| if state[i] >= 0 {
            state[i] = table[links[state[i]]] + i[0];
        });
        parallel_for("look up", first(CELLS, device), work)
    };
    let start = Vec::from_iter((0..CELLS as i64).map(|n| sample::<i64, 1>(Index([n]), 1) % 5 - 2));
    let mut state = start.clone();
    step(&mut state)?;
    let plain = |(&old, n): (&i64, i64)| {
        if old < 0 { old } else { table[links[old as usize] as usize] + n }
    };
    assert!(state.iter().copied().eq(start.iter().zip(0..).map(plain)));
    for (cell, value, read) in
        [(0, 4, "`links` at [4]"), (4099, 3, "`table` at [3]"), (9000, 1 << 40, "`links`")]
    {
        state.clone_from(&start);
        state[cell] = value;
        assert_error(step(&mut state), ErrorKind::KernelFault, &[&format!("index [{cell}]"), read]);
    }
    let none = &table[..0];
    assert_eq!(
        parallel_reduce(
            "empty",
            first(4, device),
            Sum,
            kernel!(|i| if links[i] > 3 { none[links[i]] } else { 1 })
        )?,
        4
    );
    Ok(())
}

fn a_stray_read_among_vectors_is_named(backend: &Backend) -> Result<()> {
    let (device, table) = (&backend.private_device()?, vec![[2i64, 3], [5, 7], [11, 13]]);
    let mut kinds = Vec::from_iter((0..999).map(|n| n * n % 7 % 3));
    let (mut a, mut b, mut c) = (vec![1; 999], vec![0; 999], vec![0; 999]);
    parallel_for("one", first(999, device), kernel!(|i| a[i] += table[kinds[i]][1]))?;
    assert!(a.iter().zip(&kinds).all(|(a, &kind)| *a == 1 + table[kind as usize][1]));
    let long = vec![[1i64; 40]; 3];
    let last = |kinds: &[i64]| {
        parallel_reduce("long", first(999, device), Sum, kernel!(|i| long[kinds[i]][39]))
    };
    assert_eq!(last(&kinds)?, 999);
    kinds[613] = -1;
    assert_error(last(&kinds), ErrorKind::KernelFault, &["`long` at [-1]"]);
    let one = parallel_for("one", first(999, device), kernel!(|i| a[i] += table[kinds[i]][1]));
    let three = kernel!(|i| {
        a[i] = table[kinds[i]][0];
        b[i] = 1;
        c[i] = 2;
    });
    for outcome in [one, parallel_for("three", first(999, device), three)] {
        assert_error(outcome, ErrorKind::KernelFault, &["at index [613] reads `table` at [-1]"]);
    }
    Ok(())
}

/// Its `one` is not what it seems.
struct Fickle;

impl Fickle {
    fn one() -> i64 {
        thread_local!(static CALLS: std::cell::Cell<i64> = const { std::cell::Cell::new(0) });
        CALLS.replace(CALLS.get() + 1)
    }
}

#[kernel_fn]
fn fickle() -> i64 {
    Fickle::one()
}

fn an_index_that_changes_by_itself_cannot_stray(device: &Device) -> Result<()> {
    let (memory, zeros) = (vec![1i64; 1000], vec![0i64; 8]);
    let table = &memory[..12];
    let sum = || {
        parallel_reduce("fickle", first(8, device), Sum, kernel!(|i| table[zeros[i] + fickle()]))
    };
    assert_eq!(sum()?, 8);
    assert_error(sum(), ErrorKind::KernelFault, &["`table` at"]);
    Ok(())
}

fn loops_over_rows_of_a_sparse_matrix_are_checked(backend: &Backend) -> Result<()> {
    let (device, x) = (&backend.private_device()?, vec![1i64, 10, 100]);
    let product = |starts: &[usize], columns: &[u32]| {
        let work =
            kernel!(|i| (starts[i]..starts[i + 1]).map(|k| x[columns[k]] << i[0]).sum::<i64>());
        parallel_reduce("sparse", first(3, device), Sum, work)
    };
    assert_eq!(product(&[0, 2, 2, 3], &[0, 2, 1])?, 141);
    assert_error(product(&[0, 2, 2, 4], &[0, 2, 1]), ErrorKind::KernelFault, &["`columns` at [3]"]);
    assert_error(product(&[0, 2, 2, 3], &[0, 3, 1]), ErrorKind::KernelFault, &["`x` at [3]"]);
    Ok(())
}

fn a_clamped_or_displaced_read_of_a_field_keeps_to_its_ghosts(backend: &Backend) -> Result<()> {
    let grid = Grid { shape: [7, 40], periodic: [false, true], width: 1, mirrored: true };
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let u = grid.field::<i64>(&layout, 1)?;
        let mut out = u.zeros_like()?;
        let mut clamped =
            |by: i64| stencil("clamped", kernel!(|i| out[i] = u[[(i[0] + by).min(6), i[1]]]));
        let far = clamped(2).and_then(|()| context.device().fence());
        clamped(1)?;
        assert_cells(&out, &|i| grid.value::<i64>(Index([(i[0] + 1).min(6), i[1]]), 1))?;
        assert_error(far, ErrorKind::KernelFault, &["`clamped`", "ghosts reach only"]);

        let jump = field_of(&layout, &|i| 1 + i64::from(i == Index([3, 17])))?;
        let far = stencil("displaced", kernel!(|i| out[i] = u[i.shifted(1, jump[i])]));
        assert_error(
            far.and_then(|()| context.device().fence()),
            ErrorKind::KernelFault,
            &["at [3, 19]"],
        );
        Ok(())
    };
    backend.on_ranks(1, check).map(drop)
}

fn many_outputs_are_written_in_their_own_cells(backend: &Backend) -> Result<()> {
    let grid = Grid { shape: [5, 4, 21], periodic: [true; 3], width: 1, mirrored: true };
    let check = |context: &Context| {
        let layout = grid.layout(context)?;
        let (u, mut kept) = (grid.field::<i64>(&layout, 1)?, grid.field::<i64>(&layout, 2)?);
        let (mut narrow, mut wide) =
            (Field::<i32, 3>::zeros(&layout)?, Field::<[i64; 3], 3>::zeros(&layout)?);
        let mut more = [u.zeros_like()?, u.zeros_like()?];
        let work = kernel!(|i| {
            narrow[i] = i[2] as i32;
            more[(i[0] & 1) as usize][i] = u[i.up(2)];
            if i[1] > 1 {
                kept[i] -= u[i.down(0)];
            }
            wide[i][1] = u[i];
            i[1]
        });
        assert_eq!(stencil_reduce("many", Sum, work)?, 5 * 6 * 21);
        let u = |i| grid.value::<i64>(i, 1);
        assert_cells(&narrow, &|i| i[2] as i32)?;
        assert_cells(&more[1], &|i| i[0] % 2 * u(i.up(2)))?;
        assert_cells(&kept, &|i| grid.value::<i64>(i, 2) - i64::from(i[1] > 1) * u(i.down(0)))?;
        assert_cells(&wide, &|i| [0, u(i), 0])
    };
    [1, 2].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

#[allow(non_snake_case, unused_parens, clippy::reversed_empty_ranges)]
fn loops_of_constant_length_take_each_turn_once(device: &Device) -> Result<()> {
    const LEAST: i32 = -3;
    const MOST: i32 = 29;
    let VARIABLE = std::hint::black_box(7);
    macro_rules! assert_turns {
        ($($begin:tt..$end:tt),*) => {$(
            let work = kernel!(|i| {
                let mut trace = i[0];
                for turn in $begin..$end {
                    trace = (3 * trace + turn as i64) % 10_007;
                }
                trace
            });
            let plain = ($begin..$end).fold(0, |trace, turn| (3 * trace + turn as i64) % 10_007);
            assert_eq!(parallel_reduce("turns", first(1, device), Sum, work)?, plain);
        )*};
    }
    assert_turns!(0..5, LEAST..MOST, LEAST..(MOST + 1), MOST..LEAST, 1..VARIABLE);
    let keeps_a_reference = kernel!(|i| {
        let (mut all, start) = ([0; 3], i[0]);
        let mut before = &start;
        for turn in 0..3 {
            all[turn] = *before + 1;
            before = &all[turn];
        }
        all[2]
    });
    assert_eq!(parallel_reduce("kept", first(1, device), Sum, keeps_a_reference)?, 3);
    Ok(())
}
