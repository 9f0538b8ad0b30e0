//! A kernel that goes wrong gives an error that names it, the array and the index.
//!
//! Where a GPU finds the fault while it runs, exactly one index is at fault.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, field_of, sample, sample_field};

cases!(
    a_read_beyond_the_ghost_width_is_the_same_error_on_any_ranks,
    a_local_read_beyond_the_ghosts_names_the_cell,
    a_write_outside_an_array_is_refused_before_anything_is_written,
    ghosts_are_stale_after_a_write_and_during_a_fill,
    corners_are_stale_after_a_fill_of_the_faces,
    a_stencil_leaves_stale_what_it_did_not_need,
    an_offset_from_data_beyond_the_width_is_the_same_fault_on_any_ranks,
    division_by_zero_and_with_overflow_are_faults,
    a_small_array_or_an_axis_out_of_bounds_is_a_fault,
    a_step_of_zero_is_a_fault,
    a_division_by_zero_in_a_join_is_a_fault,
    a_fault_is_reported_once_and_the_device_lives_on,
    a_fault_that_nothing_reads_still_fails_the_job,
    a_stencil_needs_fields_of_one_layout,
);
cases!([gpu]: fields_of_different_devices_do_not_mix);

fn torus(context: &Context, width: usize) -> Result<Field<i64, 2>> {
    let layout = Layout::builder([6, 9]).periodic([true; 2]).ghost_width(width);
    sample_field(&layout.build(context)?, 1)
}

/// Reads `u` at a fixed offset from each owned cell, without an exchange.
fn sum_at(u: &Field<i64, 2>, offset: [i64; 2]) -> Result<i64> {
    parallel_reduce("probe", u.owned(), Sum, kernel!(|i| u[i + offset]))
}

/// The same, but only from the cell `from`, so that the read is checked while the kernel runs.
fn read_from(u: &Field<i64, 2>, from: [i64; 2], offset: [i64; 2]) -> Result<i64> {
    let read = kernel!(|i| if i == Index(from) { u[i + offset] } else { 0 });
    parallel_reduce("probe", u.owned(), Sum, read)
}

fn a_read_beyond_the_ghost_width_is_the_same_error_on_any_ranks(backend: &Backend) -> Result<()> {
    let mut errors = Vec::new();
    for ranks in [1, 2, 7] {
        errors.extend(backend.on_ranks(ranks, |context| {
            let u = torus(context, 2)?;
            Ok(stencil_reduce("wide", Sum, kernel!(|i| u[i.shifted(1, -3)])))
        })?);
    }
    assert!(errors.iter().all(|error| *error == errors[0]), "{errors:?}");
    let parts = ["`wide`", "`u`", "3 cells", "axis 1", "width is 2", "ghost_width(3)"];
    assert_error(errors.remove(0), ErrorKind::InvalidInput, &parts);
    Ok(())
}

fn a_local_read_beyond_the_ghosts_names_the_cell(backend: &Backend) -> Result<()> {
    let u = torus(&backend.private_context()?, 1)?;
    u.fill_halo()?;
    let parts = ["`probe`", "`u` at [-2, 0]", "index [0, 0]", "ghost width"];
    assert_error(sum_at(&u, [-2, 0]), ErrorKind::KernelFault, &parts);
    let parts = ["`probe`", "`u` at [4, 10]", "index [3, 8]"];
    assert_error(read_from(&u, [3, 8], [1, 2]), ErrorKind::KernelFault, &parts);
    Ok(())
}

fn a_write_outside_an_array_is_refused_before_anything_is_written(device: &Device) -> Result<()> {
    let mut short = vec![1; 5];
    for (begin, end) in [(0, 6), (-1, 5)] {
        let policy = RangePolicy::new(begin, end)?.on(device);
        let outcome = parallel_for("long", policy, kernel!(|i| short[i] = 0));
        assert_error(outcome, ErrorKind::InvalidInput, &["`long`", "`short`"]);
    }
    assert_eq!(short, [1; 5]);
    Ok(())
}

fn ghosts_are_stale_after_a_write_and_during_a_fill(backend: &Backend) -> Result<()> {
    let mut u = torus(&backend.private_context()?, 1)?;
    let assert_stale = |u: &Field<i64, 2>| {
        let parts = ["`probe`", "`u` at [6, 0]", "index [5, 0]", "fill_halo()", "`stencil`"];
        assert_error(sum_at(u, [1, 0]), ErrorKind::StaleGhosts, &parts);
        assert_error(read_from(u, [5, 0], [1, 0]), ErrorKind::StaleGhosts, &parts);
    };
    assert_stale(&u);
    u.fill_halo()?;
    assert_eq!(sum_at(&u, [1, 0])?, sum_at(&u, [0, 0])?);

    parallel_for("one cell", IndexBox::new([0, 4], [1, 5])?, kernel!(|i| u[i] += 1))?;
    assert_stale(&u);
    u.fill_halo()?;
    u.copy_from_slice(IndexBox::new([0, 4], [1, 5])?, &[3])?;
    assert_stale(&u);
    u.fill_halo()?;
    u.set_walls(Wall::mirror())?;
    assert_stale(&u);

    u.fill_halo()?;
    let pending = Halo::of(&u).start()?;
    assert_stale(&u);
    let total = sum_at(&u, [0, 0])?;
    pending.finish()?;
    assert_eq!(sum_at(&u, [1, -1])?, total);
    Ok(())
}

fn corners_are_stale_after_a_fill_of_the_faces(backend: &Backend) -> Result<()> {
    let u = torus(&backend.private_context()?, 1)?;
    Halo::of(&u).faces_only().fill()?;
    assert_eq!(sum_at(&u, [0, -1])?, sum_at(&u, [1, 0])?);
    assert_eq!(read_from(&u, [5, 3], [1, 1])?, sample::<i64, 2>(Index([0, 4]), 1));
    let parts = ["`probe`", "`u` at [6, 9]", "index [5, 8]"];
    assert_error(sum_at(&u, [1, 1]), ErrorKind::StaleGhosts, &parts);
    assert_error(read_from(&u, [5, 8], [1, 1]), ErrorKind::StaleGhosts, &parts);
    Ok(())
}

fn a_stencil_leaves_stale_what_it_did_not_need(context: &Context) -> Result<()> {
    let u = torus(context, 2)?;
    let total = stencil_reduce("near", Sum, kernel!(|i| u[i.up(0)]))?;
    assert_eq!(sum_at(&u, [1, 0])?, total);
    assert_error(sum_at(&u, [2, 0]), ErrorKind::StaleGhosts, &["[7, 0]"]);
    assert_error(sum_at(&u, [-1, 0]), ErrorKind::StaleGhosts, &["[-1, 0]"]);
    assert_error(sum_at(&u, [0, 1]), ErrorKind::StaleGhosts, &["[0, 9]"]);
    Ok(())
}

fn an_offset_from_data_beyond_the_width_is_the_same_fault_on_any_ranks(
    backend: &Backend,
) -> Result<()> {
    // On one rank the cell that is read exists, and is even owned.
    let job = |context: &Context| {
        let u = torus(context, 2)?;
        let jump = field_of(u.layout(), &|i| if i == Index([2, 4]) { 3 } else { i[0] % 3 - 2 })?;
        stencil_reduce("jump", Sum, kernel!(|i| u[i.shifted(1, jump[i])]))
    };
    let errors = [1, 2, 3].map(|ranks| backend.job(ranks).try_run(job));
    for error in errors {
        let parts = ["`jump`", "`u` at [2, 7]", "index [2, 4]", "ghost width"];
        assert_error(error, ErrorKind::KernelFault, &parts);
    }
    Ok(())
}

fn division_by_zero_and_with_overflow_are_faults(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    let divide = |operation: u32, dividend: i32, divisor: i32| {
        let divisors = Vec::from([5, 7, divisor, 2]);
        let work = kernel!(|i| divide_by(operation, dividend, divisors[i]));
        parallel_reduce("divide", first(4, &device), Max, work)
    };
    for operation in 0..4 {
        assert_error(divide(operation, 9, 0), ErrorKind::KernelFault, &["`divide`", "zero"]);
        let overflow = divide(operation, i32::MIN, -1);
        assert_error(overflow, ErrorKind::KernelFault, &["`divide`", "overflow"]);
        assert_eq!(divide(operation, 9, -1)?, 4);
    }
    Ok(())
}

#[kernel_fn]
fn divide_by(operation: u32, a: i32, b: i32) -> i32 {
    if operation == 0 {
        a / b
    } else if operation == 1 {
        a % b
    } else if operation == 2 {
        a.div_euclid(b)
    } else {
        a.rem_euclid(b)
    }
}

fn a_small_array_or_an_axis_out_of_bounds_is_a_fault(backend: &Backend) -> Result<()> {
    let device = backend.private_device()?;
    let access = |read: usize, written: usize, axis: usize| {
        let work = kernel!(|i| {
            let mut small = [i[0], 2, 3];
            small[written] = 7;
            small[read] + i.up(axis)[0]
        });
        parallel_reduce("small", first(1, &device), Sum, work)
    };
    assert_eq!(access(2, 2, 0)?, 8);
    assert_error(access(3, 0, 0), ErrorKind::KernelFault, &["`small`", "len is 3", "index is 3"]);
    let far = access(0, 1 << 32, 0);
    assert_error(far, ErrorKind::KernelFault, &["`small`", "len is 3", "index is 4294967296"]);
    assert_error(access(0, 0, 1), ErrorKind::KernelFault, &["`small`", "len is 1", "index is 1"]);
    Ok(())
}

