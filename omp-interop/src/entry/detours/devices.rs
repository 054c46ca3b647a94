//! Calls about devices and streams, which the shim only needs to hear of.

use super::Forward;
use crate::base::ids::HipDevice;
use crate::base::system::KeepErrno;
use crate::engine::{releaser, runtimes};
use crate::hip::{self, HipScope, Status, Stream};

/// Runs `after` if the call succeeds.
pub fn then(forward: Forward<'_>, after: impl FnOnce()) -> Status {
    let status = forward();
    if status == Status::SUCCESS {
        let _errno = KeepErrno::new();
        after();
    }
    status
}

/// Runs `first`, and then makes the call.
pub fn before(forward: Forward<'_>, first: impl FnOnce()) -> Status {
    let errno = KeepErrno::new();
    first();
    drop(errno);
    forward()
}

pub fn destroy_stream(stream: Stream, forward: Forward<'_>) -> Status {
    let errno = KeepErrno::new();
    let _pause = releaser::pause_to_destroy(stream);
    drop(errno);
    forward()
}

pub fn begin_capture(forward: Forward<'_>) -> Status {
    if hip::version().is_some_and(hip::Version::captures_forbid_new_pools)
        && let Ok(scope) = HipScope::begin()
    {
        for device in (0..hip::ffi::device_count()).map(HipDevice) {
            let _ = runtimes::records().pool(&scope, device);
        }
    }
    forward()
}

/// The capture is over even if the call fails.
pub fn end_capture(forward: Forward<'_>) -> Status {
    let status = forward();
    let _errno = KeepErrno::new();
    releaser::resume();
    status
}
