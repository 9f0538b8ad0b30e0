//! Runs a scope's tasks on its threads. Three rules keep it from deadlocking:
//!
//! - A task that waits runs only tasks that it needs. Any other might wait for the one beneath it.
//! - Tasks are not rayon's jobs, which it runs on top of whatever waits inside it, such as a launch.
//!   Each thread joins the scope once, and a thread that is in a scope joins no other.
//! - A thread with nothing to run keeps looking at rayon's queue, since a launch needs every thread.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::Tasks;
use super::order::{TaskId, TaskPlan, Turn};
use crate::dispatch::memory::device::Device;
use crate::error::{Error, Result, bail, lock};

/// rayon cannot wake a thread that sleeps here, so this is how long a launch may wait for one.
const NAP: Duration = Duration::from_micros(100);

type TaskBody<'env> = Box<dyn FnOnce(&Tasks<'env>) -> Result<()> + Send + 'env>;
type Locked<'a, 'env> = MutexGuard<'a, TaskPlan<TaskBody<'env>>>;

#[derive(Clone, Copy, PartialEq)]
enum ThreadRole {
    Body,
    Helper,
    Task(TaskId),
}

thread_local! {
    /// What is uppermost on this thread's stack, with the address of its scheduler.
    static ROLE: Cell<Option<(usize, ThreadRole)>> = const { Cell::new(None) };
}

fn is_in_a_scope() -> bool {
    ROLE.get().is_some()
}

pub(super) struct Scheduler<'env> {
    pub(super) device: Device,
    plan: Mutex<TaskPlan<TaskBody<'env>>>,
    changed: Condvar,
    /// These two change only under the lock.
    changes: AtomicUsize,
    sleepers: AtomicUsize,
    has_ended: AtomicBool,
}

impl<'env> Scheduler<'env> {
    pub(super) fn new(device: &Device) -> Self {
        let (changed, changes, sleepers, has_ended) = Default::default();
        let device = device.clone();
        let plan = Mutex::new(TaskPlan::new());
        Self { device, plan, changed, changes, sleepers, has_ended }
    }

    pub(super) fn add(&self, priority: i32, needs: Vec<TaskId>, job: TaskBody<'env>) -> TaskId {
        let mut plan = lock(&self.plan);
        self.announce(&plan);
        plan.add(priority, needs, job)
    }

    fn announce(&self, _: &Locked) {
        self.changes.fetch_add(1, Relaxed);
        if self.sleepers.load(Relaxed) > 0 {
            self.changed.notify_all();
        }
    }

    /// Takes part in launches, or naps, until the plan changes.
    fn idle(&self, plan: Locked, help_rayon: fn() -> Option<rayon::Yield>) {
        let seen = self.changes.load(Relaxed);
        drop(plan);
        loop {
            let has_helped = help_rayon() == Some(rayon::Yield::Executed);
            let plan = lock(&self.plan);
            if self.changes.load(Relaxed) != seen {
                return;
            }
            if !has_helped {
                self.sleepers.fetch_add(1, Relaxed);
                let _plan = self.changed.wait_timeout(plan, NAP);
                self.sleepers.fetch_sub(1, Relaxed);
            }
        }
    }
}

impl<'env> Tasks<'env> {
    pub(super) fn run_scope<R>(&self, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let lead = || {
            let outcome = catch_unwind(AssertUnwindSafe(|| body(self)));
            self.run_any_until(TaskPlan::is_empty, rayon::yield_local);
            self.0.has_ended.store(true, Relaxed);
            self.0.announce(&lock(&self.0.plan));
            outcome
        };
        let outcome = self.in_role(ThreadRole::Body, || {
            if self.0.device.threads() == 1 {
                return lead();
            }
            rayon::in_place_scope(|pool| {
                pool.spawn_broadcast(|_, _| self.help());
                lead()
            })
        });
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        match lock(&self.0.plan).unseen_failures.pop_first() {
            Some((_, error)) => Err(error.context("a task that nothing waited for")),
            None => Ok(result),
        }
    }

