//! What a HIP call does with each of its pointers.

use super::CopyKind;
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
