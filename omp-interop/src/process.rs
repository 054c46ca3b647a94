//! The life of the process: start, `fork` and exit.

use crate::blocks::INDEX;
use crate::loader::{self, reveal::reveal_wrappers};
use crate::settings::{self, Adopt};
use crate::{rocr, status, watch};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static STARTING: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

/// The library's constructor. Other libraries' constructors can call the shim before it, so
/// nothing may depend on its having run.
pub fn start() {
    let settings = settings::get();
    watch::start();
    // Pinning takes the loader's lock, which costs nothing here and could deadlock later.
    loader::pin_named(loader::LLVM_OFFLOAD);
    loader::pin_named(loader::GOMP);
    if loader::pin_named(loader::HIP) {
        reveal_wrappers();
        if settings.adopt != Adopt::Off {
            STARTING.store(true, Relaxed);
            status::check_link_order();
            STARTING.store(false, Relaxed);
            rocr::tools_lib::announce().keep();
        }
    } else if settings.adopt == Adopt::Eager {
        // Such a program may start ROCr without passing any wrapper.
        rocr::tools_lib::announce().keep();
    }
}

/// Whether the constructor is asking about the runtimes.
pub fn is_starting() -> bool {
    STARTING.load(Relaxed)
}

/// Called when ROCr starts. From then on, a child of `fork` has no GPU and may inherit locks
/// that are held, so in a child the shim only forwards.
pub fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
        INDEX.abandon();
    }
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    FORKED.store(false, Relaxed);
    if !REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handler only stores flags, and the shim is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

#[inline]
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// Called once HIP has started. Exit handlers run last to first, so this one runs before HIP's
/// static destructors.
pub fn watch_for_exit() {
    extern "C" fn at_exit() {
        EXITING.store(true, Relaxed);
    }
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    if !REGISTERED.load(Relaxed) && !REGISTERED.swap(true, Relaxed) {
        // SAFETY: as in `watch_for_fork`.
        unsafe { libc::atexit(at_exit) };
    }
}

/// Whether HIP may have been torn down, so that the shim must not call it unasked.
pub fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}
