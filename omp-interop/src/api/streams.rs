//! The API's streams and events.

use super::failure::{Result, null_argument};
use super::types::{ApiStatus, HipStream};
use super::{active_scope, devices, no_hip, no_openmp};
use crate::base::ids::Address;
use crate::engine::completion::NEVER_WAITING;
use crate::hip::{self, Stream};
use crate::streams::{self, detach::Detach};
use std::ffi::c_int;

pub fn stream_create(openmp_device: c_int) -> Result<*mut HipStream> {
    let scope = active_scope()?;
    let stream = streams::create(&scope, devices::to_hip(&scope, openmp_device)?)?;
    NEVER_WAITING.insert(stream.handle(), ());
    Ok(stream.handle().as_ptr().cast())
}

pub fn stream_destroy(stream: *mut HipStream) -> Result<()> {
    let stream = Address::of(stream);
    if stream.is_null() {
        return Err(null_argument("stream"));
    }
    if NEVER_WAITING.remove(&stream).is_none() {
        return Err(ApiStatus::InvalidArgument.because(format_args!(
            "`stream` {stream} is not from omphip_stream_create, or has been destroyed"
        )));
    }
    // SAFETY: it was in the set, from which only one thread can have taken it.
    Ok(unsafe { streams::destroy(Stream::new(stream)) }?)
}

/// This needs no adoption, so it also works while the shim is off or inactive.
///
/// # Safety
/// As for `omphip_stream_fulfill_event`.
pub unsafe fn stream_fulfill_event(stream: *mut HipStream, event: usize) -> Result<()> {
    if event == 0 {
        return Err(ApiStatus::InvalidArgument.because("`event` is 0, not that of a detach clause"));
    }
    hip::version().ok_or_else(no_hip)?;
    // SAFETY: the caller's promise.
    let event = unsafe { Detach::new(Address(event)) }.ok_or_else(no_openmp)?;
    // SAFETY: the caller's promise.
    let (_scope, stream) = (streams::scope()?, unsafe {
        Stream::new(Address::of(stream))
    });
    if stream.is_capturing() {
        return Err(ApiStatus::InvalidArgument.because(
            "`stream` is being captured, and an event cannot be fulfilled on each replay; \
             make this call after hipGraphLaunch",
        ));
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { event.fulfil_after(stream) }?)
}
