//! The loader's lock, which `dlopen` and `dlclose` hold while constructors and destructors run.

use super::list::{at, permanent};
use crate::base::published::Published;
use crate::base::system::ThreadId;
use std::ops::Range;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// The start of glibc's `pthread_mutex_t`.
#[repr(C, align(8))]
pub(super) struct Mutex {
    state: AtomicI32,
    depth: AtomicI32,
    owner: AtomicI32,
    users: AtomicI32,
    kind: AtomicI32,
}

/// Whether this thread is inside `dlopen` or `dlclose`.
pub fn is_locked_by_this_thread() -> bool {
    has_owner(|owner| owner == ThreadId::current().0)
}

/// Whether any thread is.
pub fn is_locked() -> bool {
    has_owner(|owner| owner != 0)
}

/// In a child of `fork`: whether a thread of the parent may have left a lock held for ever.
pub(super) fn is_abandoned() -> bool {
    locks().is_empty() || has_owner(|owner| owner != 0 && !ThreadId(owner).is_alive())
}

pub(super) fn locks() -> &'static [&'static Mutex] {
    static LOCKS: Published<Vec<&Mutex>> = Published::new();
    LOCKS.get_or_init(find_locks)
}

fn has_owner(is_wanted: impl Fn(i32) -> bool) -> bool {
    locks().iter().any(|mutex| {
        mutex.depth.load(Relaxed) > 0
            && mutex.state.load(Relaxed) > 0
            && is_wanted(mutex.owner.load(Relaxed))
    })
}

/// The lock is a recursive mutex among the loader's global variables, at an offset that differs
/// between releases. So they are searched for all that look like one. Unwinding the stack instead
/// would cost more the deeper it is, and would stop at code that has no unwind tables.
fn find_locks() -> Vec<&'static Mutex> {
    let find = || permanent().last()?.tables().extent_of(c"_rtld_global");
    let starts = |variables: Range<usize>| {
        let last = variables.end.saturating_sub(size_of::<Mutex>());
        (variables.start..=last).step_by(align_of::<Mutex>())
    };
    (find().into_iter().flat_map(starts))
        // SAFETY: the bytes are the loader's, which is never unloaded, and are read atomically.
        .map(|address| unsafe { &*(address as *const Mutex) })
        .filter(|mutex| mutex.kind.load(Relaxed) == libc::PTHREAD_MUTEX_RECURSIVE)
        .collect()
}

/// Keeps the module that holds `address` loaded for good. This takes the loader's lock, so it is
/// only for moments at which a runtime takes that lock itself: while it starts.
pub fn keep_loaded(address: usize) {
    if let Some(path) = at(address, |module| module.path().to_owned()) {
        // SAFETY: with `RTLD_NOLOAD` this only takes a reference, which is never given back.
        unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::with_modules;

    /// The lock of the list of modules is another such mutex, and a test can run under it.
    #[test]
    fn only_the_owner_of_a_loader_lock_is_told_so() {
        let elsewhere = || std::thread::spawn(is_locked_by_this_thread).join().unwrap();
        assert!(!is_locked_by_this_thread());
        with_modules(|_| assert!(is_locked_by_this_thread()));
        assert!(!elsewhere());
        with_modules(|_| assert!(is_locked()));
    }
}
