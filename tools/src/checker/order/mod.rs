//! Which operations the program has ordered, whatever has happened to finish.
//!
//! Streams and target tasks have exact clocks. All the host's threads share one, because threads
//! can tell each other of a wait through locks and flags that nobody reports. Wherever this model
//! lacks knowledge or room, it takes operations for ordered.

mod clock;
mod history;
mod streams;
mod tasks;
#[cfg(test)]
mod tests;

pub use clock::Clock;
pub use history::{Actor, History, Mode, Race, Touch};
pub use streams::{StreamId, StreamKind};
pub use tasks::{Dependence, Id};

#[derive(Default)]
pub struct Order {
    /// All that some thread has waited for.
    host: Clock,
    lanes: clock::Lanes,
    streams: streams::Streams,
    tasks: tasks::Tasks,
    /// Counts operations, tasks and teams in the order in which they are reported.
    serial: u64,
}

impl Order {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// A thread has learnt that all of `work` has ended.
    pub fn host_waited_for(&mut self, work: &Clock) {
        self.host.join(work);
    }
}
