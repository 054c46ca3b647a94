//! The checker: it is told of calls and blocks, and finds the program's mistakes with them.
//!
//! Callers test [`is_told`] first, and hold no lock. The lock here is never held across a call into
//! a runtime, the loader or the file system.

mod checks;
mod finding;
mod ledger;
mod queries;
mod state;

use crate::base::ids::{Address, OmpDevice, Place};
use crate::base::settings;
use crate::base::system::KeepErrno;
use crate::blocks::{Block, REGISTRY};
use crate::hip::operand::Operand;
use crate::openmp::Routine;
use crate::report::{self, stack};
use ledger::{Origin, Record};
use std::ffi::CStr;

/// Whether the checker or the run report wants to hear of events.
#[inline]
pub fn is_told() -> bool {
    let settings = settings::get();
    settings.check || settings.report.is_some()
}

/// Runs `work` if the checker is on, and keeps its `errno` from the program.
fn check<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    settings::get().check.then(work)
}

/// The program is about to make a HIP call, on any kind of memory.
pub fn hip_call(name: &'static str, operands: &[Operand]) {
    report::count_hip_call(name, operands);
    check(|| checks::hip_call(name, operands));
}

/// The program is about to call `hipFree` or one of its kin.
pub fn hip_free(name: &'static str, address: Address) {
    report::count_call(name, [address]);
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
        let record = Record::new(placeholder, size, origin, Place::Host, None);
        state::with(|state| state.ledger.insert(record));
    });
}

/// `omp_target_alloc` or one of its kin has returned.
pub fn omp_allocated(routine: Routine, address: Address, size: usize, device: Option<OmpDevice>) {
    report::count_call(routine.names().0, [address]);
    check(|| match REGISTRY.find(address) {
        Some(block) => note(address, size, Origin::Routine(routine, device), block.place),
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
pub fn omp_copy(target: (Address, OmpDevice), source: (Address, OmpDevice), length: usize) {
    const NAME: &str = "omp_target_memcpy";
    report::count_call(NAME, [target.0, source.0]);
    check(|| checks::omp_copy(NAME, [target, source], length));
}

/// An OpenMP runtime has a new block: from ROCr, from the parked ones, or a global variable.
pub fn block_seen(block: &Block) {
    queries::note_fresh_block();
    report::count_seen(block);
    let origin = match block.is_global() {
        true => Origin::Global,
        false => Origin::Runtime,
    };
    check(|| note(block.base, block.size, origin, block.place));
}

pub fn block_adopted(block: &Block) {
    report::count_adopted(block);
}

/// An OpenMP runtime is giving a block up. Nobody else can have its address yet.
pub fn block_freed(block: &Block) {
    report::count_freed(block);
    check(|| note_return(block.base));
}

/// HIP, or anyone else but OpenMP, has taken memory from one of ROCr's pools.
pub fn foreign_allocated(base: Address, size: usize, place: Place) {
    check(|| note(base, size, Origin::Hip, place));
}

/// Such memory is about to go back to ROCr.
pub fn foreign_freed(address: Address) {
    check(|| note_return(address));
}

fn note(base: Address, size: usize, origin: Origin, place: Place) {
    // A variable comes into being wherever its code happens to be loaded.
    let at = (origin != Origin::Global).then(stack::capture);
    let record = Record::new(base, size, origin, place, at);
    state::with(|state| state.ledger.insert(record));
}

fn note_return(base: Address) {
    let is_unseen_free = state::with(|state| state.ledger.note_return(base));
    if is_unseen_free {
        let at = stack::capture();
        state::with(|state| state.ledger.free(base, at, ledger::Fate::Returned));
    }
}

/// The process is ending, and every library has run its destructors.
pub fn finish() {
    if state::is_ready_for_exit() {
        check(checks::leaks);
    }
    report::finish();
}
