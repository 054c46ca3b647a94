//! The recent accesses to each block, and which of them a new access races with.

use super::clock::{Clock, Tick};
use super::streams::StreamId;
use super::touch::{Conflict, Mode, Touch};
use super::{Id, Order};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// How many accesses are remembered for one block. Beyond that the oldest are forgotten.
const MOST_ACCESSES: usize = 256;

/// Who makes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Actor {
    Stream(StreamId),
    /// A thread in a HIP call that is on no stream, such as `hipFree`.
    HipCall,
    /// A thread in the OpenMP runtime, with its task or zero.
    OpenMp(Id),
    /// The same, where the runtime begins or ends a map. It orders that with its own work itself.
    Mapping(Id),
    /// An MPI request, by its handle, or a call that blocks.
    Request(usize),
}

impl Actor {
    fn can_race_with(self, other: Self) -> bool {
        use Actor::{Mapping, OpenMp, Request};
        !matches!(
            (self, other),
            (Request(_), Request(_))
                | (Mapping(_), OpenMp(_) | Mapping(_))
                | (OpenMp(_), Mapping(_))
        )
    }
}

/// One half of a race. `T` describes an operation.
#[derive(Clone)]
pub struct Side<T> {
    pub actor: Actor,
    pub operation: T,
    pub touch: Touch,
}

/// Two accesses with neither ordered after the other, in the order in which the program issued them.
/// A target task counts as issued when it was created, so that does not depend on when it ran.
#[derive(Clone)]
pub struct Race<T> {
    pub first: Side<T>,
    pub second: Side<T>,
    pub is_certain: bool,
    /// The new operation is the first half: it is a task's, which the other has overtaken.
    pub is_overtaken: bool,
}

struct Access<T> {
    side: Side<T>,
    tick: Tick,
    issued: u64,
}

/// Holds the operations that something later can be unordered with.
pub struct History<T>(BTreeMap<usize, Vec<Access<T>>>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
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
        let Some((tick, clock, issued)) = order.begin(actor) else {
            return Vec::new();
        };
        let mut races = Vec::new();
        for touch in touches {
            let side = || Side {
                actor,
                operation: operation.clone(),
                touch: touch.clone(),
            };
            let earlier = self.0.get(&touch.block).into_iter().flatten().rev();
            for other in
                earlier.filter(|it| !clock.covers(it.tick) && actor.can_race_with(it.side.actor))
            {
                let conflict = touch.conflict_with(&other.side.touch);
                if conflict != Conflict::None {
                    let (is_certain, is_overtaken) =
                        (conflict == Conflict::Certain, issued < other.issued);
                    let (first, second) = match is_overtaken {
                        true => (side(), other.side.clone()),
                        false => (other.side.clone(), side()),
                    };
                    races.push(Race {
                        first,
                        second,
                        is_certain,
                        is_overtaken,
                    });
                }
            }
            if let Some(tick) = tick {
                self.remember(
                    Access {
                        side: side(),
                        tick,
                        issued,
                    },
                    &clock,
                    order,
                );
            }
        }
        races
    }

    fn remember(&mut self, new: Access<T>, clock: &Clock, order: &Order) {
        let accesses = self.0.entry(new.side.touch.block).or_default();
        // Whoever would race with an equal access that this one follows also races with this one.
        accesses.retain(|old| {
            let is_equal =
                old.side.operation == new.side.operation && old.side.touch == new.side.touch;
            !(is_equal && clock.covers(old.tick))
        });
        if accesses.len() >= 16 && accesses.len().is_power_of_two() {
            let is_history = order.is_history();
            accesses.retain(|old| !is_history(old.tick));
        }
        if accesses.len() == MOST_ACCESSES {
            accesses.drain(..MOST_ACCESSES / 4);
        }
        accesses.push(new);
    }

    /// The block has been freed, or its address has gone to a new one.
    pub fn forget(&mut self, block: usize) {
        self.0.remove(&block);
    }

    /// False if adding this operation of a thread would find nothing and change nothing.
    pub fn may_race(&self, order: &Order, touches: &[Touch]) -> bool {
        let mut earlier = touches
            .iter()
            .filter_map(|touch| self.0.get(&touch.block))
            .flatten();
        order.has_target_tasks() || earlier.any(|access| !order.host.covers(access.tick))
    }

    /// The bytes of the block that MPI may be writing just now.
    pub fn being_received(&self, order: &Order, block: usize) -> Vec<Range<usize>> {
        let is_receiving = |it: &&Access<T>| {
            matches!(it.side.actor, Actor::Request(_))
                && it.side.touch.mode == Mode::Write
                && !order.host.covers(it.tick)
        };
        let receiving = self
            .0
            .get(&block)
            .into_iter()
            .flatten()
            .filter(is_receiving);
        receiving
            .map(|it| block + it.side.touch.bytes.start..block + it.side.touch.bytes.end())
            .collect()
    }

    #[cfg(test)]
    pub(super) fn accesses(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }
}
