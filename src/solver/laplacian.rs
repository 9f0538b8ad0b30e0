//! The negative Laplacian of 2 D + 1 points, plus a multiple of the identity.

use std::any::type_name;

use halofield_macros::{kernel, kernel_fn};

use super::ends::{End, Ends};
use super::iteration::Operator;
use super::vectors::{InnerProduct, weight};
use crate::dispatch::capture::cursor::Reader;
use crate::dispatch::capture::kernel::{baseline, proved};
use crate::dispatch::capture::reduce::exact::ExactSum;
use crate::error::{Result, bail};
use crate::field::{Field, Layout, stencil, stencil_reduce};
use crate::kernel::scalar::{Real, Scalar};
use crate::layout::Index;

#[derive(Clone, Copy)]
pub(super) struct Laplacian<T, const D: usize> {
    /// One over the square of the spacing.
    couplings: [T; D],
    shift: T,
    /// Each axis's share of the diagonal at its first point, inside, and at its last point.
    shares: [[T; 3]; D],
    last: Index<D>,
}

/// Differences of neighbours are exact for a smooth field, so they are taken first.
#[kernel_fn]
fn image<T: Real, const D: usize>(u: &Reader<T, D>, i: Index<D>, couplings: [T; D], shift: T) -> T {
    let mut sum = shift * u[i];
    for axis in 0..D {
        sum += couplings[axis] * ((u[i] - u[i.up(axis)]) + (u[i] - u[i.down(axis)]));
    }
    sum
}

#[kernel_fn]
fn diagonal<T: Real, const D: usize>(i: Index<D>, shares: [[T; 3]; D], last: Index<D>) -> T {
    let mut sum = T::zero();
    for axis in 0..D {
        // Read first, so that the choice is among values and not among loads.
        let [at_first, inside, at_last] = shares[axis];
        let past_the_first = if i[axis] == last[axis] { at_last } else { inside };
        sum += if i[axis] == 0 { at_first } else { past_the_first };
    }
    sum
}

impl<T: Real, const D: usize> Laplacian<T, D> {
    pub(super) fn new(layout: &Layout<D>, ends: &Ends<D>, shift: f64) -> Result<Self> {
        let spacing = layout.mesh().spacing();
        let domain = layout.domain();
        let couplings = spacing.map(|h| T::of((h * h).recip()));
        // Half of the exponent's range is left for the squares of the residual.
        let has_room = |coupling: T| (coupling * coupling * T::of(4 * D)).is_normal();
        if let Some(axis) = (0..D).find(|&axis| !has_room(couplings[axis])) {
            bail!(
                InvalidInput,
                "cells that are {:e} long on axis {axis} put the Laplacian beyond the range of {}; \
                 use other units of length",
                spacing[axis],
                type_name::<T>()
            );
        }
        let mut shares: [[f64; 3]; D] = std::array::from_fn(|axis| {
            let h = spacing[axis];
            let is_nodal = layout.centring().nodal()[axis];
            let [lower, upper] = ends.0[axis].map(|end| share_beyond(end, is_nodal, h));
            let shares = match domain.shape()[axis] {
                1 if ends.0[axis][0] == End::Periodic => [0.0; 3],
                1 => [lower + upper; 3],
                _ => [lower + 1.0, 2.0, upper + 1.0],
            };
            shares.map(|share| share / (h * h))
        });
        // The operator on one point may be zero, and then so is all that is divided by it.
        let is_zero = shift == 0.0 && shares.as_flattened().iter().all(|&share| share == 0.0);
        shares[0] = shares[0].map(|share| if is_zero { 1.0 } else { share + shift });
        let shares = shares.map(|axis| axis.map(T::of));
        let last = domain.end() - Index::splat(1);
        Ok(Self { couplings, shift: T::of(shift), shares, last })
    }

    /// Sets `result` to a step of Jacobi's iteration from zero, times `weight`.
    pub(super) fn relax_from_zero(
        &self,
        result: &mut Field<T, D>,
        rhs: &Field<T, D>,
        weight: f64,
    ) -> Result<()> {
        let Self { shares, last, .. } = *self;
        let weight = T::of(weight);
        let pass = kernel!(|i| result[i] = weight * rhs[i] / diagonal::<T, D>(i, shares, last));
        stencil("multigrid first relax", proved(pass))
    }

    /// Sets `result` to `u` after such a step.
    pub(super) fn relax(
        &self,
        result: &mut Field<T, D>,
        u: &Field<T, D>,
        rhs: &Field<T, D>,
        weight: f64,
    ) -> Result<()> {
        let Self { couplings, shift, shares, last } = *self;
        let weight = T::of(weight);
        let pass = kernel!(|i| {
            let residual = rhs[i] - image(&u, i, couplings, shift);
            result[i] = u[i] + weight * residual / diagonal::<T, D>(i, shares, last);
        });
        stencil("multigrid relax", pass)
    }

    pub(super) fn residual(
        &self,
        result: &mut Field<T, D>,
        u: &Field<T, D>,
        rhs: &Field<T, D>,
    ) -> Result<()> {
        let Self { couplings, shift, .. } = *self;
        let pass = kernel!(|i| result[i] = rhs[i] - image(&u, i, couplings, shift));
        stencil("multigrid residual", pass)
    }

    pub(super) fn write_diagonal(&self, target: &mut Field<T, D>) -> Result<()> {
        let Self { shares, last, .. } = *self;
        stencil(
            "solver diagonal",
            baseline(kernel!(|i| target[i] = diagonal::<T, D>(i, shares, last))),
        )
    }
}

/// What the neighbour beyond an end adds to the diagonal, times the square of the spacing `h`.
pub(super) fn share_beyond(end: End, is_nodal: bool, h: f64) -> f64 {
    match end {
        End::Robin { leak } if is_nodal => 1.0 + 2.0 * leak * h,
        End::Robin { leak } => 2.0 * leak * h / (2.0 + leak * h),
        End::Dirichlet if !is_nodal => 2.0,
        End::Dirichlet | End::Periodic | End::Fixed => 1.0,
    }
}

impl<T: Real, const D: usize> Operator<T, D> for Laplacian<T, D> {
    fn apply(&mut self, u: &Field<T, D>, target: &mut Field<T, D>) -> Result<()> {
        let Self { couplings, shift, .. } = *self;
        stencil("solver laplacian", kernel!(|i| target[i] = image(&u, i, couplings, shift)))
    }

    fn apply_and_multiply(
        &mut self,
        u: &Field<T, D>,
        target: &mut Field<T, D>,
        product: &InnerProduct<D>,
    ) -> Result<f64> {
        let Self { couplings, shift, .. } = *self;
        let halved = product.halved;
        let pass = kernel!(|i| {
            let value = image(&u, i, couplings, shift);
            target[i] = value;
            weight::<T, D>(i, halved) * u[i] * value
        });
        stencil_reduce("solver laplacian dot", ExactSum, pass).map(f64::of)
    }
}
