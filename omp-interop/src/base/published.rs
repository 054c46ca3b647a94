//! A value that threads share with no lock, so that a fork at any moment leaves it usable.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// Holds a `&'static T`, or nothing. A value that is replaced is never freed, because another
/// thread may still use it, so values must be replaced rarely.
#[repr(transparent)]
pub struct Published<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T: Send + Sync> Published<T> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only `'static` references are stored.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub fn set(&self, value: T) -> &'static T {
        self.set_to(Box::leak(Box::new(value)))
    }

    /// The same without an allocation.
    pub fn set_to(&self, value: &'static T) -> &'static T {
        self.0.store(std::ptr::from_ref(value).cast_mut(), Release);
        value
    }

    /// Threads that race each call `make`, and all get the value that was stored first.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        self.get().unwrap_or_else(|| self.replace(None, make()))
    }

    /// Stores `value` if `earlier` is still there, and gives whatever is there afterwards.
    #[cold]
    pub fn replace(&self, earlier: Option<&'static T>, value: T) -> &'static T {
        let earlier = earlier.map_or(null_mut(), |value| std::ptr::from_ref(value).cast_mut());
        let new = Box::into_raw(Box::new(value));
        match self.0.compare_exchange(earlier, new, AcqRel, Acquire) {
            // SAFETY: the box is now leaked.
            Ok(_) => unsafe { &*new },
            // SAFETY: no other thread has seen `new`. What is stored differs from `earlier`, and
            // null is never stored, so it is a `'static` reference.
            Err(stored) => unsafe {
                drop(Box::from_raw(new));
                &*stored
            },
        }
    }
}
