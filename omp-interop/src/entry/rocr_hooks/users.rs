//! The hooks that show when each runtime starts and stops using ROCr.

use super::hooked;
use crate::entry::{guard, zero_copy};
use crate::loader::caller::{self, Caller};
use crate::rocr::ffi::HsaStatus;
use crate::{hip, loader, openmp};
use std::ffi::c_void;

/// Every runtime lists the GPUs when it starts.
pub unsafe extern "C" fn iterate_agents(
    visit: *mut c_void,
    data: *mut c_void,
    return_address: usize,
) -> HsaStatus {
    guard::own_work(|| match caller::identify(return_address) {
        Caller::OpenMp(runtime) => {
            openmp::note_use_of_rocr(runtime, true);
            zero_copy::start();
        }
        Caller::Hip if !hip::has_started() => {
            // The shim will call HIP from OpenMP's routines, when the program may have closed it.
            loader::symbol_in(loader::HIP, c"hipFree")
                .inspect(|&inside| loader::keep_loaded(inside));
            hip::note_start();
        }
        Caller::Hip | Caller::Other => {}
    });
    // SAFETY: the arguments are the caller's own.
    unsafe { (hooked().next.iterate_agents)(visit, data) }
}

pub unsafe extern "C" fn shut_down(return_address: usize) -> HsaStatus {
    guard::own_work(|| {
        if let Caller::OpenMp(runtime) = caller::identify(return_address) {
            openmp::note_use_of_rocr(runtime, false);
        }
    });
    // SAFETY: the function takes no arguments.
    unsafe { (hooked().next.shut_down)() }
}
