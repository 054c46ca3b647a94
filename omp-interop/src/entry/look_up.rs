//! `dlsym`, through which Python, `hipGetProcAddress` and GCC's `omp interop` find HIP's functions,
//! and ROCr the shim's.
//!
//! The shim does not export it. Once HIP is loaded, each module's import is pointed at [`dlsym`],
//! which only chooses a function and then jumps to it. glibc's `dlsym` therefore sees the program's
//! own return address, which `RTLD_NEXT` and `RTLD_DEFAULT` depend on.

use super::{guard, rocr_tool};
use crate::engine::status::{self, Obstacle};
use crate::hip;
use crate::loader::{self, HIP, Module, ROCR, binding};
use libc::{RTLD_DEFAULT, RTLD_NEXT};
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The process's first `dlsym`: glibc's, or another library's wrapper.
static NEXT: AtomicUsize = AtomicUsize::new(0);

fn next_dlsym() -> Dlsym {
    // SAFETY: this is the function's type, and `serve` stores it before any call can come here.
    unsafe { std::mem::transmute::<usize, Dlsym>(NEXT.load(Relaxed)) }
}

/// Takes over the module's calls of `dlsym`, unless it wraps that itself.
pub(super) fn serve(module: &Module<'_>) {
    let first = || loader::find_map(|module| module.symbol(c"dlsym", None));
    let Some(next) = Some(NEXT.load(Relaxed))
        .filter(|&next| next != 0)
        .or_else(first)
    else {
        return;
    };
    NEXT.store(next, Relaxed);
    if module.is_omphip() || module.symbol(c"dlsym", None).is_some() {
        return;
    }
    for import in module.imports() {
        if (import.target() == next || import.is_unbound()) && import.name() == c"dlsym" {
            // SAFETY: the function has the import's type, and the shim is never unloaded.
            unsafe { import.redirect(dlsym as Dlsym as usize) };
        }
    }
}

/// Jumps to the function that [`choose`] gives, with the caller's arguments and return address.
#[unsafe(naked)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> usize {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "mov rdx, [rsp]",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {choose}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "jmp rax",
        ".cfi_endproc",
        choose = sym choose,
    )
}

/// The function that answers `dlsym(handle, name)` for the caller at `return_address`.
///
/// Allocators and sanitizers call `dlsym` while they set themselves up. So for a name that is not
/// HIP's, this allocates nothing and calls no function that they may have replaced.
///
/// # Safety
/// `name` is null or a string.
unsafe extern "C" fn choose(
    handle: *mut c_void,
    name: *const c_char,
    return_address: usize,
) -> Dlsym {
    // SAFETY: each byte is read only after the one before has been found not to end the string.
    let starts_with = |prefix: &[u8]| unsafe {
        !name.is_null()
            && (0..prefix.len()).all(|at| name.add(at).read_volatile() as u8 == prefix[at])
    };
    if starts_with(b"OnLoad\0") || starts_with(b"OnUnload\0") {
        let is_ours = || {
            loader::at(return_address, |caller| caller.is_named(ROCR)) == Some(true)
                && loader::find_map(|module| module.is_own().then(|| module.handle()))
                    == Some(handle)
        };
        if guard::own_work(is_ours) == Some(true) {
            return give_tool_function;
        }
    }
    if !starts_with(b"hip") {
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

/// Other libraries have functions of these names, so the shim's are hidden from all but ROCr.
unsafe extern "C" fn give_tool_function(_: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: `choose` has read the string. A look-up that succeeds leaves no error to ask for.
    unsafe {
        libc::dlerror();
        match CStr::from_ptr(name) == c"OnLoad" {
            true => rocr_tool::on_load as *const () as usize,
            false => rocr_tool::on_unload as *const () as usize,
        }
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
