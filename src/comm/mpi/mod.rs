//! MPI processes as ranks.
//!
//! Every message begins with a short packet on one MPI tag. It holds the envelope, the length and,
//! if they fit, the data. Longer data follow on a tag of their own, straight from the sender's
//! buffer into the receiver's. So MPI never writes data of the wrong length, groups and tags
//! are not bound by MPI's limits, and the news that a rank has ended cannot pass its last message.

mod ending;
mod engine;
mod job;
mod long;
mod other_threads;
mod packet;
mod probe;
mod tags;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::engine::Engine;
pub(super) use self::job::run;
use self::other_threads::OtherThreads;
use self::probe::Watch;
use self::wire::Wire;
use super::backoff::Backoff;
use super::buffer::Buffer;
use super::calls::Wording;
use super::communicator::Communicator;
use super::completion::{Completion, Operation};
use super::envelope::Envelope;
use super::mailbox::Receive;
use super::transport::Transport;
use crate::error::{Result, lock};

impl Communicator {
    /// The ranks of a communicator of a program that starts and finalises MPI itself. This is
    /// collective over that communicator.
    ///
    /// `handle` is what `MPI_Comm_c2f` gives, or a Fortran program's own. That is an integer in
    /// every MPI, and ties the caller to no version of any crate.
    ///
    /// The communicator is duplicated, so the library's messages never meet the caller's, and the
    /// result may be dropped after `MPI_Finalize`. With `MPI_THREAD_SINGLE` or `FUNNELED` only the
    /// thread that started MPI can use it. With `SERIALIZED` any can, but not while another is in
    /// an MPI call of the caller's own.
    ///
    /// A message above 2 KiB begins to move only in a call on the receiving communicator, one split
    /// from it or one of their requests, so wait for requests before blocking in MPI itself. Ending
    /// the job when a rank fails is left to the caller.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for an inter-communicator.
    /// [`Communication`](crate::ErrorKind::Communication) if MPI is not running, does not allow
    /// calls from this thread, or fails.
    ///
    /// # Safety
    ///
    /// If MPI is running, `handle` must name a communicator that lives until this returns.
    ///
    /// ```no_run
    /// use mpi::traits::AsRaw;
    ///
    /// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// // SAFETY: the world lives as long as the universe.
    /// let communicator = unsafe {
    ///     halofield::Communicator::from_mpi(mpi::ffi::RSMPI_Comm_c2f(universe.world().as_raw()))?
    /// };
    /// println!("rank {} of {}", communicator.rank(), communicator.ranks());
    /// # Ok::<(), halofield::Error>(())
    /// ```
    pub unsafe fn from_mpi(handle: i32) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        let wire = unsafe { Wire::duplicate_handle(handle) }?;
        Ok(MpiRank::new(wire).communicator())
    }
}

struct MpiRank {
    engine: Mutex<Engine>,
    /// Whether a long wait looks for a deadlock.
    sends_probes: bool,
}

impl MpiRank {
    fn new(wire: Wire<engine::Errand>) -> Arc<Self> {
        Arc::new(Self { engine: Mutex::new(Engine::new(wire)), sends_probes: true })
    }

    /// For waits that always end, and after which nothing would receive a probe.
    fn without_probes(wire: Wire<engine::Errand>) -> Arc<Self> {
        Arc::new(Self { engine: Mutex::new(Engine::new(wire)), sends_probes: false })
    }

    fn communicator(self: &Arc<Self>) -> Communicator {
        let (rank, size) = lock(&self.engine).place();
        Communicator::whole_job(Arc::<Self>::clone(self), rank, size)
    }

    /// Moves messages until `is_over`. No lock is held between two looks.
    fn progress_until(&self, mut is_over: impl FnMut(&mut Engine) -> Result<bool>) -> Result<()> {
        poll(|| {
            let mut engine = lock(&self.engine);
            engine.progress()?;
            Ok(Poll::of(is_over(&mut engine)?, &engine))
        })
    }
}

enum Poll {
    Over,
    /// MPI may move data only while it is called, so sleeping would slow it down.
    Moving,
    Idle,
}

impl Poll {
    fn of(is_over: bool, engine: &Engine) -> Self {
        match (is_over, engine.is_quiet()) {
            (true, _) => Self::Over,
            (false, true) => Self::Idle,
            (false, false) => Self::Moving,
        }
    }
}

fn poll(mut look: impl FnMut() -> Result<Poll>) -> Result<()> {
    const SPINS: u32 = 20;
    const YIELD_FOR: Duration = Duration::from_millis(20);
    const NAP: Duration = Duration::from_micros(100);
    let mut backoff = Backoff::new(SPINS, YIELD_FOR);
    loop {
        let may_sleep = match look()? {
            Poll::Over => return Ok(()),
            Poll::Moving => false,
            Poll::Idle => true,
        };
        if backoff.pause() && may_sleep {
            std::thread::sleep(NAP);
        }
    }
}

impl Transport for MpiRank {
    fn check_usable(&self) -> Result<()> {
        lock(&self.engine).check_usable()
    }

    fn start_send(
        &self,
        to: usize,
        envelope: Envelope,
        wording: Option<Arc<Wording>>,
        data: Buffer,
        completion: Arc<Completion>,
    ) -> Result<()> {
        lock(&self.engine).start_send(to, envelope, wording, data, completion)
    }

    fn start_receive(&self, receive: Receive) -> Result<()> {
        lock(&self.engine).start_receive(receive)
    }

    fn progress(&self) -> Result<()> {
        lock(&self.engine).progress()
    }

    fn wait(
        &self,
        completion: &Arc<Completion>,
        operation: &Operation,
        describe: &dyn Fn() -> String,
    ) -> Result<()> {
        // Most waits are over by then, and have not read the clock.
        const QUICK_LOOKS: usize = 64;
        let mut looks = 0;
        self.progress_until(|_| {
            looks += 1;
            Ok(completion.is_done() || (looks > QUICK_LOOKS && self.sends_probes))
        })?;
        if completion.is_done() {
            return Ok(());
        }
        let mut watch = Watch::new(completion, operation, describe);
        poll(|| {
            let mut engine = lock(&self.engine);
            engine.progress()?;
            if !completion.is_done() {
                watch.look(&mut engine)?;
            }
            Ok(Poll::of(completion.is_done(), &engine))
        })
    }

    fn wording(&self, from: usize, key: u64) -> Option<Arc<Wording>> {
        lock(&self.engine).mailbox.wording(from, key)
    }

    fn unreceived(&self) -> Vec<Envelope> {
        lock(&self.engine).mailbox.unreceived()
    }

    fn note_threads(&self) {
        lock(&self.engine).threads = OtherThreads::now();
    }

    fn is_mpi(&self) -> bool {
        true
    }

    fn takes_cuda_memory(&self) -> bool {
        wire::is_cuda_aware()
    }

    fn node_name(&self) -> Result<Vec<u8>> {
        wire::processor_name()
    }
}
