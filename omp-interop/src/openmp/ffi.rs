//! The routines of each OpenMP runtime that the shim calls, passing by the wrappers.

use super::Routine;
use crate::base::ids::{Address, OmpDevice, Runtime};
use crate::loader::{LazySymbol, Search};
use std::ffi::{CStr, c_int};

/// One routine, in every runtime.
struct InEach([LazySymbol; Runtime::COUNT]);

impl InEach {
    const fn new(name: &'static CStr) -> Self {
        let mut all = [const { LazySymbol::new(c"", Search::First) }; Runtime::COUNT];
        let mut index = 0;
        while index < Runtime::COUNT {
            let library = Runtime::at(index).description().routines_library;
            all[index] = LazySymbol::new(name, Search::In(library));
            index += 1;
        }
        Self(all)
    }

    /// `None` if the runtime lacks the routine, and while the runtime must not be called.
    ///
    /// # Safety
    /// `F` is the routine's pointer type.
    unsafe fn get<F: Copy>(&self, runtime: Runtime) -> Option<F> {
        // SAFETY: the caller names the type.
        super::is_alive(runtime).then(|| unsafe { self.0[runtime.index()].get() })?
    }
}

/// This starts the runtime, as the others do.
pub fn device_count(runtime: Runtime) -> c_int {
    static COUNT: InEach = InEach::new(c"omp_get_num_devices");
    // SAFETY: this is the routine's type.
    unsafe { COUNT.get::<extern "C" fn() -> c_int>(runtime) }.map_or(0, |count| count())
}

/// clang passes -1 to LLVM when a construct has no `device` clause.
pub fn or_default_device(device: OmpDevice) -> OmpDevice {
    const LIBOMP: &str = Runtime::LLVM.description().host_library;
    static DEFAULT: LazySymbol = LazySymbol::new(c"omp_get_default_device", Search::In(LIBOMP));
    // SAFETY: this is the routine's type.
    let default = unsafe { DEFAULT.get::<extern "C" fn() -> OmpDevice>() };
    default
        .filter(|_| device.0 == -1)
        .map_or(device, |default| default())
}

/// Memory from `omp_target_alloc` that only the shim knows of. Dropping this frees it.
pub struct Allocation {
    runtime: Runtime,
    device: OmpDevice,
    base: Address,
}

impl Allocation {
    pub fn new(runtime: Runtime, size: usize, device: OmpDevice) -> Option<Self> {
        static ALLOC: InEach = InEach::new(c"omp_target_alloc");
        // SAFETY: this is the routine's type.
        let alloc = unsafe { ALLOC.get::<extern "C" fn(usize, OmpDevice) -> Address>(runtime) }?;
        let base = Some(alloc(size, device)).filter(|base| !base.is_null())?;
        Some(Self {
            runtime,
            device,
            base,
        })
    }

    pub fn base(&self) -> Address {
        self.base
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it in this way.
        unsafe { free(self.runtime, Routine::Target, self.base, self.device) };
    }
}

/// Where `host` is mapped on `device`; null where it is not.
pub fn mapped_pointer(runtime: Runtime, host: Address, device: OmpDevice) -> Address {
    static MAPPED: InEach = InEach::new(c"omp_get_mapped_ptr");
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
    static UPDATE: InEach = InEach::new(c"__tgt_target_data_update_mapper");
    const NONE: Address = Address::NULL;
    // SAFETY: this is the routine's type, and with no items it reads none of the lists.
    unsafe {
        if let Some(update) = UPDATE.get::<Update>(runtime) {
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
    static FREE: [InEach; 5] = [
        InEach::new(c"omp_target_free"),
        InEach::new(c"llvm_omp_target_free_device"),
        InEach::new(c"llvm_omp_target_free_host"),
        InEach::new(c"llvm_omp_target_free_shared"),
        // `acc_free` frees on the current device; this does the same on the right one.
        InEach::new(c"omp_target_free"),
    ];
    // SAFETY: this is the type of each, and the caller vouches for the arguments.
    unsafe {
        let free = &FREE[routine as usize - 1];
        let free = free.get::<unsafe extern "C" fn(Address, OmpDevice)>(runtime);
        free.map(|free| free(address, device)).is_some()
    }
}
