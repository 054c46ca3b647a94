//! ROCr: its tool table, its GPUs, and the calls that the shim makes to it.

pub mod code_objects;
pub mod ffi;
pub mod ipc_server;
mod memory;
pub mod observers;
pub mod pageable;
pub mod svm;
pub mod table;
pub mod topology;

use crate::base::published::Published;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use table::{Functions, Slots};
use topology::Topology;

/// One run of ROCr, from its start to its shut-down. It exists only once the hooks are in.
pub struct Rocr {
    pub topology: Topology,
    /// What each hook replaced: ROCr's own function, or an earlier tool's hook.
    pub next: Functions,
    /// The address of its tool table.
    pub table: usize,
    is_running: AtomicBool,
}

static LATEST: Published<Rocr> = Published::new();

/// The run that is going on, or that has just ended: other tools can still call the hooks then.
#[inline]
pub fn latest() -> Option<&'static Rocr> {
    LATEST.get()
}

#[inline]
pub fn running() -> Option<&'static Rocr> {
    latest().filter(|rocr| rocr.is_running.load(Acquire))
}

/// Puts `hooks` into the tool table of a ROCr that is starting. `None`, with the table as it was,
/// unless every slot has proved to hold the function that its hook stands in for.
///
/// # Safety
/// `table` is an `HsaApiTable`, and each hook behaves as the function that it replaces.
pub unsafe fn hook(table: *mut std::ffi::c_void, hooks: &Functions) -> Option<&'static Rocr> {
    // SAFETY: the caller vouches for the table.
    let slots = unsafe { Slots::locate(table) }?;
    let rocr = LATEST.set(Rocr {
        topology: topology::read()?,
        next: slots.read(),
        table: table.addr(),
        is_running: AtomicBool::new(true),
    });
    // SAFETY: the caller vouches for the hooks, and they can now find what they replace.
    unsafe { slots.write(hooks) };
    Some(rocr)
}

impl Rocr {
    pub fn note_shut_down(&self) {
        self.is_running.store(false, Release);
    }
}
