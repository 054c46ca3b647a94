//! Which runtime is calling ROCr.

use super::list;
use super::module::Module;
use super::stack;
use crate::base::ids::Runtime;
use crate::base::system::ThreadId;
use omphip_common::runtimes::{HIP, ROCR};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    OpenMp(Runtime),
    Hip,
    Other,
}

/// More frames than the shim, other tools and ROCr can put between a runtime and a hook.
const DEPTH: usize = 32;

/// Where each OpenMP runtime, and then HIP, was last found: its first page and its page count, in
/// one word so that no lock is needed.
static KNOWN_MODULES: [AtomicU64; Runtime::COUNT + 1] = [const { AtomicU64::new(0) }; _];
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

/// To be called when a module has been loaded, perhaps where a runtime was before.
pub fn forget_known_modules() {
    KNOWN_MODULES.iter().for_each(|slot| slot.store(0, Relaxed));
}

/// The nearest runtime on the stack. ROCr's entry points jump through the table, and the shim
/// asks to be the outermost tool, so `return_address` is nearly always in that runtime. Otherwise
/// a tool or a patch stands in between, as UCX's does under most MPIs, and the stack is unwound.
#[inline]
pub fn identify(return_address: usize) -> Caller {
    #[cold]
    fn search(return_address: usize) -> Caller {
        let found = classify(return_address).or_else(|| stack::find_map(DEPTH, classify));
        found.unwrap_or(Caller::Other)
    }
    known(return_address).unwrap_or_else(|| search(return_address))
}

/// The usual answer of [`identify`], where it takes no search. It cannot panic.
#[inline]
pub fn is_plainly_openmp(return_address: usize) -> bool {
    matches!(known(return_address), Some(Caller::OpenMp(_)))
}

/// Whether HIP or ROCr may have started this thread, to run callbacks on. That cannot be ruled out
/// if code without unwind tables hides the thread's start. The whole stack is unwound, so the
/// answer is worth keeping.
pub fn may_be_callback_thread() -> bool {
    if ThreadId::is_the_first() {
        return false;
    }
    let (mut is_runtimes, mut has_reached_start) = (false, false);
    stack::find_map(usize::MAX, |address| {
        list::at(address, |module| {
            has_reached_start = module.is_named_any(["libc.", "libc-", "libpthread"]);
            if !has_reached_start {
                is_runtimes = module.is_named_any([HIP, ROCR]);
            }
        });
        None::<()>
    });
    is_runtimes || !has_reached_start
}

/// Whether the library of this name is on this thread's stack.
pub fn is_inside(library: &str) -> bool {
    let is_in_library =
        |address| list::at(address, |module| module.is_named(library))?.then_some(());
    stack::find_map(usize::MAX, is_in_library).is_some()
}

/// The runtime whose code is at `address`.
fn classify(address: usize) -> Option<Caller> {
    known(address).or_else(|| list::at(address, classify_module)?)
}

#[inline]
fn caller_at(index: usize) -> Caller {
    match index {
        Runtime::COUNT => Caller::Hip,
        _ => Caller::OpenMp(Runtime::at(index)),
    }
}

#[inline]
fn known(address: usize) -> Option<Caller> {
    let holds_it = |slot: &AtomicU64| holds(slot.load(Relaxed), address);
    KNOWN_MODULES.iter().position(holds_it).map(caller_at)
}

fn classify_module(module: &Module<'_>) -> Option<Caller> {
    let names = Runtime::all().map(|runtime| runtime.description().offload_libraries);
    let is_it = |names: &[&str]| module.is_named_any(names.iter().copied());
    if let Some(index) = names.chain([&[HIP][..]]).position(is_it) {
        KNOWN_MODULES[index].store(pack(&module.span()), Relaxed);
        return Some(caller_at(index));
    }
    let is_doctor = module.symbol(c"omphip_doctor_allocates_like_openmp", None);
    is_doctor.map(|_| Caller::OpenMp(Runtime::LLVM))
}
