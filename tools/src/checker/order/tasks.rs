//! What OpenMP's tasks, dependences and barriers order.
//!
//! The runtime has already made a task wait when it reports that the task starts or that a wait
//! ends. So no graph is kept: a task that completes leaves its clock wherever somebody may wait for
//! it, and whoever has waited picks up what is there.

use super::Order;
use super::clock::{Clock, Tick};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Past this many addresses in one task's `depend` clauses, they count as one.
const MOST_ADDRESSES: usize = 4096;

/// Names a task or a team. Zero names none.
pub type Id = u64;

/// One item of a `depend` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Dependence {
    In(usize),
    /// Any type but `in`.
    Out(usize),
    AllMemory,
}

/// A place that outlives whichever of its tasks ends first.
#[derive(Default)]
struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    fn share(&self) -> Self {
        Self(self.0.clone())
    }

    fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the completed children of one task have left.
#[derive(Default)]
struct Children {
    all: Clock,
    by_address: HashMap<usize, Users>,
    /// Every later dependence follows these.
    all_memory: Clock,
}

#[derive(Default)]
struct Users {
    writers: Clock,
    all: Clock,
}

impl Children {
    fn pass_on(&self, dependences: &[Dependence], clock: &mut Clock) {
        for dependence in dependences {
            clock.join(&self.all_memory);
            let left = match dependence {
                Dependence::In(address) => self.by_address.get(address).map(|by| &by.writers),
                Dependence::Out(address) => self.by_address.get(address).map(|by| &by.all),
                Dependence::AllMemory => Some(&self.all),
            };
            left.inspect(|left| clock.join(left));
        }
    }

    fn add(&mut self, dependences: &[Dependence], clock: &Clock) {
        self.all.join(clock);
        for dependence in dependences {
            match *dependence {
                Dependence::In(address) => self.users(address).all.join(clock),
                Dependence::Out(address) => {
                    let users = self.users(address);
                    users.all.join(clock);
                    users.writers.join(clock);
                }
                Dependence::AllMemory => self.all_memory.join(clock),
            }
        }
    }

    fn users(&mut self, address: usize) -> &mut Users {
        if self.by_address.len() == MOST_ADDRESSES {
            self.by_address.clear();
            self.all_memory.join(&self.all);
        }
        self.by_address.entry(address).or_default()
    }
}

#[derive(Default)]
struct Task {
    /// A target task runs none of the program's host code, so it cannot wait in ways that are
    /// not seen, and knows only `clock`. Every other task knows all that the host knows as well.
    is_target: bool,
    clock: Clock,
    /// The value of [`Order::serial`] when the task was created.
    created: u64,
    dependences: Vec<Dependence>,
    siblings: Shared<Children>,
    children: Shared<Children>,
    team: Shared<Clock>,
    /// The task group that the task is in, and then those that it has opened.
    groups: Vec<Shared<Clock>>,
}

#[derive(Default)]
pub struct Tasks {
    live: HashMap<Id, Task>,
    /// How many of those are target tasks.
    targets: usize,
    teams: HashMap<Id, Shared<Clock>>,
}

impl Order {
    pub(super) fn team_began(&mut self) -> Id {
        let id = self.next_serial();
        self.tasks.teams.insert(id, Shared::default());
        id
    }

    pub(super) fn team_ended(&mut self, team: Id) {
        if let Some(completed) = self.tasks.teams.remove(&team) {
            self.host.join(&completed.get());
        }
    }

    /// An initial task has no team that was announced, and gets one of its own.
    pub(super) fn implicit_task_began(&mut self, team: Id) -> Id {
        let team = self.tasks.teams.get(&team).map(Shared::share);
        self.add_task(Task {
            team: team.unwrap_or_default(),
            ..Task::default()
        })
    }

    /// Gives zero, and so leaves the task to count as the host, if the parent is not known.
    pub(super) fn task_created(&mut self, parent: Id, is_target: bool) -> Id {
        self.task_runs_host_code(parent);
        let Some(parent) = self.tasks.live.get(&parent) else {
            return 0;
        };
        self.add_task(Task {
            is_target,
            clock: self.host.clone(),
            siblings: parent.children.share(),
            team: parent.team.share(),
            groups: parent
                .groups
                .last()
                .map(Shared::share)
                .into_iter()
                .collect(),
            ..Task::default()
        })
    }

    fn add_task(&mut self, task: Task) -> Id {
        let created = self.next_serial();
        self.tasks.targets += usize::from(task.is_target);
        self.tasks.live.insert(created, Task { created, ..task });
        created
    }

