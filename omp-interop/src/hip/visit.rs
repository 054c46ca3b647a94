//! Borrowing the calling thread for HIP calls that the program must not notice.

use super::{Status, ffi, version};
use crate::diag::KeepErrno;
use crate::ids::HipDevice;
use crate::process;
use std::cell::Cell;
use std::ffi::c_int;

const RELAXED_CAPTURE: c_int = 2;

/// While it lasts, the thread's calls do not disturb a stream capture on any thread. Dropping it
/// puts back the capture mode, the current device, the last error and `errno`.
pub struct Visit {
    home: HipDevice,
    current: Cell<HipDevice>,
    capture_mode: c_int,
    last_error: Status,
    _errno: KeepErrno,
}

impl Visit {
    /// Starts HIP, if it has not started.
    pub fn begin() -> Result<Self, Status> {
        let errno = KeepErrno::new();
        let last_error = ffi::peek_last_error();
        let home = ffi::current_device()?;
        process::watch_for_exit();
        let mut capture_mode = RELAXED_CAPTURE;
        // SAFETY: the mode has a place.
        unsafe { ffi::hipThreadExchangeStreamCaptureMode(&raw mut capture_mode) }.ok()?;
        Ok(Self {
            home,
            current: Cell::new(home),
            capture_mode,
            last_error,
            _errno: errno,
        })
    }

    /// Whether a visit would clear an error that the program has yet to ask for, and that
    /// cannot be raised again.
    pub fn would_lose_last_error() -> bool {
        version().is_some_and(|version| version.success_clears_last_error())
            && !ffi::can_conclude(ffi::peek_last_error())
    }

    /// The device that the program has made current.
    pub fn home(&self) -> HipDevice {
        self.home
    }

    pub fn current(&self) -> HipDevice {
        self.current.get()
    }

    pub fn go_to(&self, device: HipDevice) -> Result<(), Status> {
        if device != self.current.get() {
            // SAFETY: HIP checks the number.
            unsafe { ffi::hipSetDevice(device) }.ok()?;
            self.current.set(device);
        }
        Ok(())
    }

    /// Leaves `error` as the last error, as far as that can be done: it is the program's too.
    pub fn fail_with(&mut self, error: Status) {
        self.last_error = error;
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let _ = self.go_to(self.home);
        // SAFETY: the mode has a place.
        unsafe { ffi::hipThreadExchangeStreamCaptureMode(&raw mut self.capture_mode) };
        if ffi::peek_last_error() != self.last_error {
            ffi::clear_last_error();
            ffi::conclude(self.last_error);
        }
    }
}
