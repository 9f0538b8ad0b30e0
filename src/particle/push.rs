//! Steps of a particle's velocity and position.

use halofield_macros::kernel_fn;

use crate::kernel::scalar::Real;
use crate::kernel::vector::Vector;

/// The velocity after `dt` of this acceleration.
///
/// Half a kick, a [`drift`] and half a kick are a step of leapfrog, which is of second order and
/// reversible.
///
/// ```
/// use halofield::Vector;
/// use halofield::particle::{drift, kick};
///
/// let (gravity, dt) = (Vector([0.0, -10.0]), 2.0);
/// let midway = kick(Vector([3.0, 0.0]), gravity, dt / 2.0);
/// assert_eq!(drift(Vector([0.0, 20.0]), midway, dt), Vector([6.0, 0.0]));
/// assert_eq!(kick(midway, gravity, dt / 2.0), Vector([3.0, -20.0]));
/// ```
#[kernel_fn]
pub fn kick<T: Real, const V: usize>(
    velocity: Vector<T, V>,
    acceleration: Vector<T, V>,
    dt: T,
) -> Vector<T, V> {
    velocity + acceleration * dt
}

/// The position after `dt` at this velocity, of which only the first `D` components count.
///
/// ```
/// use halofield::{Vector, particle::drift};
///
/// assert_eq!(drift(Vector([1.0]), Vector([2.0, 3.0, 4.0]), 0.5), Vector([2.0]));
/// ```
///
/// A velocity with fewer components than the position does not compile:
///
/// ```compile_fail,E0080
/// use halofield::{Vector, particle::drift};
///
/// drift(Vector([1.0, 2.0]), Vector([3.0]), 0.5);
/// ```
#[kernel_fn]
pub fn drift<T: Real, const D: usize, const V: usize>(
    position: Vector<T, D>,
    velocity: Vector<T, V>,
    dt: T,
) -> Vector<T, D> {
    let mut moved = position;
    for axis in 0..Components::<D, V>::MOVING {
        moved[axis] += velocity[axis] * dt;
    }
    moved
}

struct Components<const D: usize, const V: usize>;

impl<const D: usize, const V: usize> Components<D, V> {
    const MOVING: usize = {
        assert!(D <= V, "`drift` needs a component of the velocity for each of the position");
        D
    };
}

/// The velocity after `dt` in the fields `e` and `b`, by Boris's method: half a [`kick`], a
/// rotation and half a kick. The force is q (E + v × B), and the motion is not relativistic.
///
/// The rotation keeps the speed, and its angle is 2 atan(ω dt / 2), where ω = |q B / m|.
///
/// ```
/// use halofield::{Vector, particle::boris};
///
/// let (e, b) = (Vector([0.0; 3]), Vector([0.0, 0.0, 1.0]));
/// assert_eq!(boris(Vector([1.0, 0.0, 0.0]), e, b, 1.0, 2.0), Vector([0.0, -1.0, 0.0]));
/// ```
#[kernel_fn]
pub fn boris<T: Real>(
    velocity: Vector<T, 3>,
    e: Vector<T, 3>,
    b: Vector<T, 3>,
    charge_over_mass: T,
    dt: T,
) -> Vector<T, 3> {
    let half = charge_over_mass * dt * T::of(0.5);
    let (before, tangent) = (kick(velocity, e, half), b * half);
    let sine = tangent * (T::of(2) / (T::one() + tangent.norm_sqr()));
    let turned = before + (before + before.cross(tangent)).cross(sine);
    kick(turned, e, half)
}
