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
use map::ROOT_SLOTS;
use registry::{Index, Records, Registry};
use sync::{Condvar, Mutex};

/// A static of its own, all zeros, so that it takes no room in the file or in unused pages.
// SAFETY: it is made of atomic integers.
static INDEX: Index<ROOT_SLOTS> = unsafe { std::mem::zeroed() };

pub static REGISTRY: Registry<ROOT_SLOTS> =
    Registry::new(&INDEX, Mutex::new(Records::new()), Condvar::new());

/// The hot look-up, which is wait-free: whether a call on `address` has nothing to adopt, nor,
/// if it `waits` on OpenMP's memory, any of that. It also says no where only [`REGISTRY`] can
/// tell, as while there are very new blocks.
#[inline(always)]
pub fn is_settled(address: Address, waits: bool) -> bool {
    INDEX.nursery.is_empty()
        && if waits {
            INDEX.map.get(address).is_none()
        } else {
            !INDEX.map.may_be_unadopted(address)
        }
}
