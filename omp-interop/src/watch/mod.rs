//! The checker and the run report: what the wrappers and hooks tell, and nothing when both are off.
//!
//! Callers test [`on`] before any function but [`start`], and hold no lock. The lock here is never held across a call into a runtime, the loader or the file system.

mod checks;
mod config;
mod finding;
mod json;
mod ledger;
mod queries;
mod report;
mod stack;
mod state;

use crate::blocks::{Block, REGISTRY};
use crate::call::Operand;
use crate::diag::guarded;
use crate::ids::{Address, OmpDevice, Place};
use crate::openmp::Routine;
use config::Config;
use ledger::{Origin, Record};
use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;

/// `None` when there is nothing to watch.
static CONFIG: OnceLock<Option<Config>> = OnceLock::new();

/// Reads the settings. Called from the constructor, and from whatever can come before it.
pub fn start() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    extern "C" fn at_exit(_status: c_int, _data: *mut c_void) {
        event(finish);
    }
    CONFIG.get_or_init(|| {
        let config = Config::read()?;
        crate::settings::follow_blocks();
        // SAFETY: the handlers are in this library, which is never unloaded. Unlike `atexit`,
        // `on_exit` is tied to no library's destructors, so it runs after those of all of them,
        // which may still free blocks.
        unsafe {
            on_exit(at_exit, std::ptr::null_mut());
            libc::pthread_atfork(None, None, Some(state::forget_in_child));
        }
        Some(config)
    });
}

#[inline]
pub fn on() -> bool {
    config().is_some()
}

#[inline]
fn config() -> Option<&'static Config> {
    CONFIG.get()?.as_ref()
}

fn event<T>(work: impl FnOnce(&'static Config) -> T) -> Option<T> {
    let config = config()?;
    guarded(|| work(config))
}

/// The program is about to make a HIP call, on any kind of memory.
pub fn hip_call(name: &'static str, operands: &[Operand]) {
    event(|config| {
        count(config, name, operands.iter().map(|operand| operand.address));
        if config.check {
            checks::hip_call(name, operands);
        }
    });
}

/// The program is about to call `hipFree` or one of its kin.
pub fn hip_free(name: &'static str, address: Address) {
    event(|config| {
        count(config, name, [address]);
        if config.check {
            checks::hip_free(name, address);
        }
    });
}

/// An adoption has found that HIP cannot see this block's GPU.
pub fn hidden_gpu(block: &Block) {
    event(|config| config.check.then(|| checks::hidden_gpu(block.place)));
}

/// HIP code has registered a `__device__` or `__constant__` variable under this host address.
pub fn hip_variable(placeholder: Address, size: usize, name: &CStr) {
    event(|config| {
        if config.check {
            let origin = Origin::Placeholder(name.to_string_lossy().into());
            let record = Record::new(placeholder, size, origin, Place::Host, None);
            state::with(|state| state.ledger.insert(record));
        }
    });
}

/// `omp_target_alloc` or one of its kin has returned.
pub fn omp_allocated(routine: Routine, address: Address, size: usize, device: Option<OmpDevice>) {
    event(|config| {
        count(config, routine.names().0, [address]);
        if !config.check || address.is_null() {
            return;
        }
        match REGISTRY.find(address) {
            Some(block) => note(address, size, Origin::Routine(routine, device), block.place),
            // The host's own memory comes from `malloc`, which may have a freed block's address.
            None => state::with(|state| state.ledger.forget(address, size)),
        }
    });
}

/// The program is about to call `omp_target_free` or one of its kin. After `false` the call must
/// be left out: it would corrupt the runtime's own lists.
pub fn omp_freeing(routine: Routine, address: Address, device: Option<OmpDevice>) -> bool {
    let is_sound = event(|config| {
        let (_, name) = routine.names();
        count(config, name, [address]);
        !config.check || checks::omp_free(name, address, device)
    });
    is_sound.unwrap_or(true)
}

/// The program is about to call `omp_target_memcpy`, which checks no bounds.
pub fn omp_copy(target: (Address, OmpDevice), source: (Address, OmpDevice), length: usize) {
    event(|config| {
        const NAME: &str = "omp_target_memcpy";
        count(config, NAME, [target.0, source.0]);
        if config.check {
            checks::omp_copy(NAME, [target, source], length);
        }
    });
}

/// An OpenMP runtime has a new block: from ROCr, from the parked ones, or a global variable.
pub fn block_seen(block: &Block) {
    event(|config| {
        queries::note_fresh_block();
        state::with(|state| state.totals.seen(block));
        if config.check {
            let origin = match block.is_global() {
                true => Origin::Global,
                false => Origin::Runtime,
            };
            note(block.base, block.size, origin, block.place);
        }
    });
}

pub fn block_adopted(block: &Block) {
    event(|_| state::with(|state| state.totals.adopted.add(block.size)));
}

/// An OpenMP runtime is giving a block up. Nobody else can have its address yet.
pub fn block_freed(block: &Block) {
    event(|config| {
        state::with(|state| state.totals.freed(block));
        if config.check {
            note_return(block.base);
        }
    });
}

/// HIP, or anyone else but OpenMP, has taken memory from one of ROCr's pools.
pub fn foreign_allocated(base: Address, size: usize, place: Place) {
    event(|config| config.check.then(|| note(base, size, Origin::Hip, place)));
}

/// Such memory is about to go back to ROCr.
pub fn foreign_freed(address: Address) {
    event(|config| config.check.then(|| note_return(address)));
}

fn count(config: &Config, name: &'static str, addresses: impl IntoIterator<Item = Address>) {
    if config.report.is_some() {
        let on_openmp = addresses.into_iter().any(|at| REGISTRY.mark(at).is_some());
        state::with(|state| state.totals.call(name, on_openmp));
    }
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

fn finish(config: &'static Config) {
    if !state::is_ready_for_exit() {
        return;
    }
    if config.check {
        checks::leaks();
    }
    report::write(config, true);
    let has_printed_findings = state::with(|state| state.findings.printed_here);
    if let (true, Some(status)) = (has_printed_findings, config.error_exitcode) {
        // SAFETY: this is the last of the exit handlers, so only the flush was still to come.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status.into());
        }
    }
}
