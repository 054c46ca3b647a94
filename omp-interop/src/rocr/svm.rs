//! The driver's shared virtual memory, through which a GPU can reach host memory that ROCr has
//! neither allocated nor pinned.

use super::ffi::{Handle, HsaStatus, function};
use crate::base::ids::Address;
use crate::loader::LazySymbol;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Closed,
    /// The page has been pinned, perhaps for one copy long ago: ROCr never takes that back.
    InPlace,
    /// It is managed memory, or XNACK is on. In doubt this is the answer.
    Open,
}

/// How the GPU reaches this host address.
pub fn access(agent: Handle, address: Address) -> Access {
    const IS_SUPPORTED: u32 = 0x201;
    const IN_PLACE: u64 = 0x201;
    const NO_ACCESS: u64 = 0x202;
    const QUERY_ACCESS: u64 = 0x203;
    type Get = unsafe extern "C" fn(Address, usize, *mut [u64; 2], usize) -> HsaStatus;
    static GET: LazySymbol = function(c"hsa_amd_svm_attributes_get");
    if reaches_everything() {
        return Access::Open;
    }
    let mut attribute = [NO_ACCESS, agent];
    if system_flag(IS_SUPPORTED) {
        attribute[0] = QUERY_ACCESS;
        // SAFETY: this is the function's type, and it writes its answer into the one attribute.
        unsafe {
            GET.get::<Get>()
                .map(|get| get(address, 1, &raw mut attribute, 1))
        };
    }
    match attribute[0] {
        NO_ACCESS => Access::Closed,
        IN_PLACE => Access::InPlace,
        _ => Access::Open,
    }
}

/// Whether the GPUs can use any page of the host's, as they can with XNACK on.
pub fn reaches_everything() -> bool {
    const IS_OPEN_BY_DEFAULT: u32 = 0x202;
    system_flag(IS_OPEN_BY_DEFAULT)
}

fn system_flag(attribute: u32) -> bool {
    type Get = unsafe extern "C" fn(u32, *mut bool) -> HsaStatus;
    static GET: LazySymbol = function(c"hsa_system_get_info");
    let mut flag = false;
    // SAFETY: this is the function's type for the attributes that are flags.
    unsafe { GET.get::<Get>().map(|get| get(attribute, &raw mut flag)) };
    flag
}
