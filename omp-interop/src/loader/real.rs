//! A function of another library, found on first use.

use super::{HIP, Module, find_map, is_own, pin, symbol_in};
use crate::diag::guarded;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Search {
    /// The definition that the shim's own export hides, with this version if one is given.
    Next(Option<&'static CStr>),
    /// The definition in the library of this name, passing by other wrappers.
    In(&'static str),
    /// The first that is not the shim's, so that other wrappers see the call.
    First,
}

pub struct Real {
    name: &'static CStr,
    search: Search,
    address: AtomicUsize,
}

impl Real {
    pub const fn new(name: &'static CStr, search: Search) -> Self {
        Self {
            name,
            search,
            address: AtomicUsize::new(0),
        }
    }

    pub fn name(&self) -> &'static str {
        self.name.to_str().unwrap_or_default()
    }

    /// Its address, if a call of [`Self::address`] has found it.
    #[inline]
    pub fn known(&self) -> Option<usize> {
        Some(self.address.load(Relaxed)).filter(|&address| address != 0)
    }

    /// `None` while no loaded library defines it.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        self.known().or_else(|| self.resolve())
    }

    /// # Safety
    /// `F` is the function's pointer type.
    #[inline]
    pub unsafe fn get<F: Copy>(&self) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the caller names the type.
        let cast = |address: usize| unsafe { std::mem::transmute_copy(&address) };
        self.address().map(cast)
    }

    #[cold]
    fn resolve(&self) -> Option<usize> {
        guarded(|| {
            let address = self.search()?;
            pin(address);
            self.address.store(address, Relaxed);
            Some(address)
        })?
    }

    fn search(&self) -> Option<usize> {
        let name = self.name;
        match self.search {
            Search::In(library) => symbol_in(library, name),
            Search::First => {
                find_map(|module| module.symbol(name, None).filter(|_| !is_own(module)))
            }
            Search::Next(version) => {
                let mut passed = false;
                let next = find_map(|module| {
                    let is_later = passed;
                    passed |= is_own(module);
                    is_later.then(|| module.symbol(name, version))?
                });
                // A runtime can be earlier when a plug-in links the shim. Any other earlier
                // definition is a wrapper, which would call the shim again.
                let is_runtime = |module: &Module<'_>| {
                    [HIP, "libomp", "libgomp"]
                        .iter()
                        .any(|n| module.is_named(n))
                        && !is_own(module)
                };
                next.or_else(|| find_map(|m| is_runtime(m).then(|| m.symbol(name, version))?))
            }
        }
    }
}

/// The name of a function or of a version as a C string, for [`Real::new`].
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
