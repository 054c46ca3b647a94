//! Memory on its way back to ROCr: the registry has forgotten the block, and ROCr does not have it yet.
//!
//! Any thread can make that last step, HIP's own included. A free that is about to return, and an
//! allocation that has failed, wait for it here.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// The step is one call to ROCr, and never waits for the program's work.
const PATIENCE: Duration = Duration::from_secs(2);
const NAP: Duration = Duration::from_micros(50);

static UNDER_WAY: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);

/// One block's way back, which ends when this is dropped.
#[derive(Debug, PartialEq, Eq)]
pub struct Return(());

impl Return {
    pub(super) fn begin() -> Self {
        UNDER_WAY.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Return {
    fn drop(&mut self) {
        ENDED.fetch_add(1, SeqCst);
        UNDER_WAY.fetch_sub(1, SeqCst);
    }
}

/// How many returns had ended at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally(u64);

impl Tally {
    #[inline]
    pub fn now() -> Self {
        Self(ENDED.load(SeqCst))
    }
}

/// Waits until ROCr has the memory of every block that the registry has forgotten.
pub fn wait() {
    let mut start = None;
    while UNDER_WAY.load(SeqCst) != 0 && start.get_or_insert_with(Instant::now).elapsed() < PATIENCE
    {
        std::thread::sleep(NAP);
    }
}
