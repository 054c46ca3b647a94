//! Whether `hipFree` would return without waiting.
//!
//! It waits for every stream of its device, and HIP has no call that lists them. So the wrappers
//! report the streams that the program makes, and each is queried. To keep the answer true until
//! the free has returned, calls that queue work are held back meanwhile.

use super::devices;
use crate::base::fork_local::{ForkLocal, Table, table};
use crate::base::ids::{HipDevice, Place};
use crate::base::system::ThreadId;
use crate::hip::{HipScope, Stream, ffi};
use crate::rocr;
use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// The streams that the program has made, with their devices.
static STREAMS: Table<Stream, HipDevice> = table();
/// The threads that have queued work on a per-thread stream, which no other thread can query.
static PER_THREAD_USERS: Table<(ThreadId, HipDevice), ()> = table();
/// The devices whose streams have run host code. All callbacks share one thread, which `hipFree`
/// may need, so a callback that blocks can hold up a free on any device.
static RUN_HOST_CODE: Table<HipDevice, ()> = table();
/// The devices under which HIP has recorded pinned blocks.
static HOLD_PINNED_RECORDS: Table<HipDevice, ()> = table();

/// One of the gate's locks, which is read-locked while work is being queued. Nobody ever waits to
/// write-lock it. Threads that use different streams or devices seldom share one, or its cache line.
#[derive(Default)]
#[repr(align(128))]
struct Lane(RwLock<()>);

const LANE_BITS: u32 = 7;
const LANES: usize = 1 << LANE_BITS;

/// The lanes of the streams that the program has made, and then those of the devices.
static GATE: ForkLocal<[Lane; 2 * LANES]> =
    ForkLocal::new(|| std::array::from_fn(|_| Lane::default()));

fn lane_of_device(device: HipDevice) -> usize {
    LANES + device.0 as usize % LANES
}

#[inline]
fn lane_of(stream: Stream) -> usize {
    if !stream.is_implicit() {
        return stream.0.scatter(LANE_BITS);
    }
    let has_choice = rocr::running().is_some_and(|rocr| rocr.topology.gpus.len() > 1);
    let current = has_choice.then(ffi::current_device).and_then(Result::ok);
    lane_of_device(current.unwrap_or(HipDevice(0)))
}

/// Keeps a release from starting, for as long as it exists.
pub struct Submission(#[allow(dead_code)] RwLockReadGuard<'static, ()>);

/// [`enter`], if that takes no wait.
#[inline]
pub fn try_enter(stream: Stream) -> Option<Submission> {
    let Lane(lane) = &GATE.existing()?[lane_of(stream)];
    lane.try_read().ok().map(Submission)
}

/// To be held around a call that queues a fill or a copy, and around any wait: HIP can wait under a
/// stream's lock, and a query of that stream would then wait too.
pub fn enter(stream: Stream) -> Submission {
    let Lane(lane) = &GATE[lane_of(stream)];
    Submission(lane.read().unwrap_or_else(PoisonError::into_inner))
}

/// The same for a call that queues a kernel or a wait, starts a capture or ends a stream. Such work
/// can last for ever, so it is worth the system call by which a per-thread stream is noted.
pub fn begin_submission(stream: Stream) -> Submission {
    let submission = enter(stream);
    if stream == Stream::PER_THREAD
        && let Ok(device) = ffi::current_device()
    {
        PER_THREAD_USERS.insert((ThreadId::current(), device), ());
    }
    submission
}

/// The same for a call that queues a callback, or a graph that may hold one.
pub fn begin_host_submission(stream: Stream) -> Submission {
    let device = STREAMS.get(&stream).map(|device| *device);
    if let Some(device) = device.or_else(|| ffi::current_device().ok()) {
        RUN_HOST_CODE.insert(device, ());
    }
    begin_submission(stream)
}

/// `stream` has just been made on the current device.
pub fn note_stream(stream: Stream) {
    if let Ok(device) = ffi::current_device() {
        STREAMS.insert(stream, device);
    }
}

pub fn forget_stream(stream: Stream) {
    STREAMS.remove(&stream);
}

pub(super) fn note_pinned_record(device: HipDevice) {
    HOLD_PINNED_RECORDS.insert(device, ());
}

/// All the work of `device` has ended.
pub(super) fn note_drained(device: HipDevice) {
    PER_THREAD_USERS.retain(|&(_, used), ()| used != device);
}

/// The proof that no stream is busy, and that none becomes so while this exists.
pub(super) struct Idle(#[allow(dead_code)] Vec<RwLockWriteGuard<'static, ()>>);

/// `None` if a free of memory in `place` might have to wait.
pub(super) fn hold_if_idle(scope: &HipScope, place: Place) -> Option<Idle> {
    let mut devices: BTreeSet<_> = RUN_HOST_CODE.iter().map(|entry| *entry.key()).collect();
    match place {
        Place::Gpu(gpu) => devices.extend(devices::known(gpu)),
        Place::Host => devices.extend(HOLD_PINNED_RECORDS.iter().map(|entry| *entry.key())),
    }
    let close = |lanes: BTreeSet<usize>| -> Option<Vec<_>> {
        lanes
            .into_iter()
            .map(|lane| GATE[lane].0.try_write().ok())
            .collect()
    };
    // A stream is made in its device's lane, so the list is then complete.
    let mut closed = close(devices.iter().copied().map(lane_of_device).collect())?;
    let all = STREAMS.iter().map(|entry| (*entry.key(), *entry.value()));
    let streams: Vec<_> = all.filter(|(_, device)| devices.contains(device)).collect();
    closed.extend(close(
        streams.iter().map(|&(stream, _)| lane_of(stream)).collect(),
    )?);
    let is_idle = |device: HipDevice| {
        let mut made = streams.iter().filter(|&&(_, on)| on == device);
        // The null stream is last. Its query makes it wait for the other blocking streams, which
        // would order work that the program has left unordered if any of them were busy.
        made.all(|(stream, _)| stream.is_idle(scope))
            && scope.set_device(device).is_ok()
            && are_per_thread_streams_idle(scope, device)
            && Stream::NULL.is_idle(scope)
    };
    devices.into_iter().all(is_idle).then_some(Idle(closed))
}

fn are_per_thread_streams_idle(scope: &HipScope, device: HipDevice) -> bool {
    let own = (ThreadId::current(), device);
    if PER_THREAD_USERS.contains_key(&own) && Stream::PER_THREAD.is_idle(scope) {
        PER_THREAD_USERS.remove(&own);
    }
    PER_THREAD_USERS.retain(|(thread, _), ()| thread.is_alive());
    !PER_THREAD_USERS.iter().any(|entry| entry.key().1 == device)
}
