//! What a HIP call does with each of its pointers, and when.

use super::{CopyKind, Stream};
use crate::base::footprint::Footprint;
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
    /// What is touched, counted from `address`; one byte where that is not known.
    pub bytes: Footprint,
    pub role: Role,
    pub is_written: bool,
}

impl Operand {
    /// Stands for an array, or for a structure that is not there.
    pub const NONE: Self = query(Address::NULL);

    /// Bytes from `address` to the end of what is touched.
    #[inline]
    pub fn extent(&self) -> usize {
        self.bytes.end()
    }

    /// The same as the source of a copy.
    #[inline]
    pub fn read(self) -> Self {
        Self {
            is_written: false,
            ..self
        }
    }
}

#[inline]
pub fn device(address: Address, bytes: impl Into<Footprint>) -> Operand {
    Operand {
        role: Role::Device,
        ..any(address, bytes)
    }
}

#[inline]
pub fn any(address: Address, bytes: impl Into<Footprint>) -> Operand {
    Operand {
        address,
        bytes: bytes.into(),
        role: Role::Any,
        is_written: true,
    }
}

#[inline]
pub const fn query(address: Address) -> Operand {
    Operand {
        address,
        bytes: rows(0, 0, 0),
        role: Role::Query,
        is_written: false,
    }
}

/// The destination of a copy of this kind.
#[inline]
pub fn to(address: Address, bytes: impl Into<Footprint>, kind: CopyKind) -> Operand {
    match kind {
        CopyKind::HOST_TO_DEVICE
        | CopyKind::DEVICE_TO_DEVICE
        | CopyKind::DEVICE_TO_DEVICE_NO_CU => device(address, bytes),
        _ => any(address, bytes),
    }
}

/// The source of a copy of this kind.
#[inline]
pub fn from(address: Address, bytes: impl Into<Footprint>, kind: CopyKind) -> Operand {
    match kind {
        CopyKind::DEVICE_TO_HOST
        | CopyKind::DEVICE_TO_DEVICE
        | CopyKind::DEVICE_TO_DEVICE_NO_CU => device(address, bytes).read(),
        _ => any(address, bytes).read(),
    }
}

/// The two ends of a copy, of which the target comes first.
#[inline]
pub fn target_and_source([target, source]: [Operand; 2]) -> [Operand; 2] {
    [target, source.read()]
}

/// `height` rows of `width` bytes.
#[inline]
pub const fn rows(pitch: usize, width: usize, height: usize) -> Footprint {
    Footprint::rows(pitch, width, height)
}

/// What HIP takes a fill or copy for. It goes by the call, so a 2D copy of one row is pitched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Fill,
    Linear,
    Pitched,
}

/// When a call's work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It queues no fill or copy.
    Immediate,
    /// It queues something else on this stream.
    On(Stream),
    /// On this stream. If it touches OpenMP's memory it must be complete on return, because
    /// OpenMP's queues are not ordered with HIP's.
    Blocking(Stream),
    /// On this stream, and its name says that it may return first.
    Async(Stream, Shape),
    /// When a graph is launched. The handle is that graph, executable or not, or the node.
    InGraph(Address, Shape),
}

impl Timing {
    #[inline(always)]
    pub fn stream(self) -> Option<Stream> {
        match self {
            Self::On(stream) | Self::Blocking(stream) | Self::Async(stream, _) => Some(stream),
            Self::Immediate | Self::InGraph(..) => None,
        }
    }
}
