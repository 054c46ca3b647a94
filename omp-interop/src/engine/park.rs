//! Freed blocks that are kept for speed, up to `OMPHIP_PARK_LIMIT`. By default none is.

use super::{graphs, releaser};
use crate::base::ids::Place;
use crate::base::system::KeepErrno;
use crate::base::{process, settings, thread};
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

/// Releases every parked block, and gives the size of those that went.
pub fn release_all() -> usize {
    if !REGISTRY.has_parked() {
        return 0;
    }
    let _errno = KeepErrno::new();
    let parked = REGISTRY.parked();
    releaser::now(parked.iter().copied());
    let has_gone = |block: &&Block| REGISTRY.find(block.base).as_ref() != Some(block);
    parked.iter().filter(has_gone).map(|block| block.size).sum()
}

/// An allocation in `place` has failed. Gives back all that OpenMP has freed, and tells whether
/// to try again.
#[cold]
pub fn make_room(place: Place) -> bool {
    let _errno = KeepErrno::new();
    let freed = || REGISTRY.select(|block| block.place == place && !block.life.is_live());
    if freed().is_empty() {
        // Another thread may just have released what was parked.
        return settings::get().park_limit > 0;
    }
    // HIP may be allocating on this thread, under locks that a release needs.
    let release = || releaser::now(REGISTRY.parked());
    thread::setting(|thread| &thread.has_called_hip, false, release);
    for block in freed() {
        if block.life.stage == Stage::Released {
            releaser::disown(block.base);
        }
    }
    true
}
