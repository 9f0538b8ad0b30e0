//! Euler's equations for an ideal gas, with a struct for its state: four shocks that meet.
//!
//! The scheme is MUSCL with a minmod limiter, Rusanov's flux and Heun's method.
//!
//! `cargo run --release --example euler -- [PICTURE] [CELLS ACROSS]`

mod support;

use halofield::Result;
use halofield::prelude::*;

const GAMMA: f64 = 1.4;
const COURANT: f64 = 0.4;

/// What is conserved, for each volume.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Gas {
    density: f64,
    momentum: Vector<f64, 2>,
    energy: f64,
}

#[kernel_fn]
impl Gas {
    fn new(density: f64, velocity: [f64; 2], pressure: f64) -> Self {
        let momentum = Vector(velocity) * density;
        Self {
            density,
            momentum,
            energy: pressure / (GAMMA - 1.0) + 0.5 * momentum.norm_sqr() / density,
        }
    }

    fn pressure(self) -> f64 {
        (GAMMA - 1.0) * (self.energy - 0.5 * self.momentum.norm_sqr() / self.density)
    }

    /// That of its fastest wave along `axis`.
    fn speed(self, axis: usize) -> f64 {
        (self.momentum[axis] / self.density).abs() + (GAMMA * self.pressure() / self.density).sqrt()
    }

    fn flux(self, axis: usize) -> Self {
        let velocity = self.momentum[axis] / self.density;
        let mut flux = velocity * self;
        flux.momentum[axis] += self.pressure();
        flux.energy += velocity * self.pressure();
        flux
    }

    /// Its limited difference from one cell to the next.
    fn slope(self, before: Self, after: Self) -> Self {
        let minmod = |a: f64, b: f64| a.min(b).max(0.0) + a.max(b).min(0.0);
        let (a, b) = (self - before, after - self);
        Self {
            density: minmod(a.density, b.density),
            momentum: Vector([0, 1].map(|axis| minmod(a.momentum[axis], b.momentum[axis]))),
            energy: minmod(a.energy, b.energy),
        }
    }
}

/// What crosses the face below the cell `i`.
#[kernel_fn]
fn flux_below(gas: &Reader<Gas, 2>, i: Index<2>, axis: usize) -> Gas {
    let [a, b, c, d] = [-2, -1, 0, 1].map(|distance| gas[i.shifted(axis, distance)]);
    let (left, right) = (b + 0.5 * b.slope(a, c), c - 0.5 * c.slope(b, d));
    let speed = left.speed(axis).max(right.speed(axis));
    0.5 * (left.flux(axis) + right.flux(axis) - speed * (right - left))
}

/// The change of a cell in the time that a speed of 1 takes to cross it.
#[kernel_fn]
fn change(gas: &Reader<Gas, 2>, i: Index<2>) -> Gas {
    flux_below(gas, i, 0) - flux_below(gas, i.up(0), 0) + flux_below(gas, i, 1)
        - flux_below(gas, i.up(1), 1)
}

/// The gas at the time `end`, on square cells with open ends. Axis 0 has a length of 1.
fn simulate(
    context: &Context,
    shape: [usize; 2],
    end: f64,
    start: fn(Vector<f64, 2>) -> Gas,
) -> Result<Field<Gas, 2>> {
    let spacing = 1.0 / shape[0] as f64;
    let cells = Layout::builder(shape).size(shape.map(|cells| cells as f64 * spacing));
    let mut gas =
        Field::from_position(&cells.ghost_width(2).by_component().build(context)?, start)?;
    gas.set_walls(Wall::mirror())?;
    let (mut guess, mut time) = (gas.zeros_like()?, 0.0);
    while time < end {
        let fastest =
            stencil_reduce("fastest", Max, kernel!(|i| gas[i].speed(0).max(gas[i].speed(1))))?;
        let step = f64::min(COURANT * spacing / fastest, end - time);
        let ratio = step / spacing;
        stencil("predict", kernel!(|i| guess[i] = gas[i] + ratio * change(&gas, i)))?;
        stencil(
            "correct",
            kernel!(|i| gas[i] = 0.5 * (gas[i] + guess[i] + ratio * change(&guess, i))),
        )?;
        time += step;
    }
    Ok(gas)
}

/// Between the fan and the shock of Sod's tube, the exact solution has this pressure and speed.
fn check_shock_tube(context: &Context) -> Result<()> {
    let tube = |x: Vector<f64, 2>| {
        if x[0] < 0.5 { Gas::new(1.0, [0.0; 2], 1.0) } else { Gas::new(0.125, [0.0; 2], 0.1) }
    };
    let behind_the_shock = simulate(context, [100, 2], 0.2, tube)?.to_global()?[[75, 0]];
    support::check(context, "pressure", behind_the_shock.pressure(), 0.30313, 2e-3)?;
    let speed = behind_the_shock.momentum[0] / behind_the_shock.density;
    support::check(context, "speed", speed, 0.92745, 5e-3)
}

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(8, 256)?;
        check_shock_tube(context)?;

        // The third configuration of Lax and Liu.
        let gas = simulate(context, [n, n], 0.8, |x| match (x[0] < 0.8, x[1] < 0.8) {
            (false, false) => Gas::new(1.5, [0.0, 0.0], 1.5),
            (true, false) => Gas::new(0.5323, [1.206, 0.0], 0.3),
            (false, true) => Gas::new(0.5323, [0.0, 1.206], 0.3),
            (true, true) => Gas::new(0.138, [1.206, 1.206], 0.029),
        })?;
        let density = gas.to_global()?.mapv(|gas| gas.density);
        support::draw(context, &picture, &[density], colorous::VIRIDIS, 0.1..1.8)
    })
}
