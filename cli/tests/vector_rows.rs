//! The library's loops for each instruction set. They are tested here because only a release build
//! has them all.

use halofield::Result;
use halofield::algebra::Staggered;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::uniform;

#[derive(Particle)]
struct Tracer {
    position: Vector<f64, 2>,
}

/// Rows that no vector's length divides.
const SHAPE: [usize; 2] = [5, 83];

fn rough(i: Index<2>) -> f64 {
    let [row, column] = [0, 1].map(|axis| i[axis].rem_euclid(SHAPE[axis] as i64) as u64);
    uniform::<f64>(7, row, column) - 0.5
}

/// Checks sweeps and reductions against plain loops, and gives the bits of some deposits.
fn check(context: &Context) -> Result<Vec<u64>> {
    let layout = Layout::builder(SHAPE).periodic([true; 2]).build(context)?;
    let u = Field::from_fn(&layout, rough)?;
    let mut v = Field::<f64, 2>::zeros(&layout)?;
    stencil("sweep", kernel!(|i| v[i] = u[i + Index([0, 1])] * u[i] + u[i - Index([1, 0])] / 3.0))?;
    let plain = |i| rough(i + Index([0, 1])) * rough(i) + rough(i - Index([1, 0])) / 3.0;
    let cells = layout.domain();
    assert!(cells.iter().all(|i| v[i] == plain(i)));
    assert_eq!(v.max()?, cells.iter().map(plain).fold(f64::MIN, f64::max));
    assert!((v.sum()? - cells.iter().map(plain).sum::<f64>()).abs() < 1e-12);

    let mut tracers = Particles::<Tracer, 2>::new(&layout)?;
    tracers.create(
        1001,
        particle_kernel!(|p| {
            p.position =
                Vector([5.0 * uniform::<f64>(1, p.id, 0), 83.0 * uniform::<f64>(1, p.id, 1)]);
        }),
    )?;
    let mut density = Field::<f64, 2>::zeros(&layout)?;
    let speed = Gather::new(&u, Spline::Linear);
    let mut deposit = Deposit::new(&mut density, Spline::Linear, 1.0);
    tracers.for_each(
        "move",
        particle_kernel!(|p| {
            p.position += Vector::splat(speed.at(p.position));
            deposit.deposit(p.position, 1.0);
        }),
    )?;
    assert!((density.sum()? - 1001.0).abs() < 1e-6);
    let mut bits = Vec::from_iter(cells.iter().map(|i| density[i].to_bits()));
    for &spline in &Spline::ALL[1..] {
        bits.extend(
            current::<f64>(context, spline)?.into_iter().chain(current::<f32>(context, spline)?),
        );
    }
    Ok(bits)
}

#[derive(Particle)]
struct Ion<T: Real> {
    position: Vector<T, 3>,
}

/// The bits of the current of ions that follow a rough field.
fn current<T: Real>(context: &Context, spline: Spline) -> Result<Vec<u64>> {
    let layout = Layout::builder([5, 4, 7]).periodic([true; 3]).ghost_width(3).build(context)?;
    let (mut field, mut flow) = (Staggered::faces(&layout)?, Staggered::edges(&layout)?);
    field.add_from_position(|x| Vector(x.0.map(|own| T::of(0.9 * (9.0 * own + x.sum()).sin()))))?;
    let mut ions = Particles::<Ion<T>, 3>::new(&layout)?;
    ions.create(
        301,
        particle_kernel!(|p| for axis in 0..3 {
            p.position[axis] = T::of(7) * uniform::<T>(1, p.id, axis as u64);
        }),
    )?;
    let (speed, one) = (Gather::new(&field, spline).conserving_energy(), T::one());
    let mut j = Current::new(&mut flow, spline, one, one);
    ions.for_each(
        "flow",
        particle_kernel!(|p| {
            let velocity = speed.at(p.position);
            j.deposit(p.position, p.position + velocity, velocity, one);
        }),
    )?;
    let components = flow.components().iter().map(Field::to_global).collect::<Result<Vec<_>>>()?;
    Ok(components.into_iter().flatten().map(|x| f64::of(x).to_bits()).collect())
}

#[test]
fn every_instruction_set_gives_the_bits_of_a_plain_loop() -> Result<()> {
    let context = Context::new(Communicator::single(), Device::cpu(2)?)?;
    let levels = (0..3).filter(|&level| Device::limit_vector_instructions(level));
    let deposits = levels.map(|_| check(&context)).collect::<Result<Vec<_>>>()?;
    assert!(deposits.iter().all(|bits| *bits == deposits[0]));
    Ok(())
}
