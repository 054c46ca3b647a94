//! The functions of HIP that more than one module calls.

use super::params::PointerAttributes;
use super::{Status, Stream};
use crate::ids::{Address, HipDevice};
use std::ffi::{c_char, c_int, c_uint};

crate::hip_functions! {
    pub fn hipDeviceGetPCIBusId(text: *mut c_char, length: c_int, device: HipDevice);
    pub fn hipEventCreateWithFlags(out: *mut Address, flags: c_uint);
    pub fn hipEventDestroy(event: Address);
    pub fn hipEventQuery(event: Address);
    pub fn hipEventRecord(event: Address, stream: Stream);
    pub fn hipEventSynchronize(event: Address);
    pub fn hipExtMallocWithFlags(out: *mut Address, size: usize, flags: c_uint);
    pub fn hipFree(address: Address);
    pub fn hipGetDevice(out: *mut HipDevice);
    pub fn hipGetDeviceCount(out: *mut c_int);
    pub fn hipGetLastError();
    pub fn hipHostMalloc(out: *mut Address, size: usize, flags: c_uint);
    pub fn hipPeekAtLastError();
    fn hipPointerGetAttributes(out: *mut PointerAttributes, address: Address);
    pub fn hipSetDevice(device: HipDevice);
    pub fn hipStreamGetDevice(stream: Stream, out: *mut HipDevice);
    pub fn hipStreamIsCapturing(stream: Stream, out: *mut c_int);
    pub fn hipStreamSynchronize(stream: Stream);
    pub fn hipThreadExchangeStreamCaptureMode(mode: *mut c_int);
}

pub fn current_device() -> Result<HipDevice, Status> {
    let mut device = HipDevice(0);
    // SAFETY: the result has a place.
    unsafe { hipGetDevice(&raw mut device) }.ok()?;
    Ok(device)
}

pub fn device_count() -> c_int {
    let mut count = 0;
    // SAFETY: the result has a place.
    unsafe { hipGetDeviceCount(&raw mut count) };
    count
}

/// `None` where HIP refuses the address, which also sets the last error.
pub fn attributes(address: Address) -> Option<PointerAttributes> {
    let mut attributes = PointerAttributes::default();
    // SAFETY: the result has a place.
    let status = unsafe { hipPointerGetAttributes(&raw mut attributes, address) };
    (status == Status::SUCCESS).then_some(attributes)
}

pub fn peek_last_error() -> Status {
    // SAFETY: it takes no arguments.
    unsafe { hipPeekAtLastError() }
}

pub fn clear_last_error() {
    // SAFETY: it takes no arguments.
    unsafe { hipGetLastError() };
}

/// Makes a call that returns `status` and does nothing else, so that the thread's last error is
/// what a real call with that result leaves. Only some results can be had in this way; the
/// others are only returned.
pub fn conclude(status: Status) -> Status {
    let mut nothing = Address::NULL;
    // SAFETY: HIP refuses these arguments before it acts on them.
    unsafe {
        match status {
            Status::SUCCESS => current_device().map(drop).into(),
            Status::INVALID_VALUE => hipGetDevice(std::ptr::null_mut()),
            Status::OUT_OF_MEMORY => hipExtMallocWithFlags(&raw mut nothing, usize::MAX / 2, 0),
            Status::INVALID_DEVICE => hipSetDevice(HipDevice(-1)),
            _ => status,
        }
    }
}

/// Whether [`conclude`] can give this result.
pub fn can_conclude(status: Status) -> bool {
    matches!(
        status,
        Status::SUCCESS | Status::INVALID_VALUE | Status::OUT_OF_MEMORY | Status::INVALID_DEVICE
    )
}
