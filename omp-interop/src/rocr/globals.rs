//! `declare target` variables, which live in the data segment of a loaded GPU executable.

use super::code_objects::{self, Variable};
use super::ffi::{Handle, SUCCESS, Status};
use super::table::{DESTROY, FREEZE};
use super::{hooks, topology};
use crate::blocks::{Block, Event, Life, REGISTRY, Source};
use crate::diag::{contain, guarded};
use crate::ids::{Place, Runtime};
use crate::loader::caller::{self, Caller};
use crate::openmp::images;
use crate::{process, status};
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
                see_variables(executable, runtime);
                if runtime == Runtime::Llvm {
                    images::note_on_device(true);
                }
                status::audit();
            }
        });
    }
    status
}

fn see_variables(executable: Handle, runtime: Runtime) {
    let (source, life) = (Source::Executable(executable), Life::NEW);
    for Variable { base, size, agent } in code_objects::variables(executable).unwrap_or_default() {
        if let Some(place) = topology::get().gpu_of(agent).map(Place::Gpu) {
            hooks::see(Block {
                base,
                size,
                place,
                runtime,
                source,
                life,
            });
        }
    }
}

pub unsafe extern "C" fn destroy(executable: Handle, return_address: usize) -> Status {
    if contain(|| caller::identify(return_address)) == Some(Caller::OpenMp(Runtime::Llvm)) {
        images::note_on_device(false);
    }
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
