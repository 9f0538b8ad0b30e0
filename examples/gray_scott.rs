//! Gray and Scott's reaction, which grows coral:
//!
//! ∂u/∂t = Du ∇²u − uv² + F (1 − u), and ∂v/∂t = Dv ∇²v + uv² − (F + k) v.
//!
//! `cargo run --release --example gray_scott -- [PICTURE] [CELLS ACROSS]`

mod support;

use std::f64::consts::TAU;

use halofield::Result;
use halofield::algebra::*;
use halofield::prelude::*;
use halofield::random::uniform;

const DIFFUSION: Vector<f64, 2> = Vector([0.16, 0.08]);
const FEED: f64 = 0.055;
const LOSS: f64 = FEED + 0.062;

/// Euler's method for `c` = (u, v), with a step and a spacing of 1.
fn advance(c: &mut Field<Vector<f64, 2>, 2>, steps: usize) -> Result<()> {
    let mut next = c.zeros_like()?;
    for _ in 0..steps {
        let (u, v) = (c.component(0), c.component(1));
        let reaction = vector((FEED * (1.0 - u) - u * v * v, u * v * v - LOSS * v));
        next.assign(&*c + DIFFUSION * laplace(&*c) + reaction)?;
        std::mem::swap(c, &mut next);
    }
    Ok(())
}

/// A small ripple on the uniform steady state must grow as linear theory says: Turing's instability.
fn check_growth(context: &Context) -> Result<()> {
    let (wavelength, steps, small) = (14, 200, 1e-7);
    let v = (FEED + (FEED * FEED - 4.0 * FEED * LOSS * LOSS).sqrt()) / (2.0 * LOSS);
    let steady = Vector([LOSS / v, v]);

    // The Jacobian [[a, b], [c, d]] for a wave number q, which the grid's Laplacian sees as 2 sin q/2.
    let q = TAU / wavelength as f64;
    let damping = DIFFUSION * (2.0 * (q / 2.0).sin()).powi(2);
    let [a, b, c, d] = [-v * v - FEED - damping[0], -2.0 * LOSS, v * v, LOSS - damping[1]];
    let rate = (a + d) / 2.0 + ((a - d).powi(2) / 4.0 + b * c).sqrt();
    let ripple = Vector([b, rate - a]) * small;

    let strip = Layout::builder([wavelength, 4]).periodic([true; 2]).build(context)?;
    let mut state = Field::from_position(&strip, |x| steady + ripple * (q * x[0]).cos())?;
    let before = (state.component(1) - v).norm_l2()?;
    advance(&mut state, steps)?;
    let growth = (state.component(1) - v).norm_l2()? / before;
    support::check(context, "growth rate", growth.powf(1.0 / steps as f64) - 1.0, rate, 1e-8)
}

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(16, 256)?;
        check_growth(context)?;

        // Drops of v at random places, in a bath of u.
        let place = |drop| Vector([0, 1].map(|axis| uniform::<f64>(3, drop, axis))) * n as f64;
        let drops: Vec<_> = (0..(n * n).div_ceil(5000) as u64).map(place).collect();
        let layout = Layout::builder([n, n]).periodic([true; 2]).build(context)?;
        let mut c = Field::from_position(&layout, |x| {
            let is_in_a_drop = drops.iter().any(|&centre| (x - centre).norm() < 5.0);
            Vector(if is_in_a_drop { [0.5, 0.25] } else { [1.0, 0.0] })
        })?;
        advance(&mut c, 24 * n)?;
        support::draw(
            context,
            &picture,
            &[c.to_global()?.mapv(|c| c[1])],
            colorous::MAGMA,
            0.0..0.42,
        )
    })
}
