//! The species, and how their particles are made and kept.

use std::path::{self, Path, PathBuf};

use clap::ValueEnum;
use halofield::particle::Spline;
use halofield::{Result, Vector};

use super::section::Section;
use super::{Component, Domain, Units, keys, names, value};
use crate::bad_input;
use crate::checks::scales::FAST;
use crate::deck::Overrides;
use crate::expression::{Expression, Scope};
use crate::notation::name_of;

const USUAL_COUNT: usize = 100_000;
const MOST_NAME_BYTES: usize = 64;

/// A species has so many ids of its own.
pub(crate) const MOST_PARTICLES: usize = 1 << 44;

/// How particles are drawn.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Sampling {
    /// Independent draws
    Random,
    /// A low-noise sequence
    Quiet,
}

/// How a relativistic particle turns in a magnetic field.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Pusher {
    Boris,
    Vay,
    HigueraCary,
}

/// What holds for all species.
pub struct Handling {
    /// How particles are drawn.
    pub sampling: Sampling,
    /// Of the sampling.
    pub seed: u64,
    /// The particles' shape.
    pub spline: Spline,
    /// The imbalance at which the box is cut anew.
    pub rebalance: Option<f64>,
    pub(crate) pusher: Pusher,
}

/// One kind of particle.
pub struct Species {
    /// As the deck spells it.
    pub name: String,
    /// In letters that every file system and reader of openPMD takes.
    pub name_in_files: String,
    /// Of one real particle.
    pub charge: f64,
    /// Of one real particle.
    pub mass: f64,
    /// Whether these are not left to their defaults.
    pub(crate) states_charge: bool,
    pub(crate) states_mass: bool,
    pub(crate) count: u64,
    pub(crate) density: Expression,
    /// Where the density was given.
    pub(crate) density_origin: String,
    /// The real particles in the box, in place of the density's integral.
    pub(crate) total: Option<f64>,
    /// The number of an earlier species, on whose particles these start.
    pub(crate) positions_from: Option<usize>,
    /// Where its particles come from, unless they are sampled.
    pub file: Option<PathBuf>,
    pub(crate) is_mobile: bool,
    pub(crate) components: Vec<Component>,
}

impl Species {
    /// As far as the deck shows: by its drifts in the middle of the box, and for any file.
    pub(super) fn may_be_fast(&self, domain: &Domain, c: f64) -> bool {
        let middle = Vec::from_iter(
            domain.origin.iter().zip(&domain.lengths).map(|(start, length)| start + 0.5 * length),
        );
        let is_fast = |own: &Component| {
            own.at(&middle).is_ok_and(|[mean, _]| Vector(mean).norm() >= FAST * c)
        };
        self.file.is_some() || self.components.iter().any(is_fast)
    }
}

pub(super) fn handling(
    top: &Section,
    overrides: &Overrides,
    scope: &Scope,
    is_yee: bool,
    has_beam: bool,
) -> Result<Handling> {
    // Boris's would leave a false force where a beam's own E and B cancel. An electrostatic run sees to that as it goes.
    let pusher = if is_yee && has_beam { "\"higuera-cary\"" } else { "\"boris\"" };
    let section = top.table("particles", "particles")?.with_keys(keys::PARTICLES)?;
    let section = section
        .flag("sampling", "--sampling", overrides.sampling.map(name_of))
        .flag("seed", "--seed", overrides.seed.map(|seed| seed as i64))
        .flag("rebalance", "--rebalance", overrides.rebalance.as_deref());
    Ok(Handling {
        sampling: section.read("sampling", "\"quiet\"", value::choice)?,
        seed: section.read("seed", "42", |value| scope.count(value))? as u64,
        spline: section.read("spline_order", "1", |value| {
            let order = scope.count(value)?;
            let most = Spline::ALL.len() - 1;
            // A current needs a degree to lose.
            let least = usize::from(is_yee);
            Spline::ALL
                .get(order)
                .copied()
                .filter(|_| order >= least)
                .ok_or(format!("it is {order}; give {least} to {most}"))
        })?,
        pusher: section.read("pusher", pusher, value::choice)?,
        rebalance: section.read("rebalance", "0.2", |value| {
            if value::is_among(value, &["off"]) {
                return Ok(None);
            }
            scope
                .not_negative(value)
                .map(Some)
                .map_err(|_| "give a fraction such as 0.2, or `off`".into())
        })?,
    })
}

pub(super) struct Reader<'a> {
    pub(super) overrides: &'a Overrides,
    pub(super) scope: &'a Scope,
    pub(super) units: Units,
    pub(super) c: Option<f64>,
    pub(super) axes: usize,
    /// What the deck's paths start from.
    pub(super) folder: &'a Path,
}

