//! The threads of a device.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Result, bail, error};

const MOST_THREADS: usize = 4096;

/// A job's own code runs on one of these threads, so they get the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// A few times what it takes to wake 16 threads in a virtual machine.
const LONGEST_SPIN: Duration = Duration::from_millis(2);

#[derive(Clone)]
pub(crate) enum Threads {
    Caller,
    Pool(Arc<ThreadPool>),
    /// The rayon pool that the caller is in, else the global one.
    Ambient,
}

impl Threads {
    pub(crate) fn pool(threads: usize) -> Result<Self> {
        if !(1..=MOST_THREADS).contains(&threads) {
            bail!(
                InvalidInput,
                "{threads} threads were asked for; choose from 1 to {MOST_THREADS}"
            );
        }
        let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        let pool = builder.thread_name(|number| format!("halofield-{number}")).build();
        let pool =
            pool.map_err(|cause| error!(Other, "cannot start {threads} threads: {cause}"))?;
        Ok(Self::Pool(Arc::new(pool)))
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Caller => 1,
            Self::Pool(pool) => pool.current_num_threads(),
            Self::Ambient => rayon::current_num_threads(),
        }
    }

    /// Calls `work(thread, threads)` on every thread. A number always means the same thread, so a
    /// static share of an array stays near the core that touched it first.
    pub(crate) fn on_each(&self, work: &(dyn Fn(usize, usize) + Sync)) {
        let finished = AtomicUsize::new(0);
        let share = |context: rayon::BroadcastContext| {
            work(context.index(), context.num_threads());
            spin_until_all_finish(&finished, context.num_threads());
        };
        match self {
            _ if self.count() == 1 => work(0, 1),
            Self::Pool(pool) => drop(pool.broadcast(share)),
            _ => drop(rayon::broadcast(share)),
        }
    }

    /// Like [`Self::on_each`], but on the caller alone unless the work is `large`.
    pub(crate) fn on_each_if(&self, large: bool, work: &(dyn Fn(usize, usize) + Sync)) {
        if large { self.on_each(work) } else { work(0, 1) }
    }

    pub(crate) fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self {
            Self::Pool(pool) => pool.install(work),
            _ => work(),
        }
    }
}

/// A thread that returned to rayon early would fall asleep, and the next launch would have to wake
/// each in turn. Those that return together are still looking for work when it comes.
fn spin_until_all_finish(finished: &AtomicUsize, threads: usize) {
    finished.fetch_add(1, Ordering::Relaxed);
    let start = Instant::now();
    while finished.load(Ordering::Relaxed) < threads && start.elapsed() < LONGEST_SPIN {
        std::thread::yield_now();
    }
}

/// A pointer that threads may share because they use different elements.
#[derive(Clone, Copy)]
pub(crate) struct Shared<T>(pub(crate) *mut T);

// SAFETY: following the pointer is unsafe, and each use says why it does not race.
unsafe impl<T: Send> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    /// A method, so that a closure captures the wrapper and not the pointer.
    pub(crate) fn get(&self) -> *mut T {
        self.0
    }
}
