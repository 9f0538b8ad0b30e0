//! A plasma in the fields of Yee's grid. Its charges and currents are over ε₀.

mod measure;
mod snapshot;
mod start;
mod window;

use std::any::Any;
use std::array::from_fn;

use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::solver::Yee;
use halofield::{Movable, Result};

use self::window::Supply;
use super::coordinates::{Coordinates, flight};
use super::external::{External, split};
use super::fields::{self, add};
use super::pushers::Push;
use super::species::Population;
use super::{AnyPlasma, Dumps, HalfKicks, PendingMeasures, PhaseSpace, Scaling, species_name};
use crate::bad_input;
use crate::deck::{self, Deck, Light};
use crate::diagnostics::{Moments, Picture};
use crate::loading::Loading;

/// It takes a pass over the particles.
const STEPS_BETWEEN_GAUSS: u64 = 16;

const FIXED_CHARGE: &str = "fixed charge";
const GAUSS_ERROR: &str = "gauss error";

pub(super) struct Electromagnetic<'a, T: Real, const D: usize> {
    deck: &'a Deck,
    /// Those of the start, before a window has moved.
    coordinates: Coordinates<T, D>,
    species: Vec<Population<'a, T, D>>,
    external: External<'a, T, D>,
    yee: Yee<T, D>,
    /// The charge that no species has, at the nodes.
    fixed: Field<T, D>,
    wave: Field<Complex<T>, D>,
    /// For each species, what a window brings of it.
    supplies: Vec<Option<Supply>>,
    /// That of the fields.
    step: u64,
    /// The particles are a step ahead of those.
    has_moved: bool,
    gauss_error: f64,
}

impl<'a, T: Real, const D: usize> Electromagnetic<'a, T, D> {
    /// Collective.
    pub(super) fn new(
        layout: &Layout<D>,
        deck: &'a Deck,
        coordinates: Coordinates<T, D>,
        species: Vec<Population<'a, T, D>>,
        external: External<'a, T, D>,
    ) -> Result<Self> {
        let mut yee = Yee::builder(layout)
            .vacuum(deck.slowness().recip(), 1.0)
            .smoothing(deck.solver.smoothing);
        for (axis, side) in (0..D).flat_map(|axis| Side::BOTH.map(|side| (axis, side))) {
            if layer(deck, axis, side) > 0 {
                yee = yee.absorbing(axis, side, layer(deck, axis, side));
            }
        }
        let yee = yee.build()?;
        Ok(Self {
            fixed: layout.context().communicator().agree(yee.zero_charge())?,
            wave: fields::wave(&layout.with_ghost_width(0)?, deck, &coordinates)?,
            supplies: deck
                .species
                .iter()
                .map(|kind| Supply::of(deck, kind))
                .collect::<Result<_>>()?,
            deck,
            coordinates,
            species,
            external,
            yee,
            step: 0,
            has_moved: false,
            gauss_error: 0.0,
        })
    }

    /// The charge density of the species of this `number`, at the nodes.
    fn charge(&mut self, number: usize) -> Result<Field<T, D>> {
        let mut density =
            self.fixed.layout().context().communicator().agree(self.yee.zero_charge())?;
        self.species[number].deposit(self.deck, &mut density).map(|()| density)
    }

    /// All that a restart needs but the particles, by name.
    fn saved_fields(&mut self) -> impl Iterator<Item = (String, &mut Field<T, D>)> {
        let state =
            self.yee.state().enumerate().map(|(number, field)| (format!("yee {number}"), field));
        state.chain([(FIXED_CHARGE.to_owned(), &mut self.fixed)])
    }
}

/// The cells at a face that absorb waves.
fn layer(deck: &Deck, axis: usize, side: Side) -> usize {
    let absorbs =
        |both: &[deck::Wall; 2]| both[side as usize].boundary == deck::Boundary::Absorbing;
    if deck.domain.walls[axis].as_ref().is_some_and(absorbs) {
        deck.solver.absorbing_cells
    } else {
        0
    }
}

