//! Which tasks have yet to end, what they need, and which start first. It knows no threads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::error::{Error, Result};

/// Counts up in the order of spawning.
pub(super) type TaskId = u64;

/// The least starts first.
pub(super) type Turn = (Reverse<i32>, TaskId);

struct Task<TaskBody> {
    /// Absent once it has started.
    job: Option<TaskBody>,
    turn: Turn,
    /// Its dependencies until it starts, and then the task that it waits for.
    needs: Vec<TaskId>,
    unfinished_dependencies: usize,
    dependents: Vec<TaskId>,
}

pub(super) struct TaskPlan<TaskBody> {
    spawned: TaskId,
    unfinished: HashMap<TaskId, Task<TaskBody>>,
    pub(super) ready: BTreeSet<Turn>,
    pub(super) unseen_failures: BTreeMap<TaskId, Error>,
}

impl<TaskBody> TaskPlan<TaskBody> {
    pub(super) fn new() -> Self {
        let (unfinished, ready, unseen_failures) = Default::default();
        Self { spawned: 0, unfinished, ready, unseen_failures }
    }

    pub(super) fn add(&mut self, priority: i32, needs: Vec<TaskId>, job: TaskBody) -> TaskId {
        self.spawned += 1;
        let id = self.spawned;
        let mut unfinished_dependencies = 0;
        for need in &needs {
            if let Some(dependency) = self.unfinished.get_mut(need) {
                dependency.dependents.push(id);
                unfinished_dependencies += 1;
            }
        }
        let job = Some(job);
        let turn = (Reverse(priority), id);
        let dependents = Vec::new();
        self.ready.extend((unfinished_dependencies == 0).then_some(turn));
        self.unfinished.insert(id, Task { job, turn, needs, unfinished_dependencies, dependents });
        id
    }

    pub(super) fn has_ended(&self, task: TaskId) -> bool {
        !self.unfinished.contains_key(&task)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.unfinished.is_empty()
    }

    /// Takes the job of a task, if that is ready.
    pub(super) fn start(&mut self, turn: Turn) -> Option<(TaskId, TaskBody)> {
        let (_, id) = self.ready.take(&turn)?;
        let task = self.unfinished.get_mut(&id)?;
        task.needs.clear();
        Some((id, task.job.take()?))
    }

    /// Gives the tasks that this makes ready.
    pub(super) fn finish(&mut self, id: TaskId, outcome: Result<()>) -> Vec<Turn> {
        self.unseen_failures.extend(outcome.err().map(|error| (id, error)));
        let dependents = self.unfinished.remove(&id).into_iter().flat_map(|task| task.dependents);
        let released = dependents.filter_map(|dependent| {
            let task = self.unfinished.get_mut(&dependent)?;
            task.unfinished_dependencies -= 1;
            (task.unfinished_dependencies == 0).then_some(task.turn)
        });
        let released: Vec<_> = released.collect();
        self.ready.extend(&released);
        released
    }

    pub(super) fn set_awaited(&mut self, waiter: TaskId, awaited: Option<TaskId>) {
        if let Some(task) = self.unfinished.get_mut(&waiter) {
            task.needs = Vec::from_iter(awaited);
        }
    }

    /// The tasks without which `goal` cannot end, itself included, and those of them that are ready.
    pub(super) fn needed_for(&self, goal: TaskId) -> (HashSet<TaskId>, BTreeSet<Turn>) {
        let mut needed = HashSet::new();
        let mut ready = BTreeSet::new();
        let mut unvisited = vec![goal];
        while let Some(id) = unvisited.pop() {
            if let Some(task) = self.unfinished.get(&id).filter(|_| needed.insert(id)) {
                ready.extend(self.ready.get(&task.turn));
                unvisited.extend(&task.needs);
            }
        }
        (needed, ready)
    }
}
