//! Questions about the modules in the process, answered without `dlsym`.
//!
//! `dlsym` takes the lock that `dlopen` holds while constructors run, clears `dlerror`, and
//! cannot see a runtime that Python loaded with `RTLD_LOCAL`. Walking the module list does none
//! of that.

pub mod caller;
mod elf;
mod forked;
mod real;
pub mod reveal;

pub use elf::Module;
pub use real::{Real, Search};

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const HIP: &str = "libamdhip64";
pub const ROCR: &str = "libhsa-runtime64";
pub const LLVM_OFFLOAD: &str = "libomptarget";
pub const GOMP: &str = "libgomp.";
pub const GOMP_PLUGIN: &str = "libgomp-plugin-gcn";

/// The first answer that `ask` gives, in load order. It must not load or unload anything.
pub fn find_map<T>(mut ask: impl FnMut(&Module<'_>) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(&Module<'_>) -> bool;
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        data: *mut c_void,
    ) -> c_int {
        // SAFETY: `info` is the loader's, for this call, and `data` is `step` below.
        unsafe { (*data.cast::<Visit<'_>>())(&Module::new(&*info)).into() }
    }
    let mut answer = None;
    let mut step: Visit<'_> = &mut |module| {
        answer = ask(module);
        answer.is_some()
    };
    if crate::process::is_forked() {
        forked::walk(step);
    } else {
        // SAFETY: `step` outlives the walk.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut step).cast()) };
    }
    answer
}

/// Asks the module that holds `address`.
pub fn at<T>(address: usize, ask: impl Fn(&Module<'_>) -> T) -> Option<T> {
    find_map(|module| module.span().contains(&address).then(|| ask(module)))
}

pub fn is_loaded(name: &str) -> bool {
    find_map(|module| module.is_named(name).then_some(())).is_some()
}

/// The definition of `symbol` in the library called `name`.
pub fn symbol_in(name: &str, symbol: &CStr) -> Option<usize> {
    find_map(|module| module.is_named(name).then(|| module.symbol(symbol, None))?)
}

/// An address inside the shim.
pub fn own_address() -> usize {
    own_address as fn() -> usize as usize
}

pub fn is_own(module: &Module<'_>) -> bool {
    module.span().contains(&own_address())
}

pub fn own_path() -> Option<CString> {
    at(own_address(), |module| module.path.to_owned())
}

/// Keeps the module that holds `address` loaded for good, so that pointers into it can be kept.
/// This takes the loader's lock, once for each module, and runs its constructors if it has not.
pub fn pin(address: usize) {
    static PINNED: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; 16];
    let unpinned = |module: &Module<'_>| {
        let start = module.span().start;
        let known = PINNED.iter().any(|slot| slot.load(Relaxed) == start);
        (!known && !module.path.is_empty()).then(|| (start, module.path.to_owned()))
    };
    let Some((start, path)) = at(address, unpinned).flatten() else {
        return;
    };
    // SAFETY: with `RTLD_NOLOAD` this only takes a reference, which is never given back.
    unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let claim = |slot: &AtomicUsize| slot.compare_exchange(0, start, Relaxed, Relaxed).is_ok();
    let _ = PINNED.iter().any(claim);
}

/// Pins the library called `name`, and tells whether it is loaded.
pub fn pin_named(name: &str) -> bool {
    let start = find_map(|module| module.is_named(name).then(|| module.span().start));
    start.map(pin).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_those_that_the_loader_finds() {
        // `strlen` is chosen at load time, and `realpath` has two versions.
        for name in [c"getpid", c"strlen", c"realpath"] {
            // SAFETY: the names are strings.
            let expected = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            assert_eq!(symbol_in("libc.", name), Some(expected as usize));
        }
        assert_eq!(symbol_in("libc.", c"hipMemset"), None);
    }

    #[test]
    fn a_library_that_is_opened_through_a_link_keeps_its_name() {
        let libc = find_map(|module| module.is_named("libc.").then(|| module.path.to_owned()));
        let libc = std::path::PathBuf::from(libc.unwrap().into_string().unwrap());
        let link = std::env::temp_dir().join(format!("libalias-{}.so", std::process::id()));
        std::os::unix::fs::symlink(libc.with_file_name("libresolv.so.2"), &link).unwrap();
        let path = CString::new(link.to_str().unwrap()).unwrap();
        // SAFETY: the path is a string, and the library is a part of glibc.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        std::fs::remove_file(link).unwrap();
        assert!(!handle.is_null());
        assert!(is_loaded("libresolv.") && !is_loaded("libalias"));
    }

    #[test]
    fn a_version_selects_its_own_definition() {
        let (name, old) = (c"realpath", c"GLIBC_2.2.5");
        // SAFETY: the names are strings.
        let expected = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), old.as_ptr()) };
        let find = |version| find_map(|module| module.symbol(name, Some(version)));
        assert_eq!(find(old), Some(expected as usize));
        assert_ne!(find(old), symbol_in("libc.", name));
        assert_eq!(find(c"hip_4.2"), None);
    }
}