impl<T: Real, const D: usize> AnyPlasma for Electromagnetic<'_, T, D> {
    fn fill(&mut self, loadings: &[Loading]) -> Result<Vec<String>> {
        super::fill_all(&mut self.species, self.deck, &self.coordinates, loadings)?;
        self.clear_the_front()?;
        let warnings = self.start_fields()?;
        self.gauss_error = self.measure_gauss()?;
        Ok(warnings)
    }

    fn push(&mut self, step: u64, halves: HalfKicks) -> Result<f64> {
        let (deck, spline) = (self.deck, self.deck.handling.spline);
        let way = from_fn(|axis| self.offset()[axis] - self.coordinates.offset[axis]);
        self.external.set(step as f64 * deck.dt, way)?;
        let affine = self.external.affine;
        let dither =
            if halves.leaves { self.coordinates.dither(step) } else { Vector::splat(T::zero()) };
        let Yee { e, b, j, .. } = &mut self.yee;
        if halves.leaves {
            j.fill(T::zero())?;
        }
        self.has_moved |= halves.leaves;
        let (e, b) = (Gather::new(&*e, spline).conserving_energy(), Gather::new(&*b, spline));
        // B does no work. In steps it would be out of phase with a light wave's E, and trap particles in their cells.
        // Without one, steps are faster, and match those of a beam's E.
        let has_wave = deck.light.as_ref().is_some_and(Light::starts_with_a_wave);
        let b = if spline == Spline::Linear && has_wave { b } else { b.conserving_energy() };
        let mut energy = 0.0;
        for species in self.species.iter_mut().filter(|own| own.kind.is_mobile) {
            let (push, scale) =
                (Push::<T>::new(deck, species.kind, halves), species.weight_scale());
            let greatest = species.greatest_amount(deck);
            let (amount, dt) = (if halves.leaves { greatest } else { T::zero() }, push.dt);
            let mut j = Current::new(j, spline, greatest.abs() * T::of(1.001), T::of(deck.dt));
            let sum = match self.external.is_absent() && push.uses_boris() {
                true => species.particles.reduce(
                    "push",
                    ExactSum,
                    particle_kernel!(|p| {
                        let (push, start) = (push.known_as(true, true), p.position);
                        let [now, later] = push.boris(p.velocity, e.at(start), b.at(start));
                        let velocity = push.velocity(later);
                        p.velocity = later;
                        p.position += flight(velocity, dt, dither);
                        j.deposit(start, p.position, velocity, amount * (scale * p.weight));
                        scale * p.weight * push.energy(now)
                    }),
                ),
                false => species.particles.reduce(
                    "push",
                    ExactSum,
                    particle_kernel!(|p| {
                        let (push, start) = (push.known_as(false, true), p.position);
                        let [outer_e, outer_b] = split(affine.at_place(start));
                        let [now, later] =
                            push.halves(p.velocity, e.at(start) + outer_e, b.at(start) + outer_b);
                        let velocity = push.velocity(later);
                        p.velocity = later;
                        p.position += flight(velocity, dt, dither);
                        j.deposit(start, p.position, velocity, amount * (scale * p.weight));
                        scale * p.weight * push.energy(now)
                    }),
                ),
            }?;
            energy += species.note_energy(sum);
        }
        Ok(energy)
    }

    fn scaling(&self) -> Scaling {
        Scaling {
            weights: self.species.iter().map(|own| own.weights).collect(),
            offset: self.coordinates.offset,
        }
    }

    fn offset(&self) -> [f64; 3] {
        self.coordinates_after(self.shifts(self.step)).offset
    }

    /// Light does not cross a cell in a step.
    fn may_skip_cells(&self) -> bool {
        false
    }

    fn cells_per_step(&mut self) -> Result<f64> {
        Ok(0.0)
    }

    /// No push finds the charge.
    fn least_plasma_frequency(&self) -> Result<f64> {
        Ok(0.0)
    }

    fn solve(&mut self, _: f64) -> Result<usize> {
        if std::mem::take(&mut self.has_moved) {
            self.yee.step(self.deck.dt)?;
            self.step += 1;
            (self.shifts(self.step - 1)..self.shifts(self.step))
                .try_for_each(|done| self.shift(done))?;
            if self.step.is_multiple_of(STEPS_BETWEEN_GAUSS) {
                self.gauss_error = self.measure_gauss()?;
            }
        }
        Ok(0)
    }

    fn measure(&mut self) -> Result<PendingMeasures> {
        self.measure_fields()
    }

    fn tally(&self, number: usize) -> (u64, f64) {
        (self.species[number].particles.total(), self.species[number].energy)
    }

    fn moments(&mut self) -> Result<Vec<Moments>> {
        let offset = self.offset();
        self.species.iter_mut().map(|species| species.moments(self.deck, offset)).collect()
    }

    fn particles(&self) -> (u64, usize) {
        super::count(&self.species)
    }

    fn most_imbalance(&self) -> Result<f64> {
        super::most_imbalance(&self.species)
    }

    fn rebalance(&mut self) -> Result<()> {
        let mut all: Vec<&mut dyn Movable<D>> =
            vec![&mut self.yee, &mut self.fixed, &mut self.wave];
        all.extend(self.species.iter_mut().map(|own| &mut own.particles as &mut dyn Movable<D>));
        rebalance(&mut all).map(drop)
    }

    fn electric_field(&self) -> &dyn Any {
        &self.yee
    }

    fn population(&self, number: usize) -> &dyn Any {
        &self.species[number].particles
    }

    fn charge_density(&mut self) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.rho()?))
    }

    fn potential(&mut self, _: u64) -> Result<Box<dyn Any>> {
        Err(bad_input(
            "an electromagnetic run has no potential; ask for its `electromagnetic_field`",
        ))
    }

    fn dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()> {
        self.write_dump(dumps, step)
    }

    fn save(&mut self, checkpoint: &mut PendingCheckpoint) -> Result<()> {
        self.saved_fields().try_for_each(|(name, field)| checkpoint.field(&name, field))?;
        (0..3).try_for_each(|component| {
            checkpoint.field(&format!("current {component}"), &self.yee.j[component])
        })?;
        checkpoint.state(GAUSS_ERROR, self.gauss_error.to_le_bytes())?;
        let mut all = self.species.iter().enumerate();
        all.try_for_each(|(number, own)| {
            checkpoint.particles(&species_name(number), &own.particles)
        })
    }

    fn restore(&mut self, checkpoint: &Checkpoint) -> Result<Vec<String>> {
        self.step = checkpoint.step();
        self.saved_fields().try_for_each(|(name, field)| checkpoint.read_field(&name, field))?;
        (0..3).try_for_each(|component| {
            checkpoint.read_field(&format!("current {component}"), &mut self.yee.j[component])
        })?;
        let bytes =
            self.fixed.layout().context().communicator().agree(checkpoint.state(GAUSS_ERROR))?;
        self.gauss_error = bytes.try_into().map_or(f64::NAN, f64::from_le_bytes);
        for (number, own) in self.species.iter_mut().enumerate() {
            checkpoint.read_particles(&species_name(number), &mut own.particles)?;
        }
        Ok(Vec::new())
    }

    fn phase_spaces(&mut self, axis: usize) -> Result<Vec<PhaseSpace>> {
        let offset = self.offset();
        self.species.iter_mut().map(|species| species.phase_space(offset, axis)).collect()
    }

    fn pictures(&mut self) -> Result<Vec<Picture>> {
        self.draw()
    }
}
