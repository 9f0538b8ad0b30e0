//! A bump drifts through a periodic box, ∂f/∂t + a·∇f = 0, in 4-D and in 6-D by one kernel.
//!
//! `cargo run --release --example advection -- [PICTURE] [CELLS ACROSS IN 6-D]`

mod support;

use std::f64::consts::TAU;

use halofield::Result;
use halofield::ndarray::Array2;
use halofield::prelude::*;

/// The velocity, in cells per step.
const COURANT: [f64; 6] = [0.5, -0.45, 0.55, -0.6, 0.5, -0.5];

/// Carries the bump from the corner of a box of `n` cells a side to about its middle.
fn advect<const D: usize>(context: &Context, n: usize) -> Result<Field<f64, D>> {
    let layout = Layout::builder([n; D]).periodic([true; D]).build(context)?;
    let theta = TAU / n as f64;

    // The bump is a product of (1 + cos θj) / 2, and each step multiplies exp iθj by a known gain.
    let gain = |c: f64| Complex::new(1.0 - c * c * (1.0 - theta.cos()), -c * theta.sin());
    let theory = |steps: usize| {
        let gains = COURANT.map(|c| gain(c).powi(steps as i32));
        let factor = |axis: usize, j| 0.5 + 0.5 * (gains[axis] * Complex::cis(theta * j as f64)).re;
        Field::from_fn(&layout, |i| (0..D).map(|axis| factor(axis, i[axis])).product::<f64>())
    };

    let mut f = theory(0)?;
    let (mut next, mass) = (f.zeros_like()?, f.sum()?);
    for _ in 0..n {
        // Lax and Wendroff's scheme, along one axis at a time.
        for (axis, c) in COURANT.into_iter().enumerate().take(D) {
            let sweep = kernel!(|i| {
                let (below, above) = (f[i.down(axis)], f[i.up(axis)]);
                next[i] =
                    f[i] - c / 2.0 * (above - below) + c * c / 2.0 * (above - 2.0 * f[i] + below);
            });
            stencil("advect", sweep)?;
            std::mem::swap(&mut f, &mut next);
        }
    }

    let expected = theory(n)?;
    support::check(context, &format!("{D}-D peak"), f.max()?, expected.max()?, 1e-13)?;
    support::check(context, &format!("{D}-D error"), (&f - &expected).norm_max()?, 0.0, 1e-13)?;
    support::check(context, &format!("{D}-D mass"), f.sum()? / mass, 1.0, 1e-13)?;
    Ok(f)
}

/// A table of planes: axes 0 and 1 run within each, and axes 2 and 3 from one to the next.
fn mosaic(f: &Field<f64, 4>) -> Result<Array2<f64>> {
    let (values, n) = (f.to_global()?, f.layout().mesh().shape()[0]);
    Ok(Array2::from_shape_fn([n * n; 2], |(x, y)| values[[x % n, y % n, x / n, y / n]]))
}

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(4, 12)?;
        let in_4d = advect::<4>(context, 2 * n)?;
        let middle = n as i64 / 2;
        let cut_of_6d = advect::<6>(context, n)?.slice::<5>(5, middle)?.slice::<4>(4, middle)?;
        let planes = [mosaic(&in_4d)?, mosaic(&cut_of_6d)?];
        support::draw(context, &picture, &planes, colorous::INFERNO, 0.0..1.0)
    })
}
