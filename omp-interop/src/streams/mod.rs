//! HIP streams that are ordered with OpenMP's tasks.
//!
//! [`interop`] stands in for LLVM's `omp interop`, which gives no stream on AMD. It and the C
//! API both order a stream before tasks through [`events`].

pub mod events;
pub mod interop;
pub mod properties;
pub mod tasks;

use crate::hip::{Status, Stream, Visit, ffi};
use crate::ids::HipDevice;
use std::ffi::c_char;
use std::fmt;

crate::hip_functions! {
    fn hipStreamCreate(out: *mut Stream);
    fn hipStreamDestroy(stream: Stream);
}

/// A call that HIP refused.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub function: &'static str,
    pub status: Status,
}

impl Refusal {
    pub fn check(function: &'static str, status: Status) -> Result<(), Self> {
        status.ok().map_err(|status| Self { function, status })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::loader::{HIP, Real, Search};
        static NAME: Real = Real::new(c"hipGetErrorName", Search::In(HIP));
        write!(f, "{} failed with {}", self.function, self.status)?;
        // SAFETY: this is the function's type, and it gives a static string for any number.
        let name = unsafe {
            let name = NAME.get::<extern "C" fn(Status) -> *const c_char>();
            name.map(|name| std::ffi::CStr::from_ptr(name(self.status)))
        };
        name.map_or(Ok(()), |name| write!(f, " ({})", name.to_string_lossy()))
    }
}

/// Starts HIP, if it has not started, for calls that leave the thread's state as it was.
pub fn visit() -> Result<Visit, Refusal> {
    let function = "hipGetDevice";
    Visit::begin().map_err(|status| Refusal { function, status })
}

pub fn create(visit: &Visit, device: HipDevice) -> Result<Stream, Refusal> {
    Refusal::check("hipSetDevice", visit.go_to(device).into())?;
    let mut stream = Stream::NULL;
    // SAFETY: the result has a place.
    let status = unsafe { hipStreamCreate(&raw mut stream) };
    Refusal::check("hipStreamCreate", status).map(|()| stream)
}

/// # Safety
/// `stream` has not been destroyed.
unsafe fn synchronize(stream: Stream) -> Result<(), Refusal> {
    let _visit = visit()?;
    // SAFETY: the caller's promise.
    let status = unsafe { ffi::hipStreamSynchronize(stream) };
    Refusal::check("hipStreamSynchronize", status)
}

/// Waits for the stream's work, and destroys it even if that work failed.
///
/// # Safety
/// `stream` came from [`create`], and is not used again.
pub unsafe fn destroy(stream: Stream) -> Result<(), Refusal> {
    let _visit = visit()?;
    // SAFETY: the caller's promise.
    unsafe { synchronize(stream).and(Refusal::check("hipStreamDestroy", hipStreamDestroy(stream))) }
}
