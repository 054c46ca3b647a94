//! Shows OpenMP's allocations to libraries that watch ROCr's, such as UCX under MPI.
//!
//! UCX learns what GPU memory exists by pointing every module's imports of ROCr's allocate and free
//! functions at its own. The OpenMP runtimes have no such imports, since they use `dlsym`. So UCX
//! would take their blocks for host memory, and abort when adoption later shows it the truth.
//!
//! The shim therefore has weak imports of both functions. Once something has redirected them, each
//! of OpenMP's allocations and frees is repeated through them. The call comes back to the shim's
//! hook, which answers for the block without calling ROCr.

use super::ffi::{Handle, HsaStatus};
use crate::base::ids::{Address, Place};
use crate::base::thread;
use crate::blocks::Block;
use crate::loader::{self, ROCR};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

std::arch::global_asm!(
    ".weak hsa_amd_memory_pool_allocate",
    ".weak hsa_amd_memory_pool_free",
    ".pushsection .data.omphip_rocr_imports, \"aw\"",
    ".balign 8",
    ".globl omphip_rocr_imports",
    ".hidden omphip_rocr_imports",
    "omphip_rocr_imports:",
    ".quad hsa_amd_memory_pool_allocate",
    ".quad hsa_amd_memory_pool_free",
    ".popsection",
);

/// Each is null, ROCr's function, or an observer's.
#[repr(C)]
struct Imports {
    allocate: AtomicUsize,
    free: AtomicUsize,
}

unsafe extern "C" {
    safe static omphip_rocr_imports: Imports;
}

/// An import's value, if that is an observer's function.
#[inline]
fn observer(import: &AtomicUsize, verdicts: &[AtomicUsize; 2]) -> Option<usize> {
    #[cold]
    fn judge(function: usize, [rocrs, observers]: &[AtomicUsize; 2]) -> Option<usize> {
        let is_observers = loader::at(function, |module| module.is_named(ROCR)) != Some(true);
        if is_observers { observers } else { rocrs }.store(function, Relaxed);
        is_observers.then_some(function)
    }
    match import.load(Relaxed) {
        function if function == 0 || function == verdicts[0].load(Relaxed) => None,
        function if function == verdicts[1].load(Relaxed) => Some(function),
        function => judge(function, verdicts),
    }
}

#[inline]
fn allocation_observer() -> Option<usize> {
    static VERDICTS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    observer(&omphip_rocr_imports.allocate, &VERDICTS)
}

#[inline]
pub fn any() -> bool {
    allocation_observer().is_some()
}

/// ROCr cannot share a variable, and aborts when UCX tries to. So wherever the CPU reaches one, it
/// stays host memory to observers, as it is without omphip.
fn is_concealed(block: &Block) -> bool {
    let has_large_bar = |gpu| super::running()?.topology.has_large_bar(gpu);
    block.is_global() && matches!(block.place, Place::Gpu(gpu) if has_large_bar(gpu) == Some(true))
}

pub fn announce_allocation(block: &Block) {
    if is_concealed(block) {
        return;
    }
    type Allocate = unsafe extern "C" fn(Handle, usize, u32, *mut Address) -> HsaStatus;
    let pool = || super::running()?.topology.pool_in(block.place);
    if let Some((function, pool)) =
        allocation_observer().and_then(|function| Some((function, pool()?)))
    {
        let mut base = Address::NULL;
        // SAFETY: the import has this type, and `base` is a live local.
        let announce = || unsafe {
            std::mem::transmute::<usize, Allocate>(function)(pool, block.size, 0, &raw mut base)
        };
        thread::setting(
            |thread| &thread.announced,
            Some((block.base, block.size)),
            announce,
        );
    }
}

/// An observer has seen HIP allocate `block`, as VRAM. This corrects what it has learnt.
pub fn after_adoption(block: &Block) {
    if any() && (is_concealed(block) || block.place == Place::Host) {
        announce_free(block);
    }
}

/// ROCr must still have the memory, because an observer asks it for the size.
pub fn announce_free(block: &Block) {
    type Free = unsafe extern "C" fn(Address) -> HsaStatus;
    static VERDICTS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let function = observer(&omphip_rocr_imports.free, &VERDICTS);
    if let Some(function) = function.filter(|_| super::running().is_some()) {
        // SAFETY: the import has this type, and the hook keeps the call from reaching ROCr.
        let announce = || unsafe { std::mem::transmute::<usize, Free>(function)(block.base) };
        thread::setting(
            |thread| &thread.announced,
            Some((block.base, block.size)),
            announce,
        );
    }
}
