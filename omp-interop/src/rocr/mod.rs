//! ROCr: the tool table through which the shim sees OpenMP's memory, and the calls it makes.

mod code_objects;
pub mod ffi;
mod globals;
mod hooks;
mod peers;
mod table;
pub mod tools_lib;
pub mod topology;

pub use hooks::give_back;

use crate::blocks::{self, REGISTRY};
use crate::loader::{self, reveal::reveal_wrappers};
use crate::settings::{self, Adopt};
use crate::status::Obstacle;
use crate::{process, watch};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU8, Ordering::Acquire, Ordering::Release};

const NOT_OFFERED: u8 = 0;
const HOOKED: u8 = 1;
const UNKNOWN_LAYOUT: u8 = 2;
static TABLE: AtomicU8 = AtomicU8::new(NOT_OFFERED);

/// The shim's place among ROCr's tools. The highest loads last, and so is called first.
pub const TOOL_PRIORITY: u32 = 1 << 30;

/// ROCr offers its table, inside the first `hsa_init`. HIP must not be called from here.
///
/// # Safety
/// `table` is ROCr's `HsaApiTable`.
pub unsafe fn on_load(table: *mut c_void) {
    let settings = settings::get();
    watch::start();
    reveal_wrappers();
    // It can come twice to a library that is both preloaded and named in `HSA_TOOLS_LIB`.
    if settings.adopt == Adopt::Off || TABLE.load(Acquire) == HOOKED {
        return;
    }
    process::watch_for_fork();
    blocks::start();
    // SAFETY: the caller vouches for the table.
    let hooked = topology::discover() && unsafe { table::install(table) };
    TABLE.store(if hooked { HOOKED } else { UNKNOWN_LAYOUT }, Release);
    log::debug!("ROCr's tool table is hooked: {hooked}");
}

/// ROCr is shutting down, and takes all its memory with it. It may start again.
pub fn on_unload() {
    if !process::is_forked() {
        REGISTRY.clear();
    }
    loader::caller::forget();
    TABLE.store(NOT_OFFERED, Release);
}

pub fn is_hooked() -> bool {
    TABLE.load(Acquire) == HOOKED
}

/// What keeps the shim from seeing a running ROCr's allocations.
pub fn obstacle() -> Option<Obstacle> {
    if TABLE.load(Acquire) == NOT_OFFERED && !ffi::has_started() {
        return None;
    }
    match TABLE.load(Acquire) {
        NOT_OFFERED => Some(Obstacle::NoToolTable),
        UNKNOWN_LAYOUT => Some(Obstacle::UnknownToolTable),
        _ => None,
    }
}
