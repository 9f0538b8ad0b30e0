//! A task that is about to be spawned.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Tasks;
use super::future::{Dependencies, TaskFuture};
use crate::dispatch::capture::team::Team;
use crate::error::{Error, Result, bail};
use crate::kernel::value::Element;
use crate::layout::Index;

/// A task's dependencies and priority, from [`Tasks::after`].
#[derive(Debug)]
#[must_use = "nothing runs before `spawn` or `spawn_team`"]
pub struct TaskBuilder<'a, 'env, D> {
    pub(super) tasks: &'a Tasks<'env>,
    pub(super) dependencies: D,
    pub(super) priority: i32,
}

impl<'env, D: Dependencies<'env>> TaskBuilder<'_, 'env, D> {
    /// Among ready tasks the higher priority starts first, and among equals the older. Without this
    /// it is 0. A task that waits lends its thread only to the tasks that it needs.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Spawns a single task, which gets the values of its dependencies.
    pub fn spawn<T: Send + 'env>(
        self,
        work: impl FnOnce(&Tasks<'env>, D::Values) -> Result<T> + Send + 'env,
    ) -> TaskFuture<'env, T> {
        let Self { tasks, dependencies, priority } = self;
        let mut needs = Vec::new();
        dependencies.list(tasks, &mut needs);
        TaskFuture::new(tasks, |promise| {
            let job = move |tasks: &Tasks<'env>| {
                let attempt = AssertUnwindSafe(|| work(tasks, dependencies.values()?));
                let outcome = catch_unwind(attempt);
                promise.keep(outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))))
            };
            tasks.0.add(priority, needs, Box::new(job))
        })
    }

    /// Spawns a task for a [`Team`] of `team_size` threads with `vector_length` lanes each, and
    /// `scratch_length` zeros of its own. As in a kernel on a CPU, a team is a loop on one thread.
    ///
    /// ```
    /// use std::cell::Cell;
    /// use halofield::{Device, Sum, task_scope};
    ///
    /// let squares = task_scope(&Device::serial(), |tasks| {
    ///     let team = tasks.after(()).spawn_team(3, 1, 4, |_, team, scratch: &[Cell<usize>], ()| {
    ///         team.threads(0..4).for_each(|j: usize| scratch[j].set(j * j));
    ///         Ok(team.threads(0..4).reduce(Sum, |j: usize| scratch[j].get()))
    ///     });
    ///     team.wait()
    /// })?;
    /// assert_eq!(squares, 14);
    /// # Ok::<(), halofield::Error>(())
    /// ```
    ///
    /// The task fails if the size or the vector length is 0, or the scratch does not fit in memory.
    pub fn spawn_team<T: Send + 'env, S: Element>(
        self,
        team_size: usize,
        vector_length: usize,
        scratch_length: usize,
        work: impl FnOnce(&Tasks<'env>, &Team, &[Cell<S>], D::Values) -> Result<T> + Send + 'env,
    ) -> TaskFuture<'env, T> {
        self.spawn(move |tasks, values| {
            let team = lone_team(team_size, vector_length)?;
            let Ok(mut scratch) = bytemuck::try_zeroed_slice_box(scratch_length) else {
                bail!(
                    OutOfMemory,
                    "there is no room for a task's scratch of {scratch_length} elements; ask for less"
                );
            };
            work(tasks, &team, Cell::from_mut(&mut *scratch).as_slice_of_cells(), values)
        })
    }
}

fn lone_team(size: usize, vector_length: usize) -> Result<Team> {
    if size == 0 || vector_length == 0 {
        bail!(
            InvalidInput,
            "a team of {size} threads with a vector length of {vector_length} was asked for; both \
             must be at least 1"
        );
    }
    let begin = Index([0]);
    let end = Index([1]);
    let rank = Cell::new(0);
    Ok(Team { begin, end, league_rank: 0, league_size: 1, size, vector_length, rank })
}
