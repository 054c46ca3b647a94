//! Shows `dlsym` those wrappers that have something to wrap.
//!
//! The wrappers are exported as `name@version`, never as the default `name@@version`. Programs
//! linked against HIP bind to them, while `dlsym` and weak references pass them by, so a probe
//! for HIP, or for a function of a newer HIP, gets the answer that it would get without the
//! shim. But another library that wraps a HIP function finds the next one with `dlsym`, and must
//! find ours. So each wrapper whose function the loaded HIP has is made the default version.

use super::elf::HIDDEN;
use super::{HIP, at, find_map, own_address};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub fn reveal_wrappers() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !super::is_loaded(HIP) || DONE.swap(true, Relaxed) {
        return;
    }
    let hidden = at(own_address(), |shim| {
        let all = shim.hidden_symbols();
        let list: Vec<_> = all.map(|(name, at)| (name.as_ptr(), at)).collect();
        let table = list.first()?.1 as usize;
        let segment = shim.segments().find(|(span, _)| span.contains(&table))?;
        Some((list, segment))
    });
    let Some((mut hidden, (segment, libc::PF_R))) = hidden.flatten() else {
        return;
    };
    find_map(|module| {
        // SAFETY: the names are in the shim's own string table.
        let has = |name| module.symbol(unsafe { CStr::from_ptr(name) }, None);
        let is_hip = module.is_named(HIP);
        is_hip.then(|| hidden.retain(|&(name, _)| has(name).is_some()))
    });
    let start = segment.start & !4095;
    // SAFETY: the segment is the shim's own and holds no code, and it stays readable. A look-up
    // on another thread reads the old index or the new one, and both are valid.
    unsafe {
        let protect = |access| libc::mprotect(start as *mut _, segment.end - start, access) == 0;
        if protect(libc::PROT_READ | libc::PROT_WRITE) {
            for (_, index) in hidden {
                index.write_volatile(*index & !HIDDEN);
            }
            protect(libc::PROT_READ);
        }
    }
}
