//! The hooks for memory. LLVM and HIP allocate from pools, and GCC from regions.

use super::hooked;
use crate::base::ids::{Address, Place, Runtime};
use crate::base::thread::{self, Flush, Request};
use crate::blocks::pages::PAGE;
use crate::blocks::returns::Tally;
use crate::blocks::{Block, Life, REGISTRY, Source, VRAM_PIECE};
use crate::engine::{self, adopt, ends, lives, park, peers};
use crate::entry::guard;
use crate::events::{self, Event};
use crate::loader::caller::{self, Caller};
use crate::openmp::cache;
use crate::rocr::ffi::{Handle, HsaStatus, INVALID_ALLOCATION, OUT_OF_RESOURCES, SUCCESS};
use std::cell::Cell;

pub unsafe extern "C" fn pool_allocate(
    pool: Handle,
    size: usize,
    flags: u32,
    out: *mut Address,
    return_address: usize,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { (hooked().next.pool_allocate)(pool, size, flags, out) };
    // SAFETY: the caller gave `out` to be written.
    unsafe { allocate(pool, size, flags == 0, out, return_address, forward) }
}

pub unsafe extern "C" fn region_allocate(
    region: Handle,
    size: usize,
    out: *mut Address,
    return_address: usize,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { (hooked().next.region_allocate)(region, size, out) };
    // SAFETY: the caller gave `out` to be written.
    unsafe { allocate(region, size, true, out, return_address, forward) }
}

pub unsafe extern "C" fn pool_free(base: Address, return_address: usize) -> HsaStatus {
    // SAFETY: the argument is the caller's own.
    free(base, return_address, || unsafe {
        (hooked().next.pool_free)(base)
    })
}

pub unsafe extern "C" fn region_free(base: Address, return_address: usize) -> HsaStatus {
    // SAFETY: the argument is the caller's own.
    free(base, return_address, || unsafe {
        (hooked().next.region_free)(base)
    })
}

/// A request with flags is not plain: it wants something that a parked block may not have.
///
/// # Safety
/// `out` is null or writable, and `forward` allocates `size` bytes from `pool` and writes it.
#[inline(always)]
unsafe fn allocate(
    pool: Handle,
    size: usize,
    is_plain: bool,
    out: *mut Address,
    return_address: usize,
    forward: impl Fn() -> HsaStatus,
) -> HsaStatus {
    let rocr = hooked();
    let Some(place) = rocr.topology.place_of(pool).filter(|_| !out.is_null()) else {
        return forward();
    };
    let request = Request { place, size };
    let hand_out = |base| {
        // SAFETY: `out` is not null.
        unsafe { out.write(base) };
        SUCCESS
    };
    // SAFETY: as above, and this is called only after `forward` has written it.
    let allocated = || unsafe { out.read() };
    let forward = || {
        let is_followed = events::are_followed() && is_plain && place != Place::Host;
        // SAFETY: the arguments are the caller's own.
        match is_followed && unsafe { allocates_alone(pool, size, out, return_address) } {
            true => SUCCESS,
            false => forward(),
        }
    };

    let for_openmp = |runtime: Runtime, forward: &dyn Fn() -> HsaStatus| {
        if size == cache::FLUSH_SIZE
            && let Some(base) = answer_flush()
        {
            return hand_out(base);
        }
        let source = Source::Pool(pool);
        if is_plain
            && REGISTRY.has_parked()
            && let Some(base) = lives::reuse(place, source, size, runtime)
        {
            return hand_out(base);
        }
        let start = Tally::now();
        let mut status = forward();
        if status == OUT_OF_RESOURCES && park::make_room(place, start) {
            status = forward();
        }
        if status == SUCCESS {
            let (base, life) = (allocated(), Life::NEW);
            let block = Block {
                base,
                size,
                place,
                runtime,
                source,
                life,
            };
            events::tell_always(Event::Allocated {
                base,
                size,
                place,
                is_openmps: true,
            });
            // SAFETY: ROCr has just given the runtime this memory.
            if unsafe { REGISTRY.add(block) } && lives::are_needed() {
                lives::born(&block);
            }
        }
        status
    };
    guard::instead_of(forward, |forward| {
        if !caller::is_plainly_openmp(return_address) {
            let announced = thread::with(|thread| thread.announced.get()).map(|(base, _)| base);
            if let Some(base) = announced.or_else(|| adopt::take_offer(&REGISTRY, request)) {
                return hand_out(base);
            }
        }
        if let Caller::OpenMp(runtime) = caller::identify(return_address) {
            return for_openmp(runtime, forward);
        }
        let status = allocate_for_another(request, forward);
        if status == SUCCESS {
            let base = allocated();
            events::tell_always(Event::Allocated {
                base,
                size,
                place,
                is_openmps: false,
            });
        }
        status
    })
}

