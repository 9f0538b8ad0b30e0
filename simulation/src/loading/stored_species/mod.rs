//! A species of an openPMD file, as the rows of a table.

mod axes;
mod kind;
mod survey;
mod timing;

use std::ops::Range;
use std::path::Path;

use halofield::Result;
use halofield::io::openpmd::{File, SpeciesInfo, StoredParticle};

use self::axes::Axes;
use self::survey::Survey;
use crate::deck::{Domain, MOST_PARTICLES, Species, names};
use crate::expression::VARIABLES;
use crate::loading::table::Row;
use crate::{Setup, bad_input};

/// The `particleStatus` of a live particle, and the one that codes give to those not yet emitted.
const ALIVE: i64 = 1;
const UNBORN: i64 = 0;

/// ASTRA gives it to six of its first seven particles, which are alive and have their paths logged.
const PROBE: i64 = 3;

pub(crate) struct StoredSpecies {
    source: Source,
    /// Those that are loaded.
    count: u64,
    has_weights: bool,
    /// On rank 0.
    plan: Option<Plan>,
}

struct Source {
    file: File,
    /// The file and the species, for messages.
    place: String,
    info: SpeciesInfo,
    /// The deck's, for a file that has none.
    mass: f64,
    charge: f64,
}

/// How the file's particles become the run's.
struct Plan {
    /// Only those that have it are loaded.
    status: i64,
    axes: Axes,
    /// The time that they drift to from their own.
    time: Option<f64>,
}

/// What is assumed or left out. Neither it nor a refusal names the file.
type Warnings = Vec<String>;

impl StoredSpecies {
    /// Takes the species of the deck's name, or else the only one unless the file `is_shared` by
    /// several. Collective.
    pub(crate) fn open(
        setup: Setup,
        path: &Path,
        species: &Species,
        is_shared: bool,
    ) -> Result<Self> {
        let Setup { context, deck, .. } = setup;
        let domain = &deck.domain;
        let file = File::open(context, path)?;
        let path = path.display();
        let info = choose(&file, species, is_shared).map_err(|error| error.context(&path))?;
        let place = format!("{path}, species {:?}", info.name);
        let has_weights = info.has_weights || species.total.is_none();
        let source = Source { file, place, info, mass: species.mass, charge: species.charge };

        let all = context.communicator();
        let mut warnings = Warnings::new();
        let planned = (context.rank() == 0).then(|| source.plan(species, domain, &mut warnings));
        let (plan, count) = all.agree(planned.transpose())?.unzip();
        for warning in warnings {
            setup.warn_once(&format!("{}: {warning}", source.place));
        }
        let count = all.all_reduce(count.unwrap_or(0), u64::max)?;
        Ok(Self { source, count, has_weights, plan })
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// With those that are not loaded.
    pub(crate) fn count_in_file(&self) -> u64 {
        self.source.info.count
    }

    pub(crate) fn has_weights(&self) -> bool {
        self.has_weights
    }

    /// Those of the file's particles `numbers` that are loaded. Only rank 0 gets any.
    pub(crate) fn rows(&self, numbers: Range<u64>) -> Result<Vec<Row>> {
        let Some(plan) = &self.plan else { return Ok(Vec::new()) };
        let particles = self.source.read(numbers.clone())?.into_iter().zip(numbers);
        let loaded = particles.filter(|(particle, _)| particle.status == plan.status);
        Ok(loaded.map(|(particle, number)| self.source.row(plan, &particle, number)).collect())
    }
}

fn choose(file: &File, species: &Species, is_shared: bool) -> Result<SpeciesInfo> {
    let readable = file.species().iter().map(|info| (&info.name, Ok(info)));
    let others = file.unreadable_species().iter().map(|own| (&own.name, Err(&own.reason)));
    let all = Vec::from_iter(readable.chain(others));
    let spellings = [&species.name, &species.name_in_files, &names::spelt_out(&species.name)];
    let named = spellings.into_iter().find_map(|own| all.iter().find(|(name, _)| *name == own));
    let Some((_, found)) = named.or(all.first().filter(|_| all.len() == 1 && !is_shared)) else {
        let step = file.step();
        let names = Vec::from_iter(all.iter().take(20).map(|own| own.0));
        return Err(bad_input(match names.is_empty() {
            true => format!("its step {step} has no particles; give a file whose last step has"),
            false => format!(
                "it has no species `{}`, but {names:?}; give the deck's species one of those names",
                species.name
            ),
        }));
    };
    found.cloned().map_err(Clone::clone)
}

impl Source {
    /// Reads the whole species once, and gives the number that will be loaded too.
    fn plan(
        &self,
        species: &Species,
        domain: &Domain,
        warnings: &mut Warnings,
    ) -> Result<(Plan, u64)> {
        let refuse = |cause: String| bad_input(format_args!("{}: {cause}", self.place));
        if let steps @ [_, .., last] = self.file.steps() {
            warnings.push(format!(
                "of the file's {} steps the run takes the last, {last}",
                steps.len()
            ));
        }
        self.check_records(species, warnings).map_err(refuse)?;
        let mut survey = Survey::of(self, ALIVE)?;
        let in_file = self.info.count;
        if survey.count == 0 && in_file > 0 {
            survey = Survey::of(self, UNBORN)?;
            if survey.count < in_file {
                let cause = "no particle is alive; give those to be loaded a `particleStatus` of 1";
                return Err(refuse(cause.into()));
            }
            let note = "all its particles have the `particleStatus` 0, as before their emission, and \
                        are loaded as alive";
            warnings.push(note.into());
        } else if survey.count < in_file {
            warnings.push(format!(
                "{} of its {in_file} particles are left out, as their `particleStatus` is not 1",
                in_file - survey.count
            ));
        }
        let mut plan = Plan { status: survey.status, axes: Axes::SAME, time: None };
        if survey.count > 0 {
            kind::check(&self.info, &survey, species, warnings).map_err(refuse)?;
            plan.axes =
                Axes::choose(&self.info, &survey, domain.axes(), warnings).map_err(refuse)?;
            plan.time = timing::common_time(&survey, plan.axes, domain, warnings);
        }
        Ok((plan, survey.count))
    }

