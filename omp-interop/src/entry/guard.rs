//! Where panics are caught. The program goes on as if omphip were not there.

use super::start::is_working;
use crate::base::system::KeepErrno;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work` in any process. `None` means that it panicked.
#[inline]
pub fn caught<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Runs work of the shim's own, and keeps its `errno` from the caller. `None` means that the
/// process only forwards, or that the work panicked.
#[inline]
pub fn own_work<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    caught(|| {
        is_working().then(|| {
            panic_if_asked("own_work");
            work()
        })
    })?
}

/// Runs `work` in place of the call that `forward` makes. If the process only forwards, or if
/// `work` panics before it has made the call, the call is made as it stands.
#[inline]
pub fn instead_of<R: Copy>(forward: impl Fn() -> R, work: impl FnOnce(&dyn Fn() -> R) -> R) -> R {
    let result = Cell::new(None);
    let recorded = || {
        let forwarded = forward();
        result.set(Some(forwarded));
        forwarded
    };
    let answer = caught(|| {
        is_working().then(|| {
            panic_if_asked("instead_of");
            work(&recorded)
        })
    });
    answer.flatten().or(result.get()).unwrap_or_else(&forward)
}

/// False, except in a build for the tests of such faults.
#[inline(always)]
pub fn is_injected(fault: &str) -> bool {
    cfg!(feature = "injected-panics")
        && std::env::var_os("INJECT_PANIC").is_some_and(|asked| asked == fault)
}

#[inline(always)]
pub fn panic_if_asked(place: &str) {
    assert!(!is_injected(place), "injected in {place}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_made_once_whenever_the_work_around_it_panics() {
        for is_late in [false, true] {
            let calls = Cell::new(0);
            let forward = || calls.replace(calls.get() + 1) + 7;
            let result = instead_of(forward, |forward| {
                is_late.then(forward);
                panic!("injected")
            });
            assert_eq!((result, calls.get()), (7, 1));
        }
    }
}
