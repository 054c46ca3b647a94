//! Tells whether a call blocks, by keeping its stream busy until the call has returned.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::library::{Pointer, call};

#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Waiting,
    Released,
    GaveUp,
}

static HOLD: Mutex<Hold> = Mutex::new(Hold::Waiting);
static HOLD_CHANGED: Condvar = Condvar::new();

/// A call that waits for the stream would never return, so the callback gives up after a while.
extern "C" fn hold_stream(_stream: Pointer, _status: c_int, _data: Pointer) {
    let hold = HOLD.lock().unwrap_or_else(PoisonError::into_inner);
    let patience = Duration::from_secs(3);
    let waited = HOLD_CHANGED.wait_timeout_while(hold, patience, |hold| *hold == Hold::Waiting);
    if let Ok((mut hold, result)) = waited
        && result.timed_out()
    {
        *hold = Hold::GaveUp;
    }
}

/// Runs `enqueue` while `stream` is held. A process can do this once.
///
/// # Safety
/// `stream` must be a live HIP stream.
pub unsafe fn returns_while_held(
    stream: Pointer,
    enqueue: impl FnOnce() -> Result<(), String>,
) -> Result<bool, String> {
    // SAFETY: this is the C signature, and the caller vouches for the stream.
    unsafe {
        call!(hipStreamAddCallback(
            stream => Pointer, hold_stream => extern "C" fn(Pointer, c_int, Pointer),
            null_mut() => Pointer, 0 => u32,
        ))?;
    }
    enqueue()?;
    let mut hold = HOLD.lock().unwrap_or_else(PoisonError::into_inner);
    let before = std::mem::replace(&mut *hold, Hold::Released);
    HOLD_CHANGED.notify_all();
    Ok(before == Hold::Waiting)
}
