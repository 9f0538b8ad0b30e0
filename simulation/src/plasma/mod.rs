//! The numerical part, written once for every precision, dimension and device.

mod census;
mod coordinates;
mod electromagnetic;
mod external;
mod fields;
mod phase_space;
mod pushers;
mod saved;
mod snapshot;
mod species;
mod start;
mod surface;

use std::any::Any;
use std::array::from_fn;

use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::particle::rebalance;
use halofield::prelude::*;
use halofield::{Movable, Result};

use self::coordinates::Coordinates;
pub(crate) use self::coordinates::offset_for;
use self::electromagnetic::Electromagnetic;
use self::external::External;
use self::fields::Fields;
pub use self::snapshot::Dumps;
pub use self::species::Macroparticle;
use self::species::{Forces, Population};
use self::surface::no_stops;
use crate::bad_input;
use crate::checks::scales::gamma_of;
use crate::deck::Deck;
use crate::diagnostics::{FieldMeasures, Picture};
use crate::loading::crowding::beyond_noise;
use crate::loading::{Loading, Weights};
use crate::precision::Precision;

/// Which halves of a kick a pass does. Between them, velocities are at the positions' time.
#[derive(Clone, Copy)]
pub(crate) struct HalfKicks {
    /// The half that ends the step before.
    pub(crate) arrives: bool,
    /// The half that begins the next, and its drift.
    pub(crate) leaves: bool,
}

impl HalfKicks {
    /// A pass that only deposits and measures.
    pub(crate) const STILL: Self = Self { arrives: false, leaves: false };
}

/// What a simulation needs to know beside its deck, and a checkpoint keeps.
#[derive(Clone)]
pub(crate) struct Scaling {
    /// Of each species.
    pub(crate) weights: Vec<Weights>,
    /// The place in the deck's coordinates at which the mesh's are 0.
    pub(crate) offset: [f64; 3],
}

/// A species in bins of one coordinate and its velocity.
pub struct PhaseSpace {
    /// The least and the greatest coordinate.
    pub places: [f64; 2],
    /// The least and the greatest velocity.
    pub speeds: [f64; 2],
    /// The bins along each of the two.
    pub side: usize,
    /// Real particles in a unit of place and of speed, with a row for each place. Only rank 0 has it.
    pub density: Vec<f64>,
}

/// Gives the measures of a field, or the fault of its solve. Collective. After a push that costs no wait
/// for a GPU.
pub(crate) type PendingMeasures = Box<dyn FnOnce() -> Result<FieldMeasures>>;

/// A [`Plasma`] of any precision and dimension. What can fail is collective.
pub(crate) trait AnyPlasma {
    /// Makes the particles, and gives its warnings.
    fn fill(&mut self, loadings: &[Loading]) -> Result<Vec<String>>;

    /// Moves the particles in the fields of `step`, deposits them, and gives their kinetic energy then.
    fn push(&mut self, step: u64, halves: HalfKicks) -> Result<f64>;

    fn scaling(&self) -> Scaling;

    /// The place in the deck's coordinates at which the mesh's are 0 now.
    fn offset(&self) -> [f64; 3] {
        self.scaling().offset
    }

    /// Whether the last push's energy allows [`cells_per_step`](Self::cells_per_step) to be above 1.
    fn may_skip_cells(&self) -> bool;

    /// The cells that a particle of the fastest species' r.m.s. speed crosses in a step.
    fn cells_per_step(&mut self) -> Result<f64>;

    /// What the densest net charge of the last push proves.
    fn least_plasma_frequency(&self) -> Result<f64>;

    /// Finds the field of what was deposited, and gives the iterations that took.
    fn solve(&mut self, time: f64) -> Result<usize>;

    fn measure(&mut self) -> Result<PendingMeasures>;

    /// The particles on all ranks, and on this one.
    fn particles(&self) -> (u64, usize);

    /// What the ranks' imbalance would be if one had the most of every species. It does not communicate.
    fn most_imbalance(&self) -> Result<f64>;

    fn rebalance(&mut self) -> Result<()>;

    /// A `Field` of vectors, or a `Yee`.
    fn electric_field(&self) -> &dyn Any;

