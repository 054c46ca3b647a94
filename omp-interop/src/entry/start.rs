//! The one start-up, which the constructor and every slow path pass.

use super::{modules, rocr_environment};
use crate::base::process::{self, FirstTime, Phase};
use crate::base::settings::{self, Adopt};
use crate::base::{heap, system};
use crate::blocks::INDEX;
use crate::engine::{self, status, status::Obstacle};
use crate::events::{self, Event};
use crate::loader::{
    self, HIP, ROCR,
    reveal::{reveal, reveal_wrappers},
};
use crate::rocr;
use std::ffi::{c_int, c_void};

/// Whether the shim works in this process, or only forwards. It starts the shim if need be.
#[inline]
pub fn is_working() -> bool {
    if process::phase() == Phase::Unstarted {
        start();
    }
    matches!(process::phase(), Phase::Running | Phase::Exiting)
}

/// Threads that get here together do not wait for one another, so a fork can come at any moment.
#[cold]
fn start() {
    static ANNOUNCING: FirstTime = FirstTime::new();
    // The settings cannot be read yet, and must not be taken for unset.
    if !system::has_environment() {
        return;
    }
    watch_for_fork();
    if loader::find_map(|module| module.is_omphip().then(|| module.is_own())) == Some(false) {
        return process::advance(Phase::Unstarted, Phase::SecondCopy);
    }
    let adopt = settings::get().adopt;
    events::start();
    if adopt == Adopt::Eager || events::are_followed() || log::max_level() >= log::Level::Info {
        engine::follow_blocks();
    }
    process::advance(Phase::Unstarted, Phase::Running);
    if ANNOUNCING.take() {
        if events::are_followed() {
            report_at_exit();
        }
        meet_loaded_runtimes();
    }
}

fn meet_loaded_runtimes() {
    modules::catch_up();
    if !loader::hears_of_loads() {
        // ROCr's `dlsym` may never be the shim's, so it must find these by itself.
        reveal(|name| [c"OnLoad", c"OnUnload"].contains(&name));
    }
    let is_late = was_loaded_by_rocr();
    if is_late {
        status::note(Obstacle::LoadedLate);
    }
    rocr_environment::open_profiler_gate();
    if !loader::is_loaded(HIP) {
        if is_late {
            status::audit();
        }
        return;
    }
    reveal_wrappers();
    status::audit();
}

/// `omphip run` names the library in `HSA_TOOLS_LIB` too, so ROCr loads it even where a wrapper has
/// replaced `LD_PRELOAD`.
fn was_loaded_by_rocr() -> bool {
    let names_omphip = |variable| {
        std::env::var_os(variable).is_some_and(|list| list.to_string_lossy().contains("libomphip"))
    };
    names_omphip("HSA_TOOLS_LIB")
        && !names_omphip("LD_PRELOAD")
        && loader::is_loaded(ROCR)
        && loader::with_modules(|modules| {
            !modules.global_scope().iter().any(loader::Module::is_own)
        })
}

/// Registers the fork handlers.
pub(super) fn watch_for_fork() {
    extern "C" fn in_child() {
        heap::unlock();
        process::count_fork();
        // Before ROCr has started, the child is as good as a new process, and can have a GPU.
        if rocr::running().is_some() {
            INDEX.abandon();
            process::advance(Phase::Running, Phase::ForkedChild);
            process::advance(Phase::Exiting, Phase::ForkedChild);
        }
    }
    static REGISTRATION: FirstTime = FirstTime::new();
    if REGISTRATION.take() {
        // SAFETY: the handlers only store to atomics, and the shim is never unloaded.
        unsafe { libc::pthread_atfork(Some(heap::lock), Some(heap::unlock), Some(in_child)) };
    }
}

/// Unlike `atexit`, `on_exit` is tied to no library's destructors. So the handler runs after those
/// of all libraries, which may still free blocks.
fn report_at_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    extern "C" fn finish(_status: c_int, _data: *mut c_void) {
        super::guard::own_work(|| {
            log::debug!("its own heap holds {} bytes", heap::bytes_in_use());
            events::tell(Event::Exiting);
        });
    }
    // SAFETY: the handler is in this library, which is never unloaded.
    unsafe { on_exit(finish, std::ptr::null_mut()) };
}
