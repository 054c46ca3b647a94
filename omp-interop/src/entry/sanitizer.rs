//! AddressSanitizer refuses to start behind any preloaded library, in case that replaces one of its
//! functions. The shim replaces none, and turns the check off through `__asan_default_options`.

use crate::loader;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub const OPTIONS: &CStr = c"verify_asan_link_order=0:";
const FUNCTION: &CStr = c"__asan_default_options";

/// The program's own definition, which hides the shim's.
fn programs_function() -> Option<usize> {
    loader::find_map(|executable| Some(executable.symbol(FUNCTION, None)))?
}

/// Where the program has options of its own, has the sanitizer read the shim's before them.
/// `asan_init` is the address of `__asan_init`, or zero.
///
/// This runs while the shim is being relocated. A sanitizer that is linked into the program makes
/// no such check, and its `strlen` and `memcmp` cannot be called yet.
pub extern "C" fn before_start(asan_init: usize) {
    if asan_init != 0 && loader::is_in_a_library(asan_init) && programs_function().is_some() {
        loader::at(asan_init, |sanitizer| {
            let imports = sanitizer.imports();
            for import in imports.filter(|import| import.name() == FUNCTION) {
                // SAFETY: the function has the import's type, and the shim is never unloaded.
                unsafe { import.redirect(both_options as extern "C" fn() -> _ as usize) };
            }
        });
    }
}

/// The sanitizer is still starting, so nothing can be allocated.
extern "C" fn both_options() -> *const c_char {
    static BOTH: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; _];
    // SAFETY: this is the function's type, and it gives a string or null.
    let programs = programs_function().map(|function| unsafe {
        let text = std::mem::transmute::<usize, extern "C" fn() -> *const c_char>(function)();
        if text.is_null() {
            c""
        } else {
            CStr::from_ptr(text)
        }
    });
    let programs = programs.unwrap_or_default();
    if OPTIONS.count_bytes() + programs.count_bytes() >= BOTH.len() {
        return programs.as_ptr();
    }
    for (place, &byte) in (BOTH.iter()).zip(OPTIONS.to_bytes().iter().chain(programs.to_bytes())) {
        place.store(byte, Relaxed);
    }
    BOTH.as_ptr().cast()
}
