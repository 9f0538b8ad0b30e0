//! The value that a task will give, and sets of them.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::Tasks;
use super::order::TaskId;
use crate::error::{Result, lock};

/// The value that a task will give. If that can be cloned, so can this, for several to wait on it.
///
/// Dropping it does not stop the task.
pub struct TaskFuture<'env, T> {
    tasks: Tasks<'env>,
    task: TaskId,
    slot: Arc<Mutex<OutcomeSlot<T>>>,
}

struct OutcomeSlot<T> {
    outcome: Option<Result<T>>,
    /// One for each clone of the future, so that the last to wait gets the value itself.
    copiers: Vec<fn(&T) -> T>,
}

/// The task's end of a future.
pub(super) struct Promise<T>(Arc<Mutex<OutcomeSlot<T>>>);

impl<T> Promise<T> {
    /// Stores the outcome, and gives its error back.
    pub(super) fn keep(self, outcome: Result<T>) -> Result<()> {
        lock(&self.0).outcome.insert(outcome).as_ref().map(drop).map_err(Clone::clone)
    }
}

impl<'env, T> TaskFuture<'env, T> {
    pub(super) fn new(tasks: &Tasks<'env>, spawn: impl FnOnce(Promise<T>) -> TaskId) -> Self {
        let slot = Arc::new(Mutex::new(OutcomeSlot { outcome: None, copiers: Vec::new() }));
        let task = spawn(Promise(Arc::clone(&slot)));
        Self { tasks: Tasks(Arc::clone(&tasks.0)), task, slot }
    }

    /// Whether the task has ended, well or not. This runs nothing, so on one thread it stays false
    /// until something waits.
    pub fn is_done(&self) -> bool {
        lock(&self.slot).outcome.is_some()
    }

    /// Waits for the task, and meanwhile runs it, or those that it needs, on this thread.
    ///
    /// Call it from a task or the scope's body, and not from a kernel or a parallel iterator of
    /// rayon's, which may be running on top of the very task.
    ///
    /// # Errors
    /// If the task or one of its dependencies failed or panicked, or it needs the calling task.
    pub fn wait(self) -> Result<T> {
        self.tasks.wait_for(self.task)?;
        let mut slot = lock(&self.slot);
        let outcome = match slot.copiers.pop() {
            Some(copy) => slot.outcome.as_ref().map(|o| o.as_ref().map(copy).map_err(Clone::clone)),
            None => slot.outcome.take(),
        };
        outcome.expect("a task that has ended has an outcome")
    }
}

impl<T: Clone> Clone for TaskFuture<'_, T> {
    fn clone(&self) -> Self {
        lock(&self.slot).copiers.push(T::clone);
        let tasks = Tasks(Arc::clone(&self.tasks.0));
        Self { tasks, task: self.task, slot: Arc::clone(&self.slot) }
    }
}

impl<T> fmt::Debug for TaskFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskFuture").field("is_done", &self.is_done()).finish()
    }
}

/// What a task can start after: a [`TaskFuture`], or a `Vec` or a tuple of up to four of these.
/// The values come in the same shape.
pub trait Dependencies<'env>: Futures<'env> {}

impl<'env, D: Futures<'env>> Dependencies<'env> for D {}

/// The workings of [`Dependencies`], which users cannot name.
pub trait Futures<'env>: Send + 'env {
    /// What the futures give.
    type Values: Send + 'env;

    /// Adds the tasks that belong to `scope`. Those of other scopes are simply waited for.
    fn list(&self, scope: &Tasks<'env>, tasks: &mut Vec<TaskId>);

    /// Waits for all, so that every failure counts as seen.
    fn values(self) -> Result<Self::Values>;
}

impl<'env, T: Send + 'env> Futures<'env> for TaskFuture<'env, T> {
    type Values = T;

    fn list(&self, scope: &Tasks<'env>, tasks: &mut Vec<TaskId>) {
        tasks.extend(Arc::ptr_eq(&scope.0, &self.tasks.0).then_some(self.task));
    }

    fn values(self) -> Result<T> {
        self.wait()
    }
}

impl<'env, D: Futures<'env>> Futures<'env> for Vec<D> {
    type Values = Vec<D::Values>;

    fn list(&self, scope: &Tasks<'env>, tasks: &mut Vec<TaskId>) {
        self.iter().for_each(|futures| futures.list(scope, tasks));
    }

    fn values(self) -> Result<Self::Values> {
        let outcomes: Vec<_> = self.into_iter().map(D::values).collect();
        outcomes.into_iter().collect()
    }
}

macro_rules! tuples {
    ($(($($Part:ident $position:tt),*))*) => {$(
        #[allow(unused_variables)]
        impl<'env, $($Part: Futures<'env>),*> Futures<'env> for ($($Part,)*) {
            type Values = ($($Part::Values,)*);

            fn list(&self, scope: &Tasks<'env>, tasks: &mut Vec<TaskId>) {
                $(self.$position.list(scope, tasks);)*
            }

            fn values(self) -> Result<Self::Values> {
                let outcomes = ($(self.$position.values(),)*);
                Ok(($(outcomes.$position?,)*))
            }
        }
    )*};
}

tuples! { () (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }
