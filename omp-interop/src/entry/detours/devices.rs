//! Calls about devices, streams and graphs, which the shim only needs to hear of.

use super::Forward;
use crate::base::system::KeepErrno;
use crate::engine::{graphs, idle, park};
use crate::hip::{Status, Stream};

/// Runs `after` if the call succeeds.
pub fn then(forward: Forward<'_>, after: impl FnOnce()) -> Status {
    let status = forward();
    if status == Status::SUCCESS {
        let _errno = KeepErrno::new();
        after();
    }
    status
}

/// Makes a call that waits for the whole device.
pub fn waiting(forward: Forward<'_>) -> Status {
    let _waiting = idle::enter(Stream::NULL);
    forward()
}

pub fn synchronize(forward: Forward<'_>) -> Status {
    then(&|| waiting(forward), park::after_synchronize)
}

pub fn reset(forward: Forward<'_>) -> Status {
    park::before_reset();
    then(&|| waiting(forward), park::after_reset)
}

/// # Safety
/// A call that succeeds writes the new stream to `out`.
pub unsafe fn create_stream(out: *const Stream, forward: Forward<'_>) -> Status {
    let _creating = idle::enter(Stream::NULL);
    // SAFETY: the caller's promise.
    then(forward, || idle::note_stream(unsafe { *out }))
}

pub fn destroy_stream(stream: Stream, forward: Forward<'_>) -> Status {
    // It is forgotten first, since afterwards another thread's new stream could have its address.
    // A release then no longer closes this stream's lane, so the device's is held instead.
    waiting(&|| {
        idle::forget_stream(stream);
        forward()
    })
}

pub fn launch_graph(forward: Forward<'_>) -> Status {
    graphs::before_launch();
    forward()
}
