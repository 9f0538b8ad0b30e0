//! Centring moves the points and changes their number, and kernels can mix centrings.

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, RANK_COUNTS, assert_error};
use crate::samples::{assert_cells, sample, sample_field};

cases!([serial]: each_point_has_one_owner_and_its_place, a_mesh_must_be_finite);
cases!(
    a_kernel_runs_for_the_points_that_it_writes,
    fields_of_different_extents_need_their_own_kernels
);

fn each_point_has_one_owner_and_its_place(backend: &Backend) -> Result<()> {
    let cases = [
        (Centring::CELL, [2, 3, 1], [1.25, -0.5, 1.0]),
        (Centring::NODE, [3, 3, 2], [1.0, -1.0, 0.0]),
        (Centring::face(2), [2, 3, 2], [1.25, -0.5, 0.0]),
        (Centring::edge(2), [3, 3, 1], [1.0, -1.0, 1.0]),
    ];
    for ((centring, shape, first), ranks) in
        cases.into_iter().flat_map(|case| RANK_COUNTS.map(|ranks| (case, ranks)))
    {
        let owned = backend.on_ranks(ranks, |context| {
            let builder = Layout::builder([2, 3, 1]).periodic([false, true, false]);
            let cells = builder.origin([1.0, -1.0, 0.0]).size([1.0, 3.0, 2.0]).build(context)?;
            let layout = cells.with_centring(centring);
            assert_eq!((layout.domain().shape(), layout.position([0; 3])), (shape, Vector(first)));
            assert_eq!(layout.position([1, 2, -1]), Vector(first) + Vector([0.5, 2.0, -2.0]));
            assert!(layout.owned().covers(&cells.owned()));
            Ok(layout.owned())
        })?;
        for point in IndexBox::from_shape(shape)?.iter() {
            assert_eq!(owned.iter().filter(|owned| owned.contains(point)).count(), 1);
        }
    }
    Ok(())
}

fn a_mesh_must_be_finite(context: &Context) -> Result<()> {
    let builder = || Layout::builder([4, 5]);
    for length in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_error(
            builder().size([1.0, length]).build(context),
            ErrorKind::InvalidInput,
            &["axis 1", "above 0"],
        );
    }
    assert_error(
        builder().origin([f64::NAN, 0.0]).build(context),
        ErrorKind::InvalidInput,
        &["axis 0", "finite"],
    );
    Ok(())
}

fn a_kernel_runs_for_the_points_that_it_writes(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let cells = Layout::builder([5, 8]).build(context)?;
        let mut u = sample_field::<i64, 2>(&cells, 1)?;
        u.set_walls(Wall::untouched())?;
        let mut corners = Field::zeros(&cells.with_centring(Centring::NODE))?;
        stencil(
            "around",
            kernel!(|i| corners[i] = u[i] + u[i.down(0)] + u[i.down(1)] + u[i - [1, 1]]),
        )?;
        let of = |i| if cells.domain().contains(i) { sample::<i64, 2>(i, 1) } else { 0 };
        let around = |i: Index<2>| of(i) + of(i.down(0)) + of(i.down(1)) + of(i - [1, 1]);
        assert_cells(&corners, &around)?;
        let sum = stencil_reduce("mixed", Sum, kernel!(|i| corners[i + [1, 1]] - u[i]))?;
        assert_eq!(sum, cells.domain().iter().map(|i| around(i + [1, 1]) - of(i)).sum::<i64>());
        // The last node is a cell beyond the wall already.
        let too_far = stencil("far", kernel!(|i| corners[i] = u[i.up(1)]));
        assert_error(too_far, ErrorKind::InvalidInput, &["`u`", "axis 1", "ghost_width(2)"]);
        Ok(())
    };
    [1, 4, 7].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn fields_of_different_extents_need_their_own_kernels(context: &Context) -> Result<()> {
    let cells = Layout::builder([5, 8]).build(context)?;
    let (mut u, mut flux) =
        (Field::zeros(&cells)?, Field::zeros(&cells.with_centring(Centring::face(0)))?);
    let both = stencil(
        "both",
        kernel!(|i| {
            u[i] = 1;
            flux[i] = 2;
        }),
    );
    assert_error(
        both,
        ErrorKind::InvalidInput,
        &["`u` at cell centres", "`flux` at faces normal to axis 0"],
    );
    Ok(())
}
