//! The policy: what is adopted, parked and released, and when.
//!
//! Nothing here runs in a process that only forwards, because `entry` does not call it there.

pub mod adopt;
pub mod completion;
pub mod devices;
pub mod eager;
pub mod ends;
pub mod graphs;
pub mod lives;
pub mod ordered;
pub mod park;
pub mod peers;
pub mod pins;
pub mod records;
pub mod release;
pub mod releaser;
pub mod reset;
pub mod runtimes;
pub mod status;
pub mod zero_copy;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static FOLLOWS_BLOCKS: AtomicBool = AtomicBool::new(false);

/// Whether something wants to hear of every block, even one that never meets HIP: a tool, the
/// log, eager adoption, peer access or a graph. One flag keeps all of them off the allocation path.
#[inline]
pub fn follows_blocks() -> bool {
    FOLLOWS_BLOCKS.load(Relaxed)
}

pub fn follow_blocks() {
    FOLLOWS_BLOCKS.store(true, Relaxed);
}