fn a_step_of_zero_is_a_fault(backend: &Backend) -> Result<()> {
    let (device, step) = (backend.private_device()?, 0);
    let work = kernel!(|i| {
        let mut turns = 0;
        for _ in (0..i[0] + 2).step_by(step) {
            turns += 1;
        }
        turns
    });
    let outcome = parallel_reduce("stuck", first(1, &device), Sum, work);
    assert_error(outcome, ErrorKind::KernelFault, &["`stuck`", "step"]);
    Ok(())
}

/// Sets `out` to `table` at the cell's column, where the cell `[1, 2]` looks `further`.
fn look_up(
    label: &str,
    out: &mut Field<i64, 2>,
    table: &Field<i64, 1>,
    further: i64,
) -> Result<()> {
    let work = kernel!(|i| out[i] = table[i[1] + if i == Index([1, 2]) { further } else { 0 }]);
    parallel_for(label, [6, 9], work)
}

fn table(context: &Context) -> Result<Field<i64, 1>> {
    sample_field(&Layout::builder([9]).ghost_width(0).build(context)?, 2)
}

fn a_fault_is_reported_once_and_the_device_lives_on(backend: &Backend) -> Result<()> {
    let context = backend.private_context()?;
    let (mut out, table) = (torus(&context, 1)?, table(&context)?);
    // More launches than a GPU keeps pending, so the fault must survive among them.
    let outcome = (0..600)
        .try_for_each(|n| {
            look_up(&format!("turn {n}"), &mut out, &table, if n == 300 { 7 } else { 6 })
                .and_then(|()| look_up("between", &mut out, &table, 0))
        })
        .and_then(|()| context.device().fence());
    assert_error(outcome, ErrorKind::KernelFault, &["`turn 300`", "`table` at [9]", "[1, 2]"]);
    look_up("again", &mut out, &table, 0)?;
    assert_cells(&out, &|i| sample(Index([i[1]]), 2))
}

fn a_fault_that_nothing_reads_still_fails_the_job(backend: &Backend) -> Result<()> {
    let job = |context: &Context| look_up("last", &mut torus(context, 1)?, &table(context)?, -3);
    let outcome = backend.job(1).try_run(job);
    assert_error(outcome, ErrorKind::KernelFault, &["`last`", "`table` at [-1]"]);
    Ok(())
}

fn copy(to: &mut Field<i64, 2>, from: &Field<i64, 2>) -> Result<()> {
    stencil("copy", kernel!(|i| to[i] = from[i]))
}

fn a_stencil_needs_fields_of_one_layout(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut walled = Field::zeros(&Layout::builder([6, 9]).build(context)?)?;
        let mixed = copy(&mut walled, &torus(context, 1)?);
        assert_error(mixed, ErrorKind::InvalidInput, &["`copy`", "`to`", "`from`", "layouts"]);
        let none = stencil::<2>("none", kernel!(|_| {}));
        assert_error(none, ErrorKind::InvalidInput, &["`none`", "parallel_for"]);
        // Equal partitions are one layout, whatever the ghost width.
        let mut wider = torus(context, 3)?.zeros_like()?;
        copy(&mut wider, &torus(context, 1)?)?;
        assert_cells(&wider, &|i| sample(i, 1))
    };
    backend.on_ranks(2, check).map(drop)
}

#[cfg(feature = "gpu")]
fn fields_of_different_devices_do_not_mix(backend: &Backend) -> Result<()> {
    let mut here = torus(&backend.private_context()?, 1)?;
    for elsewhere in [Backend::Serial, *backend] {
        let mut there = torus(&elsewhere.private_context()?, 1)?;
        let parts = ["`copy`", "another device"];
        assert_error(copy(&mut here, &there), ErrorKind::InvalidInput, &parts);
        assert_error(copy(&mut there, &here), ErrorKind::InvalidInput, &parts);
    }
    let on_the_host = RangePolicy::from(here.owned()).on(&Device::serial());
    let outcome = parallel_for("host", on_the_host, kernel!(|i| here[i] = 0));
    assert_error(outcome, ErrorKind::InvalidInput, &["`host`", "`here`", "serial"]);
    Ok(())
}

fn a_division_by_zero_in_a_join_is_a_fault(backend: &Backend) -> Result<()> {
    let ends = |count: usize, value: i64| {
        backend.job(1).try_run(|context| {
            // The larger of two, which fails where two sevens meet, however late that is.
            let larger = reducer!(0i64, |a, b| a.max(b) + 1 / (a * b - 49) / 2);
            let at_the_ends = kernel!(|i| if i[0] % (count as i64 - 1) == 0 { value } else { 0 });
            let policy = RangePolicy::from_count(count)?.on(context.device());
            parallel_reduce("ends", policy, larger, at_the_ends)
        })
    };
    for count in [2, 100_000] {
        let error = ends(count, 7).unwrap_err().to_string();
        assert!(error.contains("divide by zero"), "{error}");
        assert_eq!(ends(count, 5)?, [5]);
    }
    Ok(())
}
