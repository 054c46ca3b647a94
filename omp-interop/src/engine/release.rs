//! The ways to release parked blocks, and which of them the calling thread may use.

use super::limits::Capacity;
use super::{graphs, idle};
use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::Place;
use crate::base::messages::say_once;
use crate::base::system::{self, ThreadId};
use crate::base::{process, thread};
use crate::blocks::{Block, Event, Outcome, REGISTRY, Stage};
use crate::hip::{self, HipScope, Status, Version};
use crate::loader::{self, caller};
use crate::rocr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Held while blocks of a place are released, so that a thread which needs the memory can wait
/// for another thread's release. The host's is the last.
static RELEASING: ForkLocal<[Mutex<()>; 257]> = ForkLocal::new(|| [const { Mutex::new(()) }; _]);

fn turn_of(place: Place) -> &'static Mutex<()> {
    match place {
        Place::Gpu(gpu) => &RELEASING[usize::from(gpu.0) % 256],
        Place::Host => &RELEASING[256],
    }
}

pub fn capacity(place: Place) -> Capacity {
    let Place::Gpu(gpu) = place else {
        return Capacity::Host;
    };
    let gpu = rocr::running().and_then(|rocr| rocr.topology.gpu(gpu));
    Capacity::Gpu {
        total: gpu.map_or(0, |gpu| gpu.memory),
        free: gpu.and_then(|gpu| gpu.free_memory()),
    }
}

/// Whether a HIP call now would make a later `exit` on this thread crash.
pub fn would_endanger_exit() -> bool {
    hip::version().is_some_and(Version::exit_crashes_on_threads_that_called_it)
        && !thread::with(|thread| thread.has_called_hip.get())
        && !ThreadId::current().is_first()
}

/// False where `hipFree` would wait for this very thread, or where HIP may be gone.
fn can_free_at_all() -> bool {
    let runs_callbacks = || {
        thread::with(|thread| {
            let answer = thread
                .runs_callbacks
                .get()
                .unwrap_or_else(caller::may_be_callback_thread);
            thread.runs_callbacks.set(Some(answer));
            answer
        })
    };
    let waits_need_the_loader = hip::version().is_some_and(Version::waits_need_the_loader);
    !(process::is_exiting()
        || thread::with(|thread| thread.is_releasing.get())
        || runs_callbacks()
        || waits_need_the_loader && loader::is_locked_by_this_thread())
}

/// Whether this thread can release blocks without the program noticing.
pub fn is_invisible_here() -> bool {
    thread::with(|thread| thread.has_called_hip.get())
        && can_free_at_all()
        && !HipScope::would_lose_last_error()
}

/// Runs a release that cannot be put off. Where HIP calls would leave a trace on this thread, a
/// short-lived one makes them. `None` where no thread can.
pub fn urgently<T: Send>(release: impl FnOnce() -> T + Send) -> Option<T> {
    if !can_free_at_all() {
        return None;
    }
    let leaves_a_trace = would_endanger_exit() || HipScope::would_lose_last_error();
    // A thread's first HIP call takes the loader's lock.
    match leaves_a_trace && !loader::is_locked_by_this_thread() {
        true => system::on_another_thread(release),
        false => Some(release()),
    }
}

/// Releases the `blocks` of `place` if that takes no wait, and tells whether it did.
pub fn if_idle(place: Place, blocks: impl FnOnce() -> Vec<Block>) -> bool {
    let (Ok(turn), Ok(scope)) = (turn_of(place).try_lock(), HipScope::begin()) else {
        return false;
    };
    let idle = idle::hold_if_idle(&scope, place);
    idle.map(|_idle| remove_records(&scope, &turn, &blocks()))
        .is_some()
}

/// Calls `attempt` until it succeeds, for at most about `patience`.
fn keep_trying<T>(patience: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < patience => std::thread::sleep(Duration::from_micros(200)),
            outcome => return outcome,
        }
    }
}

