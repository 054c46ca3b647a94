//! `OMPHIP_ADOPT=eager`: blocks are adopted when they are allocated, not at their first use.

use super::adopt::adopt;
use crate::base::ids::Address;
use crate::base::settings::{self, Adopt};
use crate::base::system::ThreadId;
use crate::base::{process, thread};
use crate::blocks::{REGISTRY, Stage};
use crate::hip::{self, HipScope};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Some blocks came when HIP could not be called, or have lost their records.
static HAS_BACKLOG: AtomicBool = AtomicBool::new(false);

/// Adopts a new block, and any that had to wait. It never starts HIP.
pub fn adopt_new(new: Option<Address>) {
    if settings::get().adopt != Adopt::Eager || process::is_exiting() {
        return;
    }
    if !hip::has_started() || would_endanger_exit() || HipScope::would_lose_last_error() {
        HAS_BACKLOG.store(true, Relaxed);
        return;
    }
    adopt_backlog();
    new.map(|base| adopt(base, None));
}

/// Whether a HIP call now would make a later `exit` on this thread crash.
fn would_endanger_exit() -> bool {
    hip::version().is_some_and(hip::Version::exit_crashes_on_threads_that_called_it)
        && !thread::with(|thread| thread.has_called_hip.get())
        && !ThreadId::is_the_first()
}

/// For a moment at which HIP may be called.
#[inline]
pub fn adopt_backlog() {
    if HAS_BACKLOG.load(Relaxed) && HAS_BACKLOG.swap(false, Relaxed) {
        for block in REGISTRY.select(|block| block.life.stage == Stage::Seen) {
            adopt(block.base, None);
        }
    }
}

/// Replaces the records that `hipDeviceReset` has dropped.
pub fn adopt_again() {
    if settings::get().adopt == Adopt::Eager {
        HAS_BACKLOG.store(true, Relaxed);
        adopt_backlog();
    }
}