    pub(super) fn task_depends(&mut self, task: Id, dependences: Vec<Dependence>) {
        if let Some(task) = self.tasks.live.get_mut(&task) {
            task.dependences = dependences;
        }
    }

    /// The task starts or resumes, so its predecessors have completed.
    pub(super) fn task_runs(&mut self, task: Id) {
        if let Some(task) = self.tasks.live.get_mut(&task) {
            (task.siblings.get()).pass_on(&task.dependences, &mut task.clock);
            if !task.is_target {
                self.host.join(&task.clock);
            }
        }
    }

    /// The task has done something that no target task does.
    pub(super) fn task_runs_host_code(&mut self, task: Id) {
        if let Some(task) = self.tasks.live.get_mut(&task).filter(|task| task.is_target) {
            task.is_target = false;
            self.tasks.targets -= 1;
            self.host.join(&task.clock);
        }
    }

    /// The event of a detached task is being fulfilled by a stream that has reached `work`.
    pub(super) fn task_fulfilled_after(&mut self, task: Id, work: &Clock) {
        match self.tasks.live.get_mut(&task) {
            // It goes straight to those who wait for the task, because the task may still run.
            Some(task) => task.leave(work),
            None => self.host.join(work),
        }
    }

    pub(super) fn task_completed(&mut self, id: Id) {
        if let Some(mut task) = self.tasks.live.remove(&id) {
            self.tasks.targets -= usize::from(task.is_target);
            // A task that was cancelled never ran, but its successors follow its predecessors.
            (task.siblings.get()).pass_on(&task.dependences, &mut task.clock);
            if !task.is_target {
                task.clock.join(&self.host);
            }
            task.leave(&task.clock);
        }
    }

    /// A `taskwait` has ended.
    pub(super) fn task_waited_for_children(&mut self, task: Id) {
        self.task_waited(task, |task, host| {
            let mut children = task.children.get();
            host.join(&children.all);
            children.by_address.clear();
        });
    }

    /// A `taskwait depend` has ended, or the wait of an undeferred construct with `depend`.
    pub(super) fn task_waited_for(&mut self, task: Id, dependences: &[Dependence]) {
        self.task_waited(task, |task, host| {
            task.children.get().pass_on(dependences, host);
        });
    }

    pub(super) fn barrier_ended(&mut self, task: Id) {
        self.task_waited(task, |task, host| host.join(&task.team.get()));
    }

    pub(super) fn task_group_began(&mut self, task: Id) {
        self.task_waited(task, |task, _| task.groups.push(Shared::default()));
    }

    pub(super) fn task_group_ended(&mut self, task: Id) {
        self.task_waited(task, |task, host| {
            task.groups.pop().inspect(|group| host.join(&group.get()));
        });
    }

    fn task_waited(&mut self, task: Id, learn: impl FnOnce(&mut Task, &mut Clock)) {
        self.task_runs_host_code(task);
        if let Some(task) = self.tasks.live.get_mut(&task) {
            learn(task, &mut self.host);
        }
    }

    pub fn has_target_tasks(&self) -> bool {
        self.tasks.targets > 0
    }

    /// Numbers an operation of a target task. Gives its tick, all that it follows, and the serial
    /// number of the task's creation; or `None` if this is no target task.
    pub(super) fn operation_of(&mut self, task: Id) -> Option<(Tick, Clock, u64)> {
        let task = self
            .tasks
            .live
            .get_mut(&task)
            .filter(|task| task.is_target)?;
        let tick = self.lanes.tick(&mut task.clock);
        Some((tick, task.clock.clone(), task.created))
    }

    /// Whether all who may still touch memory know that this operation has ended.
    pub(super) fn is_history(&self) -> impl Fn(Tick) -> bool + use<> {
        let targets = self.tasks.live.values().filter(|task| task.is_target);
        let oldest = targets.min_by_key(|task| task.created);
        let known = oldest.map_or(&self.host, |task| &task.clock).clone();
        let host = self.host.clone();
        move |tick| known.covers(tick) && host.covers(tick)
    }

    #[cfg(test)]
    pub(super) fn live_tasks(&self) -> usize {
        self.tasks.live.len()
    }
}

impl Task {
    /// Leaves `clock` for all who wait for this task.
    fn leave(&self, clock: &Clock) {
        self.siblings.get().add(&self.dependences, clock);
        self.team.get().join(clock);
        for group in &self.groups {
            group.get().join(clock);
        }
    }
}
