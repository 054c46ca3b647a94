//! The return addresses on the calling thread's stack.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The first answer that `ask` gives about the innermost `depth` return addresses, innermost
/// first. The walk also ends at code that has no unwind tables.
pub fn find_map<T>(depth: usize, mut ask: impl FnMut(usize) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;
    type Trace = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(trace: Trace, data: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn visit(frame: *mut c_void, data: *mut c_void) -> c_int {
        // SAFETY: `frame` is the unwinder's, and `data` is `step` below. Non-zero ends the walk.
        unsafe { (*data.cast::<Visit<'_>>())(_Unwind_GetIP(frame)).into() }
    }
    let (mut answer, mut visited) = (Ok(None), 0);
    let mut step: Visit<'_> = &mut |address| {
        // A panic must not pass through the unwinder.
        answer = catch_unwind(AssertUnwindSafe(|| ask(address)));
        visited += 1;
        !matches!(answer, Ok(None)) || visited == depth
    };
    // SAFETY: `step` outlives the walk.
    unsafe { _Unwind_Backtrace(visit, (&raw mut step).cast()) };
    answer.unwrap_or_else(|panic| resume_unwind(panic))
}

/// The shim has a private copy of GCC's unwinder, which fills a table at its first walk. Without
/// that table it aborts when a C++ exception, raised by the process's own unwinder, passes one of
/// the shim's frames.
pub fn prepare_unwinder() {
    find_map(1, Some);
}
