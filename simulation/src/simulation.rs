//! The step, and what can be seen between two steps.

use std::any::{Any, type_name};
use std::time::Instant;

use halofield::io::{Checkpoint, Checkpoints, PendingCheckpoint};
use halofield::particle::Particles;
use halofield::solver::Yee;
use halofield::{Error, ErrorKind, Field, Real, Result, Vector};

use crate::balance::{self, Balancer};
use crate::checks::watch::Watch;
use crate::diagnostics::{Diagnostics, FieldMeasures, Moments, Picture, SpeciesMeasures};
use crate::loading::Loading;
use crate::notation::{name_of, suggestion};
use crate::plasma::{
    self, AnyPlasma, Dumps, HalfKicks, Macroparticle, PendingMeasures, PhaseSpace, Scaling,
};
use crate::{Deck, Setup, bad_input, checkpoint};

/// A particle-in-cell simulation, which a [`Setup`] starts or resumes.
///
/// Every method that takes `&mut self` is collective. Looking at it changes no later step, not even
/// in the last bit. The methods with a `T` and a `D` need the run's precision and its box's axes.
///
/// A step that fails leaves no state to go on from, so what needs one is an error from then on.
pub struct Simulation<'a> {
    setup: Setup<'a>,
    plasma: Box<dyn AnyPlasma + 'a>,
    step: u64,
    stage: Stage,
    field: Measures,
    /// Those of the current step, or none if they are not due.
    moments: Vec<Moments>,
    species: Vec<SpeciesMeasures>,
    balancer: Balancer,
    watch: Watch,
    work: Work,
}

/// Where the leapfrog stands. The positions are always those of the current step.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The field is still that of the step before.
    Pushed,
    /// The velocities are half a step behind.
    Solved,
    /// All is of one time.
    Synchronised,
    /// So it is, and the deposit is of the particles alone.
    Deposited { kinetic_energy: f64 },
    /// A push or a solve has stopped halfway.
    Failed,
}

/// Those of the current field.
enum Measures {
    Pending(PendingMeasures),
    Known(Result<FieldMeasures>),
}

impl Measures {
    /// Collective.
    fn get(&mut self) -> Result<FieldMeasures> {
        let known = match std::mem::replace(self, Self::Known(Ok(FieldMeasures::default()))) {
            Self::Pending(finish) => finish(),
            Self::Known(known) => known,
        };
        *self = Self::Known(known.clone());
        known
    }
}

pub(crate) enum Start<'a> {
    Afresh(&'a [Loading]),
    Saved(&'a Checkpoint),
}

/// What the steps have taken since the start or the resumption. The seconds are this rank's.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Work {
    /// In gathering, kicking, drifting and depositing.
    pub push_seconds: f64,
    /// In finding the field.
    pub solve_seconds: f64,
    /// In measuring it, and in looking for instabilities.
    pub diagnostics_seconds: f64,
    /// In cutting the box anew.
    pub rebalance_seconds: f64,
    /// The sum of the particles of all steps.
    pub particle_steps: f64,
    /// Those of an iterative solver.
    pub iterations: usize,
    /// How often the box was cut anew, at the start too.
    pub repartitions: u64,
}

fn timed<R>(seconds: &mut f64, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}

