//! Safe forms of HIP's calls about devices, pointers and the thread's last error.

use super::Status;
use super::params::PointerAttributes;
use crate::base::ids::{Address, HipDevice, PciSlot};
use crate::base::thread;
use crate::loader::{HIP, LazySymbol, Search};
use std::ffi::{CStr, c_char, c_int, c_uint};

crate::hip_functions! {
    fn hipDeviceCanAccessPeer(out: *mut c_int, device: HipDevice, peer: HipDevice);
    fn hipDeviceGetPCIBusId(text: *mut c_char, length: c_int, device: HipDevice);
    fn hipDevicePrimaryCtxRetain(out: *mut Address, device: HipDevice);
    pub(super) fn hipExtMallocWithFlags(out: *mut Address, size: usize, flags: c_uint);
    fn hipDeviceSynchronize();
    fn hipGetDevice(out: *mut HipDevice);
    fn hipGetDeviceCount(out: *mut c_int);
    fn hipGetLastError();
    fn hipMemGetAddressRange(base: *mut Address, size: *mut usize, address: Address);
    fn hipPeekAtLastError();
    fn hipPointerGetAttributes(out: *mut PointerAttributes, address: Address);
    fn hipRuntimeGetVersion(out: *mut c_int);
    pub(super) fn hipSetDevice(device: HipDevice);
}

pub fn current_device() -> Result<HipDevice, Status> {
    let mut device = HipDevice(0);
    // SAFETY: `device` is a live local, so HIP may write it.
    unsafe { hipGetDevice(&raw mut device) }.ok()?;
    Ok(device)
}

/// HIP's own word on its version. Unlike [`super::version`], this starts HIP.
pub fn major_and_minor() -> Option<(c_int, c_int)> {
    let mut version = 0;
    // SAFETY: `version` is a live local, so HIP may write it.
    unsafe { hipRuntimeGetVersion(&raw mut version) }
        .ok()
        .ok()?;
    Some((version / 10_000_000, version / 100_000 % 100))
}

pub fn synchronize() -> Status {
    // SAFETY: it takes no arguments.
    unsafe { hipDeviceSynchronize() }
}

pub fn device_count() -> c_int {
    let mut count = 0;
    // SAFETY: `count` is a live local, so HIP may write it.
    unsafe { hipGetDeviceCount(&raw mut count) };
    count
}

pub fn pci_slot(device: HipDevice) -> Option<PciSlot> {
    let mut text = [0_u8; 32];
    // SAFETY: the buffer is longer than the length given.
    unsafe { hipDeviceGetPCIBusId(text.as_mut_ptr().cast(), 31, device) }
        .ok()
        .ok()?;
    let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
    let mut numbers = text
        .split([':', '.'])
        .map(|part| u32::from_str_radix(part, 16).ok());
    Some(PciSlot {
        domain: numbers.next()??,
        bus: numbers.next()??,
        device: numbers.next()??,
    })
}

/// The `hipCtx_t` of a device. HIP's contexts are its devices, and are not counted.
pub fn context_of(device: HipDevice) -> Result<Address, Status> {
    let mut context = Address::NULL;
    // SAFETY: `context` is a live local, so HIP may write it.
    unsafe { hipDevicePrimaryCtxRetain(&raw mut context, device) }.ok()?;
    Ok(context)
}

pub fn can_access_peer(device: HipDevice, peer: HipDevice) -> bool {
    let mut answer = 0;
    // SAFETY: `answer` is a live local, so HIP may write it.
    unsafe { hipDeviceCanAccessPeer(&raw mut answer, device, peer) };
    answer != 0
}

/// Such as `hipErrorInvalidValue`.
pub fn error_name(status: Status) -> Option<String> {
    static NAME: LazySymbol = LazySymbol::new(c"hipGetErrorName", Search::In(HIP));
    // SAFETY: this is the function's type, and it gives a static string for any number.
    let name = unsafe {
        CStr::from_ptr(NAME.get::<extern "C" fn(Status) -> *const c_char>()?(
            status,
        ))
    };
    Some(name.to_string_lossy().into_owned())
}

/// The attributes, base and size of HIP's record at `address`. `None` where HIP refuses the
/// address, which also sets the last error.
///
/// For memory that only ROCr knows, HIP makes a stand-in, and with a second GPU can then hang or
/// crash at exit. So ROCr's hook hides such memory from these calls.
pub fn record_at(address: Address) -> Option<(PointerAttributes, Address, usize)> {
    let (mut attributes, mut base, mut size) = (PointerAttributes::default(), Address::NULL, 0);
    // SAFETY: each result is a live local, so HIP may write it.
    let ask = || unsafe {
        hipMemGetAddressRange(&raw mut base, &raw mut size, address).ok()?;
        hipPointerGetAttributes(&raw mut attributes, address).ok()
    };
    thread::setting(|thread| &thread.hides_rocrs_memory, true, ask).ok()?;
    Some((attributes, base, size))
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
pub fn set_last_error(status: Status) -> Status {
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

/// Whether [`set_last_error`] can give this result.
pub fn can_set_last_error(status: Status) -> bool {
    matches!(
        status,
        Status::SUCCESS | Status::INVALID_VALUE | Status::OUT_OF_MEMORY | Status::INVALID_DEVICE
    )
}
