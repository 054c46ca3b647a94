//! Which HIP device a GPU is.
//!
//! Numbers say nothing, because `HIP_VISIBLE_DEVICES` reorders only HIP's. The bus address
//! narrows the choice without touching any GPU, and the pool that HIP allocates from decides it:
//! in a probe where partitions share an address, and in every adoption.

use super::{Visit, ffi};
use crate::adopt;
use crate::ids::{Gpu, HipDevice, Place};
use crate::rocr::topology::{self, PciSlot};
use std::ffi::CStr;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

const UNKNOWN: i32 = 0;
const HIDDEN: i32 = -1;

/// By GPU, one more than its HIP device. The kernel's driver supports no more GPUs than this.
static DEVICES: [AtomicI32; 256] = [const { AtomicI32::new(UNKNOWN) }; 256];

/// The GPU's HIP device, if [`find`] has found it. It makes no HIP call.
pub fn known(gpu: Gpu) -> Option<HipDevice> {
    let number = DEVICES.get(usize::from(gpu.0))?.load(Relaxed);
    (number > 0).then_some(HipDevice(number - 1))
}

/// `None` for a GPU that HIP cannot see.
pub fn find(visit: &Visit, gpu: Gpu) -> Option<HipDevice> {
    let slot = DEVICES.get(usize::from(gpu.0))?;
    if slot.load(Relaxed) == UNKNOWN {
        let found = search(visit, gpu);
        slot.store(found.map_or(HIDDEN, |device| device.0 + 1), Relaxed);
    }
    known(gpu)
}

/// The GPU that is this HIP device.
pub fn gpu_of(visit: &Visit, device: HipDevice) -> Option<Gpu> {
    let slot = pci_slot(device)?;
    let gpus = (0..).map(Gpu).zip(&topology::get().gpus);
    let mut there = gpus
        .filter(|(_, info)| info.slot == slot)
        .map(|(gpu, _)| gpu);
    there.find(|&gpu| find(visit, gpu) == Some(device))
}

fn search(visit: &Visit, gpu: Gpu) -> Option<HipDevice> {
    let topology = topology::get();
    let slot = topology.gpu(gpu)?.slot;
    let is_alone = topology
        .gpus
        .iter()
        .filter(|other| other.slot == slot)
        .count()
        == 1;
    let mut there: Vec<_> = (0..ffi::device_count())
        .map(HipDevice)
        .filter(|&device| pci_slot(device) == Some(slot))
        .collect();
    // The likeliest first, so that partitions which the program does not use stay untouched.
    there.sort_by_key(|&device| (device != visit.home(), device.0 != i32::from(gpu.0)));
    let is_it = |device| adopt::probe(visit, device) == Some(Place::Gpu(gpu));
    there.into_iter().find(|&device| is_alone || is_it(device))
}

fn pci_slot(device: HipDevice) -> Option<PciSlot> {
    let mut text = [0_u8; 32];
    // SAFETY: the buffer is longer than the length given.
    unsafe { ffi::hipDeviceGetPCIBusId(text.as_mut_ptr().cast(), 31, device) }
        .ok()
        .ok()?;
    let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
    let mut numbers = text
        .split([':', '.'])
        .map(|part| u32::from_str_radix(part, 16).ok());
    Some(PciSlot {
        domain: numbers.next()??,
        bus: numbers.next()??,
        device: numbers.next()??,
    })
}
