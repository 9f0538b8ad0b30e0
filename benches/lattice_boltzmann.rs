//! Times D3Q19 lattice Boltzmann with BGK collisions on a periodic cube, as a user would write it.
//!
//! `cargo bench --bench lattice_boltzmann -- CASE... [--device cpu|gpu] [--threads N] [--size N]`

mod support;

use std::f64::consts::TAU;

use halofield::Result;
use halofield::prelude::*;
use support::{Flags, on_gpu, time};

const Q: usize = 19;

/// The last nine are the opposites of the nine before them.
#[rustfmt::skip]
const LINKS: [[i64; 3]; Q] = [
    [0, 0, 0],
    [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1], [1, -1, 0], [1, 0, -1], [0, 1, -1],
    [-1, 0, 0], [0, -1, 0], [0, 0, -1], [-1, -1, 0], [-1, 0, -1], [0, -1, -1], [-1, 1, 0], [-1, 0, 1], [0, -1, 1],
];

const RELAXATION: f64 = 1.2;
const RADIUS: f64 = 0.1;

type Case = fn(&Layout<3>) -> Result<(f64, usize)>;

const CASES: &[(&str, Case)] = &[("bounce-back", bounce_back), ("open-f32", open)];

fn main() -> Result<()> {
    let flags = Flags::parse(CASES)?;
    let cases = flags.cases_or(CASES);
    flags.job.run(|context| {
        let size = flags.size.unwrap_or(if on_gpu(context) { 256 } else { 128 });
        let cube = Layout::builder([size; 3]).size([1.0; 3]).periodic([true; 3]);
        let layout = cube.by_component().build(context)?;
        for (name, case) in &cases {
            let (seconds, cell_bytes) = case(&layout)?;
            let rate = size.pow(3) as f64 / seconds;
            let (speed, millions) = (rate * 2e-9 * cell_bytes as f64, rate / 1e6);
            if context.rank() == 0 {
                println!(
                    r#"{{"name":"{name}","gb_per_second":{speed:.1},"seconds":{seconds:.3e},"million_cells_per_second":{millions:.0}}}"#
                );
            }
        }
        Ok(())
    });
    Ok(())
}

#[kernel_fn]
fn link<T: Real>(q: usize) -> Vector<T, 3> {
    Vector(LINKS[q].map(|step| T::of(step)))
}

#[kernel_fn]
fn equilibrium<T: Real>(density: T, flow: Vector<T, 3>) -> [T; Q] {
    std::array::from_fn(|q| {
        let share = match LINKS[q][0].abs() + LINKS[q][1].abs() + LINKS[q][2].abs() {
            0 => 1.0 / 3.0,
            1 => 1.0 / 18.0,
            _ => 1.0 / 36.0,
        };
        let along = T::of(3) * link::<T>(q).dot(flow);
        let series = T::of(1) + along + T::of(0.5) * along * along - T::of(1.5) * flow.norm_sqr();
        T::of(share) * density * series
    })
}

#[kernel_fn]
fn moments<T: Real>(f: [T; Q]) -> (T, Vector<T, 3>) {
    let (mut density, mut momentum) = (T::of(0), Vector::splat(T::of(0)));
    for q in 0..Q {
        density += f[q];
        momentum += link::<T>(q) * f[q];
    }
    (density, momentum / density)
}

#[kernel_fn]
fn collided<T: Real>(f: [T; Q]) -> [T; Q] {
    let (density, flow) = moments(f);
    let target = equilibrium(density, flow);
    std::array::from_fn(|q| f[q] + T::of(RELAXATION) * (target[q] - f[q]))
}

fn shear_wave<T: Real>(layout: &Layout<3>) -> Result<Field<[T; Q], 3>> {
    Field::from_position(layout, |x| {
        equilibrium(T::of(1), Vector([0.02 * (TAU * x[1]).sin(), 0.0, 0.0].map(T::of)))
    })
}

/// Past a sphere, in f64. It must keep its mass.
fn bounce_back(layout: &Layout<3>) -> Result<(f64, usize)> {
    let solid =
        Field::from_position(layout, |x| u32::from((x - Vector([0.5; 3])).norm() < RADIUS))?;
    let mut f = shear_wave::<f64>(layout)?;
    let mut next = f.try_clone()?;
    let mass =
        |f: &Field<[f64; Q], 3>| stencil_reduce("mass", ExactSum, kernel!(|i| moments(f[i]).0));
    let before = mass(&f)?;
    let seconds = time(layout.context(), 10, || {
        let step = kernel!(|i| {
            if solid[i] == 0 {
                next[i] = collided(std::array::from_fn(|q| {
                    let from = i - Index(LINKS[q]);
                    let back = if q == 0 { 0 } else { (q + 8) % 18 + 1 };
                    if solid[from] == 0 { f[from][q] } else { f[i][back] }
                }));
            }
        });
        stencil("step", step).map(|()| std::mem::swap(&mut f, &mut next))
    })?;
    assert!((mass(&f)? / before - 1.0).abs() < 1e-12, "the mass has changed");
    Ok((seconds, size_of::<[f64; Q]>()))
}

/// With no mask, in f32. The wave must decay as its viscosity says.
fn open(layout: &Layout<3>) -> Result<(f64, usize)> {
    let mut f = shear_wave::<f32>(layout)?;
    let mut next = f.zeros_like()?;
    let energy = |f: &Field<[f32; Q], 3>| {
        stencil_reduce("energy", ExactSum, kernel!(|i| moments(f[i]).1.norm_sqr() as f64))
    };
    let (before, mut steps) = (energy(&f)?, 0.0);
    let seconds = time(layout.context(), 10, || {
        steps += 1.0;
        let step =
            kernel!(|i| next[i] = collided(std::array::from_fn(|q| f[i - Index(LINKS[q])][q])));
        stencil("step", step).map(|()| std::mem::swap(&mut f, &mut next))
    })?;
    let wavenumber = TAU / layout.domain().shape()[1] as f64;
    let viscosity = (before / energy(&f)?).ln() / (2.0 * wavenumber * wavenumber * steps);
    let expected = (1.0 / RELAXATION - 0.5) / 3.0;
    assert!((viscosity / expected - 1.0).abs() < 0.05, "the viscosity is {viscosity}");
    Ok((seconds, size_of::<[f32; Q]>()))
}
