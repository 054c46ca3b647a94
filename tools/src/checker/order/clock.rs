//! Vector clocks whose length follows how much work is in flight, not how much there has been.
//!
//! Every operation gets a [`Tick`] on a lane. A lane is a chain in which each operation is ordered
//! after the one before, so one number for each lane says all that somebody has waited for. Lanes
//! belong to no stream or task: an operation continues any chain whose end it is ordered after.

use smallvec::SmallVec;

/// With more unordered operations than this, lanes are shared. Sharing orders operations that are
/// not ordered, so it can hide a race but cannot invent one.
const MOST_LANES: usize = 256;

/// One operation's place in its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    lane: usize,
    count: u64,
}

/// The set of operations that are known to have ended before some point.
#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[u64; 4]>);

impl Clock {
    pub fn covers(&self, tick: Tick) -> bool {
        self.count(tick.lane) >= tick.count
    }

    pub fn covers_all_of(&self, other: &Self) -> bool {
        (other.0.iter().enumerate()).all(|(lane, &count)| self.count(lane) >= count)
    }

    /// Adds all that `other` knows.
    pub fn join(&mut self, other: &Self) {
        self.widen_to(other.0.len());
        for (own, &others) in self.0.iter_mut().zip(&other.0) {
            *own = others.max(*own);
        }
    }

    fn count(&self, lane: usize) -> u64 {
        self.0.get(lane).copied().unwrap_or(0)
    }

    fn widen_to(&mut self, lanes: usize) {
        if lanes > self.0.len() {
            self.0.resize(lanes, 0);
        }
    }
}

/// The latest tick of every lane.
#[derive(Default)]
pub struct Lanes(Vec<u64>);

impl Lanes {
    /// Numbers an operation that follows all that `clock` covers, and adds it to `clock`.
    pub fn tick(&mut self, clock: &mut Clock) -> Tick {
        let continued = (0..self.0.len()).find(|&lane| clock.count(lane) == self.0[lane]);
        let lane = continued.unwrap_or(self.0.len().min(MOST_LANES - 1));
        if lane == self.0.len() {
            self.0.push(0);
        }
        self.0[lane] += 1;
        let count = self.0[lane];
        clock.widen_to(lane + 1);
        clock.0[lane] = count;
        Tick { lane, count }
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        self.0.len()
    }
}
