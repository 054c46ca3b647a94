//! The CPU time of a test's child processes, gathered on the thread that runs the test.

use std::cell::Cell;
use std::ops::AddAssign;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// What its programs took to compile, even if that was in an earlier run of the suite.
    pub build: Duration,
    pub run: Duration,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.build += other.build;
        self.run += other.run;
    }
}

thread_local! {
    static SPENT: Cell<Cost> = Cell::default();
}

pub fn charge_build(time: Duration) {
    charge(Cost {
        build: time,
        run: Duration::ZERO,
    });
}

pub fn charge_run(time: Duration) {
    charge(Cost {
        build: Duration::ZERO,
        run: time,
    });
}

fn charge(mut cost: Cost) {
    cost += SPENT.get();
    SPENT.set(cost);
}

/// What this thread has spent since the last call.
pub fn take() -> Cost {
    SPENT.take()
}
