//! Starts the ranks of a job, and ends them all when one fails.

use std::fmt::Display;
use std::io::Write;
use std::str::FromStr;

use super::Context;
use super::node::Node;
use super::profile::Profile;
use crate::comm::{self, Communicator, Launcher, Ranks};
use crate::dispatch::memory::device::{Device, DeviceKind};
use crate::error::{Result, bail, error};

/// Runs `body` on every rank: those of `mpirun` if it started the program, else one.
///
/// An error or a panic on any rank ends the whole job. Its message is printed once, and the status
/// is 2 for bad input and 1 otherwise. [`Job`] has the settings, and a way to get the error back.
///
/// ```
/// use halofield::prelude::*;
///
/// halofield::run(|context| {
///     let layout = Layout::builder([8, 4]).build(context)?;
///     let u = Field::from_fn(&layout, |i| i[0] * i[1])?;
///     assert_eq!(u.max()?, 21);
///     Ok(())
/// });
/// ```
pub fn run(body: impl Fn(&Context) -> Result<()> + Sync) {
    Job::new().run(body);
}

/// The settings of a job. Each that is not set comes from the environment.
///
/// | Setting | Variable | Default |
/// |---|---|---|
/// | [`device`](Self::device) | `HALOFIELD_DEVICE` | `cpu` |
/// | [`threads`](Self::threads) | `HALOFIELD_THREADS` | this rank's share of the node's cores |
/// | [`ranks`](Self::ranks) | `HALOFIELD_RANKS` | those of `mpirun`, else 1 |
/// | [`independent`](Self::independent) | `HALOFIELD_INDEPENDENT`, 1 or 0 | 0 |
/// | The GPU of a node's first rank | `HALOFIELD_FIRST_GPU` | 0 |
/// | A GPU's messages go through the host even where they need not | `HALOFIELD_STAGE_MESSAGES`, 1 or 0 | 0 |
///
/// Under `mpirun`, start the first job on the main thread, where MPI is finalised at the exit.
///
/// Threads as ranks let `cargo test` run distributed code:
///
/// ```
/// use halofield::prelude::*;
///
/// let cells = Job::new().ranks(3).try_run(|context| {
///     Ok(Layout::builder([10]).build(context)?.owned().len())
/// })?;
/// assert_eq!(cells.iter().sum::<usize>(), 10);
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Job {
    device: Option<DeviceKind>,
    threads: Option<usize>,
    ranks: Option<usize>,
    is_independent: Option<bool>,
}

impl Job {
    /// A job with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the back end. Ranks on one node take its GPUs in turn.
    pub fn device(self, device: DeviceKind) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Sets the threads of each rank.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Runs this many ranks as threads of this process. Under `mpirun` the ranks are MPI's.
    pub fn ranks(self, ranks: usize) -> Self {
        Self { ranks: Some(ranks), ..self }
    }

    /// Makes each process of `mpirun` or `srun` a job of its own, which does not start MPI.
    pub fn independent(self, is_independent: bool) -> Self {
        Self { is_independent: Some(is_independent), ..self }
    }

    /// The number that `mpirun` or `srun` gave this process, or 0 without them. It does not start
    /// MPI. By it, [independent](Self::independent) jobs can choose their inputs.
    pub fn process_number() -> usize {
        Launcher::process_number().unwrap_or(0)
    }

    /// Runs `body` on every rank, and ends the process if one fails, as [`run`] does.
    pub fn run(&self, body: impl Fn(&Context) -> Result<()> + Sync) {
        match self.prepare() {
            Ok(ranks) => comm::launch_or_exit(ranks, &|all| self.on_rank(all, &body)),
            Err(error) => comm::launch_or_exit(Ranks::default(), &|_| Err(error.clone())),
        }
    }

    /// Runs `body` on every rank, and returns the results of this process's ranks in order.
    ///
    /// # Errors
    /// The first error or panic of a rank. Under `mpirun` a failure that the other ranks do not
    /// share ends the process instead, since they could be left waiting.
    pub fn try_run<R: Send>(&self, body: impl Fn(&Context) -> Result<R> + Sync) -> Result<Vec<R>> {
        comm::launch(self.prepare()?, &|all| self.on_rank(all, &body))
    }

    /// Gives the ranks that are wanted.
    fn prepare(&self) -> Result<Ranks> {
        let is_independent = switch(self.is_independent, "HALOFIELD_INDEPENDENT")?;
        // Open MPI 5 moves a card's memory directly only if it finds that card's context at its start.
        if let Some(number) =
            Launcher::number_on_node().filter(|_| cfg!(feature = "mpi") && !is_independent)
            && let (Ok(kind), Ok(first)) = (self.kind(), first_gpu())
        {
            Device::enter_cuda(kind, first + number);
        }
        Ok(Ranks { threads: setting(self.ranks, "HALOFIELD_RANKS")?, is_independent })
    }

    fn on_rank<R: Send>(
        &self,
        all: Communicator,
        body: &(dyn Fn(&Context) -> Result<R> + Sync),
    ) -> Result<R> {
        let mut context = self.context(all)?;
        let profile = Profile::start(&context.communicator)?;
        context.device.recorder = profile.as_ref().map(Profile::recorder);
        context.communicator.note_threads();
        let work = || {
            let result = body(&context)?;
            // A kernel's fault must not go unseen because nothing was read after it.
            context.device.fence()?;
            profile.map_or(Ok(()), Profile::finish)?;
            Ok(result)
        };
        // A program that has started MPI itself may have allowed only its own thread to call it.
        match context.device.enter(|| context.communicator.is_usable_on_this_thread()) {
            true => context.device.enter(work),
            false => context.device.as_current(work),
        }
    }

    fn context(&self, communicator: Communicator) -> Result<Context> {
        let node = Node::survey(&communicator)?;
        let device = communicator.agree(self.open_device(&node))?;
        for warning in device.warnings().iter().filter(|_| communicator.rank() == 0) {
            let _ = writeln!(std::io::stderr(), "warning: {warning}");
        }
        Context::on_node(communicator, device, node)
    }

    fn open_device(&self, node: &Node) -> Result<Device> {
        let threads = setting(self.threads, "HALOFIELD_THREADS")?.unwrap_or(node.cores);
        Device::of_kind(self.kind()?, threads, &|| Ok(first_gpu()? + node.position()))
    }

    fn kind(&self) -> Result<DeviceKind> {
        Ok(setting(self.device, "HALOFIELD_DEVICE")?.unwrap_or(DeviceKind::Cpu))
    }
}

fn first_gpu() -> Result<usize> {
    Ok(setting::<u16>(None, "HALOFIELD_FIRST_GPU")?.unwrap_or(0).into())
}

/// The `given` value, else that of an environment variable that is not blank.
pub(super) fn setting<T: FromStr<Err: Display>>(
    given: Option<T>,
    variable: &str,
) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(variable).filter(|_| given.is_none()) else {
        return Ok(given);
    };
    let Some(text) = text.to_str().map(str::trim) else {
        bail!(InvalidInput, "{variable} is not text")
    };
    let value = (!text.is_empty()).then(|| text.parse()).transpose();
    value.map_err(|cause| error!(InvalidInput, "{variable}={text}: {cause}"))
}

/// The same for a variable that is 1 or 0, which it is unless it is set.
pub(super) fn switch(given: Option<bool>, variable: &str) -> Result<bool> {
    match setting(given.map(|given| u8::from(given).to_string()), variable)?.as_deref() {
        None | Some("0") => Ok(false),
        Some("1") => Ok(true),
        Some(other) => bail!(InvalidInput, "{variable}={other}: give 1 or 0"),
    }
}
