//! What particles allocate on the CPU. The binary has one test, since the count is the process's.

use std::alloc::{GlobalAlloc, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        LARGEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller keeps the contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: std::alloc::Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Particle)]
struct Electron {
    position: Vector<f64, 3>,
    velocity: Vector<f64, 3>,
}

/// Few enough that every array comes from the allocator, and is not mapped.
const PARTICLES: usize = 100_000;

#[test]
fn a_particle_takes_under_100_bytes_and_a_steady_step_no_array() -> Result<()> {
    let context = Context::new(Communicator::single(), Device::cpu(2)?)?;
    let layout = Layout::builder([17, 10, 9]).periodic([true; 3]).build(&context)?;
    let (field, mut charge) =
        (Field::from_position(&layout, |x| x * 1e-3)?, Field::<f64, 3>::zeros(&layout)?);
    let (before, mut electrons) = (LIVE.load(Relaxed), Particles::<Electron, 3>::new(&layout)?);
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
            LARGEST.store(0, Relaxed);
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
    let (peak, largest) = ((PEAK.load(Relaxed) - before) / PARTICLES, LARGEST.load(Relaxed));
    assert!((56..=100).contains(&peak), "{peak} bytes a particle");
    // A launch's lists of arguments, and a sort's counts for each thread.
    assert!(largest <= 16 << 10, "a steady step allocated {largest} bytes at once");
    Ok(())
}
