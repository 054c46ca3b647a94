//! What the shim knows about OpenMP's memory. Nothing in here calls a runtime.

mod block;
pub mod index;
#[forbid(unsafe_code)]
pub mod life;
pub mod pages;
#[forbid(unsafe_code)]
mod parked;
mod records;
pub mod registry;
#[forbid(unsafe_code)]
pub mod returns;
mod run;
pub mod tree;

/// The model checker swaps these for its own.
mod sync {
    use crate::base::system::KeepErrno;
    use std::sync::PoisonError;
    pub use std::sync::atomic::{AtomicU32, AtomicU64};
    pub use std::sync::{Condvar, Mutex, MutexGuard};

    #[inline]
    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        #[cold]
        fn wait<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
            // The futex can set it.
            let _errno = KeepErrno::new();
            mutex.lock().unwrap_or_else(PoisonError::into_inner)
        }
        mutex.try_lock().ok().unwrap_or_else(|| wait(mutex))
    }
}

pub use block::{Block, Mark, Source, VRAM_PIECE};
pub use life::{Change, Life, Stage};
pub use registry::Outcome;

use crate::base::ids::Address;
use crate::base::kernel;
use crate::base::process::FirstTime;
use index::{Index, Tables};
use pages::ROOT_SLOTS;
use registry::{Registry, State};
use sync::{AtomicU64, Condvar, Mutex};

/// How many granules of variables the index can note. The model checker has room for fewer.
const GRANULES: usize = 1024;

// SAFETY: it is an atomic integer, and zero is its first value.
pub static INDEX: Index<ROOT_SLOTS> = unsafe { std::mem::zeroed() };

pub static REGISTRY: Registry<ROOT_SLOTS> = Registry::new(
    &INDEX,
    Mutex::new(State::new()),
    Condvar::new(),
    AtomicU64::new(0),
);

/// Called before the first block. The tables take 16 MiB of addresses, of which a few pages are
/// ever touched. As a static they would count against every shell's limits.
pub fn start() {
    static STARTING: FirstTime = FirstTime::new();
    if STARTING.take() {
        let size = size_of::<Tables<ROOT_SLOTS>>();
        if let Some(start) = kernel::map(size, libc::PROT_READ | libc::PROT_WRITE) {
            let memory = Address(start).as_ptr();
            // SAFETY: the memory is new, and never unmapped. Zeros are valid, empty tables.
            unsafe {
                let _ = rustix::mm::madvise(memory, size, rustix::mm::Advice::LinuxNoHugepage);
                REGISTRY.start(&*memory.cast());
            }
        }
    }
}
