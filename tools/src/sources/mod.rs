//! What the tools see beside the core's events: ROCr's faults, queues and copies, and LLVM's
//! constructs and tool callbacks. With no tool at work, none of it runs but the handler of faults.

pub(crate) mod constructs;
mod copies;
pub(crate) mod hip_calls;
pub(crate) mod queues;
pub(crate) mod timing;
pub mod tool;

use crate::checker;
use crate::report::spans;
use omp_interop::base::ids::Address;
use omp_interop::entry::guard;
use omp_interop::loader::LazySymbol;
use omp_interop::rocr;
use omp_interop::rocr::ffi::{Handle, HsaStatus, function};
use omp_interop::rocr::table::StartingTables;

pub(crate) fn hook_rocr(tables: &StartingTables) {
    type Register =
        unsafe extern "C" fn(extern "C" fn(&Event, Address) -> HsaStatus, Address) -> HsaStatus;
    static REGISTER: LazySymbol = function(c"hsa_amd_register_system_event_handler");
    // SAFETY: ROCr is starting, and these are the types of the function and of its handler.
    unsafe {
        REGISTER
            .get::<Register>()
            .map(|register| register(on_event, Address::NULL));
        if checker::is_checking() || spans::are_wanted() {
            crate::gpu::start();
            queues::hook(tables.as_ptr());
            copies::hook(tables.as_ptr());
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
