//! HIP's calls that allocate and free, through which its records are made and removed.

use super::{HipScope, Status, ffi};
use crate::base::ids::{Address, Place};
use crate::base::thread::{self, Request};
use crate::blocks::Outcome;
use crate::loader::{LazySymbol, Search};
use std::ffi::c_uint;

crate::hip_functions! {
    fn hipFree(address: Address);
    fn hipHostMalloc(out: *mut Address, size: usize, flags: c_uint);
}

/// Memory that HIP has just allocated, and that nothing else knows of. Dropping this keeps it.
pub struct Allocation(Address);

impl Allocation {
    /// Allocates on the current device, or in pinned host memory.
    pub fn new(_: &HipScope, Request { place, size }: Request) -> Result<Self, Status> {
        let mut given = Address::NULL;
        // SAFETY: `given` is a live local, so HIP may write it.
        let status = unsafe {
            match place {
                Place::Gpu(_) => ffi::hipExtMallocWithFlags(&raw mut given, size, 0),
                Place::Host => hipHostMalloc(&raw mut given, size, 0),
            }
        };
        status.ok().map(|()| Self(given))
    }

    pub fn base(&self) -> Address {
        self.0
    }

    pub fn free(self) {
        // SAFETY: `new` allocated it, and this consumes the only record of that.
        unsafe { hipFree(self.0) };
    }
}

/// `hipFree(NULL)`, which fails during a capture just as a real free does.
pub fn free_nothing() -> Status {
    // SAFETY: freeing null does nothing.
    unsafe { hipFree(Address::NULL) }
}

/// Frees through the first `hipFree` or `hipHostFree` in the process, not HIP's own: MPICH defines
/// them, to drop the IPC handles that it has cached.
///
/// # Safety
/// As for those functions.
pub unsafe fn free_as_program(address: Address, is_pinned: bool) -> (&'static str, Status) {
    static DEVICE: LazySymbol = LazySymbol::new(c"hipFree", Search::First);
    static HOST: LazySymbol = LazySymbol::new(c"hipHostFree", Search::First);
    let symbol = if is_pinned { &HOST } else { &DEVICE };
    // SAFETY: this is the type of both functions, and the caller vouches for the address.
    let status = unsafe {
        let free = symbol.get::<unsafe extern "C" fn(Address) -> Status>();
        free.map_or(Status::NOT_SUPPORTED, |free| free(address))
    };
    (symbol.name(), status)
}

/// Removes HIP's record of a block. This waits for the block's device. HIP frees the memory when
/// its last use ends, and ROCr's free hook decides what becomes of it.
pub fn remove_record(_: &HipScope, block: &Outcome) -> Status {
    // SAFETY: the memory is OpenMP's, so the hook keeps HIP's free from reaching ROCr.
    let remove = || unsafe { free_as_program(block.base, false) }.1;
    thread::setting(|thread| &thread.is_releasing, true, remove)
}
