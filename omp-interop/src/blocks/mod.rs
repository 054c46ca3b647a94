//! What the shim knows about OpenMP's memory. Nothing in here calls a runtime.

pub mod life;
pub mod map;
pub mod registry;

/// The model checker swaps these for its own.
mod sync {
    pub use std::sync::atomic::AtomicU64;
    pub use std::sync::{Condvar, Mutex, MutexGuard};
}

pub use life::{Event, Life, Stage};
pub use map::Mark;
pub use registry::{Block, Source};

use map::{AddressMap, ROOT_SLOTS};
use registry::{Records, Registry};
use sync::{AtomicU64, Condvar, Mutex};

/// A static of its own, all zeros, so that it takes no room in the file or in unused pages.
pub static MAP: AddressMap<ROOT_SLOTS> = AddressMap::new([const { AtomicU64::new(0) }; ROOT_SLOTS]);

pub static REGISTRY: Registry<ROOT_SLOTS> =
    Registry::new(&MAP, Mutex::new(Records::new()), Condvar::new());