    /// Looks at which records there are.
    fn check_records(&self, species: &Species, warnings: &mut Warnings) -> Result<(), String> {
        let SpeciesInfo { count, momentum_axes, other_motion, has_weights, .. } = &self.info;
        if *count > MOST_PARTICLES as u64 {
            return Err(format!("it has over {MOST_PARTICLES} particles"));
        }
        if *count == 0 {
            warnings.push("it has no particles".into());
            return Ok(());
        }
        let missing = (0..3).filter(|&axis| !momentum_axes[axis]).map(|axis| VARIABLES[axis]);
        match (Vec::from_iter(missing).join(", "), other_motion.first()) {
            (missing, _) if missing.is_empty() => {}
            (missing, Some(other)) => {
                return Err(format!(
                    "it has `{other}`, but no `momentum` along {missing}; save the momentum of one \
                     real particle under that name"
                ));
            }
            (missing, None) => warnings
                .push(format!("it has no `momentum` along {missing}, so that is taken as 0")),
        }
        if !has_weights && species.total.is_none() {
            let note = "it has no `weighting`, so each particle stands for one real one; give a \
                        `total` for another number";
            warnings.push(note.into());
        }
        Ok(())
    }

    fn read(&self, numbers: Range<u64>) -> Result<Vec<StoredParticle>> {
        let first = if numbers.start == 0 { 7 } else { 0 };
        let mut all = self.file.read_particles(&self.info.name, numbers)?;
        let probes = Vec::from_iter(all.iter_mut().take(first).filter(|own| own.status == PROBE));
        if probes.len() == 6 {
            probes.into_iter().for_each(|probe| probe.status = ALIVE);
        }
        Ok(all)
    }

    fn weight_of(&self, particle: &StoredParticle) -> f64 {
        match (particle.total_charge, particle.charge) {
            (Some(total), None) => total / self.charge.abs(),
            _ => particle.weighting,
        }
    }

    fn mass_of(&self, particle: &StoredParticle) -> f64 {
        particle.mass.unwrap_or(self.mass)
    }

    fn row(&self, plan: &Plan, particle: &StoredParticle, number: u64) -> Row {
        let mass = self.mass_of(particle);
        let weight = self.weight_of(particle);
        let position = plan.axes.turned(timing::position_at(plan.time, particle, mass));
        let velocity = plan.axes.turned(particle.momentum.0.map(|momentum| momentum / mass));
        Row { line: number, position, velocity, weight }
    }
}
