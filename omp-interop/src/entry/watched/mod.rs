//! What the runtimes call only for the checker and for `OMPHIP_ASYNC=ordered`: HIP's launches and
//! waits, ROCr's queues and copies, and LLVM's constructs and tool callbacks. When both are off,
//! none of this runs but the handler of GPU faults.

pub mod constructs;
mod copies;
pub mod hip_calls;
pub(super) mod queues;
pub mod tool;

use super::guard;
use crate::base::ids::Address;
use crate::loader::LazySymbol;
use crate::rocr::ffi::{Handle, HsaStatus, function};
use crate::{checker, rocr};
use std::ffi::c_void;

/// # Safety
/// ROCr is starting, and [`rocr::hook`] has just succeeded with these tables.
pub(super) unsafe fn hook_rocr(tables: *mut c_void) {
    type Register =
        unsafe extern "C" fn(extern "C" fn(&Event, Address) -> HsaStatus, Address) -> HsaStatus;
    static REGISTER: LazySymbol = function(c"hsa_amd_register_system_event_handler");
    // SAFETY: the caller's promise, and these are the types of the function and of its handler.
    unsafe {
        REGISTER
            .get::<Register>()
            .map(|register| register(on_event, Address::NULL));
        if checker::tracks() {
            queues::hook(tables);
            copies::hook(tables);
        }
    }
}

/// The start of an `hsa_amd_event_t`, as it is for a memory fault.
#[repr(C)]
struct Event {
    kind: u32,
    agent: Handle,
    page: Address,
    reasons: u32,
}

/// ROCr calls its handlers in the order of their registration, so this one comes before those of
/// the runtimes, which abort. Its failure leaves the event to them.
extern "C" fn on_event(event: &Event, _: Address) -> HsaStatus {
    const MEMORY_FAULT: u32 = 0;
    /// An imprecise address, the two kinds of ECC error, and a hang.
    const NOT_THE_ADDRESS: u32 = 1 << 4 | 1 << 5 | 1 << 6 | 1 << 31;
    const ERROR: HsaStatus = 0x1000;
    guard::own_work(|| {
        if event.kind == MEMORY_FAULT && event.reasons & NOT_THE_ADDRESS == 0 {
            let gpu = rocr::running().and_then(|rocr| rocr.topology.gpu_of(event.agent));
            gpu.inspect(|&gpu| checker::faults::explain(gpu, Address(event.page.0 & !4095)));
        }
    });
    ERROR
}
