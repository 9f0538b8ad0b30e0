//! A plasma in the field of Poisson's equation.

mod beams;
mod following;
mod saved;
mod snapshot;

use std::any::Any;
use std::array::from_fn;

use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::particle::rebalance;
use halofield::prelude::*;
use halofield::{Movable, Result};

use self::beams::Beams;
use self::following::Travel;
use super::coordinates::Coordinates;
use super::external::External;
use super::fields::Fields;
use super::species::{Forces, Population};
use super::surface::no_stops;
use super::{
    AnyPlasma, Dumps, HalfKicks, Notices, PendingMeasures, PhaseSpace, Scaling, charge_of, count,
    fill_all, most_imbalance,
};
use crate::checks::scales::gamma_of;
use crate::deck::Deck;
use crate::diagnostics::Moments;
use crate::loading::Loading;
use crate::loading::crowding::beyond_noise;

pub(super) struct Electrostatic<'a, T: Real, const D: usize> {
    deck: &'a Deck,
    /// Those of the start, before the box has moved.
    coordinates: Coordinates<T, D>,
    travel: Travel,
    species: Vec<Population<'a, T, D>>,
    fields: Fields<T, D>,
    beams: Beams<T, D>,
    external: External<'a, T, D>,
    /// The most particles that each species has had.
    most_particles: Vec<u64>,
    notices: Notices,
}

impl<'a, T: Real, const D: usize> Electrostatic<'a, T, D> {
    /// Collective.
    pub(super) fn new(
        layout: &Layout<D>,
        deck: &'a Deck,
        coordinates: Coordinates<T, D>,
        species: Vec<Population<'a, T, D>>,
        external: External<'a, T, D>,
    ) -> Result<Self> {
        let fields = Fields::new(layout, deck, &coordinates, charge_of(&species))?;
        let (travel, beams) = (Travel::new(deck), Beams::new(species.len()));
        let (most_particles, notices) = (vec![0; species.len()], Notices::new());
        Ok(Self {
            deck,
            coordinates,
            travel,
            species,
            fields,
            beams,
            external,
            most_particles,
            notices,
        })
    }

    /// One pass over all species, which makes the sources anew. Unless it `drifts`, the particles stay where they are.
    fn pass(&mut self, step: u64, halves: HalfKicks, drifts: bool) -> Result<f64> {
        self.clear_sources()?;
        let Self {
            deck,
            coordinates,
            species,
            fields: Fields { source, e, surface, .. },
            beams,
            external,
            ..
        } = self;
        let (table, sources) = beams.table_and_sources(external.table.as_ref())?;
        let surface = surface.as_ref().filter(|_| drifts);
        let forces = Forces {
            e,
            external,
            table,
            drifts,
            stops: surface.map_or(no_stops(), |surface| surface.stops),
            dither: if drifts { coordinates.dither(step) } else { Vector::splat(T::zero()) },
        };
        let mut energy = 0.0;
        for (species, own) in species.iter_mut().zip(sources) {
            energy += species.push(deck, halves, &forces, own.as_mut().unwrap_or(source))?;
        }
        Ok(energy)
    }

    fn clear_sources(&mut self) -> Result<()> {
        let mut all = self.beams.sources.iter_mut().flatten().chain([&mut self.fields.source]);
        all.try_for_each(|source| source.fill(T::zero()))
    }

    /// Makes the sources anew, where a push's deposit has gone out of date.
    fn deposit(&mut self) -> Result<()> {
        self.clear_sources()?;
        let mut all = self.species.iter_mut().zip(&mut self.beams.sources);
        all.try_for_each(|(species, own)| {
            species.deposit(self.deck, own.as_mut().unwrap_or(&mut self.fields.source))
        })
    }

    /// Whether any field comes from what is at rest.
    fn has_a_field_at_rest(&self) -> bool {
        let mut walls = self.deck.domain.walls.iter().flatten().flatten();
        self.beams.sources.iter().any(Option::is_none)
            || self.fields.has_fixed_charges()
            || walls.any(|wall| !wall.potential.value.is_zero())
    }
}

