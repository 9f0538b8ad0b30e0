//! Gathers and deposits for every spline and centring.

use fastrand::Rng;
use halofield::Result;
use halofield::algebra::Staggered;
use halofield::particle::*;
use halofield::prelude::*;

use crate::harness::{Backend, assert_close};
use crate::particle_suite::{Probe, probes, random_layout, random_position};
use crate::samples::{field_of, sample};
use crate::splines::{assert_field, plain_deposit, weights};

cases!(
    gather_and_scatter_match_plain_loops_and_are_adjoint,
    each_spline_reproduces_its_polynomials,
    a_dense_cloud_gathers_alike_in_and_out_of_its_tiles,
    vectors_and_staggered_fields_go_by_component,
    a_particle_on_any_cut_or_at_any_end_is_within_the_ghosts,
);

fn noise<const D: usize>(index: [i64; D], salt: u64) -> f64 {
    sample::<f64, D>(Index(index), salt) / 1e6
}

fn random_probes<T: Real, const D: usize>(layout: &Layout<D>, rng: &mut Rng) -> Vec<Probe<T, D>> {
    Vec::from_iter(
        (0..200).map(|_| Probe::at(random_position(layout.mesh(), rng), rng.f64() - 0.3)),
    )
}

fn wide<T: Real, const N: usize>(vector: Vector<T, N>) -> [f64; N] {
    vector.0.map(f64::of)
}

fn adjoint<T: Real, const D: usize>(
    context: &Context,
    rng: &mut Rng,
    spline: Spline,
    tolerance: f64,
) -> Result<()> {
    let layout = random_layout::<D>(context, rng)?
        .with_centring(Centring::nodal_on([(); D].map(|()| rng.bool())));
    let list = random_probes::<T, D>(&layout, rng);
    let (mut particles, mut charge) =
        (probes(&layout, &list)?, Field::<T, D>::zeros(&layout.with_ghost_width(0)?)?);
    particles.deposit(|p| p.charge, spline, &mut charge)?;
    assert_field(
        &charge,
        tolerance,
        plain_deposit(&layout, spline, list.iter().map(|p| (wide(p.position), f64::of(p.charge)))),
    )?;

    let mut potential = field_of(&layout, &|i| T::of(noise(i.0, 1)))?;
    potential.set_walls(Wall::mirror())?;
    particles.gather(&potential, spline, |p| p.charge)?;
    let gathered = Vec::from_iter(particles.to_global()?.iter().map(|(_, p)| f64::of(p.charge)));
    let plain = |p: &Probe<T, D>| {
        weights(&layout, spline, wide(p.position))
            .iter()
            .map(|(i, weight)| weight * noise(*i, 1))
            .sum()
    };
    assert_close(&gathered, &Vec::from_iter(list.iter().map(plain)), tolerance);
    let at_particles: f64 =
        list.iter().zip(gathered).map(|(p, value)| f64::of(p.charge) * value).sum();
    assert_close(&[f64::of(charge.inner(&potential)?)], &[at_particles], tolerance);
    Ok(())
}

