//! The call through which HIP's compiler introduces each `__device__` and `__constant__` variable.

use omp_interop::base::ids::Address;
use omp_interop::entry::detours::symbols;
use std::ffi::{CStr, c_char, c_int};

/// # Safety
/// `name` is null or a string.
unsafe fn note_variable(host: Address, size: usize, name: *const c_char) {
    let name = if name.is_null() {
        c""
    } else {
        // SAFETY: the caller vouches for it.
        unsafe { CStr::from_ptr(name) }
    };
    symbols::note_hip_variable(host, size, name);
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
