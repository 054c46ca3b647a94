//! The allocation hooks. LLVM and HIP allocate from pools, and GCC from regions.

use super::ffi::{Handle, INVALID_ALLOCATION, OUT_OF_RESOURCES, SUCCESS, Status};
use super::table::{POOL_ALLOCATE, POOL_FREE, REGION_ALLOCATE, REGION_FREE};
use super::{globals, topology};
use crate::blocks::{Block, Event, Life, REGISTRY, Source, Stage};
use crate::diag::{contain, guarded};
use crate::ids::Address;
use crate::loader::caller::{self, Caller};
use crate::{adopt, park, process, settings, watch};

pub unsafe extern "C" fn pool_allocate(
    pool: Handle,
    size: usize,
    flags: u32,
    out: *mut Address,
    return_address: usize,
) -> Status {
    // SAFETY: the arguments are the caller's own.
    let real = || unsafe { POOL_ALLOCATE.get()(pool, size, flags, out) };
    // SAFETY: the caller gave `out` to be written.
    unsafe { allocate(pool, size, flags == 0, out, return_address, real) }
}

pub unsafe extern "C" fn region_allocate(
    region: Handle,
    size: usize,
    out: *mut Address,
    return_address: usize,
) -> Status {
    // SAFETY: the arguments are the caller's own.
    let real = || unsafe { REGION_ALLOCATE.get()(region, size, out) };
    // SAFETY: the caller gave `out` to be written.
    unsafe { allocate(region, size, true, out, return_address, real) }
}

pub unsafe extern "C" fn pool_free(base: Address, return_address: usize) -> Status {
    // SAFETY: the argument is the caller's own.
    free(base, return_address, || unsafe { POOL_FREE.get()(base) })
}

pub unsafe extern "C" fn region_free(base: Address, return_address: usize) -> Status {
    // SAFETY: the argument is the caller's own.
    free(base, return_address, || unsafe { REGION_FREE.get()(base) })
}

/// A request with flags is not `plain`: it wants something that a parked block may not have.
///
/// # Safety
/// `out` is null or writable, and `real` writes it when it succeeds.
unsafe fn allocate(
    pool: Handle,
    size: usize,
    plain: bool,
    out: *mut Address,
    return_address: usize,
    real: impl Fn() -> Status,
) -> Status {
    let place = topology::get().place_of(pool);
    let Some(place) = place.filter(|_| !out.is_null() && !process::is_forked()) else {
        return real();
    };
    let hand_out = |base| {
        // SAFETY: `out` is not null.
        unsafe { out.write(base) };
        SUCCESS
    };
    // SAFETY: as above, and `real` has written it.
    let allocated = || unsafe { out.read() };
    let work = || {
        if !caller::is_plainly_openmp(return_address)
            && let Some(base) = adopt::take_offer(place, size)
        {
            return hand_out(base);
        }
        let Caller::OpenMp(runtime) = caller::identify(return_address) else {
            // HIP holds a lock here, so a failed allocation is retried in its wrapper instead.
            let status = real();
            if status == SUCCESS && watch::on() {
                guarded(|| watch::foreign_allocated(allocated(), size, place));
            }
            return status;
        };
        let source = Source::Pool(pool);
        if plain
            && REGISTRY.has_parked()
            && let Some(base) = reuse(source, size)
        {
            return hand_out(base);
        }
        let mut status = real();
        if status == OUT_OF_RESOURCES && park::make_room(Some(place)) {
            status = real();
        }
        if status == SUCCESS {
            let (base, life) = (allocated(), Life::NEW);
            see(Block {
                base,
                size,
                place,
                runtime,
                source,
                life,
            });
        }
        status
    };
    contain(work).unwrap_or(OUT_OF_RESOURCES)
}

#[inline(never)]
fn reuse(source: Source, size: usize) -> Option<Address> {
    let block = REGISTRY.reuse(source, size)?;
    log::info!("reused {block}");
    if watch::on() {
        watch::block_seen(&block);
    }
    Some(block.base)
}

#[inline(always)]
pub(super) fn see(block: Block) {
    #[cold]
    fn follow(block: Block) {
        log::info!("seen {block}");
        if watch::on() {
            watch::block_seen(&block);
        }
        adopt::eagerly(Some(block.base));
    }
    if REGISTRY.add(block) && settings::follows_blocks() {
        follow(block);
    }
}

fn free(base: Address, return_address: usize, real: impl Fn() -> Status) -> Status {
    let is_done = || !settings::follows_blocks() && !REGISTRY.forget_if_unused(base);
    if process::is_forked() || contain(is_done) == Some(true) {
        return real();
    }
    free_in_full(base, return_address).unwrap_or_else(real)
}

/// `None` for memory that is not OpenMP's.
#[inline(never)]
fn free_in_full(base: Address, return_address: usize) -> Option<Status> {
    let Some(found) = contain(|| REGISTRY.find(base)).flatten() else {
        if watch::on() {
            guarded(|| watch::foreign_freed(base));
        }
        return None;
    };
    let work = || {
        let event = match caller::identify(return_address) {
            Caller::Hip => Event::HipFree,
            // The stack could not be unwound, and OpenMP has had its turn.
            Caller::Other if !found.life.is_live() => Event::HipFree,
            Caller::OpenMp(_) | Caller::Other => Event::OmpFree,
        };
        // A second free, or one of an interior pointer, gets ROCr's own answer.
        let block = REGISTRY.apply(base, event)?;
        if event == Event::OmpFree {
            freed_by_openmp(&block);
        }
        let status = give_back(&block);
        if block.life.stage == Stage::Parked {
            park::keep_within_limit(block.place);
        }
        Some(status)
    };
    Some(contain(work).flatten().unwrap_or(INVALID_ALLOCATION))
}

pub(super) fn freed_by_openmp(block: &Block) {
    if block.life.stage == Stage::Parked {
        log::info!("parked {block}");
    }
    if watch::on() {
        watch::block_freed(block);
    }
}

/// Returns the memory to ROCr, if the event that gave `block` ended its life.
pub fn give_back(block: &Block) -> Status {
    if !block.life.is_over() {
        return SUCCESS;
    }
    log::info!("released {block}");
    match block.source {
        // SAFETY: ROCr allocated it, and the registry gives out a finished block only once.
        Source::Pool(_) => unsafe { POOL_FREE.get()(block.base) },
        Source::Executable(executable) => globals::let_go(executable),
    }
}
