//! What ROCr cannot show: which blocks the program itself holds, and OpenMP's device numbers.

pub mod devices;
pub mod ffi;
pub mod images;

use crate::blocks::{Block, REGISTRY};
use crate::diag::guarded;
use crate::ids::{Address, OmpDevice, Runtime};
use crate::settings::{self, Adopt};
use crate::{adopt, loader, process, status, watch};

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
    if !process::is_forked() {
        REGISTRY.set_loan(address, routine as u8);
        if let (Routine::LlvmHost, Some(device)) = (routine, device) {
            out_of_line(|| devices::pinned().insert(address, device));
        }
    }
    let is_new =
        |device: &OmpDevice| routine == Routine::Target && !devices::has_met(runtime, *device);
    let new_device = device.filter(is_new);
    if new_device.is_some() || watch::on() || settings::get().adopt == Adopt::Eager {
        out_of_line(|| {
            if let Some(device) = new_device.filter(|_| !address.is_null()) {
                devices::meet(runtime, device, address);
                status::audit();
            }
            if watch::on() {
                watch::omp_allocated(routine, address, size, device);
            }
            // A block from LLVM's cache reaches no hook.
            adopt::eagerly(Some(address));
        });
    }
}

/// Keeps rare work out of the wrappers, which LLVM's cached allocations would feel.
#[cold]
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> Option<T> {
    guarded(work)
}

/// Before a freeing routine. Whether to call it.
#[inline]
pub fn freeing(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
    if watch::on() && out_of_line(|| watch::omp_freeing(routine, address, device)) == Some(false) {
        return false;
    }
    if !process::is_forked() {
        REGISTRY.set_loan(address, 0);
        if routine == Routine::LlvmHost {
            out_of_line(|| devices::pinned().remove(&address));
        }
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
