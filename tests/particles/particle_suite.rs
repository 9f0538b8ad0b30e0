//! Seeded particle cases for any ranks on any device, checked against a list on the host.

// Each test binary uses a part of this.
#![allow(dead_code)]

use fastrand::Rng;
use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::{normal, uniform};

/// It has columns of both widths, and a velocity with more components than a plane has axes.
#[derive(Particle, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Probe<T: Real, const D: usize> {
    pub(crate) position: Vector<T, D>,
    pub(crate) velocity: Vector<T, 3>,
    pub(crate) charge: T,
    pub(crate) tag: [u32; 2],
}

pub(crate) type Probes<T, const D: usize> = Particles<Probe<T, D>, D>;

impl<T: Real, const D: usize> Probe<T, D> {
    pub(crate) fn at(position: [f64; D], charge: f64) -> Self {
        let (position, velocity) =
            (Vector(position.map(T::of)), Vector([1.0, 2.0, 3.0].map(T::of)));
        Self { position, velocity, charge: T::of(charge), tag: [0; 2] }
    }
}

/// Rank 0 inserts all of `list`.
pub(crate) fn probes<T: Real, const D: usize>(
    layout: &Layout<D>,
    list: &[Probe<T, D>],
) -> Result<Probes<T, D>> {
    let mut particles = Probes::new(layout)?;
    particles.insert(list.iter().copied().filter(|_| layout.context().rank() == 0))?;
    Ok(particles)
}

pub(crate) fn random_position<const D: usize>(
    mesh: &halofield::Mesh<D>,
    rng: &mut Rng,
) -> [f64; D] {
    std::array::from_fn(|axis| mesh.origin()[axis] + 0.999 * rng.f64() * mesh.size()[axis])
}

/// Its lengths are multiples of 1/4, and so are exact in both precisions.
pub(crate) fn random_layout<const D: usize>(context: &Context, rng: &mut Rng) -> Result<Layout<D>> {
    let builder = Layout::builder([(); D].map(|()| rng.usize(1..=[700, 50, 19][D - 1])));
    let builder = builder
        .periodic([(); D].map(|()| rng.bool()))
        .origin([(); D].map(|()| f64::from(rng.i8(..)) / 4.0));
    builder
        .spacing([(); D].map(|()| [0.25, 0.5, 2.0][rng.usize(..3)]))
        .ghost_width(3)
        .build(context)
}

/// What the faces do, one crossing at a time. All numbers are multiples of 1/64, so this is exact.
struct Model<const D: usize> {
    particles: Vec<(u64, Probe<f64, D>)>,
    /// `None` on a periodic axis.
    faces: [Option<[Boundary; 2]>; D],
    ends: [[f64; 2]; D],
    absorbed: [[u64; 2]; D],
}

impl<const D: usize> Model<D> {
    fn confine(&mut self) {
        self.particles.retain_mut(|(_, p)| {
            (0..D).all(|axis| {
                let [low, high] = self.ends[axis];
                while !(low..high).contains(&p.position[axis]) {
                    let side = usize::from(p.position[axis] >= high);
                    match self.faces[axis].map(|faces| faces[side]) {
                        None => p.position[axis] += [high - low, low - high][side],
                        Some(Boundary::Reflecting) => {
                            p.position[axis] = 2.0 * self.ends[axis][side] - p.position[axis];
                            p.velocity[axis] = -p.velocity[axis];
                        }
                        Some(Boundary::Absorbing) => {
                            self.absorbed[axis][side] += 1;
                            return false;
                        }
                        Some(_) => break,
                    }
                }
                true
            })
        });
    }

    fn check(&self, particles: &Probes<f64, D>) -> Result<()> {
        let layout = particles.layout();
        assert_eq!(particles.to_global()?, self.particles, "on {layout:?}");
        assert_eq!(particles.total(), self.particles.len() as u64);
        assert_eq!(
            self.absorbed,
            std::array::from_fn(|axis| Side::BOTH.map(|side| particles.absorbed(axis, side)))
        );
        for (id, p) in particles.to_local()? {
            let cell = |axis: usize| {
                ((p.position[axis] - self.ends[axis][0]) / layout.mesh().spacing()[axis]) as i64
            };
            let nearest: [i64; D] =
                std::array::from_fn(|axis| cell(axis).clamp(0, layout.domain().end()[axis] - 1));
            assert!(layout.owned().contains(nearest), "particle {id} is not with its owner");
        }
        Ok(())
    }
}

