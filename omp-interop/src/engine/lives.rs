//! What follows when ROCr's hooks see a block come or go.

use super::{eager, graphs, park, peers};
use crate::base::ids::{Address, Place, Runtime};
use crate::base::system::KeepErrno;
use crate::blocks::{Block, Change, REGISTRY, Source, Stage};
use crate::events::{self, Event};
use crate::rocr::ffi::{HsaStatus, SUCCESS};
use crate::rocr::{Rocr, observers};

/// Whether [`born`] and [`freed`] have work to do for a block that never meets HIP.
#[inline]
pub fn are_needed() -> bool {
    super::follows_blocks() || observers::any()
}

/// An OpenMP runtime has a new block, which the registry has just taken.
#[cold]
pub fn born(block: &Block) {
    let _errno = KeepErrno::new();
    log::info!("seen {block}");
    observers::announce_allocation(block);
    events::tell(Event::BlockSeen(block));
    peers::grant_to_new(block);
    graphs::note_new(block);
    eager::adopt_new(Some(block.base));
}

/// The parked block that answers an OpenMP runtime's request, if there is one.
#[inline(never)]
pub fn reuse(place: Place, source: Source, size: usize, runtime: Runtime) -> Option<Address> {
    let block = REGISTRY.reuse(place, source, size, runtime)?;
    log::info!("reused {block}");
    events::tell(Event::BlockSeen(&block));
    Some(block.base)
}

/// An OpenMP runtime frees the block at `base`. `None` for a second free.
pub fn freed(rocr: &Rocr, base: Address) -> Option<HsaStatus> {
    let _errno = KeepErrno::new();
    let outcome = REGISTRY.apply(base, Change::OmpFree)?;
    let block = *outcome;
    events::tell(Event::BlockFreed(&block));
    if block.life.is_over() {
        observers::announce_free(&block);
    }
    let status = rocr.give_back(outcome);
    if block.life.stage == Stage::Parked {
        log::debug!("parked {block}");
        park::after_free(&block);
    }
    Some(status)
}

/// HIP frees the memory of a record at `base`. `None` if that was no block's.
pub fn freed_by_hip(rocr: &Rocr, base: Address) -> Option<HsaStatus> {
    let block = match REGISTRY.take_late_free(base) {
        true => None,
        false => Some(REGISTRY.apply(base, Change::HipFree)?),
    };
    // An observer has seen HIP's free, and has forgotten as many bytes as ROCr's allocation there
    // has, whoever owns them. Some may still be in use.
    if observers::any() {
        let length = crate::rocr::ffi::allocation_at(base).map_or(0, |there| there.bytes);
        let forgotten = REGISTRY.touching(base.0..base.0 + length);
        (forgotten.iter().filter(|block| block.life.is_live()))
            .for_each(observers::announce_allocation);
    }
    Some(block.map_or(SUCCESS, |block| rocr.give_back(block)))
}
