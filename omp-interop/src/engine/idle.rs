//! Whether `hipFree` would return without waiting.
//!
//! It waits for every stream of its device, and HIP has no call that lists them. So the wrappers
//! report the streams that the program makes, and each is queried. To keep the answer true until
//! the free has returned, calls that queue work of unbounded length are held back meanwhile.

use super::devices;
use crate::base::fork_local::{ForkLocal, Table, table};
use crate::base::ids::{HipDevice, Place};
use crate::base::system::ThreadId;
use crate::hip::{HipScope, Stream, ffi};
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

/// Read-locked while work is being queued. Nobody ever waits to write-lock it.
static GATE: ForkLocal<RwLock<()>> = ForkLocal::new(RwLock::default);

/// Keeps a release from starting, for as long as it exists.
pub struct Submission(#[allow(dead_code)] RwLockReadGuard<'static, ()>);

/// To be held around a call that queues a kernel or a wait, starts a capture or ends a stream.
pub fn begin_submission(stream: Stream) -> Submission {
    let submission = Submission(GATE.read().unwrap_or_else(PoisonError::into_inner));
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
pub(super) struct Idle(#[allow(dead_code)] RwLockWriteGuard<'static, ()>);

/// `None` if a free of memory in `place` might have to wait.
pub(super) fn hold_if_idle(scope: &HipScope, place: Place) -> Option<Idle> {
    let idle = Idle(GATE.try_write().ok()?);
    let streams: Vec<_> = STREAMS
        .iter()
        .map(|entry| (*entry.key(), *entry.value()))
        .collect();
    let mut devices: BTreeSet<_> = RUN_HOST_CODE.iter().map(|entry| *entry.key()).collect();
    match place {
        Place::Gpu(gpu) => devices.extend(devices::known(gpu)),
        Place::Host => devices.extend(HOLD_PINNED_RECORDS.iter().map(|entry| *entry.key())),
    }
    let is_idle = |device: HipDevice| {
        let mut made = streams.iter().filter(|&&(_, on)| on == device);
        // The null stream is last. Its query makes it wait for the other blocking streams, which
        // would order work that the program has left unordered if any of them were busy.
        made.all(|(stream, _)| stream.is_idle(scope))
            && scope.set_device(device).is_ok()
            && are_per_thread_streams_idle(scope, device)
            && Stream::NULL.is_idle(scope)
    };
    devices.into_iter().all(is_idle).then_some(idle)
}

fn are_per_thread_streams_idle(scope: &HipScope, device: HipDevice) -> bool {
    let own = (ThreadId::current(), device);
    if PER_THREAD_USERS.contains_key(&own) && Stream::PER_THREAD.is_idle(scope) {
        PER_THREAD_USERS.remove(&own);
    }
    PER_THREAD_USERS.retain(|(thread, _), ()| thread.is_alive());
    !PER_THREAD_USERS.iter().any(|entry| entry.key().1 == device)
}
