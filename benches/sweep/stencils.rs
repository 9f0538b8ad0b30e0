//! Single sweeps, as the peers run them: the cells around the grid stay as they are.

use halofield::prelude::*;
use halofield::{Error, Result};

use super::{Timing, noise, time};

type Step<T, const D: usize> = fn(&Field<T, D>, &mut Field<T, D>) -> Result<()>;

/// The weights of a cell, and of its neighbours across a face, an edge and a corner.
const BOX_WEIGHTS: [f64; 4] = [0.296, 0.06, 0.02, 0.013];

/// The (2 D + 1)-point stencil.
pub(super) fn star<T: Real, const D: usize>(
    context: &Context,
    shape: [usize; D],
) -> Result<Timing> {
    let step: Step<T, D> = |u, next| {
        let kernel = kernel!(|i| {
            let mut around = -T::of(2 * D) * u[i];
            for axis in 0..D {
                around += u[i.up(axis)] + u[i.down(axis)];
            }
            next[i] = u[i] + T::of(0.05) * around;
        });
        stencil("star", kernel)
    };
    sweep(context, shape, 1, step, |offset| match offset.0.map(i64::abs).iter().sum() {
        0 => 1.0 - 0.1 * D as f64,
        1 => 0.05,
        _ => 0.0,
    })
}

/// The 13-point Laplacian of fourth order.
pub(super) fn fourth_order(context: &Context, size: usize) -> Result<Timing> {
    let step: Step<f64, 3> = |u, next| {
        let kernel = kernel!(|i| {
            let near = across(&u, i, 0, 1) + across(&u, i, 1, 1) + across(&u, i, 2, 1);
            let far = across(&u, i, 0, 2) + across(&u, i, 1, 2) + across(&u, i, 2, 2);
            next[i] = 0.55 * u[i] + 0.08 * near - 0.005 * far;
        });
        stencil("fourth order", kernel)
    };
    sweep(context, [size; 3], 2, step, |offset| {
        let mut distances = offset.0.map(i64::abs);
        distances.sort_unstable();
        if distances[1] == 0 { [0.55, 0.08, -0.005][distances[2] as usize] } else { 0.0 }
    })
}

#[kernel_fn]
fn across(u: &Reader<f64, 3>, i: Index<3>, axis: usize, distance: i64) -> f64 {
    u[i.shifted(axis, distance)] + u[i.shifted(axis, -distance)]
}

/// In the plane across the rows, the sums of the four nearest cells and of the four diagonal ones.
#[kernel_fn]
fn rings(u: &Reader<f64, 3>, i: Index<3>) -> (f64, f64) {
    (across(u, i, 0, 1) + across(u, i, 1, 1), across(u, i.up(0), 1, 1) + across(u, i.down(0), 1, 1))
}

/// The 27-point stencil.
pub(super) fn full_box(context: &Context, size: usize) -> Result<Timing> {
    let step: Step<f64, 3> = |u, next| {
        let [own, face, edge, corner] = BOX_WEIGHTS;
        let kernel = kernel!(|i| {
            let (left, middle, right) = (rings(&u, i.down(2)), rings(&u, i), rings(&u, i.up(2)));
            let faces = middle.0 + across(&u, i, 2, 1);
            let (edges, corners) = (middle.1 + left.0 + right.0, left.1 + right.1);
            next[i] = own * u[i] + face * faces + edge * edges + corner * corners;
        });
        stencil("box", kernel)
    };
    let weight = |offset: Index<3>| BOX_WEIGHTS[offset.0.iter().filter(|&&n| n != 0).count()];
    sweep(context, [size; 3], 1, step, weight)
}

/// Times `step`, and checks one cell against the `weight` of each offset within `reach`.
fn sweep<T: Real, const D: usize>(
    context: &Context,
    shape: [usize; D],
    reach: usize,
    step: Step<T, D>,
    weight: fn(Index<D>) -> f64,
) -> Result<Timing> {
    let layout = Layout::builder(shape).ghost_width(reach).build(context)?;
    let mut u = Field::from_fn(&layout, |i| T::of(noise(i, 1)))?;
    u.set_walls(Wall::untouched())?;
    let mut next = u.zeros_like()?;
    let seconds = time(context, 50, || {
        // One rank has no neighbours, so nothing is exchanged.
        step(&u, &mut next)?;
        std::mem::swap(&mut u, &mut next);
        Ok(())
    })?;

    let owned = layout.owned();
    let i = owned.begin() + owned.shape().map(|extent| extent as i64 / 2);
    let cell = IndexBox::new(i, i + Index::splat(1))?;
    let around = cell.grown(reach as i64).intersection(&owned);
    let (mut found, mut before) = ([T::zero()], vec![T::zero(); around.len()]);
    u.copy_to_slice(cell, &mut found)?;
    next.copy_to_slice(around, &mut before)?;
    let terms = around.iter().zip(before).map(|(j, value)| weight(j - i) * f64::of(value));
    let (found, expected) = (f64::of(found[0]), terms.sum::<f64>());
    if (found - expected).abs() <= 32.0 * f64::of(T::epsilon()) * expected {
        return Ok(Timing { seconds, bytes: 2 * size_of::<T>() * layout.domain().len() });
    }
    Err(Error::other(format_args!("the sweep gave {found}, not {expected}")))
}
