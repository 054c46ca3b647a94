//! The moment before an OpenMP construct or routine works on a GPU.

use super::guard;
use crate::base::ids::{OmpDevice, Runtime};
use crate::engine::ordered;
use crate::openmp::ffi;

/// `device` is as the compiler gives it, where it does.
#[inline]
pub fn before(runtime: Runtime, device: Option<OmpDevice>) {
    #[cold]
    fn wait(runtime: Runtime, device: Option<OmpDevice>) {
        guard::own_work(|| {
            let resolve = |device| match runtime {
                Runtime::LLVM => ffi::or_default_device(device),
                _ => device,
            };
            ordered::wait_before(runtime, device.map(resolve));
        });
    }
    if ordered::is_on() {
        wait(runtime, device);
    }
}
