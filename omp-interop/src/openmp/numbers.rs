//! Which GPU an OpenMP device is, learnt from where its allocations land.

use super::ffi::{self, Allocation};
use crate::base::fork_local::{Table, table};
use crate::base::ids::{Address, Gpu, OmpDevice, Place, Runtime};
use crate::blocks::REGISTRY;
use crate::rocr;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

const UNKNOWN: i32 = 0;
/// The host, or a device that is not ROCr's.
const NO_GPU: i32 = -1;

/// By runtime and device number, one more than the GPU.
static GPUS: [[AtomicI32; 256]; Runtime::COUNT] =
    [const { [const { AtomicI32::new(UNKNOWN) }; _] }; _];

#[inline]
fn slot(runtime: Runtime, device: OmpDevice) -> Option<&'static AtomicI32> {
    GPUS[runtime.index()].get(usize::try_from(device.0).ok()?)
}

#[inline]
pub fn is_known(runtime: Runtime, device: OmpDevice) -> bool {
    slot(runtime, device).is_none_or(|slot| slot.load(Relaxed) != UNKNOWN)
}

/// `omp_target_alloc` on `device` has given `address`.
pub fn learn(runtime: Runtime, device: OmpDevice, address: Address) {
    if let Some(slot) = slot(runtime, device) {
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

/// Whether the runtime numbers ROCr's GPUs in order, and has left none of them out.
fn numbers_as_rocr(runtime: Runtime) -> bool {
    let has_all = |count| rocr::running().is_some_and(|rocr| rocr.topology.gpus.len() == count);
    runtime.description().numbers_gpus_as_rocr && has_all(ffi::device_count(runtime) as usize)
}

/// The GPU that is this device; `None` for the host and for a number that is no device. A device
/// on which the program has not called `omp_target_alloc` may be started, by a one-byte allocation.
pub fn gpu_of(runtime: Runtime, device: OmpDevice) -> Option<Gpu> {
    if !is_known(runtime, device) && device.0 < ffi::device_count(runtime) {
        // A device that OpenMP has started is lost to OpenACC.
        if numbers_as_rocr(runtime) {
            return Some(Gpu(device.0 as u16));
        }
        if let Some(byte) = Allocation::new(runtime, 1, device) {
            learn(runtime, device, byte.base());
        }
    }
    let number = slot(runtime, device)?.load(Relaxed);
    (number > 0).then(|| Gpu((number - 1) as u16))
}

/// The runtime's number for a GPU, if that is known without starting a device.
pub fn known_number(runtime: Runtime, gpu: Gpu) -> Option<OmpDevice> {
    let is_it = |slot: &AtomicI32| slot.load(Relaxed) == i32::from(gpu.0) + 1;
    let learnt = GPUS[runtime.index()].iter().position(is_it);
    let number = learnt.or_else(|| numbers_as_rocr(runtime).then_some(gpu.0.into()))?;
    Some(OmpDevice(number as i32))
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
pub static PINNED: Table<Address, OmpDevice> = table();
