//! Questions about OpenMP's pinned blocks, which get the answers that `hipHostMalloc` memory gets.
//! HIP would call such a block the device's: its record comes from a pool, or it has none.

use super::Forward;
use crate::base::ids::{Address, Place};
use crate::blocks::{Block, REGISTRY};
use crate::engine::devices;
use crate::hip::params::PointerAttributes;
use crate::hip::{self, Status, ffi};
use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::Ordering::Relaxed;

/// Whether HIP has been given any pinned block. Until then the queries take no detour.
#[inline(always)]
pub fn any() -> bool {
    devices::HAS_MET_PINNED.load(Relaxed)
}

fn block_at(address: Address) -> Option<Block> {
    (REGISTRY.find(address)).filter(|block| block.place == Place::Host && block.life.is_live())
}

fn host_type() -> c_int {
    hip::version().map_or(0, hip::Version::host_memory_type)
}

/// Writes `value` to `out`, if `at` is in a pinned block.
///
/// # Safety
/// `out` is null or writable.
pub unsafe fn answer<T>(
    out: *mut T,
    at: Address,
    forward: Forward<'_>,
    value: impl FnOnce(&Block) -> T,
) -> Status {
    let Some(block) = block_at(at).filter(|_| !out.is_null()) else {
        return forward();
    };
    // SAFETY: the caller's promise.
    unsafe { out.write(value(&block)) };
    ffi::set_last_error(Status::SUCCESS)
}

pub fn attributes(at: Address) -> PointerAttributes {
    let device = devices::recording(Place::Host).or_else(|| ffi::current_device().ok());
    let blank = PointerAttributes::default();
    PointerAttributes {
        memory_type: host_type(),
        device: device.unwrap_or(blank.device),
        device_pointer: at,
        host_pointer: at,
        ..blank
    }
}

/// `hipMemGetAddressRange`.
///
/// # Safety
/// Each result is null or writable.
pub unsafe fn range(
    base: *mut Address,
    size: *mut usize,
    at: Address,
    forward: Forward<'_>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        answer(size, at, forward, |block| {
            if let Some(base) = base.as_mut() {
                *base = block.base;
            }
            block.size
        })
    }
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
    const CAN_BE_SHARED: c_int = 10;
    let mut status = forward();
    if which.is_null() || outs.is_null() || block_at(at).is_none() {
        return status;
    }
    for index in 0..count as usize {
        // SAFETY: the caller's promise.
        unsafe {
            match (*which.add(index), *outs.add(index)) {
                (_, out) if out.is_null() => return status,
                (MEMORY_TYPE, out) => out.cast::<c_int>().write(host_type()),
                (CAN_BE_SHARED, out) if status == Status::SUCCESS => {
                    out.cast::<bool>().write(false)
                }
                (HOST_POINTER, out) => {
                    out.cast::<Address>().write(at);
                    // HIP refuses this attribute of the device's memory.
                    if status == Status::INVALID_VALUE {
                        ffi::clear_last_error();
                        status = Status::SUCCESS;
                    }
                }
                (other, out) => {
                    if let Some(error) =
                        hip::version().and_then(|it| it.refusal_for_the_host(other))
                    {
                        out.cast::<Address>().write(Address::NULL);
                        status = ffi::set_last_error(error);
                    }
                }
            }
        }
    }
    status
}
