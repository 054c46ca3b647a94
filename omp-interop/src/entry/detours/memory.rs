//! Calls that allocate, free, count, pin or share memory.

use super::Forward;
use crate::base::ids::{Address, Place};
use crate::base::system::KeepErrno;
use crate::base::thread::{self, Request};
use crate::blocks::{Block, Mark, REGISTRY, Stage};
use crate::checker;
use crate::engine::{adopt, devices, park, room};
use crate::hip::{self, HipScope, Status, ffi};
use crate::openmp::cache;

/// Tries again without the parked blocks and those in OpenMP's cache, if they may be what an
/// allocation of at least `size` bytes lacked.
pub fn allocate(size: usize, forward: Forward<'_>) -> Status {
    retry(size, forward, |status| status == Status::OUT_OF_MEMORY)
}

/// The same for the stream-ordered allocations, with which HIP 5.2 succeeds and gives null.
///
/// # Safety
/// A call that succeeds writes the address to `out`.
pub unsafe fn allocate_in_stream(out: *const Address, size: usize, forward: Forward<'_>) -> Status {
    // SAFETY: the caller vouches for it.
    let gave_null = || size != 0 && unsafe { out.as_ref() }.is_some_and(|given| given.is_null());
    retry(size, forward, |status| {
        status == Status::OUT_OF_MEMORY || status == Status::SUCCESS && gave_null()
    })
}

/// HIP puts an array in host memory when VRAM is short, so there is no failure to try again after.
pub fn allocate_array(forward: Forward<'_>) -> Status {
    room::make_beforehand();
    forward()
}

fn retry(size: usize, forward: Forward<'_>, lacked_memory: impl Fn(Status) -> bool) -> Status {
    let has_cache = cache::runtimes().next().is_some();
    let pending = (has_cache || REGISTRY.has_parked()).then(ffi::peek_last_error);
    // A failed attempt would replace an error that cannot be raised again. Without a retry here,
    // ROCr's hook makes what room it can.
    let Some(pending) = pending.filter(|&error| ffi::can_set_last_error(error)) else {
        return forward();
    };
    let attempt = |is_tentative| {
        let attempt = || thread::setting(|thread| &thread.will_retry, true, forward);
        thread::setting(|thread| &thread.is_tentative, is_tentative, attempt)
    };
    let try_again = |is_tentative| {
        ffi::clear_last_error();
        ffi::set_last_error(pending);
        attempt(is_tentative)
    };
    let refused = || thread::with(|thread| thread.refused.get());
    thread::with(|thread| thread.refused.set(None));
    let mut status = attempt(has_cache);
    if lacked_memory(status) && has_cache && flush_caches(refused()) {
        status = try_again(true);
    }
    // The cached blocks that HIP has records of are now parked too. HIP refuses some requests by
    // its own count of free memory, without asking ROCr.
    if lacked_memory(status)
        && let Some(request) = refused().or_else(|| room::request_on_current_device(size))
    {
        room::retry(request, || {
            status = try_again(false);
            !lacked_memory(status)
        });
    }
    if status == Status::SUCCESS && REGISTRY.has_parked() {
        park::after_allocation();
    }
    status
}

/// Has OpenMP give up the freed blocks that it keeps where a request has failed.
fn flush_caches(refused: Option<Request>) -> bool {
    let _errno = KeepErrno::new();
    let gpu = match refused.map(|request| request.place) {
        Some(Place::Gpu(gpu)) => Some(gpu),
        Some(Place::Host) => None,
        None => {
            (HipScope::begin().ok()).and_then(|scope| devices::gpu_of(&scope, scope.saved_device()))
        }
    };
    gpu.is_some_and(cache::flush)
}

fn openmp_block(address: Address) -> Option<Block> {
    REGISTRY
        .find(address)
        .filter(|block| block.life.stage != Stage::Released)
}

/// Memory that is OpenMP's stays OpenMP's: the call succeeds and frees nothing.
pub fn free(name: &'static str, address: Address, forward: Forward<'_>) -> Status {
    if checker::is_told() {
        checker::hip_free(name, address);
    }
    match openmp_block(address) {
        Some(block) if !block.life.is_live() => ffi::set_last_error(Status::INVALID_VALUE),
        Some(_) if name != "hipFreeAsync" => hip::memory::free_nothing(),
        Some(_) => ffi::set_last_error(Status::SUCCESS),
        None => super::devices::waiting(forward),
    }
}

/// `hipHostRegister` and `hipHostUnregister`. Memory that OpenMP has pinned gets its one record
/// by adoption; a second would be refused, or would take the first one with it when it went.
pub fn register(address: Address, forward: Forward<'_>, note: fn(Address)) -> Status {
    let is_pinned = openmp_block(address).is_some_and(|block| block.place == Place::Host);
    if is_pinned && adopt::adopt(address) == Some(Mark::Adopted) {
        ffi::set_last_error(Status::SUCCESS)
    } else {
        super::devices::then(&|| super::devices::waiting(forward), || note(address))
    }
}

/// `hipIpcGetMemHandle`. ROCr can share neither a variable nor host memory, and may abort when it
/// is asked to; without a record, HIP would have refused them.
pub fn share(address: Address, forward: Forward<'_>) -> Status {
    match openmp_block(address) {
        Some(block) if block.is_global() || block.place == Place::Host => {
            ffi::set_last_error(Status::INVALID_VALUE)
        }
        _ => forward(),
    }
}

/// `hipMemGetInfo`. Parked memory counts as free, because any allocation can have it.
///
/// # Safety
/// `free` is null, or where `forward` writes the free bytes.
pub unsafe fn get_info(free: *mut usize, forward: Forward<'_>) -> Status {
    if REGISTRY.has_parked() {
        park::before_counting();
    }
    let status = forward();
    // SAFETY: the caller vouches for it.
    if let Some(free) = unsafe { free.as_mut() }.filter(|_| status == Status::SUCCESS) {
        *free += park::reclaimable_bytes();
    }
    status
}
