//! A current conserves charge, has the right size, and the same bits however it is shared out.

use std::array::from_fn;

use fastrand::Rng;
use halofield::algebra::Staggered;
use halofield::ndarray::{Dim, Dimension};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::particle_suite::{Probe, Probes, probes, random_layout, random_position};
use crate::splines::{assert_field, plain_deposit};

cases!(
    charge_is_conserved_between_any_faces,
    a_short_path_is_a_charge_times_its_velocity,
    the_bits_depend_on_no_ranks_threads_or_sorts,
    a_crowd_in_one_cell_does_not_overflow_it,
    mistakes_name_their_cause,
);

const DT: f64 = 0.5;

/// Moves the particles, and gives their current.
fn flow<T: Real, const D: usize>(
    particles: &mut Probes<T, D>,
    spline: Spline,
) -> Result<Staggered<T, D, 3>> {
    let (mut flow, dt) = (Staggered::edges(particles.layout())?, T::of(DT));
    let mut j = Current::new(&mut flow, spline, T::of(2), dt);
    particles.for_each(
        "drift",
        particle_kernel!(|p| p.position = carry(&mut j, p.position, p.velocity, p.charge, dt)),
    )?;
    Ok(flow)
}

#[kernel_fn]
fn carry<T: Real, const D: usize>(
    j: &mut CurrentPort<T, D>,
    start: Vector<T, D>,
    velocity: Vector<T, 3>,
    charge: T,
    dt: T,
) -> Vector<T, D> {
    let end = drift(start, velocity, dt);
    j.deposit(start, end, velocity, charge);
    end
}

/// They cover up to so many `cells` in a step.
fn random_probes<T: Real, const D: usize>(
    layout: &Layout<D>,
    count: usize,
    cells: f64,
    rng: &mut Rng,
) -> Vec<Probe<T, D>> {
    let h = layout.mesh().spacing();
    let probe = |_| {
        let velocity = from_fn(|axis| T::of((2.0 * rng.f64() - 1.0) * cells * h[axis % D] / DT));
        Probe {
            velocity: Vector(velocity),
            ..Probe::at(random_position(layout.mesh(), rng), 4.0 * rng.f64() - 2.0)
        }
    };
    (0..count).map(probe).collect()
}

fn set_faces<T: Real, const D: usize>(particles: &mut Probes<T, D>, rng: &mut Rng) -> Result<()> {
    let periodic = particles.layout().partition().periodic();
    for (axis, side) in
        (0..D).filter(|&axis| !periodic[axis]).flat_map(|axis| Side::BOTH.map(|side| (axis, side)))
    {
        particles.set_boundary(
            axis,
            side,
            [Boundary::Reflecting, Boundary::Absorbing][rng.usize(..2)],
        )?;
    }
    Ok(())
}

fn assert_continuity<T: Real, const D: usize>(
    context: &Context,
    spline: Spline,
    seed: u64,
) -> Result<()>
where
    Dim<[usize; D]>: Dimension,
{
    let rng = &mut Rng::with_seed(seed);
    let layout = random_layout::<D>(context, rng)?;
    let (nodes, h) = (layout.with_centring(Centring::NODE), layout.mesh().spacing());
    let mut particles = probes(&layout, &random_probes::<T, D>(&layout, 500, 0.99, rng))?;
    set_faces(&mut particles, rng)?;
    let density = |particles: &mut Probes<T, D>| {
        let mut density = Field::<T, D>::zeros(&nodes)?;
        let mut rho = Deposit::new(&mut density, spline, T::of(2)).with_images();
        particles.for_each("charge", particle_kernel!(|p| rho.deposit(p.position, p.charge)))?;
        Ok::<_, halofield::Error>(Vec::from_iter(density.to_global()?.into_iter().map(f64::of)))
    };
    let before = density(&mut particles)?;
    let current = flow(&mut particles, spline)?;
    let after = density(&mut particles)?;
    let current =
        (0..D).map(|axis| Ok(current[axis].to_global()?.into_dyn())).collect::<Result<Vec<_>>>()?;

    let (cells, periodic) = (layout.domain().end(), layout.partition().periodic());
    let at = |axis: usize, i: Index<D>| {
        f64::of(current[axis][&from_fn::<_, D, _>(|n| i[n].rem_euclid(cells[n]) as usize)[..]])
    };
    // Positions in f32 round to a thousandth of the smallest cell, and again when they wrap.
    let tolerance = if size_of::<T>() == 4 { 1e-3 } else { 2e-12 };
    for (n, i) in nodes.domain().iter().enumerate() {
        if (0..D).all(|axis| periodic[axis] || (1..cells[axis]).contains(&i[axis])) {
            let outflow: f64 =
                (0..D).map(|axis| (at(axis, i) - at(axis, i.down(axis))) / h[axis]).sum();
            let error = after[n] - before[n] + DT * outflow;
            assert!(error.abs() < tolerance, "{error:e} at {i} with {spline:?} on {layout:?}");
        }
    }
    assert!(before != after);
    Ok(())
}

fn charge_is_conserved_between_any_faces(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        for (&spline, seed) in Spline::ALL[1..].iter().zip(10 * context.ranks() as u64..) {
            assert_continuity::<f64, 1>(context, spline, seed)?;
            assert_continuity::<f64, 2>(context, spline, seed)?;
            assert_continuity::<f64, 3>(context, spline, seed)?;
        }
        assert_continuity::<f32, 2>(context, Spline::Cubic, 1)?;
        assert_continuity::<f32, 3>(context, Spline::Linear, 2)
    };
    [1, 4].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// Continuity says nothing of a current's curl, or of the components for which there is no axis.
