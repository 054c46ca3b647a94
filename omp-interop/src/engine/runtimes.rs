//! What adoption and release ask of HIP and ROCr, and the state that they work on. Unit tests give
//! them a fake runtime and a registry of their own.

use super::adopt::Failure;
use super::devices;
use super::records::Records;
use crate::base::fork_local::{ForkLocal, lock};
use crate::base::gaps::Plugs;
use crate::base::ids::{Address, HipDevice, Place};
use crate::base::thread;
use crate::blocks::pages::ROOT_SLOTS;
use crate::blocks::registry::Registry;
use crate::blocks::{Outcome, REGISTRY};
use crate::hip::pool::Pool;
use crate::hip::{self, HipScope, Status, Stream, Version};
use crate::rocr::{self, observers};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

pub struct Engine<'a, R: Runtimes, const ROOT: usize> {
    pub registry: &'a Registry<ROOT>,
    pub records: &'a Mutex<Records<R::Pool>>,
    pub runtimes: &'a R,
}

pub trait Runtimes {
    type Pool;

    /// The device that is to have the records of `place`, and where HIP allocates for that device.
    fn home_of(&self, place: Place) -> Result<(HipDevice, Place), Failure>;
    /// That device, once a block there has been adopted.
    fn recording(&self, place: Place) -> Option<HipDevice>;

    fn new_pool(&self, device: HipDevice) -> Result<Self::Pool, Status>;
    /// HIP asks ROCr's hook for the memory, unless the pool has some.
    fn allocate(
        &self,
        pool: &mut Self::Pool,
        size: usize,
        stream: Stream,
    ) -> Result<Address, Status>;
    /// Queues one barrier on `stream`.
    fn free(&self, pool: &mut Self::Pool, base: Address, stream: Stream) -> Result<(), Status>;
    /// Drops the freed allocations whose barriers have passed, and tells whether none is left.
    fn trim(&self, pool: &Self::Pool) -> bool;

    /// A stream that shares no hardware queue with the program's.
    fn new_stream(&self, device: HipDevice) -> Result<Stream, Status>;
    fn is_capturing(&self, stream: Stream) -> bool;
    /// Whether the program may have a stream beside the null one.
    fn has_streams(&self) -> bool;
    /// Whether a capture keeps HIP from freeing on this device just now.
    fn forbids_frees(&self, device: HipDevice) -> bool;

    /// Shows a release to a library that wraps `hipFree`, and tells whether there is one.
    fn announce_free(&self, base: Address) -> bool;
    /// Whether a library such as UCX watches ROCr's frees.
    fn is_observed(&self) -> bool;
    /// Returns the memory to ROCr, if the block's life is over.
    fn give_back(&self, block: Outcome);
}

static RECORDS: ForkLocal<Mutex<Records<Pool>>> = ForkLocal::new(Mutex::default);
static HAS_STREAMS: AtomicBool = AtomicBool::new(false);

/// The process's own state, with the runtimes that are loaded.
pub fn engine(scope: &HipScope) -> Engine<'_, HipScope, ROOT_SLOTS> {
    Engine {
        registry: &REGISTRY,
        records: &RECORDS,
        runtimes: scope,
    }
}

pub fn records() -> MutexGuard<'static, Records<Pool>> {
    lock(&RECORDS)
}

#[inline]
pub fn note_stream() {
    if !HAS_STREAMS.load(Relaxed) {
        HAS_STREAMS.store(true, Relaxed);
    }
}

/// As [`Runtimes::give_back`], for a thread that may not call HIP.
pub fn give_back(block: Outcome) {
    if let Some(rocr) = rocr::running().filter(|_| block.life.is_over()) {
        observers::announce_free(&block);
        rocr.give_back(block);
    }
}

impl Runtimes for HipScope {
    type Pool = Pool;

    fn home_of(&self, place: Place) -> Result<(HipDevice, Place), Failure> {
        let Place::Gpu(gpu) = place else {
            let device = devices::for_pinned(self).ok_or(Failure::NoPeers)?;
            let gpu = devices::gpu_of(self, device).ok_or(Failure::NotTaken)?;
            return Ok((device, Place::Gpu(gpu)));
        };
        Ok((devices::find(self, gpu).ok_or(Failure::HiddenGpu)?, place))
    }

    fn recording(&self, place: Place) -> Option<HipDevice> {
        devices::recording(place)
    }

    fn new_pool(&self, device: HipDevice) -> Result<Pool, Status> {
        Pool::create(self, device)
    }

    fn allocate(&self, pool: &mut Pool, size: usize, stream: Stream) -> Result<Address, Status> {
        pool.allocate(self, size, stream)
    }

    fn free(&self, pool: &mut Pool, base: Address, stream: Stream) -> Result<(), Status> {
        pool.free(self, base, stream)
    }

    fn trim(&self, pool: &Pool) -> bool {
        pool.trim(self)
    }

    fn new_stream(&self, device: HipDevice) -> Result<Stream, Status> {
        let _plugs = Plugs::everywhere();
        let create = || Stream::create_apart(self, device);
        thread::setting(|thread| &thread.has_records, true, create)
    }

    fn is_capturing(&self, stream: Stream) -> bool {
        stream.is_capturing()
    }

    fn has_streams(&self) -> bool {
        HAS_STREAMS.load(Relaxed)
    }

    fn forbids_frees(&self, device: HipDevice) -> bool {
        hip::version().is_some_and(Version::captures_forbid_pool_frees)
            && self.set_device(device).is_ok()
            && Stream::is_a_blocking_one_capturing()
    }

    fn announce_free(&self, base: Address) -> bool {
        hip::memory::announce_free(self, base)
    }

    fn is_observed(&self) -> bool {
        observers::any()
    }

    fn give_back(&self, block: Outcome) {
        give_back(block);
    }
}
