//! System calls that pass by the C library, as all of rustix's do. Another preloaded library may
//! wrap its functions, and not be able to forward them until its own constructor has run.

use super::ids::Address;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::ffi::c_int;

/// New private pages, which take no memory until they are written.
pub fn map(size: usize, access: c_int) -> Option<usize> {
    map_preferably_at(0, size, access)
}

/// The same, at `wish` if that is not 0 and the addresses there are free.
pub fn map_preferably_at(wish: usize, size: usize, access: c_int) -> Option<usize> {
    let (access, flags) = (
        ProtFlags::from_bits_retain(access as u32),
        MapFlags::PRIVATE | MapFlags::NORESERVE,
    );
    // SAFETY: the kernel chooses addresses that are not in use.
    let start = unsafe { mm::mmap_anonymous(Address(wish).as_ptr(), size, access, flags) };
    Some(Address::of(start.ok()?).0)
}

/// # Safety
/// Nothing uses these pages.
pub unsafe fn unmap(start: usize, size: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { mm::munmap(Address(start).as_ptr(), size) }.is_ok()
}

/// # Safety
/// Nothing needs an access to these pages that this takes away.
pub unsafe fn protect(start: usize, size: usize, access: c_int) -> bool {
    let access = MprotectFlags::from_bits_retain(access as u32);
    // SAFETY: the caller's promise.
    unsafe { mm::mprotect(Address(start).as_ptr(), size, access) }.is_ok()
}