fn assert_size<const D: usize>(context: &Context, shape: [usize; D], spline: Spline) -> Result<()> {
    let layout = Layout::builder(shape)
        .spacing(from_fn(|axis| 0.5 + axis as f64))
        .periodic([true; D])
        .build(context)?;
    let list = random_probes::<f64, D>(&layout, 200, 1e-6, &mut Rng::with_seed(3));
    let current = flow(&mut probes(&layout, &list)?, spline)?;
    for component in 0..3 {
        let degrees = from_fn(|axis| spline.degree() - usize::from(axis == component));
        let amounts = list
            .iter()
            .map(|p| (drift(p.position, p.velocity, DT / 2.0).0, p.charge * p.velocity[component]));
        assert_field(
            &current[component],
            1e-6,
            plain_deposit(current[component].layout(), degrees, amounts),
        )?;
    }
    Ok(())
}

fn a_short_path_is_a_charge_times_its_velocity(context: &Context) -> Result<()> {
    Spline::ALL[1..4].iter().try_for_each(|&spline| {
        assert_size(context, [11], spline)?;
        assert_size(context, [7, 5], spline)?;
        assert_size(context, [4, 6, 5], spline)
    })
}

/// The particles leave their tiles and their threads' windows before they are sorted again.
fn bits(context: &Context, spline: Spline) -> Result<Vec<u64>> {
    let layout = Layout::builder([70, 9, 11]).periodic([true, false, true]).build(context)?;
    let rng = &mut Rng::with_seed(5);
    let mut particles = probes(&layout, &random_probes::<f64, 3>(&layout, 5000, 0.99, rng))?;
    set_faces(&mut particles, rng)?;
    particles.set_boundary(1, Side::Upper, Boundary::Reflecting)?;
    let mut bits = Vec::new();
    for _ in 0..4 {
        for component in flow(&mut particles, spline)?.components() {
            bits.extend(component.to_global()?.into_iter().map(f64::to_bits));
        }
    }
    Ok(bits)
}

fn the_bits_depend_on_no_ranks_threads_or_sorts(backend: &Backend) -> Result<()> {
    for spline in [Spline::Linear, Spline::Cubic] {
        let alone = backend.job(1).threads(1).try_run(|context| bits(context, spline))?.remove(0);
        for ranks in [1, 2, 5] {
            assert!(
                backend.on_ranks(ranks, |context| bits(context, spline))?[0] == alone,
                "{ranks} ranks differ"
            );
        }
    }
    Ok(())
}

fn a_crowd_in_one_cell_does_not_overflow_it(context: &Context) -> Result<()> {
    let layout = Layout::builder([5]).periodic([true]).build(context)?;
    let (mut particles, count) = (Probes::<f64, 1>::new(&layout)?, 1 << 18);
    particles.create(
        count,
        particle_kernel!(|p| {
            p.position = Vector([2.0]);
            p.velocity = Vector([1.75, -2.0, 0.0]);
            p.charge = 2.0;
        }),
    )?;
    let (current, charge) = (flow(&mut particles, Spline::Linear)?, 2.0 * count as f64);
    assert_field(&current[0], 1e-14, |i| if i[0] == 2 { 1.75 * charge } else { 0.0 })?;
    assert_field(&current[1], 1e-14, |i| {
        -2.0 * charge * [0.0, 0.0, 0.5625, 0.4375, 0.0][i[0] as usize]
    })
}

fn mistakes_name_their_cause(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([12, 5]).periodic([false, true]).build(context)?;
        let one = |x: f64, velocity: [f64; 3], charge| {
            let probe =
                Probe::<f64, 2> { velocity: Vector(velocity), ..Probe::at([x, 2.5], charge) };
            flow(&mut probes(&layout, &[probe])?, Spline::Quadratic).map(drop)
        };
        let fault = ErrorKind::KernelFault;
        assert_error(one(3.0, [0.0, 2.1, 0.0], 1.0), fault, &["particle 0", "longer than a cell"]);
        assert_error(one(3.0, [0.0, 0.0, 2.1], 1.0), fault, &["longer than a cell"]);
        assert_error(one(3.0, [0.0, 0.0, f64::NAN], 1.0), fault, &["not finite"]);
        assert_error(one(3.0, [1.0; 3], 2.5), fault, &["bound of 2"]);
        assert_error(one(11.8, [1.0; 3], 1.0), fault, &["open face"]);

        let mut particles = probes::<f64, 2>(&layout, &[Probe::at([1.0, 1.0], 1.0)])?;
        assert_error(flow(&mut particles, Spline::Nearest), ErrorKind::InvalidInput, &["degree 0"]);
        let mut faces = Staggered::faces(&layout)?;
        let mut j = Current::new(&mut faces, Spline::Linear, 1.0, DT);
        let outcome = particles.for_each(
            "faces",
            particle_kernel!(|p| j.deposit(p.position, p.position, p.velocity, 1.0)),
        );
        assert_error(outcome, ErrorKind::InvalidInput, &["`j`", "Staggered::edges"]);
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}
