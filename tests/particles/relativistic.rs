//! The relativistic pushers, against known orbits.

use std::f64::consts::TAU;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;

use crate::harness::first;

cases!(an_electron_gyrates_in_si, crossed_fields_cancel, a_field_accelerates_hyperbolically);

const C: f64 = 299_792_458.0;
const ELECTRON: f64 = -1.758_820_008_38e11;

struct Flight {
    u: [f64; 3],
    e: [f64; 3],
    b: [f64; 3],
    charge_over_mass: f64,
    c: f64,
    dt: f64,
    steps: u32,
}

/// For Boris, Vay and Higuera-Cary: the last position, the last γ, and the greatest |x|.
fn fly<T: Real>(device: &Device, flight: &Flight) -> Result<[(Vector<f64, 3>, f64, f64); 3]> {
    let [start, e, b] = [flight.u, flight.e, flight.b].map(|vector| Vector(vector.map(T::of)));
    let [ratio, c, dt] = [flight.charge_over_mass, flight.c, flight.dt].map(T::of);
    let (steps, mut ends) = (flight.steps, vec![[T::zero(); 5]; 3]);
    let orbit = kernel!(|n| {
        let (mut x, mut u, mut widest) = (Vector::<T, 3>::splat(T::zero()), start, T::zero());
        for _ in 0..steps {
            u = match n[0] {
                0 => relativistic_boris(u, e, b, ratio, dt, c),
                1 => vay(u, e, b, ratio, dt, c),
                _ => higuera_cary(u, e, b, ratio, dt, c),
            };
            x = drift(x, velocity_of(u, c), dt);
            widest = widest.max(x[0].abs());
        }
        ends[n] = [x[0], x[1], x[2], lorentz_factor(u, c), widest];
    });
    parallel_for("orbit", first(3, device), orbit)?;
    Ok([0, 1, 2]
        .map(|n| ends[n].map(f64::of))
        .map(|[x, y, z, gamma, widest]| (Vector([x, y, z]), gamma, widest)))
}

fn an_electron_gyrates_in_si(device: &Device) -> Result<()> {
    let (radius, period, steps) = (16.95965e-3, 3.572387e-10, 1000);
    let (u, b) = ([0.0, 99f64.sqrt() * C, 0.0], [0.0, 0.0, 1.0]);
    let flight = Flight {
        u,
        e: [0.0; 3],
        b,
        charge_over_mass: ELECTRON,
        c: C,
        dt: period / f64::from(steps),
        steps,
    };
    for (end, gamma, widest) in
        fly::<f64>(device, &flight)?.into_iter().chain(fly::<f32>(device, &flight)?)
    {
        assert!((widest / (2.0 * radius) - 1.0).abs() < 1e-4, "{widest}");
        assert!(
            end.norm() < 1e-4 * TAU * radius && (gamma - 10.0).abs() < 1e-3,
            "{end:?}, {gamma}"
        );
    }
    Ok(())
}

fn crossed_fields_cancel(device: &Device) -> Result<()> {
    let (u, b) = (399f64.sqrt(), [0.0, 0.0, 1.0]);
    let flight = Flight {
        u: [0.0, u, 0.0],
        e: [-u / 20.0, 0.0, 0.0],
        b,
        charge_over_mass: 1.0,
        c: 1.0,
        dt: 0.01,
        steps: 10_000,
    };
    let [boris, vay, higuera_cary] = fly::<f64>(device, &flight)?.map(|(.., widest)| widest);
    assert!(vay < 1e-9 && higuera_cary < 1e-9 && boris > 1e-6, "{boris}, {vay}, {higuera_cary}");
    Ok(())
}

/// The magnetic field is along the motion, and far too strong for the step.
fn a_field_accelerates_hyperbolically(device: &Device) -> Result<()> {
    let (dt, c) = (0.01, 2.0);
    let (e, b) = ([0.0, 3.0, 0.0], [0.0, 1e5, 0.0]);
    let flight =
        Flight { u: [0.0, -1.5 * dt, 0.0], e, b, charge_over_mass: 1.0, c, dt, steps: 500 };
    let gamma_at = |time: f64| (3.0 * time / c).hypot(1.0);
    for (end, gamma, _) in fly::<f64>(device, &flight)? {
        assert!((gamma / gamma_at(5.0 - dt / 2.0) - 1.0).abs() < 1e-9, "{gamma}");
        assert!((end[1] / (c * c / 3.0 * (gamma_at(5.0) - 1.0)) - 1.0).abs() < 1e-5, "{end:?}");
    }
    Ok(())
}
