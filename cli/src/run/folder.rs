//! The folder of a run. Rank 0 alone changes it, and removes only what a run writes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use halofield::io::Checkpoints;
use halofield::{Context, Result};

use super::Arguments;
use super::tables::Tables;
use crate::{bad_input, summary};
use halofield_simulation::deck::{Deck, FIRST_LINE, Method};

pub(super) const DECK: &str = "deck.toml";
pub(super) const ENERGY: &str = "energy.csv";
pub(super) const SPECIES: &str = "species.csv";
pub(super) const SPECIES_PLOT: &str = "species.svg";
pub(super) const SUMMARY: &str = "summary.json";
pub(super) const ENERGY_PLOT: &str = "energy.svg";
pub(super) const PHASE_SPACE_PLOT: &str = "phase-space.svg";
pub(super) const FIELDS_PLOT: &str = "fields.svg";
pub(super) const FILES: [&str; 8] =
    [ENERGY, SPECIES, DECK, SUMMARY, ENERGY_PLOT, SPECIES_PLOT, PHASE_SPACE_PLOT, FIELDS_PLOT];

pub(super) const OPENPMD: &str = "openpmd";
pub(super) const VTK: &str = "vtk";
const CHECKPOINTS: &str = "checkpoints";

/// What the name of every file of a dump starts with.
pub(super) const DUMP: &str = "dump";

pub(super) struct Folder<'a> {
    context: &'a Context,
    path: &'a Path,
    has_light: bool,
}

impl<'a> Folder<'a> {
    pub(super) fn of(context: &'a Context, deck: &'a Deck) -> Self {
        Self { context, path: &deck.output.folder, has_light: deck.solver.method == Method::Yee }
    }

