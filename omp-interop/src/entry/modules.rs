//! What the shim does when a module is loaded. Until a GPU runtime is there, that is only to look.

use super::{look_up, mpi, rocr_environment};
use crate::base::process::{self, Phase};
use crate::loader::{self, HIP, Module, ROCR, binding, caller};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_HIP: AtomicBool = AtomicBool::new(false);

/// `module` has been relocated, and its constructors are about to run.
pub(super) fn meet(module: &Module<'_>) {
    if binding::note_new(module) | loader::has_unloaded() {
        loader::forget_cached();
        caller::forget_known_modules();
    }
    mpi::meet(module);
    if module.is_named(ROCR) {
        meet_rocr(module);
        if process::phase() == Phase::Running {
            rocr_environment::open_profiler_gate();
        }
    } else if module.is_named(HIP) {
        meet_hip();
    } else if HAS_HIP.load(Relaxed) {
        serve(module);
    }
}

/// For the modules that came before the shim, or that it has not heard of.
pub(super) fn catch_up() {
    mpi::catch_up();
    loader::find_map(|module| module.is_named(ROCR).then(|| meet_rocr(module)));
    if loader::is_loaded(HIP) {
        meet_hip();
    }
}

fn meet_rocr(rocr: &Module<'_>) {
    rocr_environment::redirect(rocr);
    look_up::serve(rocr);
}

fn meet_hip() {
    HAS_HIP.store(true, Relaxed);
    loader::with_modules(|modules| modules.iter().for_each(|module| serve(&module)));
}

/// Leaves the module no way to HIP that passes the wrappers by.
fn serve(module: &Module<'_>) {
    look_up::serve(module);
    if process::phase() == Phase::Running {
        loader::with_modules(|modules| binding::capture_imports(modules, module));
    }
}
