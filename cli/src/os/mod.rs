//! Safe wrappers of the system calls that rustix lacks.

pub mod signals;

/// Ends the process with status 0, and runs no exit handler or destructor.
pub fn exit_at_once() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}
