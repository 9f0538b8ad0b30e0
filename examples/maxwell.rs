//! A mode of a box with conducting walls, on Yee's grid: ∂B/∂t = −∇×E and ∂E/∂t = ∇×B.
//!
//! `cargo run --release --example maxwell -- [PICTURE] [CELLS PER UNIT LENGTH]`

mod support;

use std::f64::consts::PI;

use halofield::algebra::*;
use halofield::prelude::*;

const SIZE: [f64; 3] = [3.0, 2.0, 1.0];
const HALF_WAVES: [f64; 3] = [4.0, 3.0, 1.0];

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(4, 48)?;
        let layout = Layout::builder([3 * n, 2 * n, n]).size(SIZE).build(context)?;
        let h = layout.mesh().spacing()[0];
        let dt = 0.5 * h;

        // The wave vector, and what the grid's differences make of it. E is at right angles to that.
        let k = Vector(HALF_WAVES) / Vector(SIZE) * PI;
        let k_grid = Vector(k.0.map(|k| 2.0 / h * (k * h / 2.0).sin()));
        let amplitude = k_grid.cross(Vector([1.0, -1.0, 0.0]));
        let mode = Staggered::from_position(&layout, Centring::edge, |x| {
            let [(sx, cx), (sy, cy), (sz, cz)] = (k * x).0.map(f64::sin_cos);
            amplitude * Vector([cx * sy * sz, sx * cy * sz, sx * sy * cz])
        })?;

        // A conductor allows no electric field along itself.
        let (mut e, mut b) = (mode.try_clone()?, Staggered::zeros(&layout, Centring::face)?);
        e.set_walls(Wall::mirror(), Wall::dirichlet(0.0))?;

        // Leapfrog for two periods, with B half a step ahead, noting when the mode changes sign.
        let (mut zeros, mut before) = (Vec::new(), e[2].inner(&mode[2])?);
        b -= 0.5 * dt * curl(&e);
        for step in 0..(4.0 * PI / k.norm() / dt).round() as usize {
            e += dt * curl(&b);
            b -= dt * curl(&e);
            let now = e[2].inner(&mode[2])?;
            if now * before < 0.0 {
                zeros.push((step as f64 + before / (before - now)) * dt);
            }
            before = now;
        }
        let omega = PI * (zeros.len() - 1) as f64 / (zeros[zeros.len() - 1] - zeros[0]);

        let (exact, yee) = (k.norm(), 2.0 / dt * (k_grid.norm() * dt / 2.0).asin());
        support::check(context, "frequency", omega, exact, exact * (exact * h).powi(2) / 24.0)?;
        // What is left comes from drawing a straight line through each zero.
        support::check(context, "on Yee's grid", omega, yee, yee * (yee * dt).powi(3) / 250.0)?;
        support::check(context, "largest div B", div(&b).norm_max()?, 0.0, 1e-10)?;

        let floor = e[2].slice::<2>(2, 0)?;
        let peak = floor.norm_max()?;
        support::draw(context, &picture, &[floor.to_global()?], colorous::RED_BLUE, peak..-peak)
    })
}
