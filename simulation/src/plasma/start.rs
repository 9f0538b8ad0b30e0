//! Makes a species' particles, the same on any number of ranks.

use std::array::from_fn;
use std::ops::Range;

use halofield::Result;
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::quiet_if;

use super::coordinates::Coordinates;
use super::species::{Macroparticle, Population};
use crate::bad_input;
use crate::deck::{Component, Deck, shares};
use crate::loading::draws::{Draws, Placing, Stream};
use crate::loading::profile::{Factor, Form};
use crate::loading::{Loading, Supply};

/// The most particles that a rank makes on the host at once.
const BATCH: u64 = 1 << 18;

fn padded<const D: usize>(place: [f64; D]) -> [f64; 3] {
    from_fn(|axis| place.get(axis).copied().unwrap_or(0.0))
}

// With these inlined for each axis, one kernel would take a third of this crate's time to compile.
#[kernel_fn]
#[inline(never)]
fn share<T: Real>(is_quiet: bool, seed: u64, id: u64, dimension: u64) -> T {
    quiet_if::<T>(is_quiet, seed, id, dimension)
}

#[kernel_fn]
#[inline(never)]
fn place_on<T: Real>(density: &DensityTable<T>, share: T) -> T {
    quantile(density, share)
}

#[kernel_fn]
#[inline(never)]
fn normal<T: Real>(share: T) -> T {
    normal_quantile(share)
}

impl<'a, T: Real, const D: usize> Population<'a, T, D> {
    /// For the species of this `number`. Collective.
    pub(super) fn fill(
        &mut self,
        deck: &Deck,
        coordinates: &Coordinates<T, D>,
        number: usize,
        loading: &Loading,
    ) -> Result<()> {
        let draws = Draws::of(deck, number);
        self.particles.set_next_id(draws.own.first_id)?;
        match &loading.supply {
            Supply::Sampled(profile) => match &profile.form {
                Form::ByAxis(factors) if self.kind.components.iter().all(Component::is_uniform) => {
                    self.sample_by_axis(coordinates, draws, factors)
                }
                Form::ByAxis(factors) => {
                    let table = |(factor, offset): (&Factor, f64)| {
                        factor.table::<T>(&Device::serial(), offset)
                    };
                    let tables = factors
                        .iter()
                        .zip(coordinates.offset)
                        .map(table)
                        .collect::<Result<Vec<_>>>()?;
                    let Stream { seed, first_id } = draws.positions;
                    self.sample_on_host(coordinates, draws, &|number| {
                        let below =
                            |axis| share::<T>(draws.is_quiet, seed, first_id + number, axis as u64);
                        Ok(padded(
                            coordinates.to_deck(from_fn(|axis| {
                                f64::of(tables[axis].quantile(below(axis)))
                            })),
                        ))
                    })
                }
                Form::Joint(density) => {
                    let round = |place| {
                        padded(coordinates.to_deck(coordinates.to_mesh(place).0.map(f64::of)))
                    };
                    let (origin, real) = (&self.kind.density_origin, std::any::type_name::<T>());
                    self.sample_on_host(coordinates, draws, &|number| {
                        draws.within(density, &round, number).ok_or_else(|| {
                            bad_input(format_args!("{origin}: it is too narrow for positions in {real}; use f64, or widen it"))
                        })
                    })
                }
            },
            Supply::File(file) => {
                let context = self.context();
                let equal = self.weights.greatest;
                file.read(&context, &mut |batch| {
                    let weight = |own| if file.has_weights() { own } else { equal };
                    let rows =
                        batch.iter().map(|row| (row.position, row.velocity, weight(row.weight)));
                    self.insert(coordinates, &mut { rows })
                })
            }
        }
    }

    fn context(&self) -> Context {
        self.particles.layout().context().clone()
    }

    /// Each has a position, a velocity and a weight. Collective.
    pub(super) fn insert(
        &mut self,
        coordinates: &Coordinates<T, D>,
        particles: &mut dyn Iterator<Item = ([f64; 3], [f64; 3], f64)>,
    ) -> Result<()> {
        let particles = particles.map(|(position, velocity, weight)| Macroparticle {
            position: coordinates.to_mesh(position),
            velocity: Vector(velocity.map(T::of)),
            weight: T::of(weight),
        });
        self.particles.insert(particles).map(drop)
    }

    /// Each component has a range of the particles' numbers, so that each is quiet by itself.
    fn components(&self) -> Vec<(&'a Component, Range<u64>)> {
        let components = &self.kind.components;
        let counts = shares(self.kind.count, components.iter().map(|part| part.fraction));
        let ranges = counts.into_iter().scan(0, |end, count| {
            *end += count;
            Some(*end - count..*end)
        });
        components.iter().zip(ranges).collect()
    }

    fn sample_by_axis(
        &mut self,
        coordinates: &Coordinates<T, D>,
        draws: Draws,
        factors: &[Factor],
    ) -> Result<()> {
        let context = self.context();
        let table = |axis: usize| {
            let axis = axis.min(D - 1);
            context
                .communicator()
                .agree(factors[axis].table::<T>(context.device(), coordinates.offset[axis]))
        };
        let [along_x, along_y, along_z] = [table(0)?, table(1)?, table(2)?];
        let Draws { is_quiet, own, positions, .. } = draws;
        let weight = T::of(self.weights.greatest);
        for (component, numbers) in self.components() {
            let [mean, spread] = component.at(&[])?.map(|own| own.map(T::of));
            self.particles.create(
                numbers.end - numbers.start,
                particle_kernel!(|p| {
                    let twin = p.id - own.first_id + positions.first_id;
                    for axis in 0..D {
                        let u = share::<T>(is_quiet, positions.seed, twin, axis as u64);
                        p.position[axis] = if axis == 0 {
                            place_on(&along_x, u)
                        } else if axis == 1 {
                            place_on(&along_y, u)
                        } else {
                            place_on(&along_z, u)
                        };
                    }
                    for axis in 0..3 {
                        let u = share::<T>(is_quiet, own.seed, p.id, (D + axis) as u64);
                        p.velocity[axis] = mean[axis] + spread[axis] * normal(u);
                    }
                    p.weight = weight;
                }),
            )?;
        }
        Ok(())
    }

    /// Rejection and velocities that vary need the deck's expressions, which only the host can evaluate.
    fn sample_on_host(
        &mut self,
        coordinates: &Coordinates<T, D>,
        draws: Draws,
        place: Placing,
    ) -> Result<()> {
        let context = self.context();
        let threads = context.device().host().threads();
        let weight = self.weights.greatest;
        let rank = context.rank() as u64;
        let ranks = context.ranks() as u64;
        for (component, numbers) in self.components() {
            for start in numbers.clone().step_by((ranks * BATCH) as usize) {
                let count = (numbers.end - start).min(ranks * BATCH);
                let own = start + count * rank / ranks..start + count * (rank + 1) / ranks;
                let drawn = draws.on_host(place, component, own, threads);
                let drawn = context.communicator().agree(drawn)?.into_iter();
                self.insert(
                    coordinates,
                    &mut drawn.map(|own| (own.position, own.velocity, weight)),
                )?;
            }
        }
        Ok(())
    }
}
