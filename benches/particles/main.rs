//! Times a cloud-in-cell gather, push and deposit as a user would write it, and prints a line of
//! JSON for each case.
//!
//! `cargo bench --bench particles -- CASE... [--device cpu|gpu] [--threads N] [--size N] [--particles N]`

mod plain;
#[path = "../support/mod.rs"]
mod support;

use std::time::Instant;

use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};
use halofield::{Error, Result};

const ROUNDS: usize = 11;
const STEPS: usize = 100;

/// Cells are 1 long and velocities have a variance of 1, so this is half a cell a step.
const DT: f64 = 0.5;

type Point = Vector<f64, 3>;

#[derive(Particle)]
struct Electron {
    position: Point,
    velocity: Point,
}

/// The seconds of one step.
type Case = fn(&mut Plasma) -> Result<f64>;

const CASES: &[(&str, Case)] = &[
    ("fresh", |plasma| median(plasma, |plasma| plasma.electrons.sort(), Plasma::step)),
    ("steady", |plasma| mean(plasma, Plasma::step)),
    ("steady-energy", |plasma| mean(plasma, Plasma::step_with_energy)),
    ("sort", |plasma| {
        median(
            plasma,
            |plasma| (0..5).try_for_each(|_| plasma.drift()),
            |plasma| plasma.electrons.sort(),
        )
    }),
    ("plain", plain::time),
];

struct Plasma {
    electrons: Particles<Electron, 3>,
    field: Field<Point, 3>,
    charge: Field<f64, 3>,
}

impl Plasma {
    fn new(context: &Context, size: usize, count: u64) -> Result<Self> {
        let layout = Layout::builder([size; 3]).periodic([true; 3]).build(context)?;
        let (length, mut electrons) = (size as f64, Particles::<Electron, 3>::new(&layout)?);
        electrons.create(
            count,
            particle_kernel!(|p| {
                for axis in 0..3 {
                    p.position[axis] = length * uniform::<f64>(1, p.id, axis as u64);
                    p.velocity[axis] = normal::<f64>(2, p.id, axis as u64);
                }
            }),
        )?;
        let wave = |x: f64| 0.01 * (std::f64::consts::TAU * x / length).sin();
        let field =
            Field::from_position(&layout, |x| Vector([x[0] + x[1], x[1] - x[2], x[2]].map(wave)))?;
        Ok(Self { electrons, field, charge: Field::zeros(&layout)? })
    }

    fn step(&mut self) -> Result<()> {
        self.charge.fill(0.0)?;
        let e = Gather::new(&self.field, Spline::Linear);
        let mut rho = Deposit::new(&mut self.charge, Spline::Linear, 1.0);
        self.electrons.for_each(
            "step",
            particle_kernel!(|p| {
                p.velocity -= DT * e.at(p.position);
                p.position += DT * p.velocity;
                rho.deposit(p.position, -1.0);
            }),
        )
    }

    fn step_with_energy(&mut self) -> Result<()> {
        self.charge.fill(0.0)?;
        let e = Gather::new(&self.field, Spline::Linear);
        let mut rho = Deposit::new(&mut self.charge, Spline::Linear, 1.0);
        let step = self.electrons.reduce(
            "step with energy",
            ExactSum,
            particle_kernel!(|p| {
                p.velocity -= DT * e.at(p.position);
                p.position += DT * p.velocity;
                rho.deposit(p.position, -1.0);
                p.velocity.norm_sqr()
            }),
        );
        let mean_square = step? / self.electrons.total() as f64;
        match (2.9..3.5).contains(&mean_square) {
            true => Ok(()),
            false => Err(Error::other(format_args!(
                "the mean square speed is {mean_square}, not near 3"
            ))),
        }
    }

    fn drift(&mut self) -> Result<()> {
        self.electrons.for_each("drift", particle_kernel!(|p| p.position += DT * p.velocity))
    }

    /// The seconds that `work` takes on the slowest rank.
    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<f64> {
        let context = self.charge.layout().context().clone();
        context.device().fence()?;
        context.communicator().barrier()?;
        let start = Instant::now();
        work(self)?;
        context.device().fence()?;
        context.communicator().all_reduce(start.elapsed().as_secs_f64(), f64::max)
    }

    fn check_charge(&mut self) -> Result<()> {
        self.step()?;
        let (charge, count) = (self.charge.sum()?, self.electrons.total() as f64);
        match (charge + count).abs() < 1e-12 * count {
            true => Ok(()),
            false => Err(Error::other(format_args!("{count} electrons have the charge {charge}"))),
        }
    }
}

type Work = fn(&mut Plasma) -> Result<()>;

fn median(plasma: &mut Plasma, prepare: Work, work: Work) -> Result<f64> {
    let times = (0..ROUNDS).map(|_| prepare(plasma).and_then(|()| plasma.time(work)));
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

/// After a first step, which compiles. The sorts that fall due are included.
fn mean(plasma: &mut Plasma, step: Work) -> Result<f64> {
    step(plasma)?;
    Ok(plasma.time(|plasma| (0..STEPS).try_for_each(|_| step(plasma)))? / STEPS as f64)
}

/// The most memory that this process has had on the host, where Linux tells.
fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split("VmHWM:").nth(1)?.split_whitespace().next()?;
    Some(1024.0 * kilobytes.parse::<f64>().ok()?)
}

fn main() -> Result<()> {
    let flags = support::Flags::parse(CASES)?;
    flags.job.run(|context| {
        let (device, on_gpu) = (context.device(), support::on_gpu(context));
        let size = flags.size.unwrap_or(if on_gpu { 128 } else { 64 });
        let count = flags.particles.unwrap_or(32 * size.pow(3) as u64);
        let mut plasma = Plasma::new(context, size, count)?;
        let all = if on_gpu || context.ranks() > 1 { &CASES[..CASES.len() - 1] } else { CASES };
        for (name, case) in flags.cases_or(all) {
            let seconds = case(&mut plasma)?;
            plasma.check_charge()?;
            if context.rank() == 0 {
                let nanoseconds = 1e9 * seconds / plasma.electrons.total() as f64;
                let bytes = peak_bytes().unwrap_or(0.0) / plasma.electrons.owned() as f64;
                println!(
                    r#"{{"name":"{name}","seconds":{seconds:.3e},"ns_per_particle":{nanoseconds:.3},"peak_host_bytes_per_particle":{bytes:.1},"device":"{device}"}}"#
                );
            }
        }
        Ok(())
    });
    Ok(())
}
