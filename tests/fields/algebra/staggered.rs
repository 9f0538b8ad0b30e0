//! The identities of staggered derivatives.

use halofield::Result;
use halofield::algebra::*;
use halofield::prelude::*;

use super::support::{assert_near, noise, noisy, values};
use crate::harness::Backend;

cases!(
    div_curl_and_curl_grad_vanish,
    the_plane_has_the_same_identities,
    a_yee_step_matches_a_plain_loop_with_the_same_bits_on_any_ranks
);

fn noisy_staggered<const D: usize>(
    layout: &Layout<D>,
    centring: fn(usize) -> Centring<D>,
    salt: u64,
) -> Result<Staggered<f64, D>> {
    let mut field = Staggered::zeros(layout, centring)?;
    for axis in 0..D {
        field[axis] = noisy(field[axis].layout(), salt + axis as u64)?;
    }
    Ok(field)
}

fn identities<const P: usize>(layout: &Layout<3>) -> Result<()> {
    let duals = [
        (Centring::NODE, Centring::edge as fn(usize) -> _, Centring::face as fn(usize) -> _),
        (Centring::CELL, Centring::face, Centring::edge),
    ];
    // Fourth order reaches past a wall, where nothing has been prescribed.
    let has_walls = layout.partition().periodic() != [true; 3];
    for (points, first, second) in duals.into_iter().take(if has_walls { 1 } else { 2 }) {
        let (u, v) = (noisy(&layout.with_centring(points), 9)?, noisy_staggered(layout, first, 1)?);
        let (mut slope, mut rotation) = (v.zeros_like()?, Staggered::zeros(layout, second)?);
        rotation.assign(Order::<P>::curl(&v))?;
        assert!(rotation[1].norm_max()? > 1.0);
        assert!(Order::<P>::div(&rotation).norm_max()? < 1e-13);
        slope.assign(Order::<P>::staggered_grad(&u))?;
        assert!(slope[2].norm_max()? > 1.0);
        rotation.assign(Order::<P>::curl(&slope))?;
        (0..3).try_for_each(|axis| rotation[axis].norm_max().map(|size| assert!(size < 1e-13)))?;
    }
    Ok(())
}

fn div_curl_and_curl_grad_vanish(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let builder = Layout::builder([5, 9, 7]).spacing([0.3, 0.7, 0.2]).ghost_width(2);
        identities::<2>(&builder.clone().periodic([false, true, false]).build(context)?)?;
        let periodic = builder.periodic([true; 3]).build(context)?;
        identities::<2>(&periodic)?;
        identities::<4>(&periodic)
    };
    [1, 7].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// Each derivative of a derivative is one kernel here.
fn the_plane_has_the_same_identities(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let builder = Layout::builder([9, 14]).spacing([0.3, 0.7]).periodic([true; 2]);
        let u = noisy(&builder.build(context)?, 1)?;
        assert!(curl(staggered_grad(&u)).norm_max()? < 1e-13);
        assert!(div(staggered_curl(&u)).norm_max()? < 1e-13);
        assert!(laplace(&u).norm_max()? > 10.0);
        assert!((div(staggered_grad(&u)) - laplace(&u)).norm_max()? < 1e-13);
        assert!((curl(staggered_curl(&u)) + laplace(&u)).norm_max()? < 1e-13);
        Ok(())
    };
    [1, 6].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn a_yee_step_matches_a_plain_loop_with_the_same_bits_on_any_ranks(
    backend: &Backend,
) -> Result<()> {
    let spacing = [0.3, 0.7, 0.2];
    let step = |context: &Context| {
        let layout = Layout::builder([3, 5, 4]).spacing(spacing).build(context)?;
        let (mut e, mut b) = (
            noisy_staggered(&layout, Centring::edge, 0)?,
            noisy_staggered(&layout, Centring::face, 3)?,
        );
        b.set_walls(Wall::untouched(), Wall::untouched())?;
        e += 0.1 * curl(&b) - Vector([1.0, 2.0, 3.0]);
        // Beyond the walls are zeros.
        let b_at = |axis: usize, i| {
            if b[axis].layout().domain().contains(i) { noise(i, 3 + axis as u64) } else { 0.0 }
        };
        let slope = |of, along: usize, i: Index<3>| {
            (b_at(of, i) - b_at(of, i.down(along))) / spacing[along]
        };
        let mut points = Vec::new();
        for (x, y, z) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
            assert_near(&e[x], 1e-14, &|i| {
                noise(i, x as u64) + 0.1 * (slope(z, y, i) - slope(y, z, i)) - (x + 1) as f64
            })?;
            points.extend(
                e[x].owned().iter().zip(values(&e[x])?).map(|(i, value)| (x, i.0, value.to_bits())),
            );
        }
        Ok(points)
    };
    let alone = backend.on_ranks(1, step)?.concat();
    assert_eq!(alone.len(), 3 * 6 * 5 + 4 * 5 * 5 + 4 * 6 * 4);
    for ranks in [2, 7, 12] {
        let mut points = backend.on_ranks(ranks, step)?.concat();
        points.sort_unstable();
        assert_eq!(points, alone);
    }
    Ok(())
}
