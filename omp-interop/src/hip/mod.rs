//! HIP: its types, its versions, and the calls that the shim makes for its own purposes.

pub mod call;
pub mod ffi;
pub mod graph;
pub mod memory;
pub mod operand;
pub mod params;
pub mod past;
pub mod pool;
mod quirks;
mod scope;
mod stream;
pub mod transfer;

pub use quirks::{MemoryType, Version, has_two_copies, version};
pub use scope::{HipScope, has_started, note_start};
pub use stream::Stream;

use std::ffi::c_int;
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

/// A `hipMemcpyKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct CopyKind(pub c_int);

impl CopyKind {
    pub const HOST_TO_HOST: Self = Self(0);
    pub const HOST_TO_DEVICE: Self = Self(1);
    pub const DEVICE_TO_HOST: Self = Self(2);
    pub const DEVICE_TO_DEVICE: Self = Self(3);
    pub const DEFAULT: Self = Self(4);
    pub const DEVICE_TO_DEVICE_NO_CU: Self = Self(1024);
}

/// Declares functions of the loaded HIP, called directly and not through any wrapper. One that
/// this HIP lacks gives `NOT_SUPPORTED`.
#[macro_export]
macro_rules! hip_functions {
    ($($visibility:vis fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// As for HIP's function of this name.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        $visibility unsafe fn $name($($argument: $type),*) -> $crate::hip::Status {
            use $crate::loader::{HIP, LazySymbol, Search};
            static REAL: LazySymbol = LazySymbol::new($crate::c_name!($name), Search::In(HIP));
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
