//! Times the whole step of an electromagnetic particle-in-cell code as a user would write it, on thermal electrons at
//! 0.1 c, and prints a line of JSON for each case.
//!
//! `cargo bench --bench electromagnetic -- CASE... [--device cpu|gpu] [--threads N] [--size N] [--particles N]`

mod support;

use std::time::Instant;

use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};
use halofield::solver::Yee;
use halofield::{Error, Result};

/// The thermal speed over c. A cell is a Debye length, and ω_p is 1.
const THERMAL: f64 = 0.1;

/// Light crosses half a cell.
const DT: f64 = 0.5 * THERMAL;

/// Enough for several sorts to fall due.
const STEPS: usize = 200;

#[derive(Particle)]
struct Electron<T: Real> {
    position: Vector<T, 3>,
    #[particle(velocity)]
    u: Vector<T, 3>,
}

/// The seconds of a step, for so many cells along an axis and particles.
type Case = fn(&Context, usize, u64) -> Result<f64>;

const CASES: &[(&str, Case)] = &[
    ("linear", |context, size, count| time::<f64>(context, size, count, Spline::Linear)),
    ("quadratic", |context, size, count| time::<f64>(context, size, count, Spline::Quadratic)),
    ("cubic", |context, size, count| time::<f64>(context, size, count, Spline::Cubic)),
    ("linear-f32", |context, size, count| time::<f32>(context, size, count, Spline::Linear)),
];

fn time<T: Real>(context: &Context, size: usize, count: u64, spline: Spline) -> Result<f64> {
    let layout = Layout::builder([size; 3]).spacing([THERMAL; 3]).periodic([true; 3]);
    let layout = layout.ghost_width(spline.degree() / 2 + 1).build(context)?;
    let (length, thermal) = (T::of(size as f64 * THERMAL), T::of(THERMAL));
    let mut electrons = Particles::<Electron<T>, 3>::new(&layout)?;
    electrons.create(
        count,
        particle_kernel!(|p| for axis in 0..3 {
            p.position[axis] = length * uniform::<T>(1, p.id, axis as u64);
            p.u[axis] = thermal * normal::<T>(2, p.id, axis as u64);
        }),
    )?;
    let mut yee = Yee::<T, 3>::builder(&layout).build()?;
    let (dt, charge, one) = (T::of(DT), T::of(-(size.pow(3) as f64) / count as f64), T::one());
    let residual = |electrons: &mut Particles<Electron<T>, 3>, yee: &mut Yee<T, 3>| {
        let mut density = yee.zero_charge()?;
        let mut rho = Deposit::new(&mut density, spline, -charge);
        electrons.for_each("charge", particle_kernel!(|p| rho.deposit(p.position, charge)))?;
        yee.gauss_residual(&mut density).map(|()| density)
    };
    let ions = residual(&mut electrons, &mut yee)?;

    let mut start = Instant::now();
    for step in 0..=STEPS {
        yee.j.fill(T::zero())?;
        let e = Gather::new(&yee.e, spline).conserving_energy();
        let b = Gather::new(&yee.b, spline).conserving_energy();
        let mut j = Current::new(&mut yee.j, spline, -charge, dt);
        electrons.for_each(
            "push",
            particle_kernel!(|p| {
                let from = p.position;
                p.u = relativistic_boris(p.u, e.at(from), b.at(from), -one, dt, one);
                let velocity = velocity_of(p.u, one);
                p.position = drift(from, velocity, dt);
                j.deposit(from, p.position, velocity, charge);
            }),
        )?;
        yee.step(DT)?;
        // The first step compiles.
        if step == 0 {
            context.device().fence()?;
            start = Instant::now();
        }
    }
    context.device().fence()?;
    let seconds = context.communicator().all_reduce(start.elapsed().as_secs_f64(), f64::max)?;

    let now = residual(&mut electrons, &mut yee)?;
    let drift = f64::of(stencil_reduce("drift", Max, kernel!(|i| (now[i] - ions[i]).abs()))?);
    if drift > f64::max(1e-11, 1e3 * f64::of(T::epsilon())) {
        return Err(Error::other(format_args!("Gauss's law has drifted by {drift:e}")));
    }
    Ok(seconds / STEPS as f64)
}

fn main() -> Result<()> {
    let flags = support::Flags::parse(CASES)?;
    flags.job.run(|context| {
        let size = flags.size.unwrap_or(if support::on_gpu(context) { 128 } else { 32 });
        let per_cell = if support::on_gpu(context) { 32 } else { 64 };
        let (count, device) = (flags.particles.unwrap_or(per_cell * size.pow(3) as u64), context.device());
        for (name, case) in flags.cases_or(CASES) {
            let seconds = case(context, size, count)?;
            let nanoseconds = 1e9 * seconds / count as f64;
            if context.rank() == 0 {
                println!(r#"{{"name":"{name}","seconds":{seconds:.3e},"ns_per_particle":{nanoseconds:.3},"device":"{device}"}}"#);
            }
        }
        Ok(())
    });
    Ok(())
}
