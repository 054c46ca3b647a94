//! Whether LLVM's runtime exists. It starts with the first offload image that is registered and
//! ends with the last, at exit or in `dlclose`; outside that time its routines crash.

use crate::diag::guarded;
use crate::rocr::tools_lib;
use crate::settings::{self, Adopt};
use crate::status;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static REGISTERED: AtomicUsize = AtomicUsize::new(0);
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static HAS_UNCOUNTED: AtomicBool = AtomicBool::new(false);

pub fn any() -> bool {
    REGISTERED.load(Relaxed) > 0 || HAS_UNCOUNTED.load(Relaxed)
}

/// Around `__tgt_register_lib`, in which LLVM starts ROCr: maybe before the shim's constructor.
pub fn register(real: impl FnOnce()) {
    let is_on = || settings::get().adopt != Adopt::Off;
    let announcement = guarded(|| is_on().then(tools_lib::announce));
    IS_COUNTING.store(true, Relaxed);
    real();
    REGISTERED.fetch_add(1, Relaxed);
    guarded(|| {
        drop(announcement);
        status::audit();
    });
}

/// Before `__tgt_unregister_lib`.
pub fn unregister() {
    let _ = REGISTERED.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
}

/// ROCr shows that LLVM has loaded an image, or is unloading them all. That is the only sign where
/// the program passes by the wrappers.
pub fn note_on_device(is_loaded: bool) {
    HAS_UNCOUNTED.store(is_loaded && !IS_COUNTING.load(Relaxed), Relaxed);
}
