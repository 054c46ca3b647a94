//! Calls about devices, streams and graphs, which the shim only needs to hear of.

use super::Forward;
use crate::base::ids::{Address, HipDevice};
use crate::base::system::KeepErrno;
use crate::engine::completion::{self, Here, Surroundings};
use crate::engine::{graphs, releaser, runtimes};
use crate::events;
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

/// A call that makes a copy of `graph`, executable or not.
///
/// # Safety
/// A call that succeeds writes the copy to `out`.
pub unsafe fn copy_graph(out: *const Address, graph: Address, forward: Forward<'_>) -> Status {
    // SAFETY: the caller's promise.
    then(forward, || graphs::copied(unsafe { *out }, graph))
}

pub fn launch_graph(executable: Address, stream: Stream, forward: Forward<'_>) -> Status {
    graphs::before_launch(stream);
    let waits = graphs::waits(executable) && Here.keeps_the_past(stream);
    // HIP would take a pageable source ahead of the stream's earlier work.
    if waits && hip::version().is_some_and(hip::Version::returns_early_where_it_can) {
        events::waiting(|| completion::wait(stream));
    }
    match forward() {
        Status::SUCCESS if waits => events::waiting(|| completion::wait(stream)),
        status => status,
    }
}
