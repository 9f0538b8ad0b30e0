//! Layouts, and the ways into and out of a field.

use halofield::ndarray::{Array2, Array3, Slice};
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::halo_suite::Grid;
use crate::harness::{Backend, RANK_COUNTS, assert_error};
use crate::samples::{assert_cells, sample, sample_field};

cases!(
    a_rank_without_cells_takes_part_in_everything,
    a_global_array_comes_back_as_it_went_in,
    a_part_can_be_copied_in_and_out,
    a_clone_has_the_same_cells_ghosts_and_walls_and_its_own_memory,
    a_field_above_all_memory_is_an_error_with_both_sizes,
);
cases!([cpu]: planes_with_gaps_between_them_hold_their_cells);
cases!([serial]: long_and_splittable_axes_are_cut, bad_layouts_are_refused_on_every_rank);
cases!([serial, cpu]: views_show_the_cells_in_place, ghosts_in_view_cannot_be_stale_or_filled);
cases!([gpu]: a_field_on_a_gpu_has_no_view, a_field_just_above_the_largest_array_is_an_error);

const GRID: Grid<2> = Grid { shape: [7, 10], periodic: [true, false], width: 2, mirrored: true };

fn long_and_splittable_axes_are_cut(backend: &Backend) -> Result<()> {
    let shapes = backend.on_ranks(8, |context| {
        let flat = Layout::builder([2, 64]).build(context)?;
        let slabs = Layout::builder([64, 8, 8]).splittable([false, false, true]).build(context)?;
        Ok((flat.owned().shape(), slabs.owned().shape()))
    })?;
    assert_eq!(shapes, [([2, 8], [64, 8, 1]); 8]);
    Ok(())
}

/// These planes take 8 KiB, and so are not stored end to end.
fn planes_with_gaps_between_them_hold_their_cells(context: &Context) -> Result<()> {
    let layout = Layout::builder([2, 3, 16, 64]).ghost_width(0).build(context)?;
    let (u, mut twice) = (sample_field::<f64, 4>(&layout, 1)?, Field::zeros(&layout)?);
    stencil("double", kernel!(|i| twice[i] = 2.0 * u[i]))?;
    let expected = Vec::from_iter(layout.domain().iter().map(|i| 2.0 * sample::<f64, 4>(i, 1)));
    let view = twice.view()?;
    assert!(view.strides()[1] > 16 * 64);
    assert!(view.iter().eq(&expected) && twice.try_clone()?.to_global()?.iter().eq(&expected));
    assert_eq!(twice.sum()?, expected.iter().sum::<f64>());
    Ok(())
}

fn bad_layouts_are_refused_on_every_rank(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let differing = Layout::builder([4, 5 + context.rank() / 2]).build(context);
        assert_error(differing, ErrorKind::InvalidInput, &["[4, 5]", "[4, 6]", "rank 2"]);
        assert_error(Layout::builder([4, 0]).build(context), ErrorKind::InvalidInput, &[]);
        assert_error(Layout::builder([usize::MAX; 2]).build(context), ErrorKind::InvalidInput, &[]);
        let wide = Layout::builder([4]).ghost_width(usize::MAX).build(context);
        assert_error(wide, ErrorKind::InvalidInput, &["ghost width"]);
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn a_rank_without_cells_takes_part_in_everything(backend: &Backend) -> Result<()> {
    let cells = backend.on_ranks(4, |context| {
        let layout = Layout::builder([3]).periodic([true]).build(context)?;
        let u = sample_field::<i64, 1>(&layout, 1)?.try_clone()?;
        let mut out = u.zeros_like()?;
        out.fill(5)?;
        stencil("next", kernel!(|i| out[i] += u[i + 1]))?;
        let expected = [1, 2, 0].map(|n| sample::<i64, 1>(Index([n]), 1) + 5);
        assert_eq!(out.to_global()?.to_vec(), expected);
        assert_eq!(out.sum()?, expected.iter().sum::<i64>());
        assert_eq!(Some(out.min()?), expected.into_iter().min());
        Ok(out.to_local()?.len())
    })?;
    assert_eq!(cells.iter().filter(|&&cells| cells == 0).count(), 1);
    Ok(())
}

fn a_global_array_comes_back_as_it_went_in(backend: &Backend) -> Result<()> {
    let value = |i| sample::<Vector<f32, 3>, 3>(i, 1);
    let stored = Array3::from_shape_fn((9, 2, 5), |(c, b, a)| {
        value(Index([a, b, c].map(|component| component as i64)))
    });
    for ranks in RANK_COUNTS {
        backend.on_ranks(ranks, |context| {
            let layout = Layout::builder([5, 2, 9]).build(context)?;
            let u = Field::from_global(&layout, &stored.t())?;
            assert_cells(&u, &value)?;
            assert!(u.to_local()?.into_iter().eq(u.owned().iter().map(value)));
            assert_eq!(u.to_global()?, stored.t());
            let turned = Field::from_global(&layout, &stored);
            assert_error(turned, ErrorKind::InvalidInput, &["[9, 2, 5]", "[5, 2, 9]"]);
            Ok(())
        })?;
    }
    Ok(())
}

fn a_part_can_be_copied_in_and_out(context: &Context) -> Result<()> {
    let mut u = GRID.field::<i64>(&GRID.layout(context)?, 1)?;
    let part = IndexBox::new([2, 3], [5, 10])?;
    let values: Vec<i64> = part.iter().map(|i| sample(i, 2)).collect();
    u.copy_from_slice(part, &values)?;
    assert_cells(&u, &|i| sample(i, if part.contains(i) { 2 } else { 1 }))?;
    let mut copied = vec![0; values.len()];
    u.copy_to_slice(part, &mut copied)?;
    assert_eq!(copied, values);
    u.copy_to_slice(IndexBox::new([3, 3], [3, 8])?, &mut [])?;
    assert_error(u.copy_from_slice(part, &values[1..]), ErrorKind::InvalidInput, &["21", "20"]);
    let ghosts = u.copy_to_slice(part.shifted([0, 1]), &mut copied);
    assert_error(ghosts, ErrorKind::InvalidInput, &["not all among"]);
    Ok(())
}

fn a_clone_has_the_same_cells_ghosts_and_walls_and_its_own_memory(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut u = GRID.field::<i64>(&GRID.layout(context)?, 1)?;
        let unfilled = u.try_clone()?;
        u.fill_halo()?;
        let filled = u.try_clone()?;
        u.fill(0)?;
        GRID.assert_ghosts(&filled, 1, true)?;
        let stale = parallel_reduce("edge", u.owned(), Sum, kernel!(|i| unfilled[i.up(0)]));
        assert_error(stale, ErrorKind::StaleGhosts, &["`unfilled`"]);
        unfilled.fill_halo()?;
        GRID.assert_ghosts(&unfilled, 1, true)
    };
    backend.on_ranks(3, check).map(drop)
}