fn gather_and_scatter_match_plain_loops_and_are_adjoint(backend: &Backend) -> Result<()> {
    for ranks in [1, 3, 7] {
        backend.on_ranks(ranks, |context| {
            let rng = &mut Rng::with_seed(ranks as u64);
            for &spline in Spline::ALL {
                adjoint::<f64, 1>(context, rng, spline, 1e-11)?;
                adjoint::<f64, 2>(context, rng, spline, 1e-11)?;
                adjoint::<f64, 3>(context, rng, spline, 1e-11)?;
                adjoint::<f32, 2>(context, rng, spline, 2e-5)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A spline of degree n has the moments of a sum of n + 1 uniform numbers, up to the n-th. So it
/// gives back a polynomial of that degree, smoothed by those.
fn each_spline_reproduces_its_polynomials(context: &Context) -> Result<()> {
    let (spacing, rng) = (0.25, &mut Rng::with_seed(1));
    let cells =
        Layout::builder([9]).origin([-1.0]).spacing([spacing]).ghost_width(3).build(context)?;
    for (&spline, centring) in
        Spline::ALL.iter().flat_map(|spline| [(spline, Centring::CELL), (spline, Centring::NODE)])
    {
        let (layout, terms) = (cells.with_centring(centring), (spline.degree() + 1) as f64);
        let (second, fourth) =
            (terms / 12.0 * spacing.powi(2), terms * (5.0 * terms - 2.0) / 240.0 * spacing.powi(4));
        let mut particles = probes(&layout, &random_probes::<f64, 1>(&layout, rng))?;
        for power in 0..=spline.degree() {
            let mut field = field_of(&layout, &|i| layout.position(i)[0].powi(power as i32))?;
            field.set_walls(Wall::extrapolation(4))?;
            particles.gather(&field, spline, |p| p.charge)?;
            for (_, Probe { position: Vector([x]), charge, .. }) in particles.to_local()? {
                let smoothed = [
                    1.0,
                    x,
                    x * x + second,
                    x.powi(3) + 3.0 * x * second,
                    x.powi(4) + 6.0 * x * x * second + fourth,
                ];
                assert_close(&[charge], &[smoothed[power]], 1e-12);
            }
        }
    }
    Ok(())
}

fn vectors_and_staggered_fields_go_by_component(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (rng, spline) = (&mut Rng::with_seed(2), Spline::Quadratic);
        let layout = Layout::builder([11, 6, 9])
            .periodic([true, false, true])
            .ghost_width(2)
            .build(context)?;
        let mut list = random_probes::<f64, 3>(&layout, rng);
        list.iter_mut().for_each(|p| p.velocity = Vector([(); 3].map(|()| rng.f64() - 0.5)));
        let (mut particles, mut current) =
            (probes(&layout, &list)?, Field::<Vector<f64, 3>, 3>::zeros(&layout)?);
        let mut on_edges = Staggered::<f64, 3>::zeros(&layout, Centring::edge)?;
        particles.deposit(|p| p.velocity, spline, &mut current)?;
        particles.deposit(|p| p.velocity, spline, &mut on_edges)?;
        let plain = |layout: &Layout<3>, axis| {
            plain_deposit(
                layout,
                spline,
                Vec::from_iter(list.iter().map(|p| (p.position.0, p.velocity[axis]))),
            )
        };
        for axis in 0..3 {
            assert_field(&current.component(axis).to_field()?, 1e-12, plain(&layout, axis))?;
            assert_field(&on_edges[axis], 1e-12, plain(on_edges[axis].layout(), axis))?;
            on_edges[axis].set_walls(Wall::mirror())?;
        }
        current.set_walls(Wall::mirror())?;
        let (collocated, staggered) =
            (Gather::new(&current, spline), Gather::new(&on_edges, spline));
        particles.for_each(
            "both",
            particle_kernel!(
                |p| p.velocity = collocated.at(p.position) - 2.0 * staggered.at(p.position)
            ),
        )?;
        for (axis, gathered) in (0..3).map(|axis| (axis, particles.to_local())) {
            let back = |layout: &Layout<3>| {
                let (field, layout) = (plain(layout, axis), layout.clone());
                move |x| {
                    weights(&layout, spline, x)
                        .iter()
                        .map(|(i, weight)| weight * field(Index(*i)))
                        .sum::<f64>()
                }
            };
            let (collocated, staggered) = (back(&layout), back(on_edges[axis].layout()));
            gathered?.iter().for_each(|(_, p)| {
                assert_close(
                    &[p.velocity[axis]],
                    &[collocated(p.position.0) - 2.0 * staggered(p.position.0)],
                    1e-12,
                )
            });
        }
        Ok(())
    };
    [1, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// On a mesh that rounds badly, with the least ghosts that are promised to be enough.
fn a_particle_on_any_cut_or_at_any_end_is_within_the_ghosts(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let cells = Layout::builder([7, 1])
            .origin([-0.3, 0.0])
            .size([2.3, 0.7])
            .periodic([true; 2])
            .build(context)?;
        let around =
            |x: f32| [x.next_down().next_down(), x.next_down(), x, x.next_up()].map(f64::from);
        let near_cuts =
            (0..=7).flat_map(|cell| around((-0.3 + f64::from(cell) * 2.3 / 7.0) as f32));
        let list = Vec::from_iter(near_cuts.flat_map(|x| {
            [0.0, 0.7]
                .map(around)
                .concat()
                .into_iter()
                .map(move |y| Probe::<f32, 2>::at([x, y], 0.0))
        }));
        let mut particles = probes(&cells, &list)?;
        for &spline in Spline::ALL {
            for (centring, width) in [
                (Centring::CELL, spline.degree().div_ceil(2)),
                (Centring::NODE, spline.degree() / 2 + 1),
            ] {
                let ones =
                    field_of(&cells.with_centring(centring).with_ghost_width(width)?, &|_| 1.0f32)?;
                particles.gather(&ones, spline, |p| p.charge)?;
                particles
                    .to_local()?
                    .iter()
                    .for_each(|(_, p)| assert_close(&[p.charge], &[1.0], 1e-6));
            }
        }
        assert_eq!(particles.total(), list.len() as u64);
        Ok(())
    };
    backend.on_ranks(7, check).map(drop)
}

/// A GPU copies the field around a tile that has so many particles, and some then leave that copy.
fn dense<const D: usize>(context: &Context, shape: [usize; D], spline: Spline) -> Result<()> {
    let layout = Layout::builder(shape).periodic([true; D]).ghost_width(2).build(context)?;
    let rng = &mut Rng::with_seed(2);
    let list = Vec::from_iter(
        (0..9000).map(|_| Probe::<f64, D>::at(random_position(layout.mesh(), rng), 0.0)),
    );
    let mut particles = probes(&layout, &list)?;
    let potential = field_of(&layout, &|i| noise(i.0, 1))?;
    particles.sort()?;
    let length = layout.mesh().size()[0];
    particles.for_each(
        "scatter",
        particle_kernel!(|p| p.position[0] += (p.id % 9) as f64 * 0.04 * length),
    )?;
    particles.gather(&potential, spline, |p| p.charge)?;
    let moved = Vec::from_iter(particles.to_global()?.into_iter().map(|(_, p)| p));
    let plain = |p: &Probe<f64, D>| {
        weights(&layout, spline, p.position.0).iter().map(|(i, weight)| weight * noise(*i, 1)).sum()
    };
    let gathered = Vec::from_iter(moved.iter().map(|p| p.charge));
    assert_close(&gathered, &Vec::from_iter(moved.iter().map(plain)), 1e-11);

    // Sorted anew, each finds its points elsewhere.
    particles.sort()?;
    particles.gather(&potential, spline, |p| p.charge)?;
    assert!(particles.to_global()?.iter().map(|(_, p)| p.charge).eq(gathered));
    Ok(())
}

fn a_dense_cloud_gathers_alike_in_and_out_of_its_tiles(backend: &Backend) -> Result<()> {
    for (ranks, spline) in [(1, Spline::Linear), (2, Spline::Cubic)] {
        backend.on_ranks(ranks, |context| {
            dense(context, [2100], spline)?;
            dense(context, [110, 37], spline)?;
            dense(context, [29, 11, 9], spline)
        })?;
    }
    Ok(())
}