impl<T: Real, const D: usize> AnyPlasma for Electrostatic<'_, T, D> {
    fn fill(&mut self, loadings: &[Loading]) -> Result<Vec<String>> {
        fill_all(&mut self.species, self.deck, &self.coordinates, loadings)?;
        for (number, species) in
            self.species.iter_mut().enumerate().filter(|_| self.deck.speed_of_light.is_some())
        {
            self.beams.note(self.deck, number, &species.census(0.0)?);
        }
        self.beams.sort(&self.fields.source).map(|_| Vec::new())
    }

    fn push(&mut self, step: u64, halves: HalfKicks) -> Result<f64> {
        let deck = self.deck;
        self.external.set(step as f64 * deck.dt, self.travel.way)?;
        let before: Vec<_> = self.species.iter().map(|own| own.particles.total()).collect();
        let follows = halves.leaves && self.may_follow();
        let energy = self.pass(step, halves, halves.leaves && !follows)?;
        if follows {
            self.drift_with_the_box(step)?;
        }
        let mut is_outdated = follows;
        for (number, (species, before)) in self.species.iter_mut().zip(before).enumerate() {
            if let Some(surface) = self.fields.surface.as_mut().filter(|_| halves.leaves) {
                surface.absorb(deck, species)?;
            }
            is_outdated |= species.particles.total() < before && species.rescale()?;
            let most = &mut self.most_particles[number];
            *most = before.max(*most);
            if deck.domain.is_open() && *most > 1 && 2 * species.particles.total() < *most {
                let remedy = if self.travel.has_begun {
                    ""
                } else {
                    "; `box.follow = true` keeps a bunch in the box"
                };
                self.notices.insert(
                    "lost",
                    format!(
                        "over half of `{}` has left through the faces{remedy}",
                        species.kind.name
                    ),
                );
            }
            if halves.leaves && !follows {
                self.beams.watch(deck, number, species, step)?;
            }
        }
        if self.beams.sort(&self.fields.source)? || is_outdated {
            self.deposit()?;
        }
        Ok(energy)
    }

    fn offset(&self) -> [f64; 3] {
        from_fn(|axis| self.coordinates.offset[axis] + self.travel.way[axis])
    }

    fn notices(&mut self) -> Notices {
        std::mem::take(&mut self.notices)
    }

    fn scaling(&self) -> Scaling {
        let weights = self.species.iter().map(|own| own.weights).collect();
        Scaling { weights, offset: self.coordinates.offset }
    }

    fn may_skip_cells(&self) -> bool {
        let shortest = self.deck.domain.spacings().fold(f64::INFINITY, f64::min);
        !self.follows()
            && self.species.iter().any(|own| own.most_rms_speed() * self.deck.dt > shortest)
    }

    fn cells_per_step(&mut self) -> Result<f64> {
        self.species.iter_mut().try_fold(0.0, |most, species| {
            let rms = species.census(0.0)?.rms_velocity;
            let gamma = gamma_of(rms.map(|own| own * own), self.deck);
            let speeds = rms.map(|own| own / gamma).into_iter().zip(self.deck.domain.spacings());
            Ok(speeds.map(|(speed, spacing)| speed * self.deck.dt / spacing).fold(most, f64::max))
        })
    }

    fn least_plasma_frequency(&self) -> Result<f64> {
        let source = &self.fields.source;
        let (least, greatest) =
            stencil_reduce("crowding", (Min, Max), kernel!(|i| (source[i], source[i])))?;
        // Any of the species of its sign may have made a peak.
        let square = |peak: f64| {
            let alike = self.species.iter().filter(|own| own.kind.charge * peak > 0.0);
            let squares = alike.map(|own| {
                let particles = peak / f64::of(own.greatest_amount(self.deck));
                beyond_noise(particles) * peak * own.kind.charge / own.kind.mass
                    * f64::from(own.kind.is_mobile)
            });
            squares.reduce(f64::min).unwrap_or(0.0)
        };
        Ok(square(f64::of(least)).max(square(f64::of(greatest))).sqrt())
    }

    fn solve(&mut self, time: f64) -> Result<usize> {
        let iterations = match self.has_a_field_at_rest() {
            true => self.fields.solve(time)?,
            false => self.fields.e.fill(Vector::splat(T::zero())).map(|()| 0)?,
        };
        self.add_beam_fields().map(|()| iterations)
    }

    fn measure(&mut self) -> Result<PendingMeasures> {
        self.fields.measure(self.deck.units.permittivity())
    }

    fn tally(&self, number: usize) -> (u64, f64) {
        (self.species[number].particles.total(), self.species[number].energy)
    }

    fn moments(&mut self) -> Result<Vec<Moments>> {
        let offset = self.offset();
        self.species.iter_mut().map(|species| species.moments(self.deck, offset)).collect()
    }

    fn particles(&self) -> (u64, usize) {
        count(&self.species)
    }

    fn most_imbalance(&self) -> Result<f64> {
        most_imbalance(&self.species)
    }

    fn rebalance(&mut self) -> Result<()> {
        let Fields { source, background, surface, e, wave, .. } = &mut self.fields;
        let mut all: Vec<&mut dyn Movable<D>> = vec![source, e, wave];
        all.extend(background.iter_mut().map(|field| field as &mut dyn Movable<D>));
        all.extend(surface.iter_mut().map(|own| &mut own.charge as &mut dyn Movable<D>));
        all.extend(self.beams.movables());
        all.extend(self.external.table.iter_mut().map(|field| field as &mut dyn Movable<D>));
        all.extend(self.species.iter_mut().map(|own| &mut own.particles as &mut dyn Movable<D>));
        rebalance(&mut all).map(drop)
    }

    fn electric_field(&self) -> &dyn Any {
        &self.fields.e
    }

    fn population(&self, number: usize) -> &dyn Any {
        &self.species[number].particles
    }

    fn charge_density(&mut self) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.rho()?))
    }

    fn potential(&mut self, step: u64) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.phi(step)?))
    }

    fn dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        self.write_dump(dumps, step)
    }

    fn save(&mut self, checkpoint: &mut PendingCheckpoint) -> Result<()> {
        self.save_to(checkpoint)
    }

    fn restore(&mut self, checkpoint: &Checkpoint) -> Result<Vec<String>> {
        self.restore_from(checkpoint)
    }

    fn phase_spaces(&mut self, axis: usize) -> Result<Vec<PhaseSpace>> {
        let offset = self.offset();
        self.species.iter_mut().map(|species| species.phase_space(offset, axis)).collect()
    }
}
