//! The routines of each OpenMP runtime that the shim calls, passing by the wrappers.

use super::{Routine, images};
use crate::ids::{Address, OmpDevice, Runtime};
use crate::loader::{GOMP, LLVM_OFFLOAD, Real, Search};
use std::ffi::{CStr, c_int};

/// One routine, in both runtimes.
struct Both([Real; 2]);

impl Both {
    const fn new(name: &'static CStr) -> Self {
        Self([
            Real::new(name, Search::In(LLVM_OFFLOAD)),
            Real::new(name, Search::In(GOMP)),
        ])
    }

    /// `None` too while the runtime must not be called.
    ///
    /// # Safety
    /// `F` is the routine's pointer type.
    unsafe fn get<F: Copy>(&self, runtime: Runtime) -> Option<F> {
        if runtime == Runtime::Llvm && !images::any() {
            return None;
        }
        // SAFETY: the caller names the type.
        unsafe { self.0[runtime as usize].get() }
    }
}

/// This starts the runtime, as the others do.
pub fn device_count(runtime: Runtime) -> c_int {
    static COUNT: Both = Both::new(c"omp_get_num_devices");
    // SAFETY: this is the routine's type.
    unsafe { COUNT.get::<extern "C" fn() -> c_int>(runtime) }.map_or(0, |count| count())
}

/// Null where it fails.
pub fn target_alloc(runtime: Runtime, size: usize, device: OmpDevice) -> Address {
    static ALLOC: Both = Both::new(c"omp_target_alloc");
    // SAFETY: this is the routine's type.
    let alloc = unsafe { ALLOC.get::<extern "C" fn(usize, OmpDevice) -> Address>(runtime) };
    alloc.map_or(Address::NULL, |alloc| alloc(size, device))
}

/// Where `host` is mapped on `device`; null where it is not.
pub fn mapped_pointer(runtime: Runtime, host: Address, device: OmpDevice) -> Address {
    static MAPPED: Both = Both::new(c"omp_get_mapped_ptr");
    // SAFETY: this is the routine's type.
    let mapped = unsafe { MAPPED.get::<extern "C" fn(Address, OmpDevice) -> Address>(runtime) };
    mapped.map_or(Address::NULL, |mapped| mapped(host, device))
}

/// LLVM loads a device's image, and with it the variables, at the first target construct. This
/// is an empty `target update`.
pub fn load_image(runtime: Runtime, device: OmpDevice) {
    type Update = unsafe extern "C" fn(
        Address,
        i64,
        i32,
        Address,
        Address,
        Address,
        Address,
        Address,
        Address,
    );
    static UPDATE: Real = Real::new(c"__tgt_target_data_update_mapper", Search::In(LLVM_OFFLOAD));
    const NONE: Address = Address::NULL;
    // SAFETY: this is the routine's type, and with no items it reads none of the lists.
    unsafe {
        if runtime == Runtime::Llvm
            && let Some(update) = UPDATE.get::<Update>()
        {
            update(NONE, device.0.into(), 0, NONE, NONE, NONE, NONE, NONE, NONE);
        }
    }
}

/// Whether the runtime has the routine.
///
/// # Safety
/// `address` came from `routine` on `device`, and is not used again.
pub unsafe fn free(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    device: OmpDevice,
) -> bool {
    static FREE: [Both; 5] = [
        Both::new(c"omp_target_free"),
        Both::new(c"llvm_omp_target_free_device"),
        Both::new(c"llvm_omp_target_free_host"),
        Both::new(c"llvm_omp_target_free_shared"),
        // `acc_free` frees on the current device; this does the same on the right one.
        Both::new(c"omp_target_free"),
    ];
    // SAFETY: this is the type of each, and the caller vouches for the arguments.
    unsafe {
        let free = &FREE[routine as usize - 1];
        let free = free.get::<unsafe extern "C" fn(Address, OmpDevice)>(runtime);
        free.map(|free| free(address, device)).is_some()
    }
}