    /// The `Particles` of the species of this number.
    fn population(&self, number: usize) -> &dyn Any;

    /// A `Field`. Right after a push that does not leave.
    fn charge_density(&mut self) -> Result<Box<dyn Any>>;

    /// The same, and it uses up the deposit.
    fn potential(&mut self, step: u64) -> Result<Box<dyn Any>>;

    /// As the potential.
    fn dump(&mut self, dumps: &mut Dumps, step: u64) -> Result<()>;

    fn save(&mut self, checkpoint: &mut PendingCheckpoint) -> Result<()>;

    /// Takes the particles and their field from what [`save`](Self::save) wrote.
    fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()>;

    /// Of each species.
    fn phase_spaces(&mut self, axis: usize) -> Result<Vec<PhaseSpace>>;

    fn pictures(&mut self) -> Result<Vec<Picture>> {
        Ok(Vec::new())
    }
}

/// One without particles yet. Collective.
pub(crate) fn new<'a>(
    context: &Context,
    deck: &'a Deck,
    scaling: &Scaling,
    precision: Precision,
) -> Result<Box<dyn AnyPlasma + 'a>> {
    let new = match (precision, deck.domain.axes()) {
        (Precision::F64, 1) => boxed::<f64, 1>,
        (Precision::F64, 2) => boxed::<f64, 2>,
        (Precision::F64, _) => boxed::<f64, 3>,
        (Precision::F32, 1) => boxed::<f32, 1>,
        (Precision::F32, 2) => boxed::<f32, 2>,
        (Precision::F32, _) => boxed::<f32, 3>,
    };
    new(context, deck, scaling)
}

struct Plasma<'a, T: Real, const D: usize> {
    deck: &'a Deck,
    coordinates: Coordinates<T, D>,
    species: Vec<Population<'a, T, D>>,
    fields: Fields<T, D>,
    external: External<'a, T, D>,
}

fn boxed<'a, T: Real, const D: usize>(
    context: &Context,
    deck: &'a Deck,
    Scaling { weights, offset }: &Scaling,
) -> Result<Box<dyn AnyPlasma + 'a>> {
    let (domain, degree) = (&deck.domain, deck.handling.spline.degree());
    let layout = Layout::builder(from_fn::<_, D, _>(|axis| domain.grid.0[axis]))
        .origin(from_fn(|axis| domain.origin[axis] - offset[axis]))
        .size(from_fn(|axis| domain.lengths[axis]))
        .periodic(from_fn(|axis| domain.walls[axis].is_none()))
        .ghost_width(if deck.light.is_some() { degree / 2 + 1 } else { degree.div_ceil(2).max(1) })
        .build(context)?;
    check_range::<T>(deck, weights, layout.mesh().cell_volume())?;
    let coordinates = Coordinates::<T, D>::new(domain, *offset);
    let species = weights
        .iter()
        .enumerate()
        .map(|(number, &own)| Population::empty(&layout, deck, number, own));
    let species = species.collect::<Result<Vec<_>>>()?;
    let external = External::new(&layout, deck, *offset)?;
    if deck.light.is_some() {
        return Ok(Box::new(Electromagnetic::new(&layout, deck, coordinates, species, external)?));
    }
    let fields = Fields::new(&layout, deck, &coordinates, charge_of(&species))?;
    Ok(Box::new(Plasma { deck, coordinates, species, fields, external }))
}

/// That of all at the start.
fn charge_of<T: Real, const D: usize>(species: &[Population<T, D>]) -> f64 {
    species.iter().map(|own| own.kind.charge * own.weights.sum).sum()
}

fn fill_all<T: Real, const D: usize>(
    species: &mut [Population<T, D>],
    deck: &Deck,
    coordinates: &Coordinates<T, D>,
    loadings: &[Loading],
) -> Result<()> {
    let mut all = species.iter_mut().zip(loadings).enumerate();
    all.try_for_each(|(number, (species, loading))| {
        species.fill(deck, coordinates, number, loading)
    })
}

fn count<T: Real, const D: usize>(species: &[Population<T, D>]) -> (u64, usize) {
    let all = species.iter().map(|species| &species.particles);
    (all.clone().map(|own| own.total()).sum(), all.map(|own| own.owned()).sum())
}

