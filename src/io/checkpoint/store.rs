//! A folder of checkpoints.

use std::path::Path;
use std::sync::Mutex;

use super::folder::Folder;
use super::read::Checkpoint;
use super::write::PendingCheckpoint;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result, bail, error, lock};

/// The folder in which a run keeps its last two checkpoints.
///
/// A checkpoint holds fields, particles and your own state, each under a name. It loads on any
/// number of ranks and on any device, with the same bits. All ranks must share the folder, and only
/// one job may use it at a time.
///
/// ```
/// use halofield::io::Checkpoints;
/// use halofield::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// Job::new().ranks(3).try_run(|context| {
///     let u = Field::from_fn(&Layout::builder([6, 4]).build(context)?, |i| i[0] * i[1])?;
///     let mut new = Checkpoints::open(context, &folder)?.create(20)?;
///     new.field("u", &u)?;
///     new.state("settings", b"dt = 0.1")?;
///     new.commit()
/// })?;
///
/// Job::new().ranks(2).try_run(|context| {
///     let mut u = Field::<i64, 2>::zeros(&Layout::builder([6, 4]).build(context)?)?;
///     let found = Checkpoints::open(context, &folder)?.newest()?.expect("one was committed");
///     found.read_field("u", &mut u)?;
///     assert_eq!((found.step(), u.max()?), (20, 15));
///     assert_eq!(found.state("settings")?, b"dt = 0.1");
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Debug)]
pub struct Checkpoints {
    context: Context,
    folder: Folder,
    /// The steps of those that are newer than the newest whole one. `None` before any search.
    damaged: Mutex<Option<Vec<u64>>>,
}

impl Checkpoints {
    /// Makes `folder` unless it is there, and removes what a killed writer has left of an
    /// unfinished checkpoint. Collective.
    ///
    /// # Errors
    /// On all ranks, if the folder cannot be made or listed.
    pub fn open(context: &Context, folder: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder(folder.as_ref().to_owned());
        on_rank_0(context, || folder.prepare())?;
        Ok(Self { context: context.clone(), folder, damaged: Mutex::new(None) })
    }

    /// The steps that have a checkpoint, whole or not, in ascending order. Collective.
    ///
    /// # Errors
    /// On all ranks, if the folder cannot be listed.
    pub fn steps(&self) -> Result<Vec<u64>> {
        let steps = on_rank_0(&self.context, || self.folder.steps())?;
        self.context.communicator().broadcast(0, steps)
    }

    /// The whole checkpoint with the highest step, or `None` if the folder has no checkpoint.
    /// Collective. The ranks check every byte of it, and change nothing in the folder.
    ///
    /// Damaged ones are [passed over](Checkpoint::passed_over), which you should tell the user.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](ErrorKind::InvalidInput) if there are checkpoints
    /// and all are damaged; [`Unsupported`](ErrorKind::Unsupported) at one of a later format
    /// version; and [`Io`](ErrorKind::Io) at one that the system refuses to read, since that may be whole.
    pub fn newest(&self) -> Result<Option<Checkpoint>> {
        match self.search()? {
            (Some(found), damage) => Ok(Some(found.after_passing_over(damage))),
            (None, damage) if damage.is_empty() => Ok(None),
            (None, damage) => {
                let damage = Vec::from_iter(damage.iter().map(Error::to_string)).join("; ");
                bail!(InvalidInput, "no checkpoint is whole: {damage}; restore one, or start anew")
            }
        }
    }

    /// Starts the checkpoint of `step`, which will replace any of the same step. Collective.
    ///
    /// Damaged checkpoints that are newer than the last whole one first get `.damaged` added to
    /// their names, so that they never count among the last two. From here on, a limit on the size of
    /// the process's files gives an error, and no longer kills it by SIGXFSZ.
    ///
    /// # Errors
    /// The same on all ranks: if they gave different steps; if the folder has a whole checkpoint of
    /// a later step, which would hide this one; if it is closed to writing or not shared by the
    /// ranks; or as for [`newest`](Self::newest), except that all may be damaged.
    pub fn create(&self, step: u64) -> Result<PendingCheckpoint> {
        let ranks = self.context.communicator();
        ranks.agree_on(format_args!("creates the checkpoint of step {step}"), Ok(()))?;
        if lock(&self.damaged).is_none() {
            self.search()?;
        }
        let damaged = lock(&self.damaged).clone().unwrap_or_default();
        on_rank_0(&self.context, || {
            damaged.iter().try_for_each(|&step| self.folder.set_aside(step))
        })?;
        *lock(&self.damaged) = Some(Vec::new());
        if let Some(later) = self.steps()?.pop().filter(|&last| last > step) {
            bail!(
                InvalidInput,
                "a checkpoint of step {step} would be hidden by {}; go on from that one, remove \
                 it, or choose another folder",
                self.folder.path_of(later).display()
            );
        }
        PendingCheckpoint::create(&self.context, self.folder.clone(), step)
    }

    /// Removes all checkpoints, also those that were set aside as damaged, and no other file.
    /// Collective.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io) on all ranks if the system refuses.
    pub fn clear(&self) -> Result<()> {
        *lock(&self.damaged) = None;
        on_rank_0(&self.context, || self.folder.clear())
    }

    /// The newest whole checkpoint, and what is wrong with each newer one.
    fn search(&self) -> Result<(Option<Checkpoint>, Vec<Error>)> {
        let (mut found, mut damaged, mut damage) = (None, Vec::new(), Vec::new());
        for step in self.steps()?.into_iter().rev() {
            match self.open_step(step) {
                Ok(checkpoint) => {
                    found = Some(checkpoint);
                    break;
                }
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    damaged.push(step);
                    damage.push(error);
                }
                Err(error) => return Err(error),
            }
        }
        *lock(&self.damaged) = Some(damaged);
        Ok((found, damage))
    }

    fn open_step(&self, step: u64) -> Result<Checkpoint> {
        let path = self.folder.path_of(step);
        let found = Checkpoint::open(&self.context, &path)?;
        let (path, held) = (path.display(), found.step());
        let misnamed = || error!(InvalidInput, "{path} is misnamed: it holds step {held}");
        (held == step).then_some(found).ok_or_else(misnamed)
    }
}

/// Gives all ranks the error of what rank 0 does, and the others a default value. Collective.
pub(super) fn on_rank_0<T: Default>(
    context: &Context,
    action: impl FnOnce() -> Result<T>,
) -> Result<T> {
    context.communicator().agree(if context.rank() == 0 { action() } else { Ok(T::default()) })
}
