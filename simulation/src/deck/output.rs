//! What a run writes, and what it is compared with.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use halofield::Result;
use toml_edit::Value;

use super::section::Section;
use super::{Domain, keys, value};
use crate::deck::Overrides;
use crate::expression::Scope;

/// Moments take as long as a step in a plain plasma, so with more particles than this they are not taken in each.
const FEW_PARTICLES: u64 = 1 << 18;

/// What `halofield run` writes.
pub struct Output {
    /// Where it goes.
    pub folder: PathBuf,
    /// The wavelengths that fit along each axis, of the mode that is followed.
    pub mode: Vec<f64>,
    /// What that is a mode of.
    pub mode_field: ModeField,
    /// The steps between two dumps, or 0 for none.
    pub dump_every: u64,
    /// The steps between two checkpoints, or 0 for none.
    pub checkpoint_every: u64,
    /// The steps between two takings of the species' moments, or 0 for none.
    pub moments_every: u64,
    /// Those of a dump.
    pub formats: Vec<Format>,
}

/// The field whose mode is followed: E along the wave vector, or in an electromagnetic run a component of E or of cB.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum ModeField {
    Longitudinal,
    Ex,
    Ey,
    Ez,
    Bx,
    By,
    Bz,
}

/// The format of a dump.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Format {
    Openpmd,
    Vtk,
}

/// What a run is compared with.
pub struct Theory {
    /// Of the mode that is followed.
    pub growth_rate: Option<f64>,
    /// Of that mode.
    pub frequency: Option<f64>,
    /// The times between which the mode is fitted.
    pub fit: Option<[f64; 2]>,
    /// Of a particle in the external fields alone.
    pub orbit_frequencies: Vec<f64>,
    /// The greatest field along a window, in its rear half at the end.
    pub wake: Option<f64>,
    /// How far the first species flies until its size has doubled.
    pub doubling_distance: Option<f64>,
}

pub(super) fn output(
    top: &Section,
    name: &str,
    overrides: &Overrides,
    scope: &Scope,
    (domain, particles): (&Domain, u64),
    is_yee: bool,
) -> Result<Output> {
    let section = top.table("output", "output")?.with_keys(keys::OUTPUT)?;
    let section = section
        .flag(
            "folder",
            "--out",
            overrides.out.as_ref().map(|out| out.to_string_lossy().into_owned()),
        )
        .flag("dump_every", "--dump-every", overrides.dump_every.map(|steps| steps as i64))
        .flag(
            "checkpoint_every",
            "--checkpoint-every",
            overrides.checkpoint_every.map(|steps| steps as i64),
        );
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    // A deck called `...toml` has the stem `..`.
    let stem = if stem.trim_matches('.').is_empty() { "deck" } else { &stem };
    let folder =
        section.read("folder", &Value::from(format!("out/{stem}")).to_string(), value::text)?;
    let axes = domain.axes();
    let moments_every = if domain.is_open() || particles <= FEW_PARTICLES { "1" } else { "100" };
    let lowest = ["[1]", "[1, 0]", "[1, 0, 0]"][axes - 1];
    Ok(Output {
        folder: overrides.out.clone().unwrap_or_else(|| folder.into()),
        mode: section.read("mode", lowest, |value| {
            match value::exactly(axes, value, |value| scope.number(value))? {
                mode if mode.iter().all(|&waves| waves == 0.0) => {
                    Err("give one that is not 0".into())
                }
                mode => Ok(mode),
            }
        })?,
        mode_field: match is_yee {
            true => section.read("mode_field", "\"longitudinal\"", value::choice)?,
            false => {
                section.refuse_without_yee(&["mode_field"]).map(|()| ModeField::Longitudinal)?
            }
        },
        dump_every: section.read("dump_every", "0", |value| scope.count(value))? as u64,
        formats: section
            .read("formats", r#"["openpmd", "vtk"]"#, |v| value::list(v, value::choice))?,
        checkpoint_every: section.read("checkpoint_every", "0", |value| scope.count(value))? as u64,
        moments_every: section.read("moments_every", moments_every, |value| scope.count(value))?
            as u64,
    })
}

pub(super) fn theory(top: &Section, scope: &Scope) -> Result<Theory> {
    let section = top.table("theory", "theory")?.with_keys(keys::THEORY)?;
    let orbit = |value: &Value| match value::list(value, |value| scope.positive(value))? {
        frequencies if frequencies.len() <= 3 => Ok(frequencies),
        _ => Err("give at most 3".into()),
    };
    Ok(Theory {
        growth_rate: section.optional("growth_rate", |value| scope.number(value))?,
        frequency: section.optional("frequency", |value| scope.positive(value))?,
        fit: section.optional("fit", |v| {
            match value::exactly(2, v, |v| scope.not_negative(v))?[..] {
                [start, end] if start < end => Ok([start, end]),
                _ => Err("give the earlier time first".into()),
            }
        })?,
        wake: section.optional("wake", |value| match top.has("window") {
            true => scope.positive(value),
            false => Err("it is measured in a `[window]`; give one".into()),
        })?,
        doubling_distance: section.optional("doubling_distance", |value| scope.positive(value))?,
        orbit_frequencies: section.optional("orbit_frequencies", orbit)?.unwrap_or_default(),
    })
}
