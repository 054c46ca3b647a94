//! HIP: its types, its versions, and the calls that the shim makes for its own purposes.

pub mod devices;
pub mod ffi;
pub mod params;
mod quirks;
mod visit;

pub use quirks::{MemoryType, Version, version};
pub use visit::Visit;

use crate::ids::Address;
use std::ffi::{c_int, c_uint};
use std::fmt;

/// A `hipError_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub c_int);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const INVALID_VALUE: Self = Self(1);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NO_DEVICE: Self = Self(100);
    pub const INVALID_DEVICE: Self = Self(101);
    pub const NOT_READY: Self = Self(600);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const CAPTURE_UNSUPPORTED: Self = Self(900);
    pub const UNKNOWN: Self = Self(999);

    pub fn ok(self) -> Result<(), Self> {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

impl From<Result<(), Self>> for Status {
    fn from(result: Result<(), Self>) -> Self {
        result.err().unwrap_or(Self::SUCCESS)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HIP error {}", self.0)
    }
}

/// A `hipStream_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream(pub Address);

impl Stream {
    pub const NULL: Self = Self(Address(0));
    pub const LEGACY: Self = Self(Address(1));
    pub const PER_THREAD: Self = Self(Address(2));

    /// The stream that this argument names in an `_spt` function.
    pub fn or_per_thread(self) -> Self {
        if self == Self::NULL || self == Self::LEGACY {
            Self::PER_THREAD
        } else {
            self
        }
    }

    /// Waits for the work that is queued on it.
    ///
    /// # Safety
    /// The stream exists.
    pub unsafe fn wait(self, visit: &Visit) -> Result<(), Status> {
        if !version().is_some_and(Version::waits_need_the_loader) {
            // Even where an event must follow: only this makes HIP 5.7 let go of the memory that
            // the work used, which a release needs.
            // SAFETY: the caller vouches for the stream.
            let status = unsafe { ffi::hipStreamSynchronize(self) };
            let is_doubtful = matches!(status, Status::SUCCESS | Status::CAPTURE_UNSUPPORTED);
            if !(is_doubtful && version().is_some_and(Version::stream_waits_can_end_early)) {
                return status.ok();
            }
        }
        const WITHOUT_TIMING: c_uint = 2;
        let (mut device, mut event) = (visit.current(), Address::NULL);
        // SAFETY: the caller vouches for the stream, and the event is this function's own.
        unsafe {
            // An event can be recorded only on a stream of the device that it was made on.
            if ![Self::NULL, Self::LEGACY, Self::PER_THREAD].contains(&self) {
                ffi::hipStreamGetDevice(self, &raw mut device);
            }
            visit.go_to(device)?;
            ffi::hipEventCreateWithFlags(&raw mut event, WITHOUT_TIMING).ok()?;
            let recorded = ffi::hipEventRecord(event, self).ok();
            let waited = recorded.and_then(|()| wait_for_event(event).ok());
            ffi::hipEventDestroy(event);
            waited
        }
    }

    pub fn is_capturing(self) -> bool {
        let mut state = 0;
        // Asking about the null stream fails while another stream is capturing.
        // SAFETY: HIP checks the handle.
        self != Self::NULL
            && self != Self::LEGACY
            && unsafe { ffi::hipStreamIsCapturing(self, &raw mut state) } == Status::SUCCESS
            && state != 0
    }
}

/// # Safety
/// The event exists.
unsafe fn wait_for_event(event: Address) -> Status {
    // SAFETY: the caller vouches for the event.
    unsafe {
        let mut status = ffi::hipEventSynchronize(event);
        // HIP 5.7 refuses every wait while another stream captures, even in relaxed mode.
        if status == Status::CAPTURE_UNSUPPORTED {
            status = Status::NOT_READY;
        }
        while status == Status::NOT_READY {
            std::thread::yield_now();
            status = ffi::hipEventQuery(event);
        }
        status
    }
}

/// A `hipMemcpyKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(pub c_int);

impl Kind {
    pub const HOST_TO_HOST: Self = Self(0);
    pub const HOST_TO_DEVICE: Self = Self(1);
    pub const DEVICE_TO_HOST: Self = Self(2);
    pub const DEVICE_TO_DEVICE: Self = Self(3);
    pub const DEFAULT: Self = Self(4);
}

/// Declares functions of the loaded HIP, called directly and not through any wrapper. One that
/// this HIP lacks gives `NOT_SUPPORTED`.
#[macro_export]
macro_rules! hip_functions {
    ($($visibility:vis fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// As for HIP's function of this name.
        #[allow(non_snake_case)]
        $visibility unsafe fn $name($($argument: $type),*) -> $crate::hip::Status {
            use $crate::loader::{HIP, Real, Search};
            static REAL: Real = Real::new($crate::c_name!($name), Search::In(HIP));
            // SAFETY: the declaration gives the type, and the caller vouches for the arguments.
            unsafe {
                match REAL.get::<unsafe extern "C" fn($($type),*) -> $crate::hip::Status>() {
                    Some(function) => function($($argument),*),
                    None => $crate::hip::Status::NOT_SUPPORTED,
                }
            }
        }
    )*};
}