fn most_imbalance<T: Real, const D: usize>(species: &[Population<T, D>]) -> Result<f64> {
    let excess =
        species.iter().map(|own| Ok(own.particles.imbalance()? * own.particles.total() as f64));
    Ok(excess.sum::<Result<f64>>()? / count(species).0.max(1) as f64)
}

impl<T: Real, const D: usize> Plasma<'_, T, D> {
    /// One pass over all species, which makes the source anew.
    fn pass(&mut self, step: u64, halves: HalfKicks) -> Result<f64> {
        let Self {
            deck,
            coordinates,
            species,
            fields: Fields { source, e, surface, .. },
            external,
        } = self;
        let surface = surface.as_ref().filter(|_| halves.leaves);
        let forces = Forces {
            e,
            external,
            stops: surface.map_or(no_stops(), |surface| surface.stops),
            dither: if halves.leaves { coordinates.dither(step) } else { Vector::splat(T::zero()) },
        };
        source.fill(T::zero())?;
        species.iter_mut().map(|species| species.push(deck, halves, &forces, source)).sum()
    }
}

/// SI units can leave the range of f32.
fn check_range<T: Real>(deck: &Deck, weights: &[Weights], cell: f64) -> Result<()> {
    for (kind, own) in deck.species.iter().zip(weights) {
        let sizes = [
            ("a particle's weight", own.greatest),
            ("q dt / m", kind.charge / kind.mass * deck.dt),
            (
                "a particle's charge density",
                kind.charge / deck.units.permittivity() * own.greatest / cell,
            ),
        ];
        if let Some((name, size)) = sizes.iter().find(|(_, x)| *x != 0.0 && !T::of(*x).is_normal())
        {
            return Err(bad_input(format_args!(
                "for `{}`, {name} is {size:e}, which {} cannot hold; check the units",
                kind.name,
                std::any::type_name::<T>()
            )));
        }
    }
    Ok(())
}

impl<T: Real, const D: usize> AnyPlasma for Plasma<'_, T, D> {
    fn fill(&mut self, loadings: &[Loading]) -> Result<Vec<String>> {
        fill_all(&mut self.species, self.deck, &self.coordinates, loadings).map(|()| Vec::new())
    }

    fn push(&mut self, step: u64, halves: HalfKicks) -> Result<f64> {
        self.external.set_time(step as f64 * self.deck.dt)?;
        let before: Vec<_> = self.species.iter().map(|own| own.particles.total()).collect();
        let energy = self.pass(step, halves)?;
        let mut is_rescaled = false;
        for (species, before) in self.species.iter_mut().zip(before) {
            if let Some(surface) = self.fields.surface.as_mut().filter(|_| halves.leaves) {
                surface.absorb(self.deck, species)?;
            }
            is_rescaled |= species.particles.total() < before && species.rescale()?;
        }
        if is_rescaled {
            self.pass(step, HalfKicks::STILL)?;
        }
        Ok(energy)
    }

    fn scaling(&self) -> Scaling {
        let weights = self.species.iter().map(|own| own.weights).collect();
        Scaling { weights, offset: self.coordinates.offset }
    }

    fn may_skip_cells(&self) -> bool {
        let shortest = self.deck.domain.spacings().fold(f64::INFINITY, f64::min);
        self.species.iter().any(|own| own.most_rms_speed() * self.deck.dt > shortest)
    }

    fn cells_per_step(&mut self) -> Result<f64> {
        self.species.iter_mut().try_fold(0.0, |most, species| {
            let rms = species.census()?.rms_velocity;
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
        self.fields.solve(time)
    }

    fn measure(&mut self) -> Result<PendingMeasures> {
        self.fields.measure(self.deck.units.permittivity())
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

    fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.restore_from(checkpoint)
    }

    fn phase_spaces(&mut self, axis: usize) -> Result<Vec<PhaseSpace>> {
        self.species
            .iter_mut()
            .map(|species| species.phase_space(&self.deck.domain, self.coordinates.offset, axis))
            .collect()
    }
}
