//! The entry points through which the loader, ROCr and HIP's compiler introduce themselves.

use omp_interop::detours::symbols;
use omp_interop::diag::guarded;
use omp_interop::ids::Address;
use omp_interop::{process, rocr};
use std::ffi::{CStr, c_char, c_int, c_void};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn start() {
        guarded(process::start);
    }
    start
};

/// From 5.3, ROCr offers its table to each loaded library that exports this.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = rocr::TOOL_PRIORITY;

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: *mut c_void, _: u64, _: u64, _: *const *const c_char) -> bool {
    // SAFETY: ROCr passes its table.
    guarded(|| unsafe { rocr::on_load(table) });
    true
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    guarded(rocr::on_unload);
}

/// # Safety
/// `name` is null or a string.
unsafe fn note_variable(host: Address, size: usize, name: *const c_char) {
    let name = if name.is_null() {
        c""
    } else {
        // SAFETY: the caller vouches for it.
        unsafe { CStr::from_ptr(name) }
    };
    guarded(|| symbols::note_hip_variable(host, size, name));
}

type Name = *const c_char;

unsafe extern "C" fn register_variable(
    module: Address,
    host: Address,
    name: Name,
    device_name: Name,
    is_extern: c_int,
    size: usize,
    is_constant: c_int,
    is_global: c_int,
) {
    type Register = unsafe extern "C" fn(Address, Address, Name, Name, c_int, usize, c_int, c_int);
    // SAFETY: this is the function's type, and the arguments are the compiler's.
    unsafe {
        note_variable(host, size, name);
        if let Some(real) = next!(__hipRegisterVar @ "hip_4.2" as Register) {
            real(
                module,
                host,
                name,
                device_name,
                is_extern,
                size,
                is_constant,
                is_global,
            );
        }
    }
}
export!(__hipRegisterVar @ "hip_4.2" = register_variable);
