//! Calls HIP from Rust on memory that `tests/programs/callers/owner.c` allocates with OpenMP.

use std::ffi::c_void;
use std::ptr;

use hip_sys::hiprt::{
    hipError_t::hipSuccess, hipMemGetAddressRange, hipMemcpy, hipMemcpyKind, hipMemset,
};

const SIZE: usize = 1000;

unsafe extern "C" {
    safe fn owner_allocate(size: usize) -> *mut c_void;
    fn owner_increment(device: *mut c_void, size: usize);
    fn owner_free(device: *mut c_void);
}

fn main() {
    let device = owner_allocate(SIZE);
    assert!(!device.is_null());
    let mut host = [0_u8; SIZE];
    let (mut base, mut size) = (ptr::null_mut(), 0);

    // SAFETY: `device` and `host` both hold SIZE bytes, and `device` is freed last.
    unsafe {
        assert_eq!(hipMemset(device, 41, SIZE), hipSuccess);
        owner_increment(device, SIZE);
        let direction = hipMemcpyKind::hipMemcpyDeviceToHost;
        assert_eq!(
            hipMemcpy(host.as_mut_ptr().cast(), device, SIZE, direction),
            hipSuccess
        );
        assert_eq!(
            hipMemGetAddressRange(&mut base, &mut size, device.byte_add(1)),
            hipSuccess
        );
        owner_free(device);
    }
    assert_eq!(host, [42; SIZE]);
    assert_eq!((base, size), (device, SIZE));
}
