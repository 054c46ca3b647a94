//! ROCr's signals, and the one bounded wait.

use super::rocr;
use omp_interop::base::ids::Address;
use omp_interop::rocr::ffi::{Handle, HsaStatus, SUCCESS};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a wait may take, and how long once that has run out a few times.
const PATIENCE: Duration = Duration::from_secs(1);
const LATER_PATIENCE: Duration = Duration::from_millis(50);
const PATIENT_TIMEOUTS: u32 = 4;

pub(super) fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    static TIMEOUTS: AtomicU32 = AtomicU32::new(0);
    let patience = if TIMEOUTS.load(Relaxed) < PATIENT_TIMEOUTS {
        PATIENCE
    } else {
        LATER_PATIENCE
    };
    let start = Instant::now();
    loop {
        match (attempt(), start.elapsed()) {
            (Some(result), _) => return Some(result),
            (None, waited) if waited > patience => break,
            (None, waited) if waited.as_micros() < 200 => std::thread::yield_now(),
            (None, waited) => std::thread::sleep(waited / 16),
        }
    }
    TIMEOUTS.fetch_add(1, Relaxed);
    None
}

/// # Safety
/// The signal exists.
pub(super) unsafe fn is_done(signal: Handle) -> bool {
    // SAFETY: this is the function's type.
    unsafe { rocr!(hsa_signal_load_scacquire(signal) -> i64) }.is_some_and(|value| value <= 0)
}

/// It is set by one piece of work. It has no destructor, because that work may outlast it.
pub(super) struct Signal(Handle);

impl Signal {
    pub fn new() -> Option<Self> {
        let mut handle: Handle = 0;
        // SAFETY: this is the function's type, and `handle` is a live local.
        let status = unsafe {
            rocr!(hsa_signal_create(1_i64, 0_u32, Address::NULL, &raw mut handle) -> HsaStatus)
        };
        (status? == SUCCESS).then_some(Self(handle))
    }

    pub fn handle(&self) -> Handle {
        self.0
    }

    /// Gives the signal back if its work has not ended, at once or after a wait.
    pub fn finish(self, waits: bool) -> Option<Self> {
        // SAFETY: the signal exists, and is destroyed only when no work refers to it.
        unsafe {
            let check = || is_done(self.0).then_some(());
            match if waits { wait_for(check) } else { check() } {
                Some(()) => rocr!(hsa_signal_destroy(self.0) -> HsaStatus).and(None),
                None => Some(self),
            }
        }
    }
}
