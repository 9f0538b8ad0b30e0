//! The pushers against the motions that theory knows, on every back end.

use crate::devices::on_every_device;
use halofield::Result;
use halofield::particle::{boris, drift, kick};
use halofield::prelude::*;

const CHARGE_OVER_MASS: f64 = -1.5;
const DT: f64 = 0.3;
const STEPS: u32 = 50;
/// Of length 1.4.
const B: Vector<f64, 3> = Vector([0.4, -0.6, 1.2]);

fn cast<From: Real, To: Real>(vector: Vector<From, 3>) -> Vector<To, 3> {
    Vector(vector.0.map(To::of))
}

/// The position, which has two components, and the velocity after `STEPS` from the origin.
fn orbit<T: Real>(
    device: &Device,
    velocity: Vector<f64, 3>,
    e: Vector<f64, 3>,
) -> Result<[Vector<f64, 3>; 2]> {
    let [velocity, e, b] = [velocity, e, B].map(cast::<f64, T>);
    let mut end = DeviceArray::<[Vector<T, 3>; 2]>::zeros(device, [1])?;
    let (charge_over_mass, dt, steps) = (T::of(CHARGE_OVER_MASS), T::of(DT), STEPS);
    let push = kernel!(|i| {
        let (mut x, mut v) = (Vector([T::zero(), T::zero()]), velocity);
        for _ in 0..steps {
            v = boris(v, e, b, charge_over_mass, dt);
            x = drift(x, v, dt);
        }
        end[i] = [Vector([x[0], x[1], T::zero()]), v];
    });
    parallel_for("orbit", 1, push)?;
    Ok(end.to_vec()?[0].map(cast))
}

fn check_orbits<T: Real>(device: &Device) -> Result<()> {
    let (rounding, time) = (4.0 * f64::from(STEPS) * f64::of(T::epsilon()), DT * f64::from(STEPS));
    let (axis, start) = (B / B.norm(), Vector([0.6, 0.8, 0.0]));
    let angle = f64::from(STEPS) * 2.0 * (-CHARGE_OVER_MASS * B.norm() * DT / 2.0).atan();
    let turned = |v: Vector<f64, 3>| {
        let along = axis * axis.dot(v);
        along + (v - along) * angle.cos() + axis.cross(v) * angle.sin()
    };

    let [_, v] = orbit::<T>(device, start, Vector::splat(0.0))?;
    assert!((v.norm() - 1.0).abs() < rounding, "the speed is {}", v.norm());
    assert!((v - turned(start)).norm() < rounding, "{v:?}");

    // It gyrates about the drift E × B / B², and E along B accelerates it freely.
    let e = Vector([0.3, 0.1, -0.2]);
    let (guide, along) = (e.cross(B) / B.norm_sqr(), axis * axis.dot(e));
    let [_, v] = orbit::<T>(device, start, e)?;
    let theory = guide + turned(start - guide) + along * CHARGE_OVER_MASS * time;
    assert!((v - theory).norm() < rounding * theory.norm(), "{v:?}, not {theory:?}");

    let [x, _] = orbit::<T>(device, guide, e - along)?;
    assert!((x - guide * Vector([time, time, 0.0])).norm() < rounding * time, "{x:?}");
    Ok(())
}

#[test]
fn boris_gyrates_by_the_known_angle_and_drifts_across_the_fields() {
    on_every_device(|device| check_orbits::<f32>(device).and(check_orbits::<f64>(device)));
}

/// Leapfrog for x'' = −x, from the position and the velocity in `start`.
fn oscillate<T: Real>(device: &Device, start: [f64; 2], time: f64, steps: u32) -> Result<[f64; 2]> {
    let mut state = DeviceArray::from_slice(device, [1], &[start.map(T::of)])?;
    let dt = T::of(time / f64::from(steps));
    let push = kernel!(|i| {
        let (mut x, mut v) = (Vector([state[i][0]]), Vector([state[i][1]]));
        for _ in 0..steps {
            v = kick(v, -x, dt / T::of(2));
            x = drift(x, v, dt);
            v = kick(v, -x, dt / T::of(2));
        }
        state[i] = [x[0], v[0]];
    });
    parallel_for("oscillate", 1, push)?;
    Ok(state.to_vec()?[0].map(f64::of))
}

fn check_leapfrog<T: Real>(device: &Device) -> Result<()> {
    let (start, time) = ([1.0, 0.0], 5.0f64);
    let error = |[x, v]: [f64; 2]| (x - time.cos()).hypot(v + time.sin());
    let coarse = oscillate::<T>(device, start, time, 25)?;
    let order = (error(coarse) / error(oscillate::<T>(device, start, time, 50)?)).log2();
    assert!((order - 2.0).abs() < 0.02, "the order is {order}");

    let [x, v] = oscillate::<T>(device, coarse, -time, 25)?;
    assert!((x - 1.0).hypot(v) < 50.0 * f64::of(T::epsilon()), "it came back to {x}, {v}");
    Ok(())
}

#[test]
fn leapfrog_is_of_second_order_and_reversible() {
    on_every_device(|device| check_leapfrog::<f32>(device).and(check_leapfrog::<f64>(device)));
}