    pub(super) fn path(&self) -> &Path {
        self.path
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Collective, as are all that follow.
    pub(super) fn holds_a_run(&self) -> Result<bool> {
        let names = FILES.into_iter().chain([CHECKPOINTS]);
        self.tell(|| names.into_iter().any(|name| self.has(name)) || !self.dumps().is_empty())
    }

    /// Refuses a new run that would replace what the user has not given up, or its own input.
    pub(super) fn check_free(&self, deck: &Deck, flags: &Arguments) -> Result<()> {
        let folder = self.path.display();
        if self.tell(|| self.path.exists() && !self.path.is_dir())? {
            return Err(bad_input(format_args!("{folder} is not a folder; give another --out")));
        }
        if !flags.overwrite && self.holds_a_run()? {
            return Err(bad_input(format_args!(
                "{folder} holds a run; add --restart to go on with it or --overwrite to replace \
                 it, or give another --out"
            )));
        }
        let files = deck.species.iter().filter_map(|species| species.file.as_deref());
        files.chain([&*flags.deck]).try_for_each(|input| self.check_spared(input))
    }

    pub(super) fn check_spared(&self, input: &Path) -> Result<()> {
        let is_lost = || {
            let mut replaced = FILES.map(|name| self.file(name)).into_iter().chain(self.dumps());
            let is_input = |own: PathBuf| {
                own.canonicalize()
                    .is_ok_and(|own| input.canonicalize().is_ok_and(|input| own == input))
            };
            let is_our_deck = || {
                input.ends_with(DECK)
                    && fs::read(input).is_ok_and(|text| text.starts_with(FIRST_LINE.as_bytes()))
            };
            replaced.any(is_input) && !is_our_deck()
        };
        match self.tell(is_lost)? {
            true => Err(bad_input(format_args!(
                "the run would replace its own input {}; copy that elsewhere, or give another --out",
                input.display()
            ))),
            false => Ok(()),
        }
    }

    /// Makes the folder, and keeps other runs out of it for as long as rank 0 has the result.
    pub(super) fn lock(&self) -> Result<Option<Tables>> {
        self.on_rank_0(|| {
            fs::create_dir_all(self.path).map_err(|cause| self.refusal("make", cause))?;
            Tables::open(self.path, self.has_light)
        })
    }

    pub(super) fn checkpoints(&self) -> Result<Checkpoints> {
        Checkpoints::open(self.context, self.file(CHECKPOINTS))
    }

    pub(super) fn has_checkpoints(&self) -> Result<bool> {
        self.tell(|| self.file(CHECKPOINTS).is_dir())
    }

    /// What a run has left here. The checkpoints come first, so that once anything else has gone,
    /// no restart can take them for a new run's. It does not communicate.
    pub(super) fn files_of_the_run(&self) -> Vec<PathBuf> {
        let is_a_checkpoint = |name: &str| {
            let name = name.strip_suffix(".damaged").unwrap_or(name);
            let step = name.strip_prefix("step-").and_then(|name| name.strip_suffix(".checkpoint"));
            step.is_some_and(|step| step.len() >= 10 && step.parse::<u64>().is_ok())
        };
        let mut files = self.list(&[CHECKPOINTS], is_a_checkpoint);
        files.extend(FILES.into_iter().filter(|name| self.has(name)).map(|name| self.file(name)));
        files.extend(self.dumps());
        files
    }

    /// A run that was refused at the last moment leaves an empty file, which was its lock.
    fn has(&self, name: &str) -> bool {
        self.file(name).symlink_metadata().is_ok_and(|own| !own.is_file() || own.len() > 0)
    }

    pub(super) fn remove_all(&self, is_wanted: fn(&str) -> bool) -> Result<()> {
        self.remove(|| self.list(&["", CHECKPOINTS, OPENPMD, VTK], is_wanted))
    }

    pub(super) fn remove_empty_folders(&self) -> Result<()> {
        let remove = |name| fs::remove_dir(self.file(name)).is_ok();
        self.on_rank_0(|| Ok([CHECKPOINTS, OPENPMD, VTK].map(remove))).map(drop)
    }

    /// Removes what a run writes at its end, which would not be of the run that goes on.
    pub(super) fn clear_results(&self) -> Result<()> {
        self.remove(|| {
            [SUMMARY, ENERGY_PLOT, SPECIES_PLOT, PHASE_SPACE_PLOT, FIELDS_PLOT]
                .map(|name| self.file(name))
                .into()
        })
    }

    /// Whether `path` is in one of the folders within.
    pub(super) fn encloses(&self, path: &Path) -> Result<bool> {
        let own = || [CHECKPOINTS, OPENPMD, VTK].map(|name| self.file(name).canonicalize().ok());
        let parent = || std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
        self.tell(|| parent().is_some() && own().contains(&parent()))
    }

    /// Removes the unfinished files of a run that was killed.
    pub(super) fn sweep(&self) -> Result<()> {
        self.remove_all(|name| name.starts_with(".halofield-") && name.ends_with(".partial"))
    }

    /// Writes rank 0's `text`, whole or not at all.
    pub(super) fn write(&self, name: &str, text: &str) -> Result<()> {
        summary::write_text(self.context, &self.file(name), text)
    }

    fn dumps(&self) -> Vec<PathBuf> {
        /// `dump_ions` for `dump_ions_000012.vtp`.
        fn series_of<'a>(name: &'a str, extension: &str) -> Option<&'a str> {
            let (series, step) = name.strip_suffix(extension)?.rsplit_once('_')?;
            let is_a_step = step.len() >= 6 && step.bytes().all(|byte| byte.is_ascii_digit());
            (is_a_step && series.split('_').next() == Some(DUMP)).then_some(series)
        }
        let mut files = self.list(&[VTK], |name| series_of(name, ".vtp").is_some());
        let of_species =
            files.iter().filter_map(|path| series_of(path.file_name()?.to_str()?, ".vtp"));
        let mut indexes: BTreeSet<_> =
            of_species.chain([DUMP]).map(|series| format!("{series}.pvd")).collect();
        indexes.insert(format!("{DUMP}.pmd"));
        let is_of_fields =
            |name: &str| [".h5", ".vti"].iter().any(|kind| series_of(name, kind) == Some(DUMP));
        files.extend(
            self.list(&[OPENPMD, VTK], |name| is_of_fields(name) || indexes.contains(name)),
        );
        files
    }

    fn list(&self, folders: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let entries =
            folders.iter().flat_map(|name| fs::read_dir(self.file(name))).flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted))
            .map(|entry| entry.path())
            .collect()
    }

    fn remove(&self, paths: impl FnOnce() -> Vec<PathBuf>) -> Result<()> {
        let remove = |path: &PathBuf| match fs::remove_file(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(self.refusal("clear", cause))
            }
            _ => Ok(()),
        };
        self.on_rank_0(|| paths().iter().try_for_each(remove)).map(drop)
    }

    pub(super) fn refusal(&self, verb: &str, cause: io::Error) -> halofield::Error {
        bad_input(format_args!(
            "cannot {verb} the folder {}: {cause}; give another --out",
            self.path.display()
        ))
    }

    pub(super) fn on_rank_0<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        self.context.communicator().agree((self.context.rank() == 0).then(work).transpose())
    }

    /// Rank 0's answer.
    fn tell(&self, ask: impl FnOnce() -> bool) -> Result<bool> {
        let own = u8::from(self.context.rank() == 0 && ask());
        Ok(self.context.communicator().all_reduce(own, u8::max)? == 1)
    }
}