/// Collective.
fn moments_if_due(deck: &Deck, plasma: &mut dyn AnyPlasma, step: u64) -> Result<Vec<Moments>> {
    let every = deck.output.moments_every;
    if every > 0 && step.is_multiple_of(every) { plasma.moments() } else { Ok(Vec::new()) }
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(
        setup: Setup<'a>,
        scaling: &Scaling,
        mut watch: Watch,
        start: Start,
    ) -> Result<Self> {
        let Setup { context, deck, precision, .. } = setup;
        let mut plasma = plasma::new(context, deck, scaling, precision)?;
        let mut balancer =
            Balancer::new(context, deck.handling.rebalance, deck.domain.grid.cells());
        let step = match start {
            Start::Afresh(loadings) => {
                plasma.fill(loadings)?.iter().for_each(|warning| setup.warn_once(warning));
                balancer.tend(context, &mut *plasma)?;
                plasma.push(0, HalfKicks::STILL)?;
                watch.look(setup, &mut *plasma, 0)?;
                plasma.solve(0.0)?;
                0
            }
            Start::Saved(checkpoint) => {
                plasma.restore(checkpoint)?.iter().for_each(|warning| setup.warn_once(warning));
                balancer.tend(context, &mut *plasma)?;
                checkpoint.step()
            }
        };
        let field = Measures::Known(Ok(plasma.measure()?()?));
        let stage = Stage::Synchronised;
        let (moments, species) = (moments_if_due(deck, &mut *plasma, step)?, Vec::new());
        Ok(Self {
            setup,
            plasma,
            step,
            stage,
            field,
            moments,
            species,
            balancer,
            watch,
            work: Work::default(),
        })
    }

    /// Takes one step: [`push`](Self::push), then [`solve`](Self::solve).
    ///
    /// It gives the measures of the step that it has left, which the push finds on its way.
    ///
    /// # Errors
    /// If the energy is no longer finite, or a solver does not converge. A direct solve that overflows
    /// is an error of the next call that uses its field.
    pub fn step(&mut self) -> Result<Diagnostics> {
        let left = self.push()?;
        self.solve().map(|()| left)
    }

    /// The first part of a [`step`](Self::step), which moves the particles and deposits them.
    pub fn push(&mut self) -> Result<Diagnostics> {
        self.solve()?;
        let particles = self.particle_count();
        let halves = HalfKicks { arrives: self.stage == Stage::Solved, leaves: true };
        self.stage = Stage::Failed;
        let start = Instant::now();
        let energy = self.push_in_field(halves)?;
        self.work.push_seconds += start.elapsed().as_secs_f64();
        let left = self.checked_diagnostics(particles, energy)?;
        self.step += 1;
        self.stage = Stage::Pushed;
        self.work.particle_steps += particles as f64;
        Ok(left)
    }

    /// The second part of a [`step`](Self::step), which balances the ranks and finds the field. What
    /// needs the field calls it, and it does nothing twice.
    pub fn solve(&mut self) -> Result<()> {
        match self.stage {
            Stage::Pushed => self.stage = Stage::Failed,
            Stage::Failed => {
                return Err(Error::other(format_args!(
                    "step {} has failed, so the simulation cannot go on; resume it from a checkpoint",
                    self.step
                )));
            }
            _ => return Ok(()),
        }
        let time = self.time();
        let Self { setup, plasma, step, balancer, watch, work, .. } = self;
        timed(&mut work.diagnostics_seconds, || watch.look(*setup, &mut **plasma, *step))?;
        timed(&mut work.rebalance_seconds, || balancer.tend(setup.context, &mut **plasma))?;
        let solved = timed(&mut work.solve_seconds, || plasma.solve(time));
        work.iterations += solved.map_err(|error| error.context(format_args!("step {step}")))?;
        self.field = Measures::Pending(timed(&mut work.diagnostics_seconds, || plasma.measure())?);
        self.moments = timed(&mut work.diagnostics_seconds, || {
            moments_if_due(setup.deck, &mut **plasma, *step)
        })?;
        self.stage = Stage::Solved;
        Ok(())
    }

    /// The measures of the current step. It takes a pass over the particles, which brings their
    /// velocities to the time of their positions.
    pub fn diagnostics(&mut self) -> Result<Diagnostics> {
        self.solve()?;
        let particles = self.particle_count();
        let kinetic_energy = match self.stage {
            Stage::Deposited { kinetic_energy } => kinetic_energy,
            stage => {
                let halves = HalfKicks { arrives: stage == Stage::Solved, leaves: false };
                self.stage = Stage::Failed;
                self.push_in_field(halves)?
            }
        };
        self.stage = Stage::Deposited { kinetic_energy };
        self.checked_diagnostics(particles, kinetic_energy)
    }

    /// The solve is checked only after the push, so it may be why a particle has failed.
    fn push_in_field(&mut self, halves: HalfKicks) -> Result<f64> {
        let before = Vec::from_iter(
            (0..self.setup.deck.species.len()).map(|number| self.plasma.tally(number).0),
        );
        let energy = match self.plasma.push(self.step, halves) {
            Err(fault) if fault.kind() == ErrorKind::KernelFault => self.measures().and(Err(fault)),
            pushed => pushed,
        }?;
        let of_species = |(number, particles): (usize, u64)| SpeciesMeasures {
            step: self.step,
            time: self.time(),
            species: self.setup.deck.species[number].name.clone(),
            particles,
            kinetic_energy: self.plasma.tally(number).1,
            moments: self.moments.get(number).copied().unwrap_or(Moments::UNKNOWN),
        };
        self.species = before.into_iter().enumerate().map(of_species).collect();
        Ok(energy)
    }

    /// Those of each species, in the step whose [`Diagnostics`] were given last.
    pub fn species_measures(&self) -> &[SpeciesMeasures] {
        &self.species
    }

    fn measures(&mut self) -> Result<FieldMeasures> {
        let measures = timed(&mut self.work.diagnostics_seconds, || self.field.get());
        if measures.is_err() {
            self.stage = Stage::Failed;
        }
        measures.map_err(|error| error.context(format_args!("step {}", self.step)))
    }

    fn checked_diagnostics(&mut self, particles: u64, kinetic_energy: f64) -> Result<Diagnostics> {
        let step = self.step;
        let field = self.measures()?;
        if !(kinetic_energy + field.total_energy()).is_finite() {
            let precision = name_of(self.setup.precision);
            return Err(Error::other(format_args!(
                "at step {step} the energy is beyond the range of {precision}; check the units and the time step"
            )));
        }
        Ok(Diagnostics { step, time: self.time(), particles, field, kinetic_energy })
    }

    fn synchronise(&mut self) -> Result<()> {
        if self.stage == Stage::Synchronised { Ok(()) } else { self.diagnostics().map(drop) }
    }

    /// Lends the plasma to what uses up its deposit.
    fn with_deposit<R>(
        &mut self,
        look: impl FnOnce(&mut dyn AnyPlasma, u64) -> Result<R>,
    ) -> Result<R> {
        self.diagnostics()?;
        self.stage = Stage::Synchronised;
        look(&mut *self.plasma, self.step)
    }

    /// The number of steps since step 0.
    pub fn step_number(&self) -> u64 {
        self.step
    }

    /// That number times the deck's `dt`.
    pub fn time(&self) -> f64 {
        self.step as f64 * self.setup.deck.dt
    }

    /// The macroparticles of all species on all ranks.
    pub fn particle_count(&self) -> u64 {
        self.plasma.particles().0
    }

    /// What the steps have taken.
    pub fn work(&self) -> Work {
        Work { repartitions: self.balancer.repartitions, ..self.work }
    }

    /// By what fraction the fullest rank exceeds the mean. Collective.
    pub fn imbalance(&self) -> Result<f64> {
        balance::imbalance(self.setup.context, &*self.plasma)
    }

    /// What to add to a place of a field or a particle to get the deck's coordinates. It is 0 but for
    /// a box in `f32` that is far from the origin, and for one that moves.
    pub fn offset(&self) -> [f64; 3] {
        self.plasma.offset()
    }

    /// The field of the charges and the walls, without the deck's external one.
    pub fn electric_field<T: Real, const D: usize>(&mut self) -> Result<&Field<Vector<T, D>, D>> {
        if self.setup.deck.light.is_some() {
            return Err(bad_input(
                "the run is electromagnetic; ask for its `electromagnetic_field`",
            ));
        }
        self.solved::<T, D, _>()
    }

    /// E and B of an electromagnetic run, without the deck's external ones. Its `j` is over ε₀, and half a step earlier.
    pub fn electromagnetic_field<T: Real, const D: usize>(&mut self) -> Result<&Yee<T, D>> {
        if self.setup.deck.light.is_none() {
            return Err(bad_input("the run is electrostatic; ask for its `electric_field`"));
        }
        self.solved::<T, D, _>()
    }

    fn solved<T, const D: usize, F: Any>(&mut self) -> Result<&F> {
        self.solve()?;
        self.measures()?;
        self.plasma.electric_field().downcast_ref().ok_or_else(|| self.mismatch::<T, D>())
    }

    /// The charge density of the particles, without the background.
    pub fn charge_density<T: Real, const D: usize>(&mut self) -> Result<Field<T, D>> {
        self.diagnostics()?;
        let density = self.plasma.charge_density()?;
        self.typed(density)
    }

    /// The potential of the [`electric_field`](Self::electric_field).
    pub fn potential<T: Real, const D: usize>(&mut self) -> Result<Field<T, D>> {
        let potential = self.with_deposit(|plasma, step| plasma.potential(step))?;
        self.typed(potential)
    }

    /// The particles of the species that has this `name` in the deck.
    pub fn particles<T: Real, const D: usize>(
        &mut self,
        name: &str,
    ) -> Result<&Particles<Macroparticle<T, D>, D>> {
        let names = self.setup.deck.species.iter().map(|species| &*species.name);
        let number = names.clone().position(|own| own == name).ok_or_else(|| {
            bad_input(format_args!("the deck has no species `{name}`; {}", suggestion(name, names)))
        })?;
        self.synchronise()?;
        self.plasma.population(number).downcast_ref().ok_or_else(|| self.mismatch::<T, D>())
    }

    fn typed<T: Real, const D: usize>(&self, field: Box<dyn Any>) -> Result<Field<T, D>> {
        field.downcast().map(|field| *field).map_err(|_| self.mismatch::<T, D>())
    }

    fn mismatch<T, const D: usize>(&self) -> Error {
        bad_input(format_args!(
            "the simulation is not of `{}, {D}`; ask for `{}, {}`",
            type_name::<T>(),
            name_of(self.setup.precision),
            self.setup.deck.domain.axes()
        ))
    }

    /// Each species, counted in bins of its place and its velocity along one `axis` of the box.
    pub fn phase_spaces(&mut self, axis: usize) -> Result<Vec<PhaseSpace>> {
        let axes = self.setup.deck.domain.axes();
        if axis >= axes {
            return Err(bad_input(format_args!(
                "the box has no axis {axis}; give one below {axes}"
            )));
        }
        self.synchronise()?;
        self.plasma.phase_spaces(axis)
    }

    /// The fields and the densities of an electromagnetic run. An electrostatic one gives none.
    pub fn pictures(&mut self) -> Result<Vec<Picture>> {
        self.solve()?;
        self.plasma.pictures()
    }

    /// Adds the current step's fields and particles to each series.
    pub fn dump(&mut self, dumps: &mut Dumps) -> Result<()> {
        self.with_deposit(|plasma, step| plasma.dump(dumps, step))
    }

    /// Writes all that [`Setup::resume`] needs into a new checkpoint of the current step. The caller
    /// may add to it, and commits it.
    pub fn save(&mut self, checkpoints: &Checkpoints) -> Result<PendingCheckpoint> {
        self.synchronise()?;
        let mut pending = checkpoints.create(self.step)?;
        checkpoint::write_settings(self.setup, &self.plasma.scaling(), &mut pending)?;
        self.plasma.save(&mut pending)?;
        Ok(pending)
    }
}
