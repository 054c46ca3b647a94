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

/// The first caller outside ROCr and its tools. ROCr's entry points jump through the table, and
/// the shim asks to be the outermost tool, so `return_address` is nearly always that caller.
pub fn identify(return_address: usize) -> Caller {
    classify(return_address)
        .or_else(|| find_in_stack(classify))
        .unwrap_or(Caller::Other)
}

/// Whether HIP or ROCr is further up this stack, as in a stream callback. Waiting for the device
/// there waits for the thread itself.
pub fn is_in_callback() -> bool {
    let is_runtime = |module: &Module<'_>| module.is_named(HIP) || module.is_named(ROCR);
    // The nearest frames can be ROCr's entry point and its tools, on the way to a hook.
    let mut passed_caller = false;
    let found = find_in_stack(|address| {
        let is_callback = passed_caller && super::at(address, is_runtime)?;
        passed_caller |= classify(address).is_some();
        is_callback.then_some(())
    });
    found.is_some()
}

/// `None` for code that only passes a call on.
fn classify(address: usize) -> Option<Caller> {
    let known = KNOWN.iter().position(|s| holds(s.load(Relaxed), address));
    if let Some(index) = known {
        return Some(REGULARS[index].1);
    }
    super::at(address, classify_module).unwrap_or(Some(Caller::Other))
}

fn classify_module(module: &Module<'_>) -> Option<Caller> {
    let exports = |name| module.symbol(name, None).is_some();
    if let Some(index) = REGULARS.iter().position(|&(name, _)| module.is_named(name)) {
        KNOWN[index].store(pack(&module.span()), Relaxed);
        Some(REGULARS[index].1)
    } else if exports(c"omphip_doctor_allocates_like_openmp") {
        Some(Caller::OpenMp(Runtime::Llvm))
    } else if module.is_named(ROCR) || module.is_named("librocprofiler") || exports(c"OnLoad") {
        None
    } else {
        Some(Caller::Other)
    }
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
