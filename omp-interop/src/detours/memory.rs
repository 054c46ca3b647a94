//! Calls that allocate, free, count, pin or share memory.

use super::Forward;
use crate::blocks::{Block, REGISTRY, Stage};
use crate::diag::guarded;
use crate::hip::{Status, ffi};
use crate::ids::{Address, Place};
use crate::{adopt, park, watch};

/// Tries again without the parked blocks, if they may be what it lacked.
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

fn retry(forward: Forward<'_>, lacked_memory: impl Fn(Status) -> bool) -> Status {
    if !park::any() {
        return forward();
    }
    let pending = ffi::peek_last_error();
    let status = forward();
    if !lacked_memory(status) || !park::make_room(None) {
        return status;
    }
    // The first attempt must leave no trace.
    if ffi::can_conclude(pending) {
        ffi::clear_last_error();
        ffi::conclude(pending);
    }
    forward()
}

fn openmp_block(address: Address) -> Option<Block> {
    REGISTRY
        .find(address)
        .filter(|block| block.life.stage != Stage::Released)
}

/// Memory that is OpenMP's stays OpenMP's: the call succeeds and frees nothing.
pub fn free(name: &'static str, address: Address, forward: Forward<'_>) -> Status {
    if watch::on() {
        guarded(|| watch::hip_free(name, address));
    }
    match openmp_block(address) {
        // This fails during a capture just as a real free does.
        // SAFETY: freeing null does nothing.
        Some(_) if name != "hipFreeAsync" => unsafe { ffi::hipFree(Address::NULL) },
        Some(_) => ffi::conclude(Status::SUCCESS),
        None => forward(),
    }
}

/// `hipHostRegister` and `hipHostUnregister`. Memory that OpenMP has pinned gets its one record
/// by adoption; a second would be refused, or would take the first one with it when it went.
pub fn register(address: Address, forward: Forward<'_>) -> Status {
    let is_pinned = openmp_block(address).is_some_and(|block| block.place == Place::Host);
    if is_pinned && adopt::adopt(address) {
        ffi::conclude(Status::SUCCESS)
    } else {
        forward()
    }
}

/// `hipIpcGetMemHandle`. ROCr can share neither a variable nor host memory, and may abort when it
/// is asked to; without a record, HIP would have refused them.
pub fn share(address: Address, forward: Forward<'_>) -> Status {
    match openmp_block(address) {
        Some(block) if block.is_global() || block.place == Place::Host => {
            ffi::conclude(Status::INVALID_VALUE)
        }
        _ => forward(),
    }
}

/// Parked memory counts as free, because any allocation can have it.
///
/// # Safety
/// `free` is null, or where `forward` writes the free bytes.
pub unsafe fn get_info(free: *mut usize, forward: Forward<'_>) -> Status {
    let status = forward();
    // SAFETY: the caller vouches for it.
    if let Some(free) = unsafe { free.as_mut() }.filter(|_| status == Status::SUCCESS) {
        *free += park::bytes_on_current_device();
    }
    status
}

/// `hipDeviceReset`.
pub fn reset(forward: Forward<'_>) -> Status {
    guarded(park::before_reset);
    then(park::after_reset, forward)
}

/// Runs `after` if the call succeeds.
pub fn then(after: fn(), forward: Forward<'_>) -> Status {
    let status = forward();
    if status == Status::SUCCESS {
        guarded(after);
    }
    status
}
