//! `dlsym`, through which Python, `hipGetProcAddress` and GCC's `omp interop` find HIP's functions.
//!
//! The export only chooses a function, and then jumps to it. glibc's `dlsym` therefore sees the
//! program's own return address, which `RTLD_NEXT` and `RTLD_DEFAULT` depend on.

use super::guard;
use crate::engine::status::{self, Obstacle};
use crate::hip;
use crate::loader::{self, HIP, Module, binding};
use libc::{RTLD_DEFAULT, RTLD_NEXT};
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The `dlsym` that the export hides: glibc's, or another library's wrapper.
fn next_dlsym() -> Dlsym {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    if NEXT.load(Relaxed) == 0 {
        // `dlvsym` passes by a wrapper that has no version, so it is only the way to a `dlsym`.
        // SAFETY: the arguments are strings, and this is the type of glibc's function.
        let next = unsafe {
            let glibcs = libc::dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
            std::mem::transmute::<*mut c_void, Dlsym>(glibcs)(RTLD_NEXT, c"dlsym".as_ptr())
        };
        NEXT.store(next, Relaxed);
    }
    // SAFETY: this is the function's type. The export is reached only when it comes before glibc's.
    unsafe { std::mem::transmute::<usize, Dlsym>(NEXT.load(Relaxed)) }
}

/// The function that answers `dlsym(handle, name)` for the caller at `return_address`.
///
/// Allocators and sanitizers call `dlsym` while they set themselves up. So for a name that is not
/// HIP's, this allocates nothing and calls no function that they may have replaced.
///
/// # Safety
/// `name` is null or a string.
pub unsafe extern "C" fn choose(
    handle: *mut c_void,
    name: *const c_char,
    return_address: usize,
) -> Dlsym {
    // SAFETY: each byte is read only after the one before has been found not to end the string.
    let is_hips = !name.is_null()
        && (0..3).all(|at| unsafe { name.add(at).read_volatile() } as u8 == b"hip"[at]);
    if !is_hips {
        return next_dlsym();
    }
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) };
    let chosen = guard::own_work(|| -> Option<Dlsym> {
        let (_, symbol) = binding::wrapper_named(name)?;
        let hidden = binding::target(symbol)?.address;
        let is_wrapper = |module: &Module<'_>| {
            !module.is_named(HIP) && !module.is_omphip() && module.symbol(name, None).is_some()
        };
        if name == c"hipFree" && loader::at(return_address, is_wrapper) == Some(true) {
            let finds_hips = handle != RTLD_DEFAULT
                && (handle != RTLD_NEXT
                    || next_after(return_address, name) == loader::symbol_in(HIP, name));
            if finds_hips {
                return Some(give_inner_free);
            }
        }
        if handle == RTLD_DEFAULT || handle == RTLD_NEXT {
            return would_find(hidden, handle == RTLD_NEXT, name, return_address)
                .then_some(give_wrapper);
        }
        // A library behind the shim that wraps the function too is asking for the real one.
        let is_that_library = loader::at(hidden, |module| {
            module.holds(return_address) && !module.is_named(HIP)
        });
        (is_that_library != Some(true)).then_some(look_up_on_handle)
    });
    chosen.flatten().unwrap_or_else(next_dlsym)
}

/// Whether a search of the caller's scope passes the shim, and then finds what the wrapper hides.
fn would_find(
    hidden: usize,
    starts_after_caller: bool,
    name: &CStr,
    return_address: usize,
) -> bool {
    loader::with_modules(|modules| {
        let caller = modules.at(return_address)?;
        let scope = modules.scope_of(&caller);
        let position = scope.iter().position(|module| *module == caller);
        let searched = &scope[position
            .filter(|_| starts_after_caller)
            .map_or(0, |at| at + 1)..];
        let defines =
            |module: &Module<'_>| module.symbol(name, None).filter(|_| !module.is_omphip());
        let (earlier, later) = searched.split_at(searched.iter().position(Module::is_own)?);
        Some(
            earlier.iter().find_map(defines).is_none()
                && later.iter().find_map(defines) == Some(hidden),
        )
    }) == Some(true)
}

/// The definition of `name` that follows the module at `address`, if the shim does not come first.
fn next_after(address: usize, name: &CStr) -> Option<usize> {
    loader::with_modules(|modules| {
        let caller = modules.at(address)?;
        let scope = modules.scope_of(&caller);
        let later = scope.iter().skip_while(|module| **module != caller).skip(1);
        (later.take_while(|module| !module.is_own())).find_map(|module| module.symbol(name, None))
    })
}

/// For a library that wraps `hipFree`. It is shown each release, which must not reach HIP.
unsafe extern "C" fn give_inner_free(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the arguments are the caller's own, and `choose` has read the string.
    let (found, name) = unsafe { (next_dlsym()(handle, name), CStr::from_ptr(name)) };
    match handle == RTLD_NEXT
        || guard::own_work(|| loader::symbol_in(HIP, name)) == Some(Some(found))
    {
        true => hip::memory::free_unless_announced as *const () as usize,
        false => found,
    }
}

unsafe extern "C" fn give_wrapper(_: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: `choose` has read the string. A look-up that succeeds leaves no error to ask for.
    let name = unsafe {
        libc::dlerror();
        CStr::from_ptr(name)
    };
    guard::caught(|| binding::wrapper_named(name))
        .flatten()
        .map_or(0, |(wrapper, _)| wrapper)
}

/// Answers with the wrapper only where that forwards to the very function that was found.
unsafe extern "C" fn look_up_on_handle(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the arguments are the caller's own, and `choose` has read the string.
    let (found, name) = unsafe { (next_dlsym()(handle, name), CStr::from_ptr(name)) };
    let wrapper = guard::own_work(|| {
        let (wrapper, symbol) = binding::wrapper_named(name)?;
        if loader::symbol_in(HIP, name) != Some(found) {
            return None;
        }
        let is_faithful = binding::target(symbol)?.address == found;
        // MPICH wraps the frees, and a free that passes the shim by does no harm.
        if !is_faithful && !name.to_string_lossy().contains("Free") {
            status::note(Obstacle::LookUpPassedBy);
            status::audit();
        }
        is_faithful.then_some(wrapper)
    });
    wrapper.flatten().unwrap_or(found)
}
