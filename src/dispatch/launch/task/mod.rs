//! Tasks on the host: closures that run on a device's threads once what they need is there.

mod builder;
mod future;
mod order;
mod scheduler;

use std::fmt;
use std::sync::Arc;

pub use self::builder::TaskBuilder;
pub use self::future::{Dependencies, TaskFuture};
use self::scheduler::Scheduler;
use crate::dispatch::memory::device::Device;
use crate::error::Result;

/// Runs `body`, which spawns tasks on the host threads of `device`, and waits for all of them.
///
/// Tasks may borrow what outlives the scope, spawn and wait for other tasks, and launch kernels,
/// which run on `device` unless they say otherwise. A scope inside another one on the same threads
/// runs its tasks on the thread that opened it.
///
/// ```
/// use halofield::{Device, task_scope};
///
/// let numbers = [1, 2, 3, 4];
/// let total = task_scope(&Device::cpu(2)?, |tasks| {
///     let low = tasks.spawn(|_| Ok(numbers[0] + numbers[1]));
///     let high = tasks.spawn(|_| Ok(numbers[2] + numbers[3]));
///     tasks.after((low, high)).spawn(|_, (low, high)| Ok(low + high)).wait()
/// })?;
/// assert_eq!(total, 10);
/// # Ok::<(), halofield::Error>(())
/// ```
///
/// # Errors
/// That of `body`, else the error or panic of the earliest spawned task that failed without
/// anything waiting for it or depending on it.
///
/// # Panics
/// If `body` does, once the tasks have ended.
pub fn task_scope<'env, R: Send>(
    device: &Device,
    body: impl FnOnce(&Tasks<'env>) -> Result<R> + Send,
) -> Result<R> {
    device.enter(|| Tasks(Arc::new(Scheduler::new(device))).run_scope(body))
}

/// Spawns the tasks of a [`task_scope`]. They may borrow what lives for `'env`.
pub struct Tasks<'env>(Arc<Scheduler<'env>>);

impl<'env> Tasks<'env> {
    /// Spawns a task of priority 0 that depends on nothing.
    pub fn spawn<T: Send + 'env>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'env,
    ) -> TaskFuture<'env, T> {
        self.after(()).spawn(|tasks, ()| work(tasks))
    }

    /// Describes a task that starts after `dependencies` and gets their values; `()` is none. If
    /// one of them fails, the task does not run, and has that error.
    pub fn after<D: Dependencies<'env>>(&self, dependencies: D) -> TaskBuilder<'_, 'env, D> {
        TaskBuilder { tasks: self, dependencies, priority: 0 }
    }

    /// A future of the values of all `futures`, or of the first of their errors.
    pub fn when_all<D: Dependencies<'env>>(&self, futures: D) -> TaskFuture<'env, D::Values> {
        // It must not hold up a dependent of high priority.
        self.after(futures).priority(i32::MAX).spawn(|_, values| Ok(values))
    }
}

impl fmt::Debug for Tasks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tasks({})", self.0.device)
    }
}
