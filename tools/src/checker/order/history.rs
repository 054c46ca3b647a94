//! The recent accesses to each block, and which of them a new access races with.

use super::clock::{Clock, Tick};
use super::streams::StreamId;
use super::{Id, Order};
use omp_interop::base::footprint::Footprint;
use std::collections::HashMap;

/// How many accesses are remembered for one block. Beyond that the oldest are forgotten.
const MOST_ACCESSES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// A kernel has the pointer, and nothing says what it does with it.
    MayWrite,
    Free,
}

/// The part of one block that an operation uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The block's base.
    pub block: usize,
    /// Counted from that base.
    pub bytes: Footprint,
    pub mode: Mode,
}

impl Touch {
    fn conflicts_with(&self, other: &Self) -> bool {
        (self.mode, other.mode) != (Mode::Read, Mode::Read) && self.bytes.overlaps(&other.bytes)
    }
}

/// Who makes an operation.
#[derive(Clone, Copy, Debug)]
pub enum Actor {
    Stream(StreamId),
    /// A thread in a HIP call that is on no stream, such as `hipFree`.
    HipCall,
    /// A thread in the OpenMP runtime, with its task or zero.
    OpenMp(Id),
}

/// An access by each runtime, with neither ordered after the other. `T` describes an operation.
pub struct Race<T> {
    pub hip: (T, Touch),
    pub openmp: (T, Touch),
    /// Whether the program issued the HIP operation before the OpenMP one. A target task counts
    /// as issued when it was created, so this does not depend on when the task ran.
    pub hip_came_first: bool,
}

struct Access<T> {
    touch: Touch,
    is_hips: bool,
    tick: Tick,
    issued: u64,
    operation: T,
}

/// Holds only operations that outlast their call: work on streams, and target tasks.
pub struct History<T>(HashMap<usize, Vec<Access<T>>>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Clone + PartialEq> History<T> {
    /// Adds one operation, and gives its races, the latest first for each of its touches.
    pub fn add(
        &mut self,
        order: &mut Order,
        actor: Actor,
        touches: &[Touch],
        operation: &T,
    ) -> Vec<Race<T>> {
        let now = order.next_serial();
        let on_host = |order: &Order| (None, order.host.clone(), now);
        let (tick, clock, issued) = match actor {
            Actor::Stream(stream) => match order.enqueue(stream) {
                Some((tick, clock)) => (Some(tick), clock, now),
                None => return Vec::new(),
            },
            Actor::HipCall => on_host(order),
            Actor::OpenMp(task) => match order.operation_of(task) {
                Some((tick, clock, created)) => (Some(tick), clock, created),
                None => on_host(order),
            },
        };
        let is_hips = !matches!(actor, Actor::OpenMp(_));
        let mut races = Vec::new();
        for &touch in touches {
            let earlier = self.0.get(&touch.block).into_iter().flatten();
            let unordered = earlier.rev().filter(|other| {
                other.is_hips != is_hips
                    && !clock.covers(other.tick)
                    && touch.conflicts_with(&other.touch)
            });
            races.extend(unordered.map(|other| other.race_with(operation, touch, issued)));
            if let Some(tick) = tick {
                let operation = operation.clone();
                let access = Access {
                    touch,
                    is_hips,
                    tick,
                    issued,
                    operation,
                };
                self.remember(access, &clock, order);
            }
        }
        races
    }

    fn remember(&mut self, new: Access<T>, clock: &Clock, order: &Order) {
        let accesses = self.0.entry(new.touch.block).or_default();
        // Whoever would race with an equal access that this one follows also races with this one.
        accesses.retain(|old| {
            let is_equal = (old.is_hips, old.touch) == (new.is_hips, new.touch);
            !(is_equal && old.operation == new.operation && clock.covers(old.tick))
        });
        if accesses.len() == MOST_ACCESSES {
            let is_history = order.is_history();
            accesses.retain(|old| !is_history(old.tick));
            accesses.drain(..accesses.len().saturating_sub(MOST_ACCESSES * 3 / 4));
        }
        accesses.push(new);
    }

    /// The block has been freed, or its address has gone to a new one.
    pub fn forget(&mut self, block: usize) {
        self.0.remove(&block);
    }

    /// False if adding this operation of a thread would find nothing and change nothing.
    pub fn may_race(&self, order: &Order, actor: Actor, touches: &[Touch]) -> bool {
        let mut earlier = touches
            .iter()
            .filter_map(|touch| self.0.get(&touch.block))
            .flatten();
        matches!(actor, Actor::OpenMp(task) if order.is_target_task(task))
            || earlier.any(|access| !order.host.covers(access.tick))
    }

    #[cfg(test)]
    pub(super) fn accesses(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }
}

impl<T: Clone> Access<T> {
    fn race_with(&self, operation: &T, touch: Touch, issued: u64) -> Race<T> {
        let own = (self.operation.clone(), self.touch);
        let other = (operation.clone(), touch);
        let (hip, openmp) = match self.is_hips {
            true => (own, other),
            false => (other, own),
        };
        Race {
            hip,
            openmp,
            hip_came_first: (self.issued < issued) == self.is_hips,
        }
    }
}