fn views_show_the_cells_in_place(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let mut u = GRID.field::<i64>(&GRID.layout(context)?, 1)?;
        assert!(u.view()?.iter().copied().eq(u.owned().iter().map(|i| sample::<i64, 2>(i, 1))));
        let changed = u.owned().iter().map(|i| sample(i, 2)).collect();
        let changed = Array2::from_shape_vec(u.owned().shape(), changed).unwrap();
        u.view_mut()?.assign(&changed);
        assert!(u.owned().iter().all(|i| u[i] == sample::<i64, 2>(i, 2)));
        u.fill_halo()?;
        let expected = u.layout().with_ghosts().iter().map(|i| GRID.value::<i64>(i, 2));
        assert!(u.view_with_ghosts()?.view().iter().copied().eq(expected));
        assert_eq!(
            u.view_with_ghosts_mut()?.slice_each_axis(|_| Slice::new(2, Some(-2), 1)),
            changed
        );
        // Two of the three ranks have no cell of this.
        let mut one = Field::from_fn(&Layout::builder([1, 1]).build(context)?, |_| 7)?;
        let seen = one.view()?.sum() + one.view_mut()?.sum();
        assert_eq!(seen, 14 * one.owned().len() as i32);
        Ok(())
    };
    backend.on_ranks(3, check).map(drop)
}

fn ghosts_in_view_cannot_be_stale_or_filled(context: &Context) -> Result<()> {
    let mut u = GRID.field::<i64>(&GRID.layout(context)?, 1)?;
    u.fill_halo()?;
    let held = u.view_with_ghosts()?;
    assert_error(u.fill_halo(), ErrorKind::InvalidInput, &["in use"]);
    drop(held);
    u.view_mut()?[[0, 0]] = 1;
    assert_error(u.view_with_ghosts().map(drop), ErrorKind::StaleGhosts, &["fill_halo"]);
    Ok(())
}

#[cfg(feature = "gpu")]
fn a_field_on_a_gpu_has_no_view(context: &Context) -> Result<()> {
    let mut u = Field::<i64, 2>::zeros(&GRID.layout(context)?)?;
    assert_error(u.view(), ErrorKind::Unsupported, &["to_local"]);
    assert_error(u.view_mut(), ErrorKind::Unsupported, &["to_local"]);
    assert_error(u.view_with_ghosts().map(drop), ErrorKind::Unsupported, &["to_local"]);
    Ok(())
}

/// Checks that a field of `shape` is refused, with the size asked for and the size on offer.
fn assert_too_large(context: &Context, shape: [usize; 2]) -> Result<()> {
    let layout = Layout::builder(shape).ghost_width(0).build(context)?;
    let refused = Field::<f64, 2>::zeros(&layout);
    let sizes = match context.device().adapter() {
        Some(gpu) => [format!("{} bytes", 8 * layout.owned().len()), gpu.largest_array.to_string()],
        None => [format!("{:.2} GB", 8e-9 * layout.domain().len() as f64), "GB are free".into()],
    };
    let cells = format!("{}x{}", shape[0], shape[1]);
    assert_error(refused, ErrorKind::OutOfMemory, &[&cells, &sizes[0], &sizes[1]]);
    let layout = GRID.layout(context)?;
    assert_cells(&GRID.field::<i64>(&layout, 1)?, &|i| sample(i, 1))
}

fn a_field_above_all_memory_is_an_error_with_both_sizes(backend: &Backend) -> Result<()> {
    backend.on_ranks(2, |context| assert_too_large(context, [1 << 24, 1 << 25]))?;
    assert_too_large(&backend.private_context()?, [1 << 29, 1 << 30])
}

#[cfg(feature = "gpu")]
fn a_field_just_above_the_largest_array_is_an_error(context: &Context) -> Result<()> {
    let largest = context.device().adapter().expect("it is a GPU").largest_array as usize;
    assert_too_large(context, [largest / 8 / 1024 + 1, 1024])
}
