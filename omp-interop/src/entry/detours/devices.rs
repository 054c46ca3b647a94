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

pub fn reset(forward: Forward<'_>) -> Status {
    park::before_reset();
    then(forward, park::after_reset)
}

/// # Safety
/// A call that succeeds writes the new stream to `out`.
pub unsafe fn create_stream(out: *const Stream, forward: Forward<'_>) -> Status {
    // SAFETY: the caller's promise.
    then(forward, || idle::note_stream(unsafe { *out }))
}

pub fn destroy_stream(stream: Stream, forward: Forward<'_>) -> Status {
    // Afterwards another thread's new stream could have the same address.
    idle::forget_stream(stream);
    forward()
}

pub fn launch_graph(forward: Forward<'_>) -> Status {
    graphs::before_launch();
    forward()
}
