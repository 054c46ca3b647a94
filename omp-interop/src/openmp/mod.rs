//! The OpenMP runtimes: their routines, their device numbers, and which of them may be called.

pub mod cache;
mod construct;
pub mod ffi;
pub mod numbers;
pub mod ompt;

pub use construct::{Construct, Entry};

use crate::base::ids::Runtime;
use crate::blocks::{Block, REGISTRY};
use crate::loader;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
        let number = REGISTRY.allocated_by(block.base)?;
        Self::ALL
            .into_iter()
            .find(|&routine| routine as u8 == number)
    }
}

/// Whether each runtime has started ROCr, and has not yet shut it down.
static USES_ROCR: [AtomicBool; Runtime::COUNT] = [const { AtomicBool::new(false) }; _];

pub fn note_use_of_rocr(runtime: Runtime, has_started: bool) {
    USES_ROCR[runtime.index()].store(has_started, Relaxed);
}

/// False while a runtime's routines would crash: before its first image, and after its last.
fn is_alive(runtime: Runtime) -> bool {
    !runtime.description().lives_with_its_images || USES_ROCR[runtime.index()].load(Relaxed)
}

/// The runtimes whose routines may be called.
pub fn runtimes() -> impl Iterator<Item = Runtime> {
    let is_loaded = |runtime: Runtime| loader::is_loaded(runtime.description().routines_library);
    Runtime::all().filter(move |&runtime| is_alive(runtime) && is_loaded(runtime))
}
