//! The hook through which HIP is told that it may use a zero-copy map, and OpenMP is not told of
//! the host memory that HIP has locked for a copy.

use super::hooked;
use crate::base::ids::Address;
use crate::base::thread;
use crate::engine::pins;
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
    // SAFETY: ROCr has just filled the structure in, and every runtime's is longer than the shim's.
    let Some(info) = (status == SUCCESS).then(|| unsafe { &mut *info }) else {
        return status;
    };
    let (vouched, is_hidden) =
        thread::with(|thread| (thread.vouched.get(), thread.hides_rocrs_memory.get()));
    if is_hidden {
        pageable::describe_as_unknown(info);
    }
    // Of a variable ROCr gives the whole image, and an observer would forget that many bytes.
    if let Some((_, size)) = thread::with(|thread| thread.announced.get()) {
        info.bytes = size;
    }
    let is_vouched = vouched.contains(&Some(address));
    let lock = pageable::locked_base(info);
    if is_vouched || lock.is_some() {
        guard::own_work(|| match caller::identify(return_address) {
            Caller::Hip if is_vouched => pageable::describe_as_allocated(info, address),
            Caller::OpenMp(_) if lock.is_some_and(pins::may_be_passing) => {
                pageable::describe_as_unknown(info);
            }
            _ => {}
        });
    }
    status
}
