//! Who is calling ROCr.

use super::{GOMP_PLUGIN, HIP, LLVM_OFFLOAD, Module, ROCR};
use crate::ids::Runtime;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    OpenMp(Runtime),
    Hip,
    Other,
}

/// The modules that call the hooks all the time, by the index that [`KNOWN`] uses.
const REGULARS: [(&str, Caller); 4] = [
    (LLVM_OFFLOAD, Caller::OpenMp(Runtime::Llvm)),
    ("libLLVMOffload", Caller::OpenMp(Runtime::Llvm)),
    (GOMP_PLUGIN, Caller::OpenMp(Runtime::Gcc)),
    (HIP, Caller::Hip),
];

/// The first page and the page count of each regular, in one word so that no lock is needed.
static KNOWN: [AtomicU64; REGULARS.len()] = [const { AtomicU64::new(0) }; REGULARS.len()];
const PAGE_SHIFT: u32 = 12;
const COUNT_BITS: u32 = 20;

fn pack(span: &Range<usize>) -> u64 {
    let count = span.len().div_ceil(1 << PAGE_SHIFT);
    ((span.start >> PAGE_SHIFT) << COUNT_BITS | count.min((1 << COUNT_BITS) - 1)) as u64
}

fn holds(word: u64, address: usize) -> bool {
    let page = (address >> PAGE_SHIFT) as u64;
    page.wrapping_sub(word >> COUNT_BITS) < word % (1 << COUNT_BITS)
}

/// Forgets where the regulars are, because one of them may be about to be unloaded.
pub fn forget() {
    KNOWN.iter().for_each(|slot| slot.store(0, Relaxed));
}

/// The nearest runtime on the stack. ROCr's entry points jump through the table, and the shim
/// asks to be the outermost tool, so `return_address` is nearly always in it. Otherwise a tool
/// or a patch stands in between, as UCX's does under most MPIs, and the stack is unwound.
#[inline]
pub fn identify(return_address: usize) -> Caller {
    #[cold]
    fn search(return_address: usize) -> Caller {
        let found = classify(return_address).or_else(|| find_in_stack(classify));
        found.unwrap_or(Caller::Other)
    }
    known(return_address).unwrap_or_else(|| search(return_address))
}

/// The usual answer of [`identify`], where it takes no search. It cannot panic.
#[inline]
pub fn is_plainly_openmp(return_address: usize) -> bool {
    matches!(known(return_address), Some(Caller::OpenMp(_)))
}

/// Whether this thread is running a callback of HIP's or of ROCr's. Waiting for the device there
/// waits for the thread itself.
pub fn is_in_callback() -> bool {
    // ROCr can also be between OpenMP and a hook, as the one that was called.
    let mut passed_openmp = false;
    let found = find_in_stack(|address| {
        let caller = classify(address);
        passed_openmp |= matches!(caller, Some(Caller::OpenMp(_)));
        (caller == Some(Caller::Hip) || passed_openmp && is_in(ROCR, address)).then_some(())
    });
    found.is_some()
}

/// Whether this thread is in `dlopen` or `dlclose`, and so holds the loader's lock. At start-up
/// the loader runs constructors too, but with no lock, and not called by libc.
pub fn is_loading() -> bool {
    unsafe extern "C" {
        fn __cxa_finalize(module: *mut c_void);
        fn _Unwind_FindEnclosingFunction(address: usize) -> usize;
    }
    // This runs a library's static destructors. Its caller has no unwind table, so the walk ends
    // before it reaches the loader.
    let finalize = __cxa_finalize as unsafe extern "C" fn(*mut c_void) as usize;
    let mut passed_loader = false;
    let found = find_in_stack(|address| {
        passed_loader |= is_in("ld-", address);
        // SAFETY: it only looks the address up.
        let is_unloading = || unsafe { _Unwind_FindEnclosingFunction(address) } == finalize;
        let is_libc = is_in("libc.", address) || is_in("libc-", address);
        (is_libc && (passed_loader || is_unloading())).then_some(())
    });
    found.is_some()
}

/// Whether the library of this name is on this thread's stack.
pub fn is_inside(library: &str) -> bool {
    find_in_stack(|address| is_in(library, address).then_some(())).is_some()
}

fn is_in(library: &str, address: usize) -> bool {
    super::at(address, |module| module.is_named(library)) == Some(true)
}

/// The runtime whose code is at `address`.
fn classify(address: usize) -> Option<Caller> {
    known(address).or_else(|| super::at(address, classify_module)?)
}

#[inline]
fn known(address: usize) -> Option<Caller> {
    (KNOWN.iter().zip(REGULARS))
        .find_map(|(slot, (_, caller))| holds(slot.load(Relaxed), address).then_some(caller))
}

fn classify_module(module: &Module<'_>) -> Option<Caller> {
    if let Some(index) = REGULARS.iter().position(|&(name, _)| module.is_named(name)) {
        KNOWN[index].store(pack(&module.span()), Relaxed);
        return Some(REGULARS[index].1);
    }
    let is_doctor = module.symbol(c"omphip_doctor_allocates_like_openmp", None);
    is_doctor.map(|_| Caller::OpenMp(Runtime::Llvm))
}

/// The first answer that `ask` gives about a return address on this stack, innermost first.
pub fn find_in_stack<T>(mut ask: impl FnMut(usize) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(usize) -> bool;
    type Trace = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(trace: Trace, data: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn visit(frame: *mut c_void, data: *mut c_void) -> c_int {
        // SAFETY: `frame` is the unwinder's, and `data` is `step` below. Non-zero ends the walk.
        unsafe { (*data.cast::<Visit<'_>>())(_Unwind_GetIP(frame)).into() }
    }
    let mut answer = None;
    let mut step: Visit<'_> = &mut |address| {
        answer = ask(address);
        answer.is_some()
    };
    // SAFETY: `step` outlives the walk.
    unsafe { _Unwind_Backtrace(visit, (&raw mut step).cast()) };
    answer
}