/// Moves, removals, insertions, sorts and rebalancing in a random order.
pub(crate) fn random_history<const D: usize>(
    context: &Context,
    seed: u64,
    steps: usize,
) -> Result<()> {
    let rng = &mut Rng::with_seed(seed << 8 | context.ranks() as u64);
    let layout = random_layout::<D>(context, rng)?;
    let (mesh, mut particles) = (*layout.mesh(), Probes::<f64, D>::new(&layout)?);
    let kinds = [Boundary::Open, Boundary::Reflecting, Boundary::Reflecting, Boundary::Absorbing];
    let faces = layout
        .partition()
        .periodic()
        .map(|wraps| (!wraps).then(|| [(); 2].map(|()| kinds[rng.usize(..4)])));
    for (axis, faces) in
        faces.iter().enumerate().filter_map(|(axis, faces)| Some((axis, (*faces)?)))
    {
        Side::BOTH
            .into_iter()
            .zip(faces)
            .try_for_each(|(side, face)| particles.set_boundary(axis, side, face))?;
    }
    let ends =
        std::array::from_fn(|axis| [mesh.origin()[axis], mesh.origin()[axis] + mesh.size()[axis]]);
    let mut model = Model { particles: Vec::new(), faces, ends, absorbed: [[0; 2]; D] };
    let mut charge = Field::<f64, D>::zeros(&layout)?;
    for step in 0..steps {
        match if step == 0 { 0 } else { rng.usize(..7) } {
            0 => {
                // Odd multiples of 1/64 move by even ones, so none lands on a face.
                let new = Vec::from_iter((0..rng.usize(100..900)).map(|_| Probe {
                    position: Vector(
                        random_position(&mesh, rng).map(|x| (x * 32.0).floor() / 32.0 + 1.0 / 64.0),
                    ),
                    velocity: Vector([(); 3].map(|()| f64::from(rng.i8(..)) / 32.0)),
                    charge: f64::from(rng.i8(..)),
                    tag: [rng.u32(..), rng.u32(..)],
                }));
                let own = new.chunks(new.len().div_ceil(context.ranks())).nth(context.rank());
                model.particles.extend((particles.next_id()..).zip(new.iter().copied()));
                particles.insert(own.unwrap_or_default().iter().copied())?;
            }
            1..=3 => {
                let dt = [1.0, 1.0, 50.0][rng.usize(..3)];
                particles.for_each(
                    "fly",
                    particle_kernel!(|p| p.position = drift(p.position, p.velocity, dt)),
                )?;
                model.particles.iter_mut().for_each(|(_, p)| {
                    (0..D).for_each(|axis| p.position[axis] += dt * p.velocity[axis])
                });
                model.confine();
            }
            4 => {
                let (divisor, before) = (rng.u32(2..6), model.particles.len());
                model.particles.retain(|(id, p)| (p.tag[1] ^ *id as u32) % divisor != 1);
                let removed = particles
                    .remove_if(particle_kernel!(|p| (p.tag[1] ^ p.id as u32) % divisor == 1))?;
                assert_eq!(removed as usize, before - model.particles.len());
            }
            5 => particles.sort()?,
            _ => drop(rebalance(&mut [&mut particles, &mut charge])?),
        }
        model.check(&particles)?;
    }
    let total: f64 = model.particles.iter().map(|(_, p)| p.charge).sum();
    assert_eq!(particles.reduce("charge", ExactSum, particle_kernel!(|p| p.charge))?, total);
    particles.set_boundaries(Boundary::Reflecting)?;
    particles.deposit(|p| p.charge, Spline::Linear, &mut charge)?;
    assert!((charge.sum()? - total).abs() < 1e-9);
    Ok(())
}

