//! `declare target` variables, which live in the data segment of a loaded GPU executable.

use super::ffi::{self, Handle, SUCCESS, Status, function};
use super::table::{DESTROY, FREEZE};
use super::{hooks, topology};
use crate::blocks::{Block, Event, Life, REGISTRY, Source};
use crate::diag::guarded;
use crate::ids::{Address, Place, Runtime};
use crate::loader::Real;
use crate::loader::caller::{self, Caller};
use crate::{openmp, process, status};
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// For each executable that OpenMP has destroyed, how many of its variables are still known.
/// HIP may have records of them, so the real destruction waits for the last.
static DYING: Mutex<BTreeMap<Handle, usize>> = Mutex::new(BTreeMap::new());

fn dying() -> MutexGuard<'static, BTreeMap<Handle, usize>> {
    DYING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub unsafe extern "C" fn freeze(
    executable: Handle,
    options: *const c_char,
    return_address: usize,
) -> Status {
    // SAFETY: the arguments are the caller's own.
    let status = unsafe { FREEZE.get()(executable, options) };
    if status == SUCCESS && !process::is_forked() {
        guarded(|| {
            if let Caller::OpenMp(runtime) = caller::identify(return_address) {
                let symbols = symbols(executable).unwrap_or_default().into_iter();
                let variables = symbols.filter_map(|symbol| variable(executable, symbol, runtime));
                variables.for_each(hooks::see);
                openmp::note_image(runtime);
                status::audit();
            }
        });
    }
    status
}

pub unsafe extern "C" fn destroy(executable: Handle, _return_address: usize) -> Status {
    caller::forget();
    if !process::is_forked() && guarded(|| free_variables(executable)) == Some(true) {
        return SUCCESS;
    }
    // SAFETY: the argument is the caller's own.
    unsafe { DESTROY.get()(executable) }
}

/// Whether it had any, in which case the last to be released destroys the executable.
fn free_variables(executable: Handle) -> bool {
    let variables = REGISTRY.select(|block| block.source == Source::Executable(executable));
    if variables.is_empty() {
        return false;
    }
    dying().entry(executable).or_insert(variables.len());
    for variable in variables {
        if let Some(block) = REGISTRY.apply(variable.base, Event::OmpFree) {
            hooks::freed_by_openmp(&block);
            hooks::give_back(&block);
        }
    }
    true
}

/// One variable of a dying executable has been released.
pub fn let_go(executable: Handle) -> Status {
    let mut dying = dying();
    match dying.remove(&executable) {
        Some(1) => {
            drop(dying);
            // SAFETY: OpenMP asked for this, and HIP has no record of anything in it.
            return unsafe { DESTROY.get()(executable) };
        }
        Some(left) => dying.insert(executable, left - 1),
        None => None,
    };
    SUCCESS
}

fn symbols(executable: Handle) -> Option<Vec<Handle>> {
    type Visit = unsafe extern "C" fn(Handle, Handle, *mut Vec<Handle>) -> Status;
    unsafe extern "C" fn visit(_: Handle, symbol: Handle, list: *mut Vec<Handle>) -> Status {
        // SAFETY: `list` is the vector below.
        unsafe { ffi::collect(symbol, list) }
    }
    static ITERATE: Real = function(c"hsa_executable_iterate_symbols");
    let mut list = Vec::new();
    // SAFETY: this is the function's type.
    unsafe {
        let iterate = ITERATE.get::<unsafe extern "C" fn(Handle, Visit, _) -> Status>()?;
        iterate(executable, visit, &raw mut list);
    }
    Some(list)
}

fn variable(executable: Handle, symbol: Handle, runtime: Runtime) -> Option<Block> {
    const KIND: u32 = 0;
    const VARIABLE: u32 = 0;
    const SIZE: u32 = 9;
    const AGENT: u32 = 20;
    const ADDRESS: u32 = 21;
    static INFO: Real = function(c"hsa_executable_symbol_get_info");
    // SAFETY: these are the attributes' types.
    unsafe {
        if ffi::info::<u32>(&INFO, symbol, KIND)? != VARIABLE {
            return None;
        }
        Some(Block {
            base: ffi::info::<Address>(&INFO, symbol, ADDRESS)?,
            size: ffi::info::<u32>(&INFO, symbol, SIZE)? as usize,
            place: Place::Gpu(topology::get().gpu_of(ffi::info(&INFO, symbol, AGENT)?)?),
            runtime,
            source: Source::Executable(executable),
            life: Life::NEW,
        })
    }
}
