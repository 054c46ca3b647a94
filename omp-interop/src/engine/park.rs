//! When parked blocks are released.
//!
//! `hipFree` waits for the whole device, which an OpenMP free must not. So a place that is over its
//! limit is released at a *safe moment*: when its streams are found idle, in an OpenMP call or after
//! one of the program's own waits.

use super::limits::{self, Steps, Verdict};
use super::{devices, eager, graphs, idle, release};
use crate::base::fork_local::{Table, table};
use crate::base::ids::Place;
use crate::base::system::KeepErrno;
use crate::base::{settings, thread};
use crate::blocks::{Block, Event, REGISTRY, Stage, VRAM_PIECE};
use crate::hip::{self, HipScope, Version, ffi};
use crate::rocr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a free past `OMPHIP_PARK_LIMIT` waits under a lock of its runtime's. The queued work
/// may be waiting for that lock.
const PATIENCE_UNDER_A_LOCK: Duration = Duration::from_secs(3);

/// How long a free relies on the verdict of the one before. A verdict takes a system call, which
/// would be a fifth of a loop that maps and unmaps one block.
const ROOM_LASTS: Duration = Duration::from_micros(100);

static IS_DUE: AtomicBool = AtomicBool::new(false);

/// Whether some place is waiting for a safe moment.
#[inline(always)]
pub fn is_due() -> bool {
    IS_DUE.load(Relaxed)
}

pub(super) fn make_due() {
    IS_DUE.store(true, Relaxed);
}

fn verdict(place: Place) -> Verdict {
    let usage = REGISTRY.parked_usage(place);
    limits::judge(usage, release::capacity(place), settings::get().park_limit)
}

/// An OpenMP free has just parked `block`.
pub(super) fn after_free(block: &Block) {
    let (place, now) = (block.place, Instant::now());
    let usage = REGISTRY.parked_usage(place);
    let has_room = |(there, held, when)| {
        there == place && usage.held <= held && now.duration_since(when) < ROOM_LASTS
    };
    if settings::get().park_limit.is_none()
        && usage.variables == 0
        && thread::with(|thread| thread.had_room.get()).is_some_and(has_room)
    {
        return;
    }
    match verdict(place) {
        Verdict::Keep => {
            return thread::with(|thread| thread.had_room.set(Some((place, usage.held, now))));
        }
        Verdict::ReleaseSoon => {}
        Verdict::ReleaseNow if block.runtime.description().frees_under_a_lock => {
            release::urgently(|| release::when_idle(place, PATIENCE_UNDER_A_LOCK));
        }
        Verdict::ReleaseNow => _ = release::urgently(|| release::waiting(place)),
    }
    keep_within_limit(place);
}

/// Before this thread asks ROCr for `size` bytes.
#[inline]
pub fn before_allocation(size: usize) {
    if size > VRAM_PIECE {
        thread::with(|thread| thread.had_room.set(None));
    }
}

/// After an allocation, which may have made memory scarce.
#[cold]
pub fn after_allocation() {
    let _errno = KeepErrno::new();
    REGISTRY
        .parked_places()
        .into_iter()
        .for_each(keep_within_limit);
}

/// After a call that has waited for GPU work, or has found some complete.
#[inline]
pub fn after_wait() {
    if is_due() && IS_DUE.swap(false, Relaxed) {
        after_allocation();
    }
}

/// All the blocks go together, so that the queries are paid once for a limit's worth of frees.
fn keep_within_limit(place: Place) {
    let is_released =
        || release::is_invisible_here() && release::if_idle(place, || REGISTRY.parked(place));
    if verdict(place) != Verdict::Keep && !is_released() {
        make_due();
    }
}

/// After the program's own `hipDeviceSynchronize`.
pub fn after_synchronize() {
    static STEPS: Table<Place, Steps> = table();
    if REGISTRY.has_parked()
        && let Ok(device) = ffi::current_device()
    {
        idle::note_drained(device);
        for place in REGISTRY.parked_places() {
            let is_wanted = || match graphs::exist() {
                // A graph keeps the addresses that it was built with, and programs replay it after
                // freeing and mapping their arrays again. Parked blocks come back at the same address.
                true => verdict(place) != Verdict::Keep,
                // If the blocks of a loop are too many, their free has made a release due.
                false => {
                    let usage = REGISTRY.parked_usage(place);
                    !STEPS.entry(place).or_default().is_in_a_loop(usage)
                }
            };
            if devices::is_only_on(place, device) && is_wanted() {
                release::urgently(|| release::waiting(place));
            }
        }
    }
    after_wait();
}

/// Releases every parked block, and gives their size.
pub fn release_all() -> usize {
    let places = REGISTRY.parked_places().into_iter();
    places
        .filter_map(|place| release::urgently(|| release::waiting(place)))
        .sum()
}

/// A HIP call names `block`, which OpenMP has freed. Tells whether HIP could be made to forget it,
/// so that the call gets the result that it gets without omphip.
pub fn forget_freed(block: &Block) -> bool {
    release::is_invisible_here() && release::if_idle(block.place, || vec![*block])
}

/// For `hipMemGetInfo`, before HIP counts. Small blocks are released now, if that takes no wait,
/// because only ROCr knows how much of their pieces would become free.
pub fn before_counting() {
    for place in REGISTRY.parked_places() {
        let usage = REGISTRY.parked_usage(place);
        if usage.held > usage.in_large_blocks
            && place != Place::Host
            && release::is_invisible_here()
        {
            release::if_idle(place, || REGISTRY.parked(place));
        }
    }
}

/// The parked bytes on the current device that any allocation is sure to get.
pub fn reclaimable_bytes() -> usize {
    let places = REGISTRY.has_parked().then(|| REGISTRY.parked_places());
    let is_current = |place: &Place| {
        ffi::current_device().is_ok_and(|device| devices::is_only_on(*place, device))
    };
    let here = places.into_iter().flatten().filter(is_current);
    here.map(|place| REGISTRY.parked_usage(place).in_large_blocks)
        .sum()
}

/// Before `hipDeviceReset`, which waits for the device anyway. Memory that HIP forgot without
/// freeing could never go back to ROCr, so there its records are removed the ordinary way.
pub fn before_reset() {
    if hip::version().is_some_and(Version::reset_may_leak) {
        release::urgently(|| {
            let scope = HipScope::begin().ok()?;
            let is_reset = |place| devices::is_only_on(place, scope.saved_device());
            for place in REGISTRY
                .parked_places()
                .into_iter()
                .filter(|&place| is_reset(place))
            {
                release::waiting(place);
            }
            let adopted = REGISTRY.select(|block| block.life.stage == Stage::Adopted);
            let blocks = adopted.iter().filter(|block| is_reset(block.place));
            for block in blocks.filter_map(|block| REGISTRY.apply(block.base, Event::Reset)) {
                release::remove_record(&scope, &block);
            }
            Some(())
        });
    }
}

/// After `hipDeviceReset`, which has removed the device's records. HIP has freed most of the
/// memory too, which the hook has seen; a graph or a texture can delay that.
pub fn after_reset() {
    if let (Ok(device), Some(rocr)) = (ffi::current_device(), rocr::running()) {
        idle::note_drained(device);
        let all = REGISTRY.select(|_| true);
        let reset = all
            .iter()
            .filter(|block| devices::is_only_on(block.place, device));
        for block in reset.filter_map(|block| REGISTRY.apply(block.base, Event::Reset)) {
            rocr.give_back(block);
        }
        eager::adopt_again();
    }
}
