//! `OMPHIP_ADOPT=eager`: blocks are adopted when they are allocated, not at their first use.

use super::adopt::adopt;
use super::release;
use crate::base::ids::Address;
use crate::base::process;
use crate::base::settings::{self, Adopt};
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
    if !hip::has_started() || release::would_endanger_exit() || HipScope::would_lose_last_error() {
        HAS_BACKLOG.store(true, Relaxed);
        return;
    }
    adopt_backlog();
    new.map(adopt);
}

/// For a moment at which HIP may be called.
#[inline]
pub fn adopt_backlog() {
    if HAS_BACKLOG.load(Relaxed) && HAS_BACKLOG.swap(false, Relaxed) {
        for block in REGISTRY.select(|block| block.life.stage == Stage::Seen) {
            adopt(block.base);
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
