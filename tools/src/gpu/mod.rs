//! The checker's own use of the GPUs: it reads their memory, and has one kernel run alone.
//!
//! All of it goes through ROCr, on either BAR, and no wait is without a bound: the program's work
//! may be waiting for the very thread that is here.

pub mod memory;
pub mod queues;
mod signal;

use std::cell::Cell;

thread_local! {
    static IS_OWN_WORK: Cell<bool> = const { Cell::new(false) };
}

/// Whether the call that has reached one of ROCr's hooks is the checker's own.
#[inline]
pub fn is_own_work() -> bool {
    IS_OWN_WORK.get()
}

fn own_work<T>(work: impl FnOnce() -> T) -> T {
    let was = IS_OWN_WORK.replace(true);
    let result = work();
    IS_OWN_WORK.set(was);
    result
}

/// Calls a function of ROCr's whose arguments have the types of those given.
macro_rules! rocr {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        static REAL: omp_interop::loader::LazySymbol = omp_interop::rocr::ffi::function(omp_interop::c_name!($name));
        let real = REAL.get::<unsafe extern "C" fn($($crate::gpu::rocr!(@type $argument)),*) -> $result>();
        real.map(|real| $crate::gpu::own_work(|| real($($argument),*)))
    }};
    (@type $argument:expr) => { _ };
}
use rocr;

/// ROCr has started, perhaps again, so nothing of an earlier run is valid.
pub fn start() {
    memory::forget();
    queues::forget();
}
