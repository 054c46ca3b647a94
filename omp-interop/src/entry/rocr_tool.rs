//! ROCr's start and shut-down, as its tools see them.

use super::{guard, modules, rocr_hooks};
use crate::base::heap;
use crate::base::ids::Runtime;
use crate::base::settings::{self, Adopt};
use crate::blocks::{self, REGISTRY};
use crate::engine::status::{self, Obstacle};
use crate::events::{self, Event};
use crate::loader::{self, reveal::reveal_wrappers};
use crate::rocr::table::StartingTables;
use crate::{openmp, rocr};
use std::ffi::c_void;

/// The shim's place among ROCr's tools. The highest loads last, and so is called first.
pub const PRIORITY: u32 = 1 << 30;

/// ROCr offers its table, inside the first `hsa_init`. HIP must not be called from here. After
/// `false` this ROCr drops the shim, and never calls [`on_unload`].
///
/// # Safety
/// `table` is ROCr's `HsaApiTable`.
pub unsafe extern "C" fn on_load(table: *mut c_void) -> bool {
    let hook = || {
        reveal_wrappers();
        if !loader::hears_of_loads() {
            modules::catch_up();
        }
        // It comes twice to a library that is both preloaded and named in `HSA_TOOLS_LIB`. A
        // second ROCr, with another table, is left alone.
        if let Some(running) = rocr::running() {
            return running.table == table.addr();
        }
        if settings::get().adopt == Adopt::Off {
            // No hook will follow, and a checked run must learn that it sees nothing.
            status::audit();
            return true;
        }
        if !loader::is_understood() || guard::is_injected("unknown_loader") {
            status::note(Obstacle::UnknownLoader);
            return false;
        }
        loader::stack::prepare_unwinder();
        heap::keep_apart();
        blocks::start();
        // SAFETY: the caller vouches for the table, and each hook stands in for its function.
        let is_hooked = unsafe { rocr::hook(table, &rocr_hooks::HOOKS) }.is_some();
        log::debug!("ROCr's tool table is hooked: {is_hooked}");
        if is_hooked {
            // SAFETY: ROCr is starting, and its table has just been hooked.
            let tables = unsafe { StartingTables::new(table) };
            events::tell_always(Event::RocrHooked(&tables));
        } else {
            status::note(Obstacle::UnknownToolTable);
        }
        is_hooked
    };
    guard::own_work(hook).unwrap_or(true)
}

/// ROCr is shutting down, and takes all its memory with it. It may start again.
pub extern "C" fn on_unload() {
    guard::own_work(|| {
        rocr::ipc_server::wait_for_end();
        rocr::running()?.note_shut_down();
        REGISTRY.clear();
        Runtime::all().for_each(|runtime| openmp::note_use_of_rocr(runtime, false));
        Some(())
    });
}
