//! Freed blocks that are kept for speed, up to `OMPHIP_PARK_LIMIT`. By default none is.

use super::{graphs, releaser};
use crate::base::ids::Place;
use crate::base::system::KeepErrno;
use crate::base::{process, settings, thread};
use crate::blocks::returns::{self, Tally};
use crate::blocks::{Block, REGISTRY, Stage};

/// An OpenMP free has just parked `block`.
pub(super) fn after_free(block: &Block) {
    // A graph keeps the addresses that it was built with, and a kept block changes those that later
    // allocations get. A variable keeps its whole image.
    let limit = settings::get().park_limit;
    if limit == 0 || graphs::exist() || block.is_global() {
        releaser::now([*block]);
    } else if !process::is_exiting() {
        let excess = REGISTRY.parked_beyond(block.place, limit);
        if !excess.is_empty() {
            releaser::now(excess.into_iter().filter_map(|base| REGISTRY.find(base)));
        }
    }
}

/// Whether blocks are parked, or another thread may be in the middle of releasing those that were.
pub fn may_hold_memory() -> bool {
    REGISTRY.has_parked() || settings::get().park_limit > 0
}

/// Releases every parked block, and gives the size of those that went.
pub fn release_all() -> usize {
    if !may_hold_memory() {
        return 0;
    }
    let _errno = KeepErrno::new();
    let parked = REGISTRY.parked();
    releaser::now(parked.iter().copied());
    let has_gone = |block: &&Block| REGISTRY.find(block.base).as_ref() != Some(block);
    parked.iter().filter(has_gone).map(|block| block.size).sum()
}

/// An allocation in `place` that began at `start` has failed. Gives back all that OpenMP has freed,
/// and tells whether ROCr has got memory back since, from this thread or another.
#[cold]
pub fn make_room(place: Place, start: Tally) -> bool {
    let _errno = KeepErrno::new();
    let freed = || REGISTRY.select(|block| block.place == place && !block.life.is_live());
    if !freed().is_empty() {
        // HIP may be allocating on this thread, under locks that a release needs.
        let release = || releaser::now(REGISTRY.parked());
        thread::setting(|thread| &thread.has_called_hip, false, release);
    }
    for block in freed() {
        if block.life.stage == Stage::Released {
            releaser::disown(block.base);
        }
    }
    returns::wait();
    Tally::now() != start
}
