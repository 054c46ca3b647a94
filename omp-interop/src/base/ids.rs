//! Addresses and the three ways to number a GPU, as types that cannot be mixed up.

use std::ffi::{c_int, c_void};
use std::fmt;

pub use omphip_common::runtimes::Runtime;

/// An address in the space that the CPU and the GPUs share. The shim never reads through one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    pub const NULL: Self = Self(0);

    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn as_ptr(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    /// A hash of this many bits, which spreads addresses of any alignment (Fibonacci's).
    #[inline(always)]
    pub fn scatter(self, bits: u32) -> usize {
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - bits)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A GPU by its position in ROCr's list, which both runtimes allocate from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu(pub u16);

/// A GPU by HIP's number, which `HIP_VISIBLE_DEVICES` reorders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct HipDevice(pub c_int);

/// A device by an OpenMP runtime's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct OmpDevice(pub c_int);

/// A GPU's address on the bus. The partitions of one GPU share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciSlot {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
}

/// Where memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// Pinned host memory.
    Host,
    Gpu(Gpu),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::Gpu(gpu) => write!(f, "GPU {}", gpu.0),
        }
    }
}
