//! Steps of a particle's proper velocity u = γv, which is its momentum over its mass.
//!
//! Each works in units of c, so that no square overflows in f32 with SI.

use halofield_macros::kernel_fn;

use super::push::kick;
use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

/// γ for the proper velocity `u` = γv, where light has the speed `c`.
///
/// ```
/// use halofield::{Vector, particle::lorentz_factor};
///
/// assert_eq!(lorentz_factor(Vector([0.0, 1.5, 0.0]), 2.0), 1.25);
/// ```
#[kernel_fn]
pub fn lorentz_factor<T: Real, const V: usize>(u: Vector<T, V>, c: T) -> T {
    (T::one() + (u * c.recip()).norm_sqr()).sqrt()
}

/// The velocity v for the proper velocity `u` = γv, as [`drift`](super::drift) takes it.
#[kernel_fn]
pub fn velocity_of<T: Real, const V: usize>(u: Vector<T, V>, c: T) -> Vector<T, V> {
    u * lorentz_factor(u, c).recip()
}

/// The proper velocity u = γv after `dt` in the fields `e` and `b`, by Boris's method.
///
/// It keeps γ in a magnetic field, and volumes in phase space. Where the two forces cancel it leaves a false one, which
/// [`vay`] and [`higuera_cary`] do not.
///
/// ```
/// use halofield::{Vector, particle::relativistic_boris};
///
/// let (e, b) = (Vector([0.0; 3]), Vector([0.0, 0.0, 1.25]));
/// let turned = relativistic_boris(Vector([0.75, 0.0, 0.0]), e, b, 1.0, 2.0, 1.0);
/// assert!((turned - Vector([0.0, -0.75, 0.0])).norm() < 1e-15);
/// ```
#[kernel_fn]
pub fn relativistic_boris<T: Real>(
    u: Vector<T, 3>,
    e: Vector<T, 3>,
    b: Vector<T, 3>,
    charge_over_mass: T,
    dt: T,
    c: T,
) -> Vector<T, 3> {
    let half = charge_over_mass * dt * T::of(0.5);
    let before = kick(u, e, half);
    kick(turned(before, b * half, lorentz_factor(before, c)), e, half)
}

/// The same by Vay's method (Phys. Plasmas 15, 056701), which has the exact drift in crossed fields.
#[kernel_fn]
pub fn vay<T: Real>(
    u: Vector<T, 3>,
    e: Vector<T, 3>,
    b: Vector<T, 3>,
    charge_over_mass: T,
    dt: T,
    c: T,
) -> Vector<T, 3> {
    let half = charge_over_mass * dt * T::of(0.5);
    let axis = b * half;
    let explicit = kick(u, e, half + half) + velocity_of(u, c).cross(axis);
    let tangent = axis * implicit_factor(explicit, axis, c).recip();
    (explicit + tangent * explicit.dot(tangent) + explicit.cross(tangent))
        * (T::one() + tangent.norm_sqr()).recip()
}

/// The same by the method of Higuera and Cary (Phys. Plasmas 24, 052104), which has that drift and keeps volumes too.
#[kernel_fn]
pub fn higuera_cary<T: Real>(
    u: Vector<T, 3>,
    e: Vector<T, 3>,
    b: Vector<T, 3>,
    charge_over_mass: T,
    dt: T,
    c: T,
) -> Vector<T, 3> {
    let half = charge_over_mass * dt * T::of(0.5);
    let (before, axis) = (kick(u, e, half), b * half);
    kick(turned(before, axis, implicit_factor(before, axis, c)), e, half)
}

/// `u` after a rotation whose half angle has the tangent `axis / gamma`.
#[kernel_fn]
fn turned<T: Real>(u: Vector<T, 3>, axis: Vector<T, 3>, gamma: T) -> Vector<T, 3> {
    u + (u * gamma + u.cross(axis)).cross(axis) * (T::of(2) / (gamma * gamma + axis.norm_sqr()))
}

/// γ of the w that solves w = u + w × axis / γ(w).
#[kernel_fn]
fn implicit_factor<T: Real>(u: Vector<T, 3>, axis: Vector<T, 3>, c: T) -> T {
    let (u, turn) = (u * c.recip(), axis.norm_sqr());
    let (middle, along) = (T::of(0.5) * (T::one() + u.norm_sqr() - turn), u.dot(axis));
    let product = turn + along * along;
    let larger = middle.abs() + (middle * middle + product).sqrt();
    // The roots multiply to that, which avoids a cancellation in a strong field.
    (if middle < T::zero() { product / larger } else { larger }).sqrt()
}
