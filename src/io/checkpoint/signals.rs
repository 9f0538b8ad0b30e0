//! Turns the signals that ask a job to stop into an answer that all ranks share.

use std::fmt;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use signal_hook::{consts, flag};

use crate::comm::{Communicator, Contribution, Deferred};
use crate::context::Context;
use crate::error::{Result, error, lock};

/// A signal that asks a job to stop. It prints as its name, such as `SIGTERM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StopSignal {
    /// SIGTERM, which schedulers and `kill` send.
    Terminate,
    /// SIGINT, which Ctrl-C sends.
    Interrupt,
    /// SIGUSR1, which a scheduler can be told to send some time before the end. MPICH reserves it.
    User1,
    /// SIGUSR2, for the same use under any MPI.
    User2,
}

const SIGNALS: &[(StopSignal, i32)] = &[
    (StopSignal::Terminate, consts::SIGTERM),
    (StopSignal::Interrupt, consts::SIGINT),
    #[cfg(unix)]
    (StopSignal::User1, consts::SIGUSR1),
    #[cfg(unix)]
    (StopSignal::User2, consts::SIGUSR2),
];

/// After every place in [`SIGNALS`].
const NO_SIGNAL: usize = usize::MAX;

impl fmt::Display for StopSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terminate => "SIGTERM",
            Self::Interrupt => "SIGINT",
            Self::User1 => "SIGUSR1",
            Self::User2 => "SIGUSR2",
        })
    }
}

/// Notes SIGTERM, SIGINT, SIGUSR1 and SIGUSR2 on any rank, so that all can stop at the same step.
///
/// ```
/// use halofield::io::StopSignals;
///
/// halofield::run(|context| {
///     let signals = StopSignals::install(context)?;
///     for step in 1..=10 {
///         if let Some(signal) = signals.received()? {
///             println!("{signal} at step {step}: time for a checkpoint");
///             break;
///         }
///     }
///     Ok(())
/// });
/// ```
pub struct StopSignals {
    communicator: Communicator,
    /// The place in [`SIGNALS`] of the last that came to this process.
    last: Arc<AtomicUsize>,
    /// The question that the last call of `noticed` has left.
    asked: Mutex<Option<Deferred>>,
}

impl fmt::Debug for StopSignals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StopSignals").finish_non_exhaustive()
    }
}

impl StopSignals {
    /// Keeps these signals from ending the process, for the rest of its life. A second SIGINT still
    /// ends it at once. Collective.
    ///
    /// # Errors
    /// On all ranks, if the system refuses a handler.
    pub fn install(context: &Context) -> Result<Self> {
        // Once, since ranks may be threads, and each would count a SIGINT again.
        static LAST: OnceLock<io::Result<Arc<AtomicUsize>>> = OnceLock::new();
        let last = LAST.get_or_init(register).as_ref();
        let last = last.map_err(|cause| error!(Unsupported, "cannot handle signals: {cause}"));
        let communicator = context.communicator().clone();
        Ok(Self {
            last: Arc::clone(communicator.agree(last)?),
            communicator,
            asked: Mutex::default(),
        })
    }

    /// The signal that has come to any rank's process by now, or one of them if several have.
    /// Collective: it reduces one word, and does not wait for the device. A signal is never forgotten.
    ///
    /// # Errors
    /// If another rank has failed.
    pub fn received(&self) -> Result<Option<StopSignal>> {
        let _call = self.communicator.begin(&|call| _ = call.say("StopSignals::received"));
        let place = self.communicator.all_reduce(self.last.load(Ordering::Relaxed), usize::min)?;
        Ok(SIGNALS.get(place).map(|&(signal, _)| signal))
    }

    /// Like [`received`](Self::received), but if a loop over particles has run since the last call, the
    /// answer is of that time, and costs no message. Collective.
    ///
    /// # Errors
    /// If another rank has failed.
    pub fn noticed(&self) -> Result<Option<StopSignal>> {
        let _call = self.communicator.begin(&|call| _ = call.say("StopSignals::noticed"));
        let ask = || self.communicator.defer(Box::new(Last(Arc::clone(&self.last))));
        let mut asked = lock(&self.asked);
        let place = asked.take().unwrap_or_else(ask).finish()?[0];
        *asked = Some(ask());
        Ok(SIGNALS.get(usize::from(place)).map(|&(signal, _)| signal))
    }
}

struct Last(Arc<AtomicUsize>);

impl Contribution for Last {
    fn value(&self) -> Result<Vec<u8>> {
        Ok(vec![self.0.load(Ordering::Relaxed).try_into().unwrap_or(u8::MAX)])
    }

    fn join(&self, left: &[u8], right: &[u8]) -> Vec<u8> {
        left.min(right).to_vec()
    }
}

fn register() -> io::Result<Arc<AtomicUsize>> {
    // Actions run in this order, so the first SIGINT arms what the second one meets.
    let was_interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(consts::SIGINT, Arc::clone(&was_interrupted))?;
    flag::register(consts::SIGINT, was_interrupted)?;
    let last = Arc::new(AtomicUsize::new(NO_SIGNAL));
    for (place, &(_, number)) in SIGNALS.iter().enumerate() {
        flag::register_usize(number, Arc::clone(&last), place)?;
    }
    Ok(last)
}

/// With a handler for SIGXFSZ, a write past `ulimit -f` fails as one to a full disk does.
pub(super) fn survive_file_size_limit() {
    #[cfg(unix)]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        // Without the handler such a write kills the process, which harms no checkpoint.
        ONCE.call_once(|| drop(flag::register(consts::SIGXFSZ, Arc::new(AtomicBool::new(false)))));
    }
}
