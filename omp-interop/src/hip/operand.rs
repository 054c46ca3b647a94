//! What a HIP call does with each of its pointers, and when.

use super::{CopyKind, Stream};
use crate::base::ids::Address;

/// What the call needs of an operand's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It must be reachable from the device.
    Device,
    /// It is read or written, wherever it is.
    Any,
    /// It is only asked about.
    Query,
}

/// A pointer that HIP will look up.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub address: Address,
    /// Bytes from `address` to the end of what is touched; 1 where that is not known.
    pub extent: usize,
    pub role: Role,
}

impl Operand {
    /// Stands for an array, or for a structure that is not there.
    pub const NONE: Self = query(Address::NULL);
}

#[inline]
pub const fn device(address: Address, extent: usize) -> Operand {
    Operand {
        address,
        extent,
        role: Role::Device,
    }
}

#[inline]
pub const fn any(address: Address, extent: usize) -> Operand {
    Operand {
        address,
        extent,
        role: Role::Any,
    }
}

#[inline]
pub const fn query(address: Address) -> Operand {
    Operand {
        address,
        extent: 0,
        role: Role::Query,
    }
}

/// The destination of a copy of this kind.
#[inline]
pub fn to(address: Address, extent: usize, kind: CopyKind) -> Operand {
    match kind {
        CopyKind::HOST_TO_DEVICE | CopyKind::DEVICE_TO_DEVICE => device(address, extent),
        _ => any(address, extent),
    }
}

/// The source of a copy of this kind.
#[inline]
pub fn from(address: Address, extent: usize, kind: CopyKind) -> Operand {
    match kind {
        CopyKind::DEVICE_TO_HOST | CopyKind::DEVICE_TO_DEVICE => device(address, extent),
        _ => any(address, extent),
    }
}

/// The extent of `height` rows of `width` bytes.
#[inline]
pub fn rows(pitch: usize, width: usize, height: usize) -> usize {
    if width == 0 || height == 0 {
        return 0;
    }
    pitch.saturating_mul(height - 1).saturating_add(width)
}

/// When a call's work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It queues no fill or copy.
    Immediate,
    /// On this stream. If it touches OpenMP's memory it must be complete on return, because
    /// OpenMP's queues are not ordered with HIP's.
    Blocking(Stream),
    /// On this stream, some time after it returns.
    Async(Stream),
    /// It queues a kernel or a wait on this stream, starts its capture or destroys it.
    Submits(Stream),
    /// It queues a callback on this stream, or a graph that may hold one.
    SubmitsHostCode(Stream),
    /// When it succeeds, some earlier work is known to be done.
    Waits,
}
