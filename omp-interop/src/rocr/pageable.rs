//! What ROCr knows about memory that it did not allocate.

use super::ffi::PointerInfo;
use crate::base::ids::Address;

const UNKNOWN: u32 = 0;
const ALLOCATED: u32 = 1;
const LOCKED: u32 = 2;

/// Where the locked host memory that ROCr has described starts, if it is that.
pub fn locked_base(info: &PointerInfo) -> Option<Address> {
    (info.kind == LOCKED).then_some(info.host_base)
}

pub fn describe_as_unknown(info: &mut PointerInfo) {
    info.kind = UNKNOWN;
}

/// Changes ROCr's answer about `address` into one about an allocation that starts there.
pub fn describe_as_allocated(info: &mut PointerInfo, address: Address) {
    (info.kind, info.base) = (ALLOCATED, address);
}
