//! All that is remembered about this process, behind one lock that a child of `fork` never meets.

use super::finding::Findings;
use super::ledger::Ledger;
use super::report::Totals;
use super::stack::Stacks;
use crate::ids::Place;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::Duration;

#[derive(Default)]
pub struct State {
    pub totals: Totals,
    pub ledger: Ledger,
    pub stacks: Stacks,
    pub findings: Findings,
    pub hidden_gpus: Vec<Place>,
}

/// Null until the first event, as it stays in the shells and launchers that inherit the preload.
static STATE: AtomicPtr<Mutex<State>> = AtomicPtr::new(null_mut());

fn existing() -> Option<&'static Mutex<State>> {
    // SAFETY: a state is never freed once it has been stored.
    unsafe { STATE.load(Ordering::Acquire).as_ref() }
}

pub fn with<T>(work: impl FnOnce(&mut State) -> T) -> T {
    loop {
        if let Some(state) = existing() {
            return work(&mut state.lock().unwrap_or_else(PoisonError::into_inner));
        }
        // A thread that loses this race leaves a few empty tables behind.
        let new = Box::into_raw(Box::default());
        let _ = STATE.compare_exchange(null_mut(), new, Ordering::Release, Ordering::Relaxed);
    }
}

/// The parent's blocks and findings are not the child's, and its lock may be held for ever.
pub extern "C" fn forget_in_child() {
    STATE.store(null_mut(), Ordering::Release);
}

/// Whether there is a state that can be locked. A signal handler that calls `exit` may have
/// interrupted the holder of the lock, and a missing report is better than a job that hangs.
pub fn is_ready_for_exit() -> bool {
    existing().is_some_and(|state| {
        (0..5000).any(|_| {
            let is_held = matches!(state.try_lock(), Err(TryLockError::WouldBlock));
            if is_held {
                std::thread::sleep(Duration::from_millis(1));
            }
            !is_held
        })
    })
}
