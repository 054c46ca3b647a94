//! The checker: it is told of calls and blocks, and finds the program's mistakes with them.
//!
//! Callers hold no lock. The lock here is never held across a call into
//! a runtime, the loader or the file system.

mod checks;
mod doubts;
mod edges;
pub mod faults;
mod finding;
mod graphs;
mod host_heap;
pub mod kernels;
mod ledger;
pub mod maps;
pub mod messages;
mod mirrors;
pub mod order;
mod queries;
pub mod races;
mod requirements;
mod runs;
mod state;
pub mod transfers;

pub use queries::is_pageable;

use crate::report::{self, stack};
use ledger::{Fate, LedgerEntry, Mapped, Origin};
use omp_interop::base::ids::{Address, OmpDevice, Place, Runtime};
use omp_interop::base::{process, settings, thread};
use omp_interop::blocks::{Block, REGISTRY};
use omp_interop::hip::operand::Operand;
use omp_interop::openmp::{Routine, numbers};
use std::ffi::CStr;

#[inline]
pub fn is_checking() -> bool {
    settings::get().check
}

fn check<T>(work: impl FnOnce() -> T) -> Option<T> {
    is_checking().then(work)
}

/// The program is about to make a HIP call, on any kind of memory.
pub fn hip_call(name: &'static str, operands: &[Operand]) {
    report::count_call(name, operands.iter().map(|operand| operand.address));
    check(|| checks::hip_call(name, operands));
}

/// The program is about to call `hipFree` or one of its kin.
pub fn hip_free(name: &'static str, address: Address) {
    report::count_use(name, address);
    check(|| checks::hip_free(name, address));
}

/// An adoption has found that HIP cannot see this block's GPU.
pub fn hidden_gpu(block: &Block) {
    check(|| checks::hidden_gpu(block.place));
}

/// HIP code has registered a `__device__` or `__constant__` variable under this host address.
pub fn hip_variable(placeholder: Address, size: usize, name: &CStr) {
    check(|| {
        let origin = Origin::Placeholder(name.to_string_lossy().into());
        let record = LedgerEntry::new(placeholder, size, origin, Place::Host, None);
        state::with(|state| state.ledger.insert(record));
    });
}

/// `omp_target_alloc` or one of its kin has returned.
pub fn omp_allocated(routine: Routine, address: Address, size: usize, device: Option<OmpDevice>) {
    report::count_call(routine.names().0, [address]);
    check(|| match REGISTRY.find(address) {
        Some(block) => note(record_of(&block, size, Origin::Routine(routine, device))),
        // The host's own memory comes from `malloc`, which may have a freed block's address.
        None if !address.is_null() => state::with(|state| state.ledger.forget(address, size)),
        None => {}
    });
}

/// The program is about to call `omp_target_free` or one of its kin. After `false` the call must
/// be left out: it would corrupt the runtime's own lists.
pub fn omp_freeing(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
    let (_, name) = routine.names();
    report::count_call(name, [address]);
    check(|| checks::omp_free(name, address, device)).unwrap_or(true)
}

/// The program is about to call `omp_target_memcpy`, which checks no bounds.
pub fn omp_copy(
    name: &'static str,
    runtime: Runtime,
    ends: [(Address, OmpDevice); 2],
    length: usize,
) {
    report::count_call(name, ends.map(|(address, _)| address));
    check(|| checks::omp_copy(name, runtime, ends, length));
}

/// Whether the VRAM that ROCr is about to be asked for is to have pages of its own.
pub fn guards(is_openmps: bool) -> bool {
    let is_programs = || {
        thread::with(|thread| {
            ["hipMalloc", "hipMallocPitch", "hipMalloc3D"].contains(&thread.in_detour_of.get())
        })
    };
    is_checking() && (is_openmps || is_programs()) && edges::choose()
}

/// A graph that is being launched has a fill or copy with this operand.
pub fn check_operand(name: &'static str, operand: &Operand) {
    checks::access(name, operand);
}

pub fn with_graphs<T>(work: impl FnOnce(&mut graphs::Graphs) -> T) -> T {
    state::with(|state| work(&mut state.graphs))
}

/// An OpenMP runtime has a new block: from ROCr, from the parked ones, or a global variable.
pub fn block_seen(block: &Block) {
    queries::note_fresh_block();
    report::count_seen(block);
    let origin = match block.is_global() {
        true => Origin::Global,
        false => Origin::Runtime,
    };
    check(|| note(record_of(block, block.size, origin)));
}

/// LLVM has taken a block, from ROCr or from its cache. `host` is null unless it is for a map.
pub fn llvm_allocated(base: Address, size: usize, device: OmpDevice, host: Address) {
    if let Some(block) = REGISTRY.find(base) {
        if block.place != Place::Host {
            numbers::learn(block.runtime, device, base);
        }
        let mut record = record_of(&block, size, Origin::Runtime);
        let name = kernels::regions::item_is_mapped(host, base);
        record.mapped = (!host.is_null()).then_some(Mapped { host, name });
        note(record);
    }
}

/// LLVM is giving a block up, to ROCr or to its cache.
pub fn llvm_freeing(base: Address) {
    note_free(base, Fate::Cached);
    edges::freeing(base, true);
}

/// An OpenMP runtime is giving a block up. Nobody else can have its address yet.
pub fn block_freed(block: &Block) {
    report::count_freed(block);
    check(|| note_return(block.base));
}

/// Somebody has taken memory from one of ROCr's pools.
pub fn allocated(base: Address, size: usize, place: Place, is_openmps: bool) {
    check(|| {
        edges::allocated(base, size, place);
        if !is_openmps {
            note(LedgerEntry::new(
                base,
                size,
                Origin::Hip,
                place,
                Some(stack::capture()),
            ));
        }
    });
}

/// Memory that is not OpenMP's is about to go back to ROCr.
pub fn foreign_freed(address: Address) {
    check(|| note_return(address));
}

fn record_of(block: &Block, size: usize, origin: Origin) -> LedgerEntry {
    // A variable comes into being wherever its code happens to be loaded.
    let at = (origin != Origin::Global).then(stack::capture);
    LedgerEntry {
        runtime: Some(block.runtime),
        ..LedgerEntry::new(block.base, size, origin, block.place, at)
    }
}

fn note(record: LedgerEntry) {
    state::with(|state| {
        state.forget_uses(record.base);
        state.mirrors.copied(record.base.0..record.end().0, false);
        state.ledger.insert(record);
    });
}

fn note_return(base: Address) {
    edges::freeing(base, false);
    if state::with(|state| state.ledger.note_return(base)) {
        note_free(base, Fate::Returned);
    }
    state::with(|state| state.forget_uses(base));
}

/// A block is being freed in a way that no wrapper has checked, unless it has been freed already.
fn note_free(base: Address, fate: Fate) {
    let record = state::with(|state| state.ledger.find(base).cloned());
    if let Some(record) = record.filter(|record| record.freed.is_none()) {
        // At exit the runtimes take back what the program has left mapped.
        if record.origin == Origin::Runtime && !process::is_exiting() {
            races::openmp_free(&record);
        }
        let at = stack::capture();
        state::with(|state| state.ledger.free(base, at, fate));
    }
}

/// The process is ending, and every library has run its destructors.
pub fn finish() {
    if state::is_ready_for_exit() {
        check(checks::leaks);
    }
    report::finish();
}
