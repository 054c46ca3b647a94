//! The hook through which HIP is told that it may use a zero-copy map.

use super::hooked;
use crate::base::ids::Address;
use crate::base::thread;
use crate::entry::guard;
use crate::loader::caller::{self, Caller};
use crate::rocr::ffi::{HsaStatus, PointerInfo, SUCCESS};
use crate::rocr::pageable;
use std::ffi::c_void;

/// HIP asks this about each pointer that it has no record of, and uses the memory if ROCr says
/// that it allocated it. HIP keeps nothing of the answer.
pub unsafe extern "C" fn pointer_info(
    address: Address,
    info: *mut PointerInfo,
    allocate: *mut c_void,
    count: *mut c_void,
    agents: *mut c_void,
    return_address: usize,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    let status = unsafe { (hooked().next.pointer_info)(address, info, allocate, count, agents) };
    if status == SUCCESS
        && thread::with(|thread| thread.vouched.get()).contains(&Some(address))
        && guard::own_work(|| caller::identify(return_address)) == Some(Caller::Hip)
    {
        // SAFETY: ROCr has just filled the structure in, and HIP's is longer than the shim's.
        pageable::describe_as_allocated(unsafe { &mut *info }, address);
    }
    status
}
