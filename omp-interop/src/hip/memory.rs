//! HIP's plain calls that allocate and free.

use super::{HipScope, Status, ffi};
use crate::base::ids::{Address, HipDevice};
use crate::base::thread;
use crate::loader::{HIP, LazySymbol, Search};

crate::hip_functions! {
    fn hipFree(address: Address);
}

static FIRST_FREE: LazySymbol = LazySymbol::new(c"hipFree", Search::First);
static HIPS_FREE: LazySymbol = LazySymbol::new(c"hipFree", Search::In(HIP));

/// Allocates one page on the current device, for good: freeing it would wait for the device.
pub fn allocate_page(_: &HipScope) {
    let mut page = Address::NULL;
    // SAFETY: `page` is a live local, so HIP may write it.
    unsafe { ffi::hipExtMallocWithFlags(&raw mut page, 1, 0) };
}

/// Waits for every stream of `device`, by freeing a page there. `hipDeviceSynchronize` would spoil a
/// capture on any thread, so it is only for a GPU that is full.
pub fn wait_for_device(scope: &HipScope, device: HipDevice) -> Result<(), Status> {
    let mut page = Address::NULL;
    scope.set_device(device)?;
    // SAFETY: `page` is a live local, and nothing else knows of the memory.
    unsafe {
        match ffi::hipExtMallocWithFlags(&raw mut page, 1, 0) {
            Status::SUCCESS => hipFree(page).ok(),
            _ => ffi::synchronize().ok(),
        }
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
    static HOST: LazySymbol = LazySymbol::new(c"hipHostFree", Search::First);
    let symbol = if is_pinned { &HOST } else { &FIRST_FREE };
    // SAFETY: this is the type of both functions, and the caller vouches for the address.
    let status = unsafe {
        let free = symbol.get::<unsafe extern "C" fn(Address) -> Status>();
        free.map_or(Status::NOT_SUPPORTED, |free| free(address))
    };
    (symbol.name(), status)
}

/// Shows the end of HIP's record at `base` to a library that wraps `hipFree`, and tells whether there
/// is one. What it passes on stops at the shim's export, or at [`free_unless_announced`].
pub fn announce_free(_: &HipScope, base: Address) -> bool {
    // SAFETY: the memory is OpenMP's, so the hook keeps any free of HIP's from reaching ROCr.
    let announce = || unsafe { free_as_program(base, false) };
    let is_wrapped = FIRST_FREE.address() != HIPS_FREE.address();
    is_wrapped.then(|| thread::setting(|thread| &thread.is_announcing, true, announce));
    is_wrapped
}

/// Whether a call of `function` would pass such a free on to HIP.
pub fn is_announced(function: usize) -> bool {
    thread::with(|thread| thread.is_announcing.get()) && HIPS_FREE.address() == Some(function)
}

/// What a library that wraps `hipFree` gets when it looks HIP's own up.
///
/// # Safety
/// As for `hipFree`.
pub unsafe extern "C" fn free_unless_announced(address: Address) -> Status {
    match thread::with(|thread| thread.is_announcing.get()) {
        true => Status::SUCCESS,
        // SAFETY: the caller's promise.
        false => unsafe { hipFree(address) },
    }
}
