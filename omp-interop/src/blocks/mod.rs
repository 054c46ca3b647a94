//! What the shim knows about OpenMP's memory. Nothing in here calls a runtime.

mod block;
pub mod index;
pub mod life;
pub mod pages;
mod parked;
mod records;
pub mod registry;
mod run;
pub mod tree;

/// The model checker swaps these for its own.
mod sync {
    use crate::diag::KeepErrno;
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

pub use block::{Block, Mark, Source};
pub use life::{Event, Life, Stage};

use index::Index;
use pages::ROOT_SLOTS;
use registry::{Registry, State};
use sync::{Condvar, Mutex};

/// A static of its own, all zeros, so that it takes no room in the file or in unused pages.
// SAFETY: it is made of atomic integers.
pub static INDEX: Index<ROOT_SLOTS> = unsafe { std::mem::zeroed() };

pub static REGISTRY: Registry<ROOT_SLOTS> =
    Registry::new(&INDEX, Mutex::new(State::new()), Condvar::new());
