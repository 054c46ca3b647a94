//! Which GPU an OpenMP device is, learnt from where its allocations land.

use super::{Routine, ffi};
use crate::blocks::REGISTRY;
use crate::ids::{Address, Gpu, OmpDevice, Place, Runtime};
use crate::process;
use crate::rocr::topology;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

const UNKNOWN: i32 = 0;
/// The host, or a device that is not ROCr's.
const NO_GPU: i32 = -1;

/// By runtime and device number, one more than the GPU.
static GPUS: [[AtomicI32; 256]; 2] = [const { [const { AtomicI32::new(UNKNOWN) }; 256] }; 2];

#[inline]
fn slot(runtime: Runtime, device: OmpDevice) -> Option<&'static AtomicI32> {
    GPUS[runtime as usize].get(usize::try_from(device.0).ok()?)
}

#[inline]
pub(super) fn has_met(runtime: Runtime, device: OmpDevice) -> bool {
    slot(runtime, device).is_none_or(|slot| slot.load(Relaxed) != UNKNOWN)
}

/// `omp_target_alloc` on `device` has given `address`.
pub(super) fn meet(runtime: Runtime, device: OmpDevice, address: Address) {
    if let Some(slot) = slot(runtime, device).filter(|_| !process::is_forked()) {
        let gpu = match REGISTRY.find(address).map(|block| block.place) {
            Some(Place::Gpu(gpu)) => i32::from(gpu.0) + 1,
            // Through 6.4, ROCr shows libgomp the VRAM of the first GPU only, so it serves the
            // others from host memory.
            Some(Place::Host) if numbers_as_rocr(runtime) => device.0 + 1,
            _ => NO_GPU,
        };
        slot.store(gpu, Relaxed);
    }
}

/// libgomp lists ROCr's GPUs in order, but leaves out those whose architecture it does not know.
fn numbers_as_rocr(runtime: Runtime) -> bool {
    runtime == Runtime::Gcc && ffi::device_count(runtime) as usize == topology::get().gpus.len()
}

/// The GPU that is this device; `None` for the host and for a number that is no device. A device
/// on which the program has not called `omp_target_alloc` may be started, by a one-byte allocation.
pub fn gpu_of(runtime: Runtime, device: OmpDevice) -> Option<Gpu> {
    if !has_met(runtime, device) && device.0 < ffi::device_count(runtime) {
        // A device that OpenMP has started is lost to OpenACC.
        if numbers_as_rocr(runtime) {
            return Some(Gpu(device.0 as u16));
        }
        let byte = ffi::target_alloc(runtime, 1, device);
        if !byte.is_null() {
            meet(runtime, device, byte);
            // SAFETY: it was allocated just above.
            unsafe { ffi::free(runtime, Routine::Target, byte, device) };
        }
    }
    let number = slot(runtime, device)?.load(Relaxed);
    (number > 0).then(|| Gpu((number - 1) as u16))
}

/// The device number that goes with memory in `place`; for the host, any that has started.
pub fn number_of(runtime: Runtime, place: Place) -> Option<OmpDevice> {
    let Place::Gpu(gpu) = place else {
        let is_gpu =
            |&device: &OmpDevice| slot(runtime, device).is_some_and(|slot| slot.load(Relaxed) > 0);
        return (0..256).map(OmpDevice).find(is_gpu).or(Some(OmpDevice(0)));
    };
    // Both runtimes number in ROCr's order unless other kinds of device come first, so the
    // first guess is nearly always right, and no other device is started.
    let guess = i32::from(gpu.0);
    let count = ffi::device_count(runtime);
    let mut numbers = (guess..count).chain(0..guess.min(count)).map(OmpDevice);
    numbers.find(|&device| gpu_of(runtime, device) == Some(gpu))
}

/// The blocks of `llvm_omp_target_alloc_host`, each with the only device that can free it.
pub(super) fn pinned() -> MutexGuard<'static, BTreeMap<Address, OmpDevice>> {
    static PINNED: Mutex<BTreeMap<Address, OmpDevice>> = Mutex::new(BTreeMap::new());
    PINNED.lock().unwrap_or_else(PoisonError::into_inner)
}