/// The bits of the energies, the last charge and all particles after a plasma has run for a while.
/// Some particles cross the whole domain in a step. It `rebalances` now and then if told to.
pub(crate) fn plasma_bits(context: &Context, spline: Spline, rebalances: bool) -> Result<Vec<u64>> {
    let builder = Layout::builder([26, 17, 11]).size([3.3, 2.1, 1.7]).origin([-1.0, 0.3, 0.0]);
    let layout = builder.periodic([true, false, true]).ghost_width(2).build(context)?;
    let (mut particles, mut charge) =
        (Probes::<f64, 3>::new(&layout)?, Field::<f64, 3>::zeros(&layout)?);
    particles.set_boundary(1, Side::Lower, Boundary::Reflecting)?;
    particles.set_boundary(1, Side::Upper, Boundary::Absorbing)?;
    particles.create(
        5000,
        particle_kernel!(|p| {
            let speed = if p.id % 16 == 0 { 30.0 } else { 1.0 };
            for axis in 0..3 {
                p.position[axis] = 0.3 + uniform::<f64>(1, p.id, axis as u64);
                p.velocity[axis] = speed * normal::<f64>(2, p.id, axis as u64);
            }
            p.charge = uniform::<f64>(3, p.id, 0) - 0.4;
        }),
    )?;
    let (mut field, mut bits) = (Field::<Vector<f64, 3>, 3>::zeros(&layout)?, Vec::new());
    field.set_walls(Wall::extrapolation(1))?;
    charge.set_walls(Wall::mirror())?;
    for step in 0..8 {
        if rebalances && step % 3 == 1 {
            rebalance(&mut [&mut field, &mut particles, &mut charge])?;
        }
        field.assign(halofield::algebra::grad(&charge) * -0.01)?;
        charge.fill(0.0)?;
        let (e, mut rho) = (Gather::new(&field, spline), Deposit::new(&mut charge, spline, 0.6));
        let energy = particles.reduce(
            "step",
            ExactSum,
            particle_kernel!(|p| {
                p.velocity += 0.1 * p.charge * e.at(p.position);
                p.position += 0.1 * p.velocity;
                rho.deposit(p.position, p.charge);
                p.velocity.norm_sqr()
            }),
        )?;
        bits.extend([energy.to_bits(), particles.total()]);
    }
    bits.extend(charge.to_global()?.into_iter().map(f64::to_bits));
    for (id, p) in particles.to_global()? {
        bits.extend(
            [id].into_iter().chain(p.position.0.into_iter().chain(p.velocity.0).map(f64::to_bits)),
        );
    }
    Ok(bits)
}

/// Sorted particles of which thousands change ranks in each step, more in one direction than in the other.
pub(crate) fn streaming_crowd(context: &Context) -> Result<()> {
    let builder = Layout::builder([96, 70]).periodic([true; 2]).splittable([true, false]);
    let layout = builder.size([96.0, 70.0]).build(context)?;
    let rng = &mut Rng::with_seed(5);
    let mut model = Vec::from_iter((0..60_000).map(|_| {
        Probe::<f32, 2> {
            position: Vector(
                [rng.u16(..96 * 8).min(rng.u16(..200 * 8)), rng.u16(..70 * 8)]
                    .map(|x| f32::from(x) / 8.0),
            ),
            velocity: Vector([rng.i8(-40..60), rng.i8(-8..8), 0].map(|v| f32::from(v) / 8.0)),
            charge: 1.0,
            tag: [rng.u32(..), rng.u32(..)],
        }
    }));
    let mut particles = probes(&layout, &model)?;
    let field = Field::from_fn(&layout, |i| i[0])?;
    let owner = |p: &Probe<f32, 2>| p.position[0] as usize * context.ranks() / 96;
    let mut reductions = Vec::new();
    particles.sort()?;
    for _ in 0..4 {
        let before = context.communicator().traffic();
        let total = stencil_reduce_later("total", Sum, kernel!(|i| field[i]))?;
        let charge = particles.reduce(
            "fly",
            ExactSum,
            particle_kernel!(|p| {
                p.position = drift(p.position, p.velocity, 1.0);
                p.charge
            }),
        )?;
        assert_eq!(charge, 60_000.0);
        assert_eq!(total.finish()?, 70 * 96 * 95 / 2);
        let sent = context.communicator().traffic() - before;

        let mut left = 0;
        for p in &mut model {
            let was_here = owner(p) == context.rank();
            for (axis, length) in [96.0, 70.0].into_iter().enumerate() {
                p.position[axis] = (p.position[axis] + p.velocity[axis]).rem_euclid(length);
            }
            left += u64::from(was_here && owner(p) != context.rank());
        }
        let rows = left * (size_of::<Probe<f32, 2>>() + size_of::<u64>()) as u64;
        assert!(
            (rows..rows + 3000).contains(&(sent.through_host + sent.device_to_device)),
            "{sent:?}"
        );
        reductions.push(sent.reductions);
        let own = (0..).zip(model.iter().copied()).filter(|(_, p)| owner(p) == context.rank());
        let mut found = particles.to_local()?;
        found.sort_by_key(|(id, _)| *id);
        assert!(found.into_iter().eq(own));
    }
    // A step in which a rank needs more memory takes more.
    assert_eq!(reductions.iter().min(), Some(&1));
    Ok(())
}