/// Tells whether it has allocated, at the listener's wish. ROCr never carves executable memory out of
/// a larger allocation, and otherwise it is the same. Before 6.3 it refuses or ignores the flag.
///
/// # Safety
/// As for ROCr's function.
#[cold]
unsafe fn allocates_alone(
    pool: Handle,
    size: usize,
    out: *mut Address,
    return_address: usize,
) -> bool {
    const EXECUTABLE: u32 = 1 << 2;
    let stands_alone = &Cell::new(false);
    // ROCr shares no other allocation that is not aligned to 2 MiB.
    let whole_pages = size.checked_next_multiple_of(PAGE).unwrap_or(size);
    guard::own_work(|| {
        let is_openmps = matches!(caller::identify(return_address), Caller::OpenMp(_));
        events::tell(Event::Allocating {
            is_openmps,
            stands_alone,
        });
    });
    // SAFETY: the caller's promise.
    stands_alone.get()
        && unsafe { (hooked().next.pool_allocate)(pool, whole_pages, EXECUTABLE, out) } == SUCCESS
}

/// The answer to the request by which the shim has an OpenMP runtime empty its cache.
#[cold]
fn answer_flush() -> Option<Address> {
    match thread::with(|thread| thread.flush.get()) {
        Flush::NotAsked => None,
        Flush::Asked => {
            thread::with(|thread| thread.flush.set(Flush::Refused));
            Some(Address::NULL)
        }
        Flush::Refused => {
            let (pool, mut page) = (hooked().topology.pool_in(Place::Host)?, Address::NULL);
            // SAFETY: `page` is a live local. Its only user is the shim, which frees it unread.
            unsafe { (hooked().next.pool_allocate)(pool, 1, 0, &raw mut page) };
            Some(page)
        }
    }
}

#[inline(never)]
fn allocate_for_another(request: Request, forward: &dyn Fn() -> HsaStatus) -> HsaStatus {
    let will_retry = thread::with(|thread| thread.will_retry.get());
    let start = Tally::now();
    // Some builds of ROCr print a line for every allocation that fails.
    let status = match will_retry && is_too_large(request) {
        true => OUT_OF_RESOURCES,
        false => forward(),
    };
    if status != OUT_OF_RESOURCES {
        return status;
    }
    thread::with(|thread| thread.refused.set(Some(request)));
    match !will_retry && park::make_room(request.place, start) {
        true => forward(),
        false => status,
    }
}

/// Small requests are not worth the system call that tells how much VRAM is free.
fn is_too_large(Request { place, size }: Request) -> bool {
    let Place::Gpu(gpu) = place else {
        return false;
    };
    let free = || hooked().topology.gpu(gpu)?.free_memory();
    size > VRAM_PIECE && free().is_some_and(|free| free < size)
}

#[inline(always)]
fn free(base: Address, return_address: usize, forward: impl Fn() -> HsaStatus) -> HsaStatus {
    guard::instead_of(forward, |forward| {
        if !caller::is_plainly_openmp(return_address) {
            ends::note_foreign_free();
        }
        if !lives::are_needed() && !REGISTRY.forget_if_unused(base) {
            return forward();
        }
        free_in_full(base, return_address).unwrap_or_else(forward)
    })
}

/// `None` for memory that is not OpenMP's.
#[inline(never)]
fn free_in_full(base: Address, return_address: usize) -> Option<HsaStatus> {
    if thread::with(|thread| thread.announced.get()).is_some_and(|(it, _)| it == base) {
        return Some(SUCCESS);
    }
    let block = REGISTRY.find(base);
    let is_hips = || match caller::identify(return_address) {
        Caller::Hip => true,
        // The stack could not be unwound, and OpenMP has had its turn.
        Caller::Other => block.is_some_and(|block| !block.life.is_live()),
        Caller::OpenMp(_) => false,
    };
    let status = match is_hips() {
        true => lives::freed_by_hip(hooked(), base),
        false => block.and_then(|_| lives::freed(hooked(), base)),
    };
    if status.is_none() && block.is_none() {
        events::tell(Event::ForeignFreed(base));
        return None;
    }
    // A second free, or one of an interior pointer, gets ROCr's own answer.
    Some(status.unwrap_or(INVALID_ALLOCATION))
}

/// Each grant of access replaces the one before. HIP's is widened so that it keeps OpenMP's, and
/// after anyone else's, the peers that the program has enabled get theirs back.
pub unsafe extern "C" fn allow_access(
    count: u32,
    agents: *const Handle,
    flags: *const u32,
    address: Address,
    return_address: usize,
) -> HsaStatus {
    let rocr = hooked();
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { (rocr.next.allow_access)(count, agents, flags, address) };
    // LLVM makes a grant with every allocation.
    if caller::is_plainly_openmp(return_address) && !engine::follows_blocks() {
        return forward();
    }
    let widen = || {
        let block = REGISTRY.find(address).filter(|_| !agents.is_null())?;
        // SAFETY: the caller gives this many agents.
        let agents = unsafe { std::slice::from_raw_parts(agents, count as usize) };
        // A variable that peers cannot reach is still worth a record.
        (rocr.widen_access(&block, agents))
            .map(|status| if block.is_global() { SUCCESS } else { status })
    };
    guard::instead_of(forward, |forward| {
        if caller::identify(return_address) == Caller::Hip {
            return widen().unwrap_or_else(forward);
        }
        let status = forward();
        peers::restore(address);
        status
    })
}
