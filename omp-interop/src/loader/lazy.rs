//! Addresses in other libraries, which are found on first use and again after a module is loaded.
//!
//! A library can be unloaded, and loaded again elsewhere. Keeping it loaded would take the
//! loader's lock, so instead each cached address carries the number of loads before it was found.

use super::list::{find_map, hears_of_loads, permanent, symbol_in};
use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// User-space addresses fit in this many bits.
const ADDRESS_BITS: u32 = 47;

/// The number of loads, above the address bits. Its lowest bit is always set, so that it never
/// matches a word of zero.
static LOADS: AtomicUsize = AtomicUsize::new(1 << ADDRESS_BITS);

/// Empties every [`Cached`]. To be called when a module has been loaded that can change one.
pub fn forget_cached() {
    LOADS.fetch_add(2 << ADDRESS_BITS, Release);
}

/// An address, or another small number, that holds until the next module is loaded.
pub struct Cached(AtomicUsize);

impl Cached {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<usize> {
        let value = self.0.load(Relaxed) ^ LOADS.load(Relaxed);
        (value >> ADDRESS_BITS == 0).then_some(value)
    }

    /// Keeps the value that `find` gives, if it gives one. A load during `find` voids that value.
    #[cold]
    pub fn fill(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        let loads = LOADS.load(Acquire);
        let stays_true = |&value: &usize| {
            value < 4096 || hears_of_loads() || permanent().any(|module| module.holds(value))
        };
        let value = find();
        (value.filter(stays_true)).inspect(|value| self.0.store(value ^ loads, Relaxed));
        value
    }

    #[inline]
    pub fn get_or_fill(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        self.get().or_else(|| self.fill(find))
    }
}

#[derive(Clone, Copy)]
pub enum Search {
    /// The definition in the library of this name, passing by other libraries' wrappers.
    In(&'static str),
    /// The first definition that is not omphip's, so that other libraries' wrappers see the call.
    First,
}

/// A function that the shim calls for its own purposes.
pub struct LazySymbol {
    name: &'static CStr,
    search: Search,
    address: Cached,
}

impl LazySymbol {
    pub const fn new(name: &'static CStr, search: Search) -> Self {
        let address = Cached::new();
        Self {
            name,
            search,
            address,
        }
    }

    pub fn name(&self) -> &'static str {
        self.name.to_str().unwrap_or_default()
    }

    /// `None` while no loaded library defines the function.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        self.address.get_or_fill(|| match self.search {
            Search::In(library) => symbol_in(library, self.name),
            Search::First => find_map(|module| {
                module
                    .symbol(self.name, None)
                    .filter(|_| !module.is_omphip())
            }),
        })
    }

    /// # Safety
    /// `F` is the function's pointer type, and its library has not been unloaded.
    #[inline]
    pub unsafe fn get<F: Copy>(&self) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the caller names the type.
        let cast = |address: usize| unsafe { std::mem::transmute_copy(&address) };
        self.address().map(cast)
    }
}

/// The name of a function or of a version as a C string.
#[macro_export]
macro_rules! c_name {
    ($name:ident) => {
        $crate::c_name!(stringify!($name))
    };
    ($text:expr) => {
        match std::ffi::CStr::from_bytes_with_nul(concat!($text, "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_empties_a_cache_and_voids_a_search_that_it_overtakes() {
        let cached = Cached::new();
        assert_eq!(cached.get(), None);
        assert_eq!(cached.get_or_fill(|| Some(0x7000)), Some(0x7000));
        assert_eq!(cached.get_or_fill(|| unreachable!()), Some(0x7000));
        forget_cached();
        assert_eq!(cached.get(), None);
        cached.fill(|| Some(0x8000).inspect(|_| forget_cached()));
        assert_eq!(cached.get(), None);
    }
}
