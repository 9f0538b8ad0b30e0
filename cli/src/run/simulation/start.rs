//! Makes a species' particles, the same on any number of ranks.

use std::array::from_fn;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::quiet_if;

use super::species::{Macroparticle, Species};
use crate::run::deck::{Component, Deck, Domain, MOST_PARTICLES, Sampling, shares};
use crate::run::particle_file::ParticleFile;
use crate::run::profile::{Form, Profile};
use crate::run::stock::{Stock, Supply};

/// Odd and without a pattern, so that no species of one seed is a species of the next.
const SEED_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

impl<T: Real, const D: usize> Species<'_, T, D> {
    /// For the species of this `number`. Collective.
    pub(super) fn fill(&mut self, deck: &Deck, number: usize, stock: &Stock) -> Result<()> {
        self.particles.set_next_id((number * MOST_PARTICLES) as u64)?;
        match &stock.supply {
            Supply::Sampled(profile) => self.sample(deck, number, profile),
            Supply::File(file) => self.load(file, &deck.domain),
        }
    }

    fn load(&mut self, file: &ParticleFile, domain: &Domain) -> Result<()> {
        // Rounding must not put a particle on an upper wall, which would absorb it.
        let last: [T; D] = from_fn(|axis| {
            let [start, end] = [domain.interval(axis).start, domain.interval(axis).end].map(T::of);
            let inside = end - T::of(2) * T::epsilon() * start.abs().max(end.abs());
            if domain.walls[axis].is_some() { inside } else { T::infinity() }
        });
        let (context, equal) = (self.particles.layout().context().clone(), self.weights.greatest);
        file.read(&context, &mut |batch| {
            let particles = batch.iter().map(|row| Macroparticle {
                position: Vector(from_fn(|axis| T::of(row.position[axis]).min(last[axis]))),
                velocity: Vector(row.velocity.map(T::of)),
                weight: T::of(if file.has_weights() { row.weight } else { equal }),
            });
            self.particles.insert(particles).map(drop)
        })
    }

    fn sample(&mut self, deck: &Deck, number: usize, profile: &Profile) -> Result<()> {
        let context = self.particles.layout().context().clone();
        let tables =
            context.communicator().agree(Tables::<T, D>::new(context.device(), deck, profile))?;
        let Tables { by_axis: [along_x, along_y, along_z], joint, is_joint, starts, boxes } =
            &tables;
        let (is_joint, starts, boxes) = (*is_joint, *starts, *boxes);
        let origin: [T; D] = from_fn(|axis| T::of(deck.domain.origin[axis]));
        let sides: [T; D] =
            from_fn(|axis| T::of(deck.domain.lengths[axis] / f64::from(boxes[axis])));

        let is_quiet = deck.handling.sampling == Sampling::Quiet;
        let seed = deck.handling.seed.wrapping_add(SEED_STEP.wrapping_mul(number as u64));
        let (weight, components) = (T::of(self.weights.greatest), &self.kind.components);
        // Each component has a range of ids, so that each is quiet by itself.
        let counts = shares(self.kind.count, components.iter().map(|part| part.fraction));
        for (Component { drift, thermal_speed, .. }, count) in components.iter().zip(counts) {
            let (mean, spread) = (drift.map(T::of), thermal_speed.map(T::of));
            self.particles.create(
                count,
                particle_kernel!(|p| {
                    let mut row = 0u32;
                    for axis in 0..D {
                        let u = quiet_if::<T>(is_quiet, seed, p.id, axis as u64);
                        p.position[axis] = if is_joint {
                            let (found, within) = box_at(
                                &joint,
                                starts[axis] + row * (boxes[axis] + 1),
                                boxes[axis],
                                u,
                            );
                            row = row * boxes[axis] + found;
                            origin[axis] + (T::of(found) + within) * sides[axis]
                        } else if axis == 0 {
                            quantile(&along_x, u)
                        } else if axis == 1 {
                            quantile(&along_y, u)
                        } else {
                            quantile(&along_z, u)
                        };
                    }
                    for axis in 0..3 {
                        let u = quiet_if::<T>(is_quiet, seed, p.id, (D + axis) as u64);
                        p.velocity[axis] = mean[axis] + spread[axis] * normal_quantile(u);
                    }
                    p.weight = weight;
                }),
            )?;
        }
        Ok(())
    }
}

/// A profile on the device. One kernel serves both forms, so the form that is not used is uniform.
struct Tables<T, const D: usize> {
    by_axis: [Density<T>; 3],
    is_joint: bool,
    /// The shares of all axes, those of each from its start on.
    joint: DeviceArray<T>,
    starts: [u32; D],
    boxes: [u32; D],
}

impl<T: Real, const D: usize> Tables<T, D> {
    fn new(device: &Device, deck: &Deck, profile: &Profile) -> Result<Self> {
        let along = |axis| match &profile.form {
            Form::ByAxis(factors) if axis < D => {
                Density::new(device, deck.domain.interval(axis), |x| factors[axis].at(&[x; 3], 0.0))
            }
            _ => Density::new(device, 0.0..1.0, |_| 1.0),
        };
        let (mut shares, mut starts, mut boxes) = (vec![T::zero()], [0; D], [1; D]);
        if let Form::Joint(table) = &profile.form {
            for axis in 0..D {
                (starts[axis], boxes[axis]) = (shares.len() as u32, table.boxes[axis] as u32);
                shares.extend(table.shares[axis].iter().map(|&share| T::of(share)));
            }
        }
        Ok(Self {
            by_axis: [along(0)?, along(1)?, along(2)?],
            is_joint: matches!(profile.form, Form::Joint(_)),
            joint: DeviceArray::from_slice(device, [shares.len()], &shares)?,
            starts,
            boxes,
        })
    }
}

/// Which of the `count` boxes whose shares begin at `start` has the share `u`, and where in it.
#[kernel_fn]
fn box_at<T: Real>(shares: &Reader<T, 1>, start: u32, count: u32, u: T) -> (u32, T) {
    let (mut found, mut candidates) = (0u32, count);
    while candidates > 1 {
        let half = candidates / 2;
        found += if shares[start + found + half] <= u { half } else { 0 };
        candidates -= half;
    }
    let (below, above) = (shares[start + found], shares[start + found + 1]);
    // Short of the box's end, which rounding could otherwise put beyond a wall.
    (found, ((u - below) / (above - below)).min(T::of(0.9995)))
}