/// Releases all blocks of `place` as soon as that takes no wait. Tells whether such a moment came.
pub fn when_idle(place: Place, patience: Duration) -> bool {
    let is_done = || {
        let has_nothing =
            turn_of(place).try_lock().is_ok() && !REGISTRY.parked_places().contains(&place);
        has_nothing || if_idle(place, || REGISTRY.parked(place))
    };
    keep_trying(patience, || is_done().then_some(())).is_some()
}

/// Releases all blocks of `place`, however long the device takes. Gives their size.
pub fn waiting(place: Place) -> usize {
    let turn = lock(turn_of(place));
    HipScope::begin().map_or(0, |scope| {
        remove_records(&scope, &turn, &REGISTRY.parked(place))
    })
}

/// One at a time, so that the others can still be reused, and none is freed after HIP has let go.
fn remove_records(scope: &HipScope, _: &MutexGuard<'_, ()>, blocks: &[Block]) -> usize {
    let taken = blocks
        .iter()
        .filter_map(|block| REGISTRY.apply(block.base, Event::Release));
    let sizes = taken.map(|block| {
        graphs::note_released(&block);
        remove_record(scope, &block);
        block.size
    });
    let size = sizes.sum();
    wait_until_hip_lets_go(blocks);
    size
}

/// HIP's handler thread drops a command's hold on its memory just after it has marked the command
/// complete, so `hipFree` can return first, and the next allocation would not find the memory. A
/// graph or a texture holds on for longer, and a program that has one pays for that only once.
fn wait_until_hip_lets_go(blocks: &[Block]) {
    const PATIENCE: Duration = Duration::from_millis(100);
    static HOLDS_LAST: AtomicBool = AtomicBool::new(false);
    let is_held = |block: &Block| {
        (REGISTRY.find(block.base)).is_some_and(|now| now.life.stage == Stage::Released)
    };
    let has_let_go = || (!blocks.iter().any(is_held)).then_some(());
    if !HOLDS_LAST.load(Relaxed) && keep_trying(PATIENCE, has_let_go).is_none() {
        log::info!("HIP still holds memory whose record has been removed");
        HOLDS_LAST.store(true, Relaxed);
    }
}

pub fn remove_record(scope: &HipScope, block: &Outcome) {
    let status = hip::memory::remove_record(scope, block);
    if status != Status::SUCCESS {
        say_once!(
            "cannot release {}: hipFree failed with {status}. It stays allocated.",
            **block
        );
    }
}

/// Gives the memory of the large blocks of `place` back to ROCr, and leaves HIP's records for
/// later. This makes no HIP call and waits for no GPU, so it works on any thread and under any
/// lock. It is the last resort, because HIP work that is still queued on such a block will fault.
/// `would_help` is asked when no other thread's release is under way.
pub fn evict(place: Place, patience: Duration, would_help: impl FnOnce() -> bool) {
    let is_wanted = |block: &Block| block.is_large() && !block.life.is_evicted;
    if !thread::with(|thread| thread.is_releasing.get())
        && let Some(_turn) = keep_trying(patience, || turn_of(place).try_lock().ok())
        && REGISTRY.parked_usage(place).in_large_blocks > 0
        && would_help()
        && let Some(rocr) = rocr::running().filter(|rocr| rocr.unmaps_what_it_frees())
    {
        for block in REGISTRY.parked(place).into_iter().filter(is_wanted) {
            if rocr.evict(&block) == Some(false) {
                say_once!(
                    "the addresses of freed {block} went to another thread while HIP still had a \
                     record of them. HIP calls on them may fail until hipDeviceSynchronize."
                );
            }
        }
    }
}

/// Whether another thread is releasing blocks of `place`.
pub fn is_under_way(place: Place) -> bool {
    turn_of(place).try_lock().is_err() && !thread::with(|thread| thread.is_releasing.get())
}
