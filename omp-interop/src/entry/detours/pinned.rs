//! Questions about OpenMP's pinned blocks. Their records come from a pool, so HIP would call them
//! the device's memory. They get the answers that `hipHostMalloc` memory gets.

use super::Forward;
use super::devices::then;
use crate::base::ids::{Address, Place};
use crate::blocks::{REGISTRY, Stage};
use crate::hip::params::PointerAttributes;
use crate::hip::{self, Status, ffi};
use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::Ordering::Relaxed;

/// Whether any pinned block has been adopted. Until then the queries take no detour.
#[inline(always)]
pub fn any() -> bool {
    crate::engine::devices::HAS_PINNED_RECORDS.load(Relaxed)
}

fn is_pinned(address: Address) -> bool {
    let block = REGISTRY.find(address);
    block.is_some_and(|block| block.place == Place::Host && block.life.stage == Stage::Adopted)
}

fn host_type() -> c_int {
    hip::version().map_or(0, hip::Version::host_memory_type)
}

/// `hipPointerGetAttributes`.
///
/// # Safety
/// A call that succeeds has written `out`.
pub unsafe fn attributes(out: *mut PointerAttributes, at: Address, forward: Forward<'_>) -> Status {
    then(forward, || {
        if is_pinned(at) {
            // SAFETY: the caller's promise.
            let out = unsafe { &mut *out };
            (out.memory_type, out.host_pointer) = (host_type(), at);
        }
    })
}

/// `hipPointerGetAttribute` and its list form.
///
/// # Safety
/// `which` and `outs` are null, or have `count` elements. Each of `outs` is null or has room for
/// its attribute.
pub unsafe fn listed_attributes(
    count: c_uint,
    which: *const c_int,
    outs: *const *mut c_void,
    at: Address,
    forward: Forward<'_>,
) -> Status {
    const MEMORY_TYPE: c_int = 2;
    const HOST_POINTER: c_int = 4;
    let mut status = forward();
    if which.is_null() || outs.is_null() || !is_pinned(at) {
        return status;
    }
    for index in 0..count as usize {
        // SAFETY: the caller's promise.
        unsafe {
            match (*which.add(index), *outs.add(index)) {
                (_, out) if out.is_null() => return status,
                (MEMORY_TYPE, out) => out.cast::<c_int>().write(host_type()),
                (HOST_POINTER, out) => {
                    out.cast::<Address>().write(at);
                    // HIP refuses this attribute of the device's memory.
                    if status == Status::INVALID_VALUE {
                        ffi::clear_last_error();
                        status = Status::SUCCESS;
                    }
                }
                _ => {}
            }
        }
    }
    status
}

/// `hipHostGetDevicePointer` and `hipHostGetFlags`, which give `value`.
///
/// # Safety
/// `out` is null or writable.
pub unsafe fn answer<T>(out: *mut T, value: T, at: Address, forward: Forward<'_>) -> Status {
    if out.is_null() || !is_pinned(at) {
        return forward();
    }
    // SAFETY: the caller's promise.
    unsafe { out.write(value) };
    ffi::set_last_error(Status::SUCCESS)
}
