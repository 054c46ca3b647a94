//! `OMPHIP_ASYNC=ordered`: before an OpenMP region, update, copy, unmap or free, and before MPI uses
//! memory that a GPU reaches, all the HIP work that was queued earlier on that GPU has finished.
//!
//! The wrappers only count the calls that queue work on each device. OpenMP waits for a device whose
//! count has moved since it last did.

use super::devices;
use crate::base::ids::{Address, Gpu, HipDevice, OmpDevice, Runtime};
use crate::base::messages::say_once;
use crate::base::process;
use crate::base::settings::{self, Async};
use crate::base::system::{self, ThreadId};
use crate::hip::{self, HipScope, Stream};
use crate::loader::{self, caller};
use crate::openmp::numbers;
use crate::{events, mpi, rocr};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

struct Counts {
    queued: AtomicU64,
    /// The value of `queued` before the latest wait.
    finished: AtomicU64,
}

/// By HIP device. The kernel's driver supports no more.
static DEVICES: [Counts; 256] = [const {
    Counts {
        queued: AtomicU64::new(0),
        finished: AtomicU64::new(0),
    }
}; _];

/// One more than the highest device that has had work.
static IN_USE: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn is_on() -> bool {
    settings::async_mode() == Async::Ordered
}

/// A call has just queued work on `stream`. It has succeeded, so the last error is as it was.
pub fn queued(stream: Stream) {
    if let Ok(scope) = HipScope::begin()
        && !stream.is_capturing()
        && let Ok(device) = usize::try_from(stream.device(&scope).0)
        && let Some(counts) = DEVICES.get(device)
    {
        IN_USE.fetch_max(device + 1, Release);
        counts.queued.fetch_add(1, Release);
    }
}

/// OpenMP is about to work on this device, or on any if it is not known.
pub fn wait_before(runtime: Runtime, openmp_device: Option<OmpDevice>) {
    wait_for(|device| !openmp_device.is_some_and(|it| is_another_gpu(runtime, it, device)));
}

/// The same for an MPI call, unless its buffers are plain host memory that no GPU reaches.
pub fn wait_before_mpi(call: &mpi::Call<'_>) {
    let is_reached = |address: Address| {
        let is_in_use = |topology: &rocr::topology::Topology| {
            topology.place_at(address).is_some()
                || (topology.gpus.iter())
                    .any(|gpu| rocr::svm::access(gpu.agent, address) != rocr::svm::Access::Closed)
        };
        // With `MPI_BOTTOM` the datatype has the addresses.
        address.is_null() || rocr::running().is_some_and(|rocr| is_in_use(&rocr.topology))
    };
    wait_for(|_| call.is_start() || call.addresses().any(is_reached));
}

fn wait_for(is_concerned: impl Fn(HipDevice) -> bool) {
    for (device, counts) in (0..).map(HipDevice).zip(&DEVICES[..IN_USE.load(Acquire)]) {
        let queued = counts.queued.load(Acquire);
        let is_outstanding = queued != counts.finished.load(Acquire);
        if is_outstanding && is_concerned(device) && events::waiting(|| drain(device)) {
            counts.finished.fetch_max(queued, Release);
        }
    }
}

/// The host counts as another. In doubt it is not.
fn is_another_gpu(runtime: Runtime, number: OmpDevice, device: HipDevice) -> bool {
    let gpus = rocr::running().map_or(0, |rocr| rocr.topology.gpus.len());
    let is_another = |gpu: Gpu| devices::known(gpu).is_some_and(|its| its != device);
    gpus > 1 && number.0 >= 0 && numbers::gpu_of(runtime, number).is_none_or(is_another)
}

/// Tells whether it has waited. A stream callback would wait for itself.
fn drain(device: HipDevice) -> bool {
    if process::is_exiting() || caller::may_be_callback_thread() {
        return false;
    }
    let wait = move || {
        let waited =
            HipScope::begin().and_then(|scope| hip::memory::wait_for_device(&scope, device));
        if let Err(status) = waited {
            say_once!(
                "OMPHIP_ASYNC=ordered could not wait for HIP's work: {status}. OpenMP may read wrong data."
            );
        }
    };
    // Any other thread may be ending, or may call `exit`, which HIP 6 would then not survive.
    let is_unnoticed = ThreadId::is_the_first() && !HipScope::would_lose_last_error();
    if is_unnoticed || loader::is_locked_by_this_thread() || !system::on_another_thread(&wait) {
        wait();
    }
    true
}
