//! Calls that allocate, free, count, pin or share memory.

use super::Forward;
use crate::base::ids::{Address, Place};
use crate::base::system::KeepErrno;
use crate::base::thread::{self, Request};
use crate::blocks::{Block, Mark, REGISTRY, Stage};
use crate::engine::{adopt, devices, park};
use crate::events::{self, Event};
use crate::hip::{self, HipScope, Status, Version, ffi};
use crate::openmp::{Routine, cache};

/// Tries again without the parked blocks and those in OpenMP's cache, if memory was lacking.
pub fn allocate(forward: Forward<'_>) -> Status {
    retry(forward, |status| status == Status::OUT_OF_MEMORY)
}

/// The same for the stream-ordered allocations, with which HIP 5.2 succeeds and gives null.
///
/// # Safety
/// A call that succeeds writes the address to `out`.
pub unsafe fn allocate_in_stream(out: *const Address, size: usize, forward: Forward<'_>) -> Status {
    // SAFETY: the caller vouches for it.
    let gave_null = || size != 0 && unsafe { out.as_ref() }.is_some_and(|given| given.is_null());
    retry(forward, |status| {
        status == Status::OUT_OF_MEMORY || status == Status::SUCCESS && gave_null()
    })
}

/// For a call that counts the free memory, or that turns to host memory when VRAM is short.
pub fn without_parked(forward: Forward<'_>) -> Status {
    park::release_all();
    forward()
}

fn retry(forward: Forward<'_>, lacked_memory: impl Fn(Status) -> bool) -> Status {
    let may_find_room = cache::runtimes().next().is_some() || park::may_hold_memory();
    // A failed attempt would replace an error that cannot be raised again. Without a retry here,
    // ROCr's hook makes what room it can.
    let pending = may_find_room.then(ffi::peek_last_error);
    let Some(pending) = pending.filter(|&error| ffi::can_set_last_error(error)) else {
        return forward();
    };
    thread::with(|thread| thread.refused.set(None));
    let status = thread::setting(|thread| &thread.will_retry, true, forward);
    if !lacked_memory(status) {
        return status;
    }
    flush_caches(thread::with(|thread| thread.refused.get()));
    park::release_all();
    ffi::clear_last_error();
    ffi::set_last_error(pending);
    forward()
}

/// Has OpenMP give up the freed blocks that it keeps where a request has failed.
fn flush_caches(refused: Option<Request>) {
    let _errno = KeepErrno::new();
    let gpu = match refused.map(|request| request.place) {
        Some(Place::Gpu(gpu)) => Some(gpu),
        Some(Place::Host) => None,
        None => {
            (HipScope::begin().ok()).and_then(|scope| devices::gpu_of(&scope, scope.saved_device()))
        }
    };
    gpu.inspect(|&gpu| cache::flush(gpu));
}

fn openmp_block(address: Address) -> Option<Block> {
    REGISTRY
        .find(address)
        .filter(|block| !matches!(block.life.stage, Stage::Releasing | Stage::Released))
}

/// Memory that is OpenMP's stays OpenMP's, and the call does what it does without omphip.
pub fn free(address: Address, waits: bool, forward: Forward<'_>) -> Status {
    let name = thread::with(|thread| thread.in_detour_of.get());
    events::tell(Event::HipFrees { name, address });
    let is_refused = hip::version().is_some_and(Version::refuses_to_free_unknown_memory);
    match openmp_block(address) {
        Some(block) if is_refused || !block.life.is_live() => {
            ffi::set_last_error(Status::INVALID_VALUE)
        }
        Some(_) if !waits => ffi::set_last_error(Status::SUCCESS),
        Some(_) => hip::memory::free_nothing()
            .ok()
            .and_then(|()| ffi::synchronize().ok())
            .into(),
        None => forward(),
    }
}

/// `hipHostRegister` and `hipHostUnregister`. Memory that OpenMP has pinned gets its one record
/// by adoption; a second would be refused, or would take the first one with it when it went.
pub fn register(address: Address, forward: Forward<'_>, note: impl Fn(Address)) -> Status {
    let is_pinned = openmp_block(address).is_some_and(|block| block.place == Place::Host);
    if is_pinned && adopt::adopt(address, None) == Some(Mark::Adopted) {
        ffi::set_last_error(Status::SUCCESS)
    } else {
        super::devices::then(forward, || note(address))
    }
}

/// `hipIpcGetMemHandle`. Without a record HIP would have refused all of OpenMP's memory, and some
/// still is: ROCr can share neither a variable nor host memory, and may abort when it is asked to.
///
/// A handle opens at the start of its block. GCC packs the arrays of one construct into one block,
/// so there the importer would get another array than the one that the exporter named.
pub fn share(address: Address, forward: Forward<'_>) -> Status {
    let is_packed = |block: &Block| {
        block.runtime.description().packs_maps
            && Routine::of(block).is_none()
            && block.base != address
    };
    match openmp_block(address) {
        Some(block) if block.is_global() || block.place == Place::Host || is_packed(&block) => {
            ffi::set_last_error(Status::INVALID_VALUE)
        }
        _ => forward(),
    }
}
