//! Which HIP device a GPU is.
//!
//! Numbers say nothing, because `HIP_VISIBLE_DEVICES` reorders only HIP's. The bus address
//! narrows the choice without touching any GPU, and the pool that HIP allocates from decides it:
//! in a probe where partitions share an address, and in every adoption.

use crate::base::ids::{Gpu, HipDevice, Place};
use crate::base::thread::{self, Offer};
use crate::hip::{self, HipScope, ffi};
use crate::rocr;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

const UNKNOWN: i32 = 0;
const HIDDEN: i32 = -1;

/// By GPU, one more than its HIP device. The kernel's driver supports no more GPUs than this.
static DEVICES: [AtomicI32; 256] = [const { AtomicI32::new(UNKNOWN) }; 256];

/// The same for pinned memory.
static OF_PINNED: AtomicI32 = AtomicI32::new(UNKNOWN);

pub static HAS_MET_PINNED: AtomicBool = AtomicBool::new(false);

/// The GPU's HIP device, if [`find`] has found it. It makes no HIP call.
pub fn known(gpu: Gpu) -> Option<HipDevice> {
    let number = DEVICES.get(usize::from(gpu.0))?.load(Relaxed);
    (number > 0).then_some(HipDevice(number - 1))
}

/// `None` for a GPU that HIP cannot see.
pub fn find(scope: &HipScope, gpu: Gpu) -> Option<HipDevice> {
    let slot = DEVICES.get(usize::from(gpu.0))?;
    if slot.load(Relaxed) == UNKNOWN {
        let found = search(scope, gpu);
        slot.store(found.map_or(HIDDEN, |device| device.0 + 1), Relaxed);
    }
    known(gpu)
}

/// The GPU that is this HIP device.
pub fn gpu_of(scope: &HipScope, device: HipDevice) -> Option<Gpu> {
    let slot = ffi::pci_slot(device)?;
    let gpus = (0..).map(Gpu).zip(&rocr::running()?.topology.gpus);
    let mut there = gpus
        .filter(|(_, info)| info.slot == slot)
        .map(|(gpu, _)| gpu);
    there.find(|&gpu| find(scope, gpu) == Some(device))
}

pub fn is_current(gpu: Gpu) -> bool {
    let is_it = |scope: HipScope| find(&scope, gpu) == Some(scope.saved_device());
    HipScope::begin().is_ok_and(is_it)
}

/// The device that has HIP's records of the blocks in `place`, once one has been adopted.
pub fn recording(place: Place) -> Option<HipDevice> {
    match place {
        Place::Gpu(gpu) => known(gpu),
        Place::Host => Some(HipDevice(OF_PINNED.load(Relaxed) - 1)).filter(|device| device.0 >= 0),
    }
}

/// The device for the records of pinned blocks: the first that needs one. `None` if that would hide
/// them from another device, which can use this one's records only as its peer.
pub fn for_pinned(scope: &HipScope) -> Option<HipDevice> {
    let own = scope.saved_device();
    let mut all = (0..ffi::device_count()).map(HipDevice);
    if OF_PINNED.load(Relaxed) == UNKNOWN {
        let is_shared = all.all(|other| other == own || ffi::can_access_peer(other, own));
        let choice = if is_shared { own.0 + 1 } else { HIDDEN };
        let _ = OF_PINNED.compare_exchange(UNKNOWN, choice, Relaxed, Relaxed);
        HAS_MET_PINNED.store(true, Relaxed);
    }
    recording(Place::Host)
}

fn search(scope: &HipScope, gpu: Gpu) -> Option<HipDevice> {
    let topology = &rocr::running()?.topology;
    let slot = topology.gpu(gpu)?.slot;
    let is_alone = topology
        .gpus
        .iter()
        .filter(|other| other.slot == slot)
        .count()
        == 1;
    let mut there: Vec<_> = (0..ffi::device_count())
        .map(HipDevice)
        .filter(|&device| ffi::pci_slot(device) == Some(slot))
        .collect();
    // The likeliest first, so that partitions which the program does not use stay untouched.
    there.sort_by_key(|&device| (device != scope.saved_device(), device.0 != i32::from(gpu.0)));
    there
        .into_iter()
        .find(|&device| is_alone || allocates_on(scope, device, gpu))
}

fn allocates_on(scope: &HipScope, device: HipDevice, gpu: Gpu) -> bool {
    let place = Place::Gpu(gpu);
    let probe = || {
        hip::memory::allocate_page(scope);
        matches!(thread::with(|thread| thread.offer.get()), Offer::Probe(Some(seen)) if seen == place)
    };
    scope.set_device(device).is_ok()
        && thread::setting(|thread| &thread.offer, Offer::Probe(None), probe)
}
