//! The numerical part, written once for every precision, dimension and device.

mod census;
mod coordinates;
mod electromagnetic;
mod electrostatic;
mod external;
mod fields;
mod moments;
mod phase_space;
mod pushers;
mod snapshot;
mod species;
mod start;
mod surface;

use std::any::Any;
use std::array::from_fn;
use std::collections::BTreeMap;

use halofield::Result;
use halofield::io::{Checkpoint, PendingCheckpoint};
use halofield::prelude::*;

use self::coordinates::Coordinates;
pub(crate) use self::coordinates::offset_for;
use self::electromagnetic::Electromagnetic;
use self::electrostatic::Electrostatic;
use self::external::External;
pub use self::snapshot::Dumps;
pub use self::species::Macroparticle;
use self::species::Population;
use crate::bad_input;
use crate::deck::Deck;
use crate::diagnostics::{FieldMeasures, Moments, Picture};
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

/// Warnings by their kind, of which each is given once. They are the same on all ranks.
pub(crate) type Notices = BTreeMap<&'static str, String>;

/// A plasma of any precision and dimension. What can fail is collective.
pub(crate) trait AnyPlasma {
    /// Makes the particles, and gives its warnings.
    fn fill(&mut self, loadings: &[Loading]) -> Result<Vec<String>>;

    /// Moves the particles in the fields of `step`, deposits them, and gives their kinetic energy then.
    fn push(&mut self, step: u64, halves: HalfKicks) -> Result<f64>;

    /// Those since the last call.
    fn notices(&mut self) -> Notices {
        Notices::new()
    }

    fn scaling(&self) -> Scaling;

    /// The place in the deck's coordinates at which the mesh's are 0 now.
    fn offset(&self) -> [f64; 3];

    /// Whether the last push's energy allows [`cells_per_step`](Self::cells_per_step) to be above 1.
    fn may_skip_cells(&self) -> bool;

    /// The cells that a particle of the fastest species' r.m.s. speed crosses in a step.
    fn cells_per_step(&mut self) -> Result<f64>;

    /// What the densest net charge of the last push proves.
    fn least_plasma_frequency(&self) -> Result<f64>;

    /// Finds the field of what was deposited, and gives the iterations that took.
    fn solve(&mut self, time: f64) -> Result<usize>;

    fn measure(&mut self) -> Result<PendingMeasures>;

    /// The particles of the species of this number, and their kinetic energy in the last push.
    fn tally(&self, number: usize) -> (u64, f64);

    /// Of each species.
    fn moments(&mut self) -> Result<Vec<Moments>>;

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

    /// Takes the particles and their field from what [`save`](Self::save) wrote, and gives its warnings.
    fn restore(&mut self, checkpoint: &Checkpoint) -> Result<Vec<String>>;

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

/// The deck's box less an `offset`, with these `lengths`. Collective.
fn layout_of<const D: usize>(
    context: &Context,
    deck: &Deck,
    offset: [f64; 3],
    lengths: [f64; D],
) -> Result<Layout<D>> {
    let (domain, degree) = (&deck.domain, deck.handling.spline.degree());
    Layout::builder(from_fn(|axis| domain.grid.0[axis]))
        .origin(from_fn(|axis| domain.origin[axis] - offset[axis]))
        .size(lengths)
        .periodic(from_fn(|axis| domain.walls[axis].is_none()))
        .ghost_width(if deck.light.is_some() { degree / 2 + 1 } else { degree.div_ceil(2).max(1) })
        .build(context)
}

fn boxed<'a, T: Real, const D: usize>(
    context: &Context,
    deck: &'a Deck,
    Scaling { weights, offset }: &Scaling,
) -> Result<Box<dyn AnyPlasma + 'a>> {
    let domain = &deck.domain;
    let layout = layout_of::<D>(context, deck, *offset, from_fn(|axis| domain.lengths[axis]))?;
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
    Ok(Box::new(Electrostatic::new(&layout, deck, coordinates, species, external)?))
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

/// That of a species in a checkpoint.
fn species_name(number: usize) -> String {
    format!("species {number}")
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
