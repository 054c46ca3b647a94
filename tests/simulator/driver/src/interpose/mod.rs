//! The C library's and libdrm's functions that the simulator takes over. Any path or descriptor
//! that is not the driver's goes straight on, with no lock taken and nothing allocated.

mod directories;
mod drm;
mod drm_buffers;
mod files;
mod maps;

use std::ffi::{CStr, c_char};

use crate::{Errno, topology};

/// The next library's definition of a C function.
macro_rules! next {
    ($name:expr, $signature:ty) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static FOUND: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
        if FOUND.load(Relaxed).is_null() {
            FOUND.store(libc::dlsym(libc::RTLD_NEXT, $name.as_ptr()), Relaxed);
        }
        std::mem::transmute::<*mut std::ffi::c_void, $signature>(FOUND.load(Relaxed))
    }};
}
use next;

/// # Safety
/// `path` must be null or a C string that outlives the result.
unsafe fn text<'a>(path: *const c_char) -> Option<&'a str> {
    // SAFETY: the caller's promise.
    (!path.is_null())
        .then(|| unsafe { CStr::from_ptr(path) })?
        .to_str()
        .ok()
}

fn below_topology(path: &str) -> Option<&str> {
    // The second is a symbolic link to the first on a real machine.
    [topology::ROOT, "/sys/class/kfd/kfd/topology"]
        .iter()
        .find_map(|root| path.strip_prefix(root))
}

/// Sets `errno` and gives back the C function's value for failure.
fn fail<T>(errno: Errno, result: T) -> T {
    // SAFETY: the location is the calling thread's own.
    unsafe { *libc::__errno_location() = errno };
    result
}