impl Reader<'_> {
    pub(super) fn read(&self, top: &Section) -> Result<Vec<Species>> {
        let mut counts = self.shared_counts(top)?.into_iter();
        let mut all = Vec::new();
        top.each("species", "species", |section| {
            let section = section.with_keys(keys::SPECIES)?;
            let section = section.flag("count", "--particles", counts.next().flatten());
            all.push(self.species(section, &all)?);
            Ok(())
        })?;
        let in_files = names::in_files(&Vec::from_iter(all.iter().map(|own| own.name.as_str())));
        all.iter_mut().zip(in_files).for_each(|(species, name)| species.name_in_files = name);
        Ok(all)
    }

    /// Each species' part of `--particles`. The deck's own mistakes are found later, with their lines.
    fn shared_counts(&self, top: &Section) -> Result<Vec<Option<i64>>> {
        let Some(all) = self.overrides.particles else { return Ok(Vec::new()) };
        let tables = top.tables("species").unwrap_or_default();
        let own = tables.iter().map(|(table, _)| {
            match table.map(|table| (table.get("file"), table.get("count"))) {
                Some((Some(_), _)) => Some(0),
                Some((_, Some(count))) => self.scope.count(count.as_value()?).ok(),
                _ => Some(USUAL_COUNT),
            }
        });
        let Some(own) = own.collect::<Option<Vec<_>>>().filter(|own| !own.is_empty()) else {
            return Ok(Vec::new());
        };
        if own.iter().all(|&count| count == 0) {
            return Err(bad_input("--particles: the deck samples no species; leave the flag out"));
        }
        let shares = shares(all as u64, own.iter().map(|&count| count as f64));
        Ok(own.iter().zip(shares).map(|(&own, share)| (own > 0).then_some(share as i64)).collect())
    }

    fn species(&self, section: Section, earlier: &[Species]) -> Result<Species> {
        let scope = self.scope;
        let is_si = self.units == Units::Si;
        let load =
            self.overrides.load.as_ref().map(path::absolute).transpose().map_err(bad_input)?;
        let section = section.flag(
            "file",
            "--load",
            load.as_ref().map(|path| path.to_string_lossy().into_owned()),
        );
        let usual_name = match earlier.len() {
            0 => "\"electrons\"".to_owned(),
            number => format!("\"species_{}\"", number + 1),
        };
        let name = section.read("name", &usual_name, |value| match value::text(value)? {
            name if earlier.iter().any(|other| other.name == name) => {
                Err(format!("two species are called `{name}`; rename one"))
            }
            name if name.len() > MOST_NAME_BYTES => {
                Err(format!("give at most {MOST_NAME_BYTES} bytes"))
            }
            name => Ok(name),
        })?;
        let [charge, mass] = if is_si { ["\"-q_e\"", "\"m_e\""] } else { ["-1", "1"] };
        let charge = section.read("charge", charge, |value| scope.number(value))?;
        let mass = section.read("mass", mass, |value| scope.positive(value))?;
        let count = section.read("count", &USUAL_COUNT.to_string(), |value| {
            match scope.count(value)? {
                count if count > MOST_PARTICLES => Err(format!("give at most {MOST_PARTICLES}")),
                0 if self.overrides.particles.is_some() && !section.has("file") => {
                    Err("it leaves a species without particles; give more".into())
                }
                count => Ok(count as u64),
            }
        })?;
        let density =
            section.read("density", "1", |v| scope.with_position(self.axes).expression(v))?;
        let total = section.optional("total", |value| scope.positive(value))?;
        let positions_from = section.optional("positions_from", |value| {
            let name = value::text(value)?;
            let Some(number) = earlier.iter().position(|other| other.name == name) else {
                return Err(format!("no species above is called `{name}`"));
            };
            let other = &earlier[number];
            match other.file.is_none() && !section.has("file") && other.count == count {
                true => Ok(other.positions_from.unwrap_or(number)),
                false => {
                    Err(format!("give both a `count` of {}, and neither a `file`", other.count))
                }
            }
        })?;
        let file = section.optional("file", value::text)?.map(|file| self.folder.join(file));
        if let Some(file) = &file {
            // So that the deck as used works from anywhere, and a run restarts after a move.
            section.restate((&*file.to_string_lossy()).into(), format!("{:?}", file.file_name()));
        }
        let is_mobile = section.read("mobile", "true", value::truth)?;
        let mut components = section.each("component", "species.component", |section| {
            let (section, scope) =
                (section.with_keys(keys::COMPONENT)?, scope.with_position(self.axes));
            Component::read(&section, &scope, self.units.of_temperature() / mass, self.c)
        })?;
        if !is_mobile && !components.iter().all(Component::is_still) {
            return Err(section
                .error("mobile", "fixed charges have no drift or temperature; leave those out"));
        }
        let sum: f64 = components.iter().map(|component| component.fraction).sum();
        components.iter_mut().for_each(|component| component.fraction /= sum);
        let counts = shares(count, components.iter().map(|component| component.fraction));
        if let Some(number) = counts.iter().position(|&own| own == 0 && count > 0 && file.is_none())
        {
            let why =
                format!("{count} leaves component {} without a particle; give more", number + 1);
            return Err(section.error("count", why));
        }
        let density_origin = section.origin("density");
        Ok(Species {
            name_in_files: String::new(),
            name,
            charge,
            mass,
            states_charge: section.has("charge"),
            states_mass: section.has("mass"),
            count,
            density,
            density_origin,
            total,
            positions_from,
            file,
            is_mobile,
            components,
        })
    }
}

/// Whole numbers in these proportions, which add up to `all`.
pub(crate) fn shares(all: u64, proportions: impl Iterator<Item = f64> + Clone) -> Vec<u64> {
    let sum = proportions.clone().sum::<f64>();
    let mut so_far = 0.0;
    let mut given = 0;
    let share = |proportion| {
        so_far += proportion;
        let end = (all as f64 * (so_far / sum)).round() as u64;
        end - std::mem::replace(&mut given, end)
    };
    proportions.map(share).collect()
}
