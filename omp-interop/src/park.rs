//! When parked blocks are released. `hipFree` waits for the whole device, so it is called only
//! when the device is idle anyway, or when the memory is needed.

use crate::blocks::{Block, Event, REGISTRY, Stage};
use crate::diag::{guarded, say_once};
use crate::hip::{self, Status, Version, Visit, devices, ffi};
use crate::ids::{Address, Gpu, HipDevice, Place};
use crate::loader::{Real, Search, caller};
use crate::rocr::{self, topology};
use crate::{adopt, process, settings};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The share of a GPU's memory that may be parked: small, because ranks share GPUs.
const VRAM_SHARE: usize = 32;
const HOST_LIMIT: usize = 256 << 20;

static HAS_GRAPHS: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Deferral {
    Off,
    Idle,
    /// A block has been parked here.
    Due(Place),
}

thread_local! {
    static DEFERRAL: Cell<Deferral> = const { Cell::new(Deferral::Off) };
}

pub fn limit(place: Place) -> usize {
    settings::get().park_limit.unwrap_or_else(|| match place {
        Place::Gpu(gpu) => topology::get().gpu(gpu).map_or(0, |gpu| gpu.memory) / VRAM_SHARE,
        Place::Host => HOST_LIMIT,
    })
}

/// After an OpenMP free. A pending HIP error that would be lost puts it off until the next.
pub fn keep_within_limit(place: Place) {
    if DEFERRAL.get() != Deferral::Off {
        DEFERRAL.set(Deferral::Due(place));
    } else if REGISTRY.parked_bytes(place) > limit(place)
        && may_wait()
        && !Visit::would_lose_last_error()
    {
        // All of them: the wait is then paid once for a limit's worth of frees.
        release(|block| block.place == place);
    }
}

/// Runs a routine of libgomp's that frees, and keeps to the limit only afterwards. libgomp frees
/// under its device's lock, which the work that a release waits for may need.
pub fn outside_libgomp(routine: impl FnOnce()) {
    let outer = DEFERRAL.replace(Deferral::Idle);
    routine();
    if let Deferral::Due(place) = DEFERRAL.replace(outer) {
        guarded(|| keep_within_limit(place));
    }
}

/// After an allocation has failed in `place`, or anywhere. Whether to try it again.
pub fn make_room(place: Option<Place>) -> bool {
    release(|block| place.is_none_or(|place| block.place == place)) > 0
}

/// Releases every parked block, and gives their size.
pub fn release_all() -> usize {
    release(|_| true)
}

/// A graph keeps the addresses that it was built with, and programs replay it after freeing and
/// mapping their arrays again. That works while the blocks stay parked.
pub fn note_graph() {
    HAS_GRAPHS.store(true, Relaxed);
}

/// After the program's own `hipDeviceSynchronize`.
pub fn after_synchronize() {
    if !HAS_GRAPHS.load(Relaxed)
        && any()
        && let Ok(device) = ffi::current_device()
    {
        release(|block| is_only_on(block.place, device));
    }
}

/// Before `hipDeviceReset`, which waits for the device anyway. Memory that HIP forgot without
/// freeing could never go back to ROCr, so its records are removed the ordinary way.
pub fn before_reset() {
    if hip::version().is_some_and(Version::reset_may_leak)
        && may_wait()
        && let Ok(visit) = Visit::begin()
    {
        let is_reset = |block: &Block| is_only_on(block.place, visit.home());
        release(is_reset);
        let adopted = REGISTRY.select(|block| block.life.stage == Stage::Adopted);
        (adopted.iter().filter(|block| is_reset(block))).for_each(remove_record);
    }
}

/// After `hipDeviceReset`, which has removed the device's records. HIP has freed most of the
/// memory too, which the hook has seen; a graph or a texture can delay that.
pub fn after_reset() {
    if !process::is_forked()
        && let Ok(device) = ffi::current_device()
    {
        for block in REGISTRY.select(|block| is_only_on(block.place, device)) {
            REGISTRY
                .apply(block.base, Event::Reset)
                .as_ref()
                .map(rocr::give_back);
        }
        adopt::eagerly_again();
    }
}

/// The bytes that would be free on the current device if nothing were parked.
pub fn bytes_on_current_device() -> usize {
    let Some(device) = any().then(ffi::current_device).and_then(Result::ok) else {
        return 0;
    };
    let mut gpus = (0..topology::get().gpus.len() as u16).map(Gpu);
    let gpu = gpus.find(|&gpu| devices::known(gpu) == Some(device));
    gpu.map_or(0, |gpu| REGISTRY.parked_bytes(Place::Gpu(gpu)))
}

pub fn any() -> bool {
    !process::is_forked() && REGISTRY.has_parked()
}

/// Whether HIP's records of memory in `place` belong to `device` and to no other.
fn is_only_on(place: Place, device: HipDevice) -> bool {
    match place {
        Place::Gpu(gpu) => devices::known(gpu) == Some(device),
        Place::Host => ffi::device_count() == 1,
    }
}

fn may_wait() -> bool {
    let holds_the_loader =
        || hip::version().is_some_and(Version::waits_need_the_loader) && caller::is_loading();
    !(process::is_exiting()
        || process::is_forked()
        || caller::is_in_callback()
        || holds_the_loader())
}

fn release(wanted: impl Fn(&Block) -> bool) -> usize {
    let work = || {
        let mut blocks = if any() { REGISTRY.parked() } else { Vec::new() };
        blocks.retain(wanted);
        if blocks.is_empty() || !may_wait() {
            return None;
        }
        let _visit = Visit::begin().ok()?;
        // One at a time, so that the others can still be reused, and none is freed after HIP
        // has let go of it.
        let taken = blocks
            .iter()
            .filter_map(|block| REGISTRY.apply(block.base, Event::Release));
        Some(taken.inspect(remove_record).map(|block| block.size).sum())
    };
    guarded(work).flatten().unwrap_or(0)
}

/// HIP frees the memory when its last use ends, and the hook then gives it back to ROCr.
fn remove_record(block: &Block) {
    // MPICH defines its own `hipFree`, to drop the IPC handles that it has cached.
    static FREE: Real = Real::new(c"hipFree", Search::First);
    // SAFETY: this is the function's type, and HIP has a record that starts at this address.
    let status = unsafe {
        let free = FREE.get::<unsafe extern "C" fn(Address) -> Status>();
        free.map_or(Status::NOT_SUPPORTED, |free| free(block.base))
    };
    if status != Status::SUCCESS {
        say_once!("cannot release {block}: hipFree failed with {status}. It stays allocated.");
    }
}