    fn help(&self) {
        if !is_in_a_scope() {
            let has_ended = |_: &_| self.0.has_ended.load(Relaxed);
            self.in_role(ThreadRole::Helper, || self.run_any_until(has_ended, rayon::yield_now));
        }
    }

    /// Returns once `goal` has ended. Its failure then counts as seen.
    pub(super) fn wait_for(&self, goal: TaskId) -> Result<()> {
        match ROLE.get().filter(|(scope, _)| *scope == self.address()) {
            // No task can wait for the body, so any may run on top of it.
            Some((_, ThreadRole::Body)) => {
                self.run_any_until(|plan| plan.has_ended(goal), rayon::yield_local)
            }
            Some((_, ThreadRole::Task(waiter))) => {
                self.set_awaited(waiter, Some(goal));
                let outcome = self.run_needed_for(goal, Some(waiter));
                self.set_awaited(waiter, None);
                outcome?
            }
            _ => self.run_needed_for(goal, None)?,
        }
        lock(&self.0.plan).unseen_failures.remove(&goal);
        Ok(())
    }

    fn set_awaited(&self, waiter: TaskId, awaited: Option<TaskId>) {
        let mut plan = lock(&self.0.plan);
        plan.set_awaited(waiter, awaited);
        if awaited.is_some_and(|task| !plan.has_ended(task)) {
            self.0.announce(&plan);
        }
    }

    fn run_any_until(
        &self,
        is_over: impl Fn(&TaskPlan<TaskBody<'env>>) -> bool,
        help_rayon: fn() -> Option<rayon::Yield>,
    ) {
        loop {
            let mut plan = lock(&self.0.plan);
            if is_over(&plan) {
                return;
            }
            match plan.ready.first().copied().and_then(|turn| plan.start(turn)) {
                Some(started) => drop(self.run(plan, started)),
                None => self.0.idle(plan, help_rayon),
            }
        }
    }

    fn run_needed_for(&self, goal: TaskId, waiter: Option<TaskId>) -> Result<()> {
        // Kept from task to task, so that a long chain or a wide fan is searched once.
        let mut needed = HashSet::new();
        let mut ready = BTreeSet::new();
        loop {
            let mut plan = lock(&self.0.plan);
            if plan.has_ended(goal) {
                return Ok(());
            }
            if ready.is_empty() {
                (needed, ready) = plan.needed_for(goal);
                if waiter.is_some_and(|waiter| needed.contains(&waiter)) {
                    bail!(InvalidInput, "a task waits for itself, or for a task that needs it");
                }
            }
            match ready.pop_first().map(|turn| plan.start(turn)) {
                Some(Some(started)) => {
                    let released = self.run(plan, started).into_iter();
                    ready.extend(released.filter(|(_, task)| needed.contains(task)));
                }
                Some(None) => {}
                None => self.0.idle(plan, rayon::yield_local),
            }
        }
    }

    /// Gives the tasks that this one makes ready.
    fn run(&self, plan: Locked, (task, job): (TaskId, TaskBody<'env>)) -> Vec<Turn> {
        drop(plan);
        // The job catches its work's panic; this catches one from dropping an unwanted value.
        let attempt = || catch_unwind(AssertUnwindSafe(|| job(self)));
        let outcome = self.in_role(ThreadRole::Task(task), || self.0.device.as_current(attempt));
        let outcome = outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        let mut plan = lock(&self.0.plan);
        let released = plan.finish(task, outcome);
        self.0.announce(&plan);
        drop(plan);
        // Or another task's launch would wait for this thread until no task is left.
        rayon::yield_local();
        released
    }

    /// `work` must not unwind.
    fn in_role<R>(&self, role: ThreadRole, work: impl FnOnce() -> R) -> R {
        let outer = ROLE.replace(Some((self.address(), role)));
        let result = work();
        ROLE.set(outer);
        result
    }

    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}
