//! A membrane in a rectangular frame: ∂²u/∂t² = ∇²u, with u = 0 on the walls.
//!
//! `cargo run --release --example wave -- [PICTURE] [CELLS PER UNIT LENGTH]`

mod support;

use std::f64::consts::PI;

use halofield::algebra::*;
use halofield::prelude::*;

const SIZE: [f64; 2] = [3.0, 2.0];
const END: f64 = 2.0;

/// The amplitude of each mode, and its half waves along each axis.
const MODES: [(f64, [f64; 2]); 3] = [(1.0, [1.0, 2.0]), (0.8, [4.0, 1.0]), (0.6, [5.0, 4.0])];

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(8, 160)?;
        let cells = Layout::builder([3 * n, 2 * n]).size(SIZE).build(context)?;
        let nodes = cells.with_centring(Centring::NODE);
        let h = nodes.mesh().spacing()[0];
        let steps = (END / (0.5 * h)).round();
        let dt = END / steps;

        let modes = MODES.map(|(a, half_waves)| (a, Vector(half_waves) / Vector(SIZE) * PI));
        let shape =
            |k: Vector<f64, 2>, x: Vector<f64, 2>| (k[0] * x[0]).sin() * (k[1] * x[1]).sin();
        let exact = |t: f64| {
            Field::from_position(&nodes, |x| {
                modes.iter().map(|&(a, k)| a * shape(k, x) * (k.norm() * t).cos()).sum::<f64>()
            })
        };

        let mut u = exact(0.0)?;
        u.set_walls(Wall::dirichlet(0.0))?;
        let mut v = u.zeros_like()?;

        // Leapfrog, with the velocity half a step ahead.
        v += 0.5 * dt * laplace(&u);
        for _ in 0..steps as usize {
            u += dt * &v;
            v += dt * laplace(&u);
        }

        // On a grid, a mode's phase lags by at most ωt (ωh)² / 24.
        let mut bound = 0.0;
        for (number, (a, k)) in modes.into_iter().enumerate() {
            let (mode, omega) = (Field::from_position(&nodes, |x| shape(k, x))?, k.norm());
            let measured = u.inner(&mode)? / mode.inner(&mode)?;
            let error = a * omega * END * (omega * h).powi(2) / 24.0;
            let what = format!("amplitude of mode {number}");
            support::check(context, &what, measured, a * (omega * END).cos(), error)?;
            bound += error;
        }
        support::check(context, "largest error", (&u - &exact(END)?).norm_max()?, 0.0, bound)?;

        let peak = u.norm_max()?;
        support::draw(context, &picture, &[u.to_global()?], colorous::RED_BLUE, peak..-peak)
    })
}
