//! The hooks for GPU executables, in whose data segments `declare target` variables live.

use super::hooked;
use crate::base::ids::{Place, Runtime};
use crate::blocks::returns::Tally;
use crate::blocks::{Block, Life, REGISTRY, Source};
use crate::engine::{lives, park, status};
use crate::entry::guard;
use crate::events::{self, Event};
use crate::loader::caller::{self, Caller};
use crate::rocr::code_objects::{self, Frozen, Variable};
use crate::rocr::ffi::{Handle, HsaStatus, OUT_OF_RESOURCES, SUCCESS};
use std::ffi::c_char;

/// ROCr's loader allocates the executable's VRAM itself, and passes no other hook.
pub unsafe extern "C" fn load(
    executable: Handle,
    agent: Handle,
    reader: Handle,
    options: *const c_char,
    loaded: *mut Handle,
    _return_address: usize,
) -> HsaStatus {
    let rocr = hooked();
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { (rocr.next.load_code)(executable, agent, reader, options, loaded) };
    guard::instead_of(forward, |forward| {
        let (start, gpu) = (Tally::now(), rocr.topology.gpu_of(agent));
        let has_room = || gpu.is_some_and(|gpu| park::make_room(Place::Gpu(gpu), start));
        match forward() {
            OUT_OF_RESOURCES if has_room() => forward(),
            status => status,
        }
    })
}

pub unsafe extern "C" fn freeze(
    executable: Handle,
    options: *const c_char,
    return_address: usize,
) -> HsaStatus {
    // SAFETY: the arguments are the caller's own.
    let status = unsafe { (hooked().next.freeze)(executable, options) };
    guard::own_work(|| {
        if status == SUCCESS && events::are_followed() {
            // SAFETY: the executable has just been frozen.
            let code = unsafe { Frozen::new(executable) };
            events::tell(Event::CodeLoaded(&code, caller::identify(return_address)));
        }
        if let (SUCCESS, Caller::OpenMp(runtime)) = (status, caller::identify(return_address)) {
            // SAFETY: the executable has just been frozen.
            unsafe { see_variables(executable, runtime) };
            status::audit();
        }
    });
    status
}

/// # Safety
/// `runtime` has just frozen the executable.
unsafe fn see_variables(executable: Handle, runtime: Runtime) {
    let (source, life) = (Source::Executable(executable), Life::NEW);
    // SAFETY: the caller's promise.
    let variables = unsafe { code_objects::variables(executable) };
    for Variable { base, size, agent } in variables.unwrap_or_default() {
        if let Some(place) = hooked().topology.gpu_of(agent).map(Place::Gpu) {
            let block = Block {
                base,
                size,
                place,
                runtime,
                source,
                life,
            };
            // SAFETY: ROCr has loaded the variable for that runtime.
            if unsafe { REGISTRY.add(block) } && lives::are_needed() {
                lives::born(&block);
            }
        }
    }
}

/// An executable that has variables is destroyed when the last of them is released.
pub unsafe extern "C" fn destroy(executable: Handle, _return_address: usize) -> HsaStatus {
    let rocr = hooked();
    let retire = || {
        events::tell(Event::CodeUnloaded(executable));
        let variables = REGISTRY.select(|block| block.source == Source::Executable(executable));
        if !variables.is_empty() {
            // SAFETY: this is the call that destroys the executable.
            unsafe { rocr.retire(executable, variables.len()) };
        }
        for variable in &variables {
            lives::freed(rocr, variable.base);
        }
        !variables.is_empty()
    };
    match guard::own_work(retire) {
        Some(true) => SUCCESS,
        // SAFETY: the argument is the caller's own.
        _ => unsafe { (rocr.next.destroy)(executable) },
    }
}
