//! Keeps HIP from revoking the access to a block that OpenMP gave to other GPUs.

use super::ffi::{self, Handle, SUCCESS, Status};
use super::table::ALLOW_ACCESS;
use crate::blocks::REGISTRY;
use crate::diag::{contain, guarded};
use crate::ids::Address;
use crate::loader::caller::{self, Caller};
use crate::process;

/// Each grant replaces the one before, so HIP's is widened to include that one.
pub unsafe extern "C" fn allow_access(
    count: u32,
    agents: *const Handle,
    flags: *const u32,
    address: Address,
    return_address: usize,
) -> Status {
    // SAFETY: the arguments are the caller's own.
    unsafe {
        // LLVM makes a grant with every allocation.
        if caller::is_plainly_openmp(return_address) {
            ALLOW_ACCESS.get()(count, agents, flags, address)
        } else {
            widen_if_hips(count, agents, flags, address, return_address)
        }
    }
}

/// # Safety
/// As for ROCr's function.
#[inline(never)]
unsafe extern "C" fn widen_if_hips(
    count: u32,
    agents: *const Handle,
    flags: *const u32,
    address: Address,
    return_address: usize,
) -> Status {
    let widen = || {
        let block = REGISTRY.find(address)?;
        let (allocation, mut union) = ffi::pointer_info(address)?;
        let granted = union.len();
        // SAFETY: the caller gives this many agents.
        for agent in unsafe { std::slice::from_raw_parts(agents, count as usize) } {
            if !union.contains(agent) {
                union.push(*agent);
            }
        }
        if union.len() == granted {
            return Some(SUCCESS);
        }
        // ROCr takes only the start of an allocation, which a variable is not.
        let base = if block.is_global() {
            allocation.base
        } else {
            address
        };
        // SAFETY: the list has this many agents.
        let status = unsafe { ALLOW_ACCESS.get()(union.len() as u32, union.as_ptr(), flags, base) };
        // A variable that peers cannot reach is still worth a record.
        Some(if block.is_global() { SUCCESS } else { status })
    };
    let is_hips = || contain(|| caller::identify(return_address)) == Some(Caller::Hip);
    if !agents.is_null()
        && !process::is_forked()
        && is_hips()
        && let Some(status) = guarded(widen).flatten()
    {
        return status;
    }
    // SAFETY: the arguments are the caller's own.
    unsafe { ALLOW_ACCESS.get()(count, agents, flags, address) }
}
