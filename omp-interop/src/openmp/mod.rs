//! What ROCr cannot show: which blocks the program itself holds, and OpenMP's device numbers.

pub mod devices;
pub mod ffi;
pub mod images;

use crate::blocks::{Block, REGISTRY};
use crate::diag::{contain, guarded};
use crate::ids::{Address, OmpDevice, Runtime};
use crate::{adopt, loader, process, settings, status, watch};

/// A pair of routines through which a program allocates and frees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// `omp_target_alloc`.
    Target = 1,
    /// `llvm_omp_target_alloc_device`.
    LlvmDevice,
    /// `llvm_omp_target_alloc_host`.
    LlvmHost,
    /// `llvm_omp_target_alloc_shared`.
    LlvmShared,
    /// `acc_malloc`.
    OpenAcc,
}

impl Routine {
    const ALL: [Self; 5] = [
        Self::Target,
        Self::LlvmDevice,
        Self::LlvmHost,
        Self::LlvmShared,
        Self::OpenAcc,
    ];

    /// The names of the two routines.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Target => ("omp_target_alloc", "omp_target_free"),
            Self::LlvmDevice => (
                "llvm_omp_target_alloc_device",
                "llvm_omp_target_free_device",
            ),
            Self::LlvmHost => ("llvm_omp_target_alloc_host", "llvm_omp_target_free_host"),
            Self::LlvmShared => (
                "llvm_omp_target_alloc_shared",
                "llvm_omp_target_free_shared",
            ),
            Self::OpenAcc => ("acc_malloc", "acc_free"),
        }
    }

    /// The routine through which the program holds `block`. `None` for `map` memory, variables,
    /// the runtime's own blocks, and freed ones that LLVM has cached.
    pub fn of(block: &Block) -> Option<Self> {
        let loan = REGISTRY.loan(block.base)?;
        Self::ALL.into_iter().find(|&routine| routine as u8 == loan)
    }
}

/// After an allocation routine has returned `address`.
#[inline]
pub fn allocated(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    size: usize,
    device: Option<OmpDevice>,
) {
    contain(|| REGISTRY.set_loan(address, routine as u8));
    let is_on_new_device = routine == Routine::Target
        && device.is_some_and(|device| !devices::has_met(runtime, device));
    if is_on_new_device || routine == Routine::LlvmHost || settings::follows_blocks() {
        rarely_allocated(runtime, routine, address, size, device);
    }
}

/// Keeps rare work out of the wrappers, which LLVM's cached allocations would feel.
#[cold]
#[inline(never)]
fn rarely_allocated(
    runtime: Runtime,
    routine: Routine,
    address: Address,
    size: usize,
    device: Option<OmpDevice>,
) {
    guarded(|| {
        match (routine, device.filter(|_| !address.is_null())) {
            (Routine::LlvmHost, Some(device)) if !process::is_forked() => {
                devices::pinned().insert(address, device);
            }
            (Routine::Target, Some(device)) if !devices::has_met(runtime, device) => {
                devices::meet(runtime, device, address);
                status::audit();
            }
            _ => {}
        }
        if watch::on() {
            watch::omp_allocated(routine, address, size, device);
        }
        // A block from LLVM's cache reaches no hook.
        adopt::eagerly(Some(address));
    });
}

/// Before a freeing routine. Whether to call it.
#[inline]
pub fn freeing(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
    #[cold]
    fn is_refused(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
        watch::on() && guarded(|| watch::omp_freeing(routine, address, device)) == Some(false)
    }
    if settings::follows_blocks() && is_refused(routine, address, device) {
        return false;
    }
    contain(|| REGISTRY.set_loan(address, 0));
    if routine == Routine::LlvmHost && !process::is_forked() {
        guarded(|| devices::pinned().remove(&address));
    }
    true
}

/// Frees a block that the program holds, as the program would. `false` if it holds no such block.
pub fn free_as_program(block: &Block) -> bool {
    let Some(routine) = Routine::of(block) else {
        return false;
    };
    let pinned_on = devices::pinned().get(&block.base).copied();
    let Some(device) = pinned_on.or_else(|| devices::number_of(block.runtime, block.place)) else {
        return false;
    };
    let given = Some(device).filter(|_| routine != Routine::OpenAcc);
    // SAFETY: the program holds the block through this routine, and asks to free it.
    freeing(routine, block.base, given)
        && unsafe { ffi::free(block.runtime, routine, block.base, device) }
}

/// The runtimes whose routines may be called.
pub fn runtimes() -> impl Iterator<Item = Runtime> {
    let llvm = images::any().then_some(Runtime::Llvm);
    llvm.into_iter()
        .chain(loader::is_loaded(loader::GOMP).then_some(Runtime::Gcc))
}
