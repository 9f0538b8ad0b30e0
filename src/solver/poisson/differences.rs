//! Derivatives of a potential by centred differences, which do not ring around a point charge.

use std::array::from_fn;

use halofield_macros::kernel;

use crate::dispatch::capture::kernel::checked;
use crate::error::Result;
use crate::field::{Field, stencil};
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

/// How many points away the differences read.
pub(super) const REACH: usize = 2;

/// The potential of a cell that is so many times longer than wide has such a peak that differences
/// of fourth order would give its field the wrong sign, two cells along.
const NEEDLE: f64 = 3.0;

/// Sets `field` to `-grad(phi)`. Collective.
pub(super) fn write_field<T: Real, const D: usize>(
    phi: &Field<T, D>,
    field: &mut Field<Vector<T, D>, D>,
) -> Result<()> {
    let spacing = phi.layout().mesh().spacing();
    let weights: [[T; REACH]; D] = from_fn(|axis| {
        let thinner = spacing.iter().filter(|&&other| NEEDLE * other < spacing[axis]).count();
        let weights = if thinner < 2 { [2.0 / 3.0, -1.0 / 12.0] } else { [0.5, 0.0] };
        weights.map(|weight| T::of(weight / spacing[axis]))
    });
    let downhill = kernel!(|i| {
        let mut slope = Vector::<T, D>::splat(T::zero());
        for axis in 0..D {
            let near = phi[i.down(axis)] - phi[i.up(axis)];
            let far = phi[i.shifted(axis, -2)] - phi[i.shifted(axis, 2)];
            slope[axis] = weights[axis][0] * near + weights[axis][1] * far;
        }
        field[i] = slope;
    });
    stencil("solver gradient", downhill)
}

/// Sets `hessian` to the second derivatives of `phi`, to second order. Collective.
pub(super) fn write_hessian<T: Real, const D: usize>(
    phi: &Field<T, D>,
    hessian: &mut Field<[Vector<T, D>; D], D>,
) -> Result<()> {
    let inverses = phi.layout().mesh().spacing().map(|h| T::of(h.recip()));
    let curvature = kernel!(|i| {
        let mut rows = [Vector::<T, D>::splat(T::zero()); D];
        for a in 0..D {
            for b in 0..D {
                let difference = if a == b {
                    (phi[i.up(a)] - phi[i]) + (phi[i.down(a)] - phi[i])
                } else {
                    let even = phi[i.up(a).up(b)] + phi[i.down(a).down(b)];
                    let odd = phi[i.up(a).down(b)] + phi[i.down(a).up(b)];
                    T::of(0.25) * (even - odd)
                };
                rows[a][b] = difference * (inverses[a] * inverses[b]);
            }
        }
        hessian[i] = rows;
    });
    // Few programs ask for it, and all compile it.
    stencil("solver hessian", checked(curvature))
}
