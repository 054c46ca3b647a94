//! State that a child of `fork` does not inherit.
//!
//! Another thread may hold a lock at the moment of a fork, and in the child nobody would release
//! it. Every lock outside the registry is therefore kept in a [`ForkLocal`].

use super::process;
use super::published::Published;
use dashmap::DashMap;
use std::hash::{BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

/// A static that is made on first use, and made afresh in a child of `fork`.
pub struct ForkLocal<T: 'static> {
    /// The value, with [`process::forks`] at the time when it was made.
    current: Published<(usize, T)>,
    make: fn() -> T,
}

impl<T: Send + Sync> ForkLocal<T> {
    pub const fn new(make: fn() -> T) -> Self {
        let current = Published::new();
        Self { current, make }
    }

    /// `None` if this process has not used the value.
    pub fn existing(&self) -> Option<&'static T> {
        let (forks, value) = self.current.get()?;
        (*forks == process::forks()).then_some(value)
    }
}

impl<T: Send + Sync> Deref for ForkLocal<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        let forks = process::forks();
        match self.current.get() {
            Some((made_at, value)) if *made_at == forks => value,
            stale => &self.current.replace(stale, (forks, (self.make)())).1,
        }
    }
}

impl<T: Send> ForkLocal<Mutex<T>> {
    /// For exit handlers: whether the value has been used, and its lock is free or soon becomes so.
    /// A signal handler that calls `exit` may have interrupted the holder of the lock, and a
    /// missing report is better than a job that hangs.
    pub fn is_ready_for_exit(&self) -> bool {
        self.existing().is_some_and(|mutex| {
            (0..5000).any(|_| {
                let is_held = matches!(mutex.try_lock(), Err(TryLockError::WouldBlock));
                if is_held {
                    std::thread::sleep(Duration::from_millis(1));
                }
                !is_held
            })
        })
    }
}

/// A table with exact keys.
pub type Table<K, V> = ForkLocal<DashMap<K, V, BuildHasherDefault<DefaultHasher>>>;

pub const fn table<K: Eq + Hash + Send + Sync, V: Send + Sync>() -> Table<K, V> {
    // To choose the number of shards itself, dashmap would read files under `/proc` and `/sys`.
    ForkLocal::new(|| DashMap::with_hasher_and_shard_amount(BuildHasherDefault::new(), 8))
}

/// Locks `mutex` even after a panic under it: the program must go on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
