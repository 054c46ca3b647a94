//! What the shim knows about OpenMP's memory. Nothing in here calls a runtime.

pub mod life;
pub mod map;
pub mod nursery;
pub mod registry;

/// The model checker swaps these for its own.
mod sync {
    pub use std::sync::atomic::AtomicU64;
    pub use std::sync::{Condvar, Mutex, MutexGuard};
}

pub use life::{Event, Life, Stage};
pub use map::Mark;
pub use registry::{Block, Source};

use crate::ids::Address;
use map::{Leaf, ROOT_SLOTS};
use registry::{Index, Records, Registry};
use sync::{Condvar, Mutex};

/// A static of its own, all zeros, so that it takes no room in the file or in unused pages.
// SAFETY: it is made of atomic integers.
static INDEX: Index<ROOT_SLOTS> = unsafe { std::mem::zeroed() };

pub static REGISTRY: Registry<ROOT_SLOTS> =
    Registry::new(&INDEX, Mutex::new(Records::new()), Condvar::new());

/// The hot look-up, which is wait-free: whether `address` is not OpenMP's, or has a mark that
/// `accept`s. It also says no while there are blocks so new that only [`REGISTRY`] can tell.
#[inline(always)]
pub fn is_settled(address: Address, accept: impl FnOnce(Mark) -> bool) -> bool {
    INDEX.nursery.is_empty() && INDEX.map.get(address).map(Leaf::mark).is_none_or(accept)
}
