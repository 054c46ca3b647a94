//! Which operations the program has ordered, whatever has happened to finish.
//!
//! Streams, target tasks and MPI's requests have exact clocks. All the host's threads share one,
//! because threads can tell each other of a wait through locks and flags that nobody reports.
//! Wherever this model lacks knowledge or room, it takes operations for ordered.

mod clock;
mod history;
#[cfg(test)]
mod replay;
mod step;
mod streams;
mod tasks;
#[cfg(test)]
mod tests;
mod touch;

pub use history::{Actor, History, Race, Side};
pub use step::Step;
pub use streams::{StreamId, StreamKind};
pub use tasks::{Dependence, Id};
pub use touch::{Conflict, Known, Mode, Touch};

use clock::{Clock, Tick};
use std::collections::BTreeMap;

/// Past this many pending requests, they count as waited for.
const MOST_REQUESTS: usize = 1 << 14;

#[derive(Default)]
pub struct Order {
    /// All that some thread has waited for.
    host: Clock,
    lanes: clock::Lanes,
    streams: streams::Streams,
    tasks: tasks::Tasks,
    /// MPI gives one handle to many requests that have ended at once.
    requests: BTreeMap<usize, Clock>,
    /// For each event of a `detach` clause that a stream will fulfil, the work that comes before it.
    detached: BTreeMap<usize, Clock>,
    /// Counts operations, tasks and teams in the order in which they are reported.
    serial: u64,
}

impl Order {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Numbers an operation. Gives its tick if anything later can be unordered with it, all that it
    /// follows, and when it was issued. `None` if what it follows is not known.
    fn begin(&mut self, actor: Actor) -> Option<(Option<Tick>, Clock, u64)> {
        let now = self.next_serial();
        Some(match actor {
            Actor::Stream(stream) => {
                let (tick, clock) = self.enqueue(stream)?;
                (Some(tick), clock, now)
            }
            Actor::HipCall => (None, self.host.clone(), now),
            Actor::OpenMp(task) | Actor::Mapping(task) => match self.operation_of(task) {
                Some((tick, clock, created)) => (Some(tick), clock, created),
                // A task that was created earlier may yet run.
                None => (
                    self.has_target_tasks()
                        .then(|| self.lanes.tick(&mut self.host)),
                    self.host.clone(),
                    now,
                ),
            },
            Actor::Request(request) => {
                if self.requests.len() == MOST_REQUESTS {
                    (std::mem::take(&mut self.requests).values())
                        .for_each(|work| self.host.join(work));
                }
                let mut clock = self.host.clone();
                let tick = self.lanes.tick(&mut clock);
                self.requests.entry(request).or_default().join(&clock);
                (Some(tick), clock, now)
            }
        })
    }
}
