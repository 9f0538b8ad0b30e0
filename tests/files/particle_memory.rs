//! What particles allocate on the CPU.

use crate::allocations::{Peak, take_largest};
use crate::mpirun;
use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};

#[derive(Particle)]
struct Electron {
    position: Vector<f64, 3>,
    velocity: Vector<f64, 3>,
}

/// Few enough that every array comes from the allocator, and is not mapped.
const PARTICLES: usize = 100_000;

#[test]
fn a_particle_takes_under_100_bytes_and_a_steady_step_no_array() -> Result<()> {
    if !mpirun::is_rerun() {
        mpirun::rerun(&[]).assert_success();
        return Ok(());
    }
    let context = Context::new(Communicator::single(), Device::cpu(2)?)?;
    let layout = Layout::builder([17, 10, 9]).periodic([true; 3]).build(&context)?;
    let (field, mut charge) =
        (Field::from_position(&layout, |x| x * 1e-3)?, Field::<f64, 3>::zeros(&layout)?);
    let (peak, mut electrons) = (Peak::start(), Particles::<Electron, 3>::new(&layout)?);
    electrons.create(
        PARTICLES as u64,
        particle_kernel!(|p| {
            for axis in 0..3 {
                p.position[axis] = 17.0 * uniform::<f64>(1, p.id, axis as u64);
                p.velocity[axis] = normal::<f64>(2, p.id, axis as u64);
            }
        }),
    )?;
    for step in 0..4 {
        if step == 2 {
            take_largest();
        }
        let (e, mut rho) =
            (Gather::new(&field, Spline::Linear), Deposit::new(&mut charge, Spline::Linear, 1.0));
        electrons.reduce(
            "step",
            ExactSum,
            particle_kernel!(|p| {
                p.velocity += e.at(p.position);
                p.position += p.velocity;
                rho.deposit(p.position, 1.0);
                p.velocity.norm_sqr()
            }),
        )?;
        electrons.sort()?;
    }
    let (peak, largest) = (peak.bytes() / PARTICLES, take_largest());
    assert!((56..=100).contains(&peak), "{peak} bytes a particle");
    // A launch's lists of arguments, and a sort's counts for each thread.
    assert!(largest <= 16 << 10, "a steady step allocated {largest} bytes at once");
    Ok(())
}
