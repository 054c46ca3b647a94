//! HIP calls on the program's thread that the program must not notice.

use super::{Status, ffi, version};
use crate::base::ids::HipDevice;
use crate::base::process;
use crate::base::system::KeepErrno;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

crate::hip_functions! {
    fn hipThreadExchangeStreamCaptureMode(mode: *mut c_int);
}

const RELAXED_CAPTURE: c_int = 2;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// HIP has been seen to start, perhaps on another thread that has yet to finish.
pub fn note_start() {
    HAS_STARTED.store(true, Relaxed);
}

/// HIP reads its environment when it starts, so the shim must not be the one to start it.
pub fn has_started() -> bool {
    HAS_STARTED.load(Relaxed)
}

/// While it lasts, the thread's calls do not disturb a stream capture on any thread. Dropping it
/// puts back the capture mode, the current device, the last error and `errno`. All of those belong
/// to the thread, so this is not `Send`.
pub struct HipScope {
    saved_device: HipDevice,
    current_device: Cell<HipDevice>,
    capture_mode: c_int,
    last_error: Status,
    _errno: KeepErrno,
}

impl HipScope {
    /// Starts HIP, if it has not started.
    pub fn begin() -> Result<Self, Status> {
        let errno = KeepErrno::new();
        let last_error = ffi::peek_last_error();
        let saved_device = ffi::current_device()?;
        process::watch_for_exit();
        let mut capture_mode = RELAXED_CAPTURE;
        // SAFETY: `capture_mode` is a live local, so HIP may write it.
        unsafe { hipThreadExchangeStreamCaptureMode(&raw mut capture_mode) }.ok()?;
        Ok(Self {
            saved_device,
            current_device: Cell::new(saved_device),
            capture_mode,
            last_error,
            _errno: errno,
        })
    }

    /// Whether a scope would clear an error that the program has yet to ask for, and that cannot
    /// be raised again.
    pub fn would_lose_last_error() -> bool {
        version().is_some_and(|version| version.success_clears_last_error())
            && !ffi::can_set_last_error(ffi::peek_last_error())
    }

    /// The device that the program has made current.
    pub fn saved_device(&self) -> HipDevice {
        self.saved_device
    }

    pub fn current_device(&self) -> HipDevice {
        self.current_device.get()
    }

    pub fn set_device(&self, device: HipDevice) -> Result<(), Status> {
        if device != self.current_device.get() {
            // SAFETY: HIP checks the number.
            unsafe { ffi::hipSetDevice(device) }.ok()?;
            self.current_device.set(device);
        }
        Ok(())
    }

    /// Leaves `error` as the last error, as far as that can be done: it is the program's too.
    pub fn fail_with(&mut self, error: Status) {
        self.last_error = error;
    }
}

impl Drop for HipScope {
    fn drop(&mut self) {
        let _ = self.set_device(self.saved_device);
        // SAFETY: `capture_mode` is a field of `self`, so HIP may write it.
        unsafe { hipThreadExchangeStreamCaptureMode(&raw mut self.capture_mode) };
        if ffi::peek_last_error() != self.last_error {
            ffi::clear_last_error();
            ffi::set_last_error(self.last_error);
        }
    }
}
