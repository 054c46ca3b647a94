//! The driver's shared virtual memory, through which a GPU can reach host memory that ROCr has
//! neither allocated nor pinned.

use super::ffi::{Handle, HsaStatus, function};
use crate::base::ids::Address;
use crate::loader::LazySymbol;

/// Whether the GPU reaches this host address. It does for managed memory on most systems, and for
/// all memory with XNACK. In doubt the answer is yes.
pub fn reaches(agent: Handle, address: Address) -> bool {
    const IS_SUPPORTED: u32 = 0x201;
    const NO_ACCESS: u64 = 0x202;
    const QUERY_ACCESS: u64 = 0x203;
    type Get = unsafe extern "C" fn(Address, usize, *mut [u64; 2], usize) -> HsaStatus;
    static GET: LazySymbol = function(c"hsa_amd_svm_attributes_get");
    let is_closed = || {
        let mut attribute = [QUERY_ACCESS, agent];
        // SAFETY: this is the function's type, and it writes its answer into the one attribute.
        unsafe {
            GET.get::<Get>()
                .map(|get| get(address, 1, &raw mut attribute, 1))
        };
        attribute[0] == NO_ACCESS
    };
    reaches_everything() || system_flag(IS_SUPPORTED) && !is_closed()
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
