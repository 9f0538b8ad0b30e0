//! Kernels that the CPU cannot run in stages, or must stage with care, against a plain loop.

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use crate::harness::{Backend, assert_close};
use crate::particle_suite::{Probe, Probes, probes};
use crate::splines::{assert_field, plain_deposit};

cases!(
    a_gather_may_depend_on_another,
    gathers_and_deposits_may_be_repeated_or_conditional,
    what_is_gathered_may_divide_and_index,
    a_kernel_may_fill_a_histogram_and_return_early,
    functions_gather_and_deposit_in_rounds_and_branches,
);

/// Particles from 2 to 12, and a field that is 1 + x / 8 there.
fn setting(context: &Context) -> Result<(Probes<f64, 1>, Field<f64, 1>, Vec<f64>)> {
    let layout = Layout::builder([16]).ghost_width(3).build(context)?;
    let positions = Vec::from_iter((0..300).map(|n| 2.0 + f64::from(n) / 30.0));
    let particles =
        probes(&layout, &Vec::from_iter(positions.iter().map(|&x| Probe::at([x], 0.0))))?;
    let mut field = Field::from_position(&layout, |x| flow(x[0]))?;
    field.set_walls(Wall::extrapolation(1))?;
    Ok((particles, field, positions))
}

fn flow(x: f64) -> f64 {
    1.0 + x / 8.0
}

fn assert_charges(
    particles: &Probes<f64, 1>,
    positions: &[f64],
    expected: impl Fn(f64) -> f64,
) -> Result<()> {
    let found = Vec::from_iter(particles.to_global()?.iter().map(|(_, p)| p.charge));
    assert_close(&found, &Vec::from_iter(positions.iter().map(|&x| expected(x))), 1e-13);
    Ok(())
}

fn on_one_and_three_ranks(
    backend: &Backend,
    check: impl Fn(&Context) -> Result<()> + Sync,
) -> Result<()> {
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, &check).map(drop))
}

fn a_gather_may_depend_on_another(backend: &Backend) -> Result<()> {
    on_one_and_three_ranks(backend, |context| {
        let (mut particles, field, positions) = setting(context)?;
        let u = Gather::new(&field, Spline::Linear);
        particles.for_each(
            "midpoint",
            particle_kernel!(|p| p.charge += u.at(p.position + Vector([0.5 * u.at(p.position)]))),
        )?;
        assert_charges(&particles, &positions, |x| flow(x + 0.5 * flow(x)))
    })
}

fn gathers_and_deposits_may_be_repeated_or_conditional(backend: &Backend) -> Result<()> {
    on_one_and_three_ranks(backend, |context| {
        let (mut particles, field, positions) = setting(context)?;
        let (u, mut charge, step) =
            (Gather::new(&field, Spline::Quadratic), field.zeros_like()?, Vector([0.75]));
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 4.0);
        particles.for_each(
            "twice",
            particle_kernel!(|p| {
                p.charge += u.at(p.position + step) * u.at(p.position - step);
                rho.deposit(p.position + step, 1.0);
                rho.deposit(p.position, -2.0);
            }),
        )?;
        assert_charges(&particles, &positions, |x| flow(x + 0.75) * flow(x - 0.75))?;
        particles.for_each(
            "some",
            particle_kernel!(|p| {
                if p.id % 3 == 0 {
                    rho.deposit(p.position, u.at(p.position));
                }
            }),
        )?;
        let twice = positions.iter().flat_map(|&x| [([x + 0.75], 1.0), ([x], -2.0)]);
        let some = positions.iter().step_by(3).map(|&x| ([x], flow(x)));
        assert_field(
            &charge,
            1e-12,
            plain_deposit(field.layout(), Spline::Linear, twice.chain(some)),
        )
    })
}

/// With 0 for what is gathered, both would fail.
fn what_is_gathered_may_divide_and_index(backend: &Backend) -> Result<()> {
    on_one_and_three_ranks(backend, |context| {
        let (mut particles, field, positions) = setting(context)?;
        let (u, table) = (Gather::new(&field, Spline::Linear), vec![10.0, 20.0]);
        particles.for_each(
            "divide",
            particle_kernel!(|p| p.charge = (6 / (u.at(p.position) + 1e-3) as i32) as f64),
        )?;
        particles.for_each(
            "index",
            particle_kernel!(|p| p.charge += table[(u.at(p.position) + 1e-3) as i32 - 1]),
        )?;
        assert_charges(&particles, &positions, |x| if flow(x) + 1e-3 < 2.0 { 16.0 } else { 23.0 })
    })
}

fn a_kernel_may_fill_a_histogram_and_return_early(backend: &Backend) -> Result<()> {
    on_one_and_three_ranks(backend, |context| {
        let (mut particles, field, positions) = setting(context)?;
        let (u, mut counts) = (
            Gather::new(&field, Spline::Linear),
            DeviceArray::<u32>::zeros(context.device(), [4])?,
        );
        let mut bins = Scatter::new(&mut counts, Sum);
        particles.for_each(
            "tally",
            particle_kernel!(|p| {
                p.charge = u.at(p.position);
                if p.id >= 200 {
                    return;
                }
                bins.contribute(p.id % 4, 1);
                p.charge = -p.charge;
            }),
        )?;
        assert_eq!(context.communicator().all_reduce(counts.to_vec()?[1], |a, b| a + b)?, 50);
        assert_charges(
            &particles,
            &positions,
            |x| if x < positions[200] { -flow(x) } else { flow(x) },
        )
    })
}

#[kernel_fn]
fn midpoint(u: &GatherPort<f64, 1>, x: Vector<f64, 1>) -> f64 {
    u.at(x + Vector([0.5 * u.at(x)]))
}

#[kernel_fn]
fn leave_if_fast(rho: &mut DepositPort<f64, 1>, x: Vector<f64, 1>, speed: f64) {
    if speed > 2.01 {
        rho.deposit(x, speed);
    }
}

/// With what the first round gives, the last gather would be far outside.
fn functions_gather_and_deposit_in_rounds_and_branches(backend: &Backend) -> Result<()> {
    on_one_and_three_ranks(backend, |context| {
        let (mut particles, field, positions) = setting(context)?;
        let (u, mut charge) = (Gather::new(&field, Spline::Linear), field.zeros_like()?);
        let mut rho = Deposit::new(&mut charge, Spline::Linear, 4.0);
        particles.for_each(
            "branches",
            particle_kernel!(|p| {
                let first = if p.id % 2 == 0 { u.at(p.position + Vector([1.0])) } else { 0.0 };
                let here = u.at(p.position);
                let speed = if here > 1.51 { midpoint(&u, p.position) } else { here };
                leave_if_fast(&mut rho, p.position, speed);
                let back = Vector([8.0 * (here - 1.0)]);
                p.charge = first + speed + u.at(p.position + 100.0 * (back - p.position));
            }),
        )?;
        let speed = |x| if flow(x) > 1.51 { flow(x + 0.5 * flow(x)) } else { flow(x) };
        let found = Vec::from_iter(particles.to_global()?.iter().map(|(_, p)| p.charge));
        let expected =
            |(n, &x): (usize, &f64)| flow(x + 1.0) * ((n + 1) % 2) as f64 + speed(x) + flow(x);
        assert_close(&found, &Vec::from_iter(positions.iter().enumerate().map(expected)), 1e-12);
        let left = positions.iter().map(|&x| ([x], speed(x))).filter(|(_, speed)| *speed > 2.01);
        assert_field(&charge, 1e-12, plain_deposit(field.layout(), Spline::Linear, left))
    })
}
