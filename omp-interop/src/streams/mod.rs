//! HIP streams that are ordered with OpenMP's tasks.
//!
//! [`interop`] stands in for LLVM's `omp interop`, which gives no stream on AMD. It and the C
//! API both order a stream before tasks through [`detach`].

pub mod detach;
pub mod interop;
pub mod properties;
pub mod tasks;

use crate::base::ids::HipDevice;
use crate::engine::runtimes;
use crate::events::{self, Event};
use crate::hip::{HipScope, Status, Stream, ffi};
use std::fmt;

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
        write!(f, "{} failed with {}", self.function, self.status)?;
        ffi::error_name(self.status).map_or(Ok(()), |name| write!(f, " ({name})"))
    }
}

/// Starts HIP, if it has not started, for calls that leave the thread's state as it was.
pub fn scope() -> Result<HipScope, Refusal> {
    let function = "hipGetDevice";
    HipScope::begin().map_err(|status| Refusal { function, status })
}

pub fn create(scope: &HipScope, device: HipDevice) -> Result<Stream, Refusal> {
    Refusal::check("hipSetDevice", scope.set_device(device).into())?;
    runtimes::note_stream();
    let function = "hipStreamCreate";
    Stream::create(scope).map_err(|status| Refusal { function, status })
}

fn synchronize(stream: Stream) -> Result<(), Refusal> {
    let scope = scope()?;
    Refusal::check("hipStreamSynchronize", stream.wait(&scope).into())?;
    events::tell(Event::StreamAwaited(stream));
    Ok(())
}

/// Waits for the stream's work, and destroys it even if that work failed.
///
/// # Safety
/// `stream` came from [`create`], and is not used again.
pub unsafe fn destroy(stream: Stream) -> Result<(), Refusal> {
    let (waited, _scope) = (synchronize(stream), scope()?);
    let _pause = crate::engine::releaser::pause_to_destroy(stream);
    // SAFETY: the caller's promise.
    waited.and(Refusal::check("hipStreamDestroy", unsafe {
        stream.destroy()
    }))
}
