//! Particles in the fields of Yee's grid.

use std::array::from_fn;

use fastrand::Rng;
use halofield::Result;
use halofield::algebra::Staggered;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};
use halofield::solver::Yee;

use crate::harness::{Backend, assert_close};
use crate::particle_suite::{Probe, Probes, probes, random_position};
use crate::samples::{sample, sample_field};
use crate::splines::weights;

cases!(
    a_gather_that_conserves_energy_matches_plain_loops,
    a_plasma_in_a_box_keeps_gauss_and_its_bits
);

fn assert_gathers<const D: usize>(
    context: &Context,
    shape: [usize; D],
    spline: Spline,
) -> Result<()> {
    let layout = Layout::builder(shape)
        .periodic([true; D])
        .ghost_width(spline.degree() / 2 + 1)
        .build(context)?;
    let rough = |like: Staggered<f64, D, 3>| {
        let [x, y, z] = from_fn(|n| sample_field::<f64, D>(like[n].layout(), n as u64));
        Ok::<_, halofield::Error>(Staggered::from([x?, y?, z?]))
    };
    let (edges, faces) = (rough(Staggered::edges(&layout)?)?, rough(Staggered::faces(&layout)?)?);
    let rng = &mut Rng::with_seed(1);
    let list = Vec::from_iter(
        (0..150).map(|_| Probe::<f64, D>::at(random_position(layout.mesh(), rng), 0.0)),
    );
    let mut particles = probes(&layout, &list)?;
    let [e, b] = [&edges, &faces].map(|field| Gather::new(field, spline).conserving_energy());
    particles.for_each(
        "gather",
        particle_kernel!(|p| p.velocity = e.at(p.position) + 2.0 * b.at(p.position)),
    )?;

    let plain = |field: &Staggered<f64, D, 3>, n: usize, position: [f64; D]| {
        let layout = field[n].layout();
        let degrees =
            layout.centring().nodal().map(|is_nodal| spline.degree() - usize::from(!is_nodal));
        weights(layout, degrees, position)
            .iter()
            .map(|&(i, weight)| weight * sample::<f64, D>(Index(i), n as u64))
            .sum::<f64>()
    };
    let expected = |p: &Probe<f64, D>| {
        Vector::<f64, 3>(from_fn(|n| {
            plain(&edges, n, p.position.0) + 2.0 * plain(&faces, n, p.position.0)
        }))
    };
    let found = Vec::from_iter(particles.to_global()?.iter().map(|(_, p)| p.velocity));
    assert_close(&found, &Vec::from_iter(list.iter().map(expected)), 1e-11);
    Ok(())
}

fn a_gather_that_conserves_energy_matches_plain_loops(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        Spline::ALL[1..].iter().try_for_each(|&spline| {
            assert_gathers(context, [13], spline)?;
            assert_gathers(context, [9, 6], spline)?;
            assert_gathers(context, [5, 7, 4], spline)
        })
    };
    backend.on_ranks(2, check).map(drop)
}

/// Hot electrons between a conductor that reflects them and one that absorbs them.
fn plasma(context: &Context, spline: Spline, passes: usize) -> Result<Vec<u64>> {
    let layout = Layout::builder([14, 9])
        .spacing([0.25, 0.2])
        .periodic([false, true])
        .ghost_width(2)
        .build(context)?;
    let mut electrons = Probes::<f64, 2>::new(&layout)?;
    electrons.set_boundary(0, Side::Lower, Boundary::Reflecting)?;
    electrons.set_boundary(0, Side::Upper, Boundary::Absorbing)?;
    electrons.create(
        1000,
        particle_kernel!(|p| {
            let x = uniform::<f64>(1, p.id, 0);
            p.position = Vector([3.5 * x * x, 1.8 * uniform::<f64>(1, p.id, 1)]);
            p.velocity =
                Vector::<f64, 3>(from_fn(|axis| 0.4 * normal::<f64>(2, p.id, axis as u64)));
        }),
    )?;
    let mut yee = Yee::builder(&layout).smoothing(passes).build()?;
    let (dt, charge) = (0.99 * yee.courant_limit(), -0.02);
    let density = |electrons: &mut Probes<f64, 2>, yee: &Yee<f64, 2>| {
        let mut density = yee.zero_charge()?;
        let mut rho = Deposit::new(&mut density, spline, -charge).with_images();
        electrons
            .for_each("charge", particle_kernel!(|p| rho.deposit(p.position, charge)))
            .map(|()| density)
    };
    let start = density(&mut electrons, &yee)?;
    yee.impose_gauss(&start)?;
    for step in 0..40 {
        yee.j.fill(0.0)?;
        let [e, b] = [&yee.e, &yee.b].map(|field| Gather::new(field, spline).conserving_energy());
        let mut j = Current::new(&mut yee.j, spline, -charge, dt);
        electrons.for_each(
            "push",
            particle_kernel!(|p| {
                let from = p.position;
                p.velocity = vay(p.velocity, e.at(from), b.at(from), -1.0, dt, 1.0);
                let velocity = velocity_of(p.velocity, 1.0);
                p.position = drift(from, velocity, dt);
                j.deposit(from, p.position, velocity, charge);
            }),
        )?;
        yee.step(dt)?;
        if step == 10 {
            rebalance(&mut [&mut electrons, &mut yee])?;
        }
    }
    let mut residual = density(&mut electrons, &yee)?;
    yee.gauss_residual(&mut residual)?;
    let error = residual.norm_max()? / start.norm_max()?;
    assert!(error < 1e-13 && electrons.absorbed(0, Side::Upper) > 50, "{error:e}");
    let fields = yee.state().map(|field| field.to_global()).collect::<Result<Vec<_>>>()?;
    Ok(fields.into_iter().flatten().map(f64::to_bits).collect())
}

fn a_plasma_in_a_box_keeps_gauss_and_its_bits(backend: &Backend) -> Result<()> {
    for (spline, passes) in [(Spline::Linear, 0), (Spline::Quadratic, 2)] {
        let [alone, shared] =
            [1, 3].map(|ranks| backend.on_ranks(ranks, |context| plasma(context, spline, passes)));
        assert!(alone?[0] == shared?[0]);
    }
    Ok(())
}
