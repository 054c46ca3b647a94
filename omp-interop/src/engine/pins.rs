//! Which locked host memory an OpenMP runtime may rely on.
//!
//! For a large or pitched copy with the GPU's memory, HIP locks the pageable end, and keeps it
//! locked until some later wait. If an array on those pages is mapped meanwhile, LLVM takes the lock
//! for the program's, and goes on using its GPU address after HIP has let go. Without omphip the CPU
//! does such copies on OpenMP's memory, so the lock is omphip's doing, and it is hidden.

use crate::base::fork_local::{Table, table};
use crate::base::ids::Address;
use crate::hip;

static REGISTERED: Table<Address, ()> = table();

/// After `hipHostRegister`.
pub fn note_registered(base: Address) {
    REGISTERED.insert(base, ());
}

/// After `hipHostUnregister`.
pub fn forget_registered(base: Address) {
    REGISTERED.remove(&base);
}

/// Whether the lock that starts at `base` may be a passing one of HIP's. A runtime that is not told
/// of a lock still copies rightly.
pub fn may_be_passing(base: Address) -> bool {
    hip::has_started() && !REGISTERED.contains_key(&base)
}
