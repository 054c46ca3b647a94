//! Which thread releases freed blocks.
//!
//! The main thread makes its own releases. Any other hands them to one thread of the shim's and
//! waits: it may be a stream callback or be ending, and HIP calls would make its `exit` crash. That
//! thread also finishes what HIP does not allow at once.

use super::release::Due;
use super::runtimes::{self, engine};
use crate::base::fork_local::{ForkLocal, lock};
use crate::base::gaps::Plugs;
use crate::base::ids::Address;
use crate::base::process::{self, ExitStep};
use crate::base::system::{self, ThreadId};
use crate::base::thread;
use crate::blocks::{Block, Change, REGISTRY};
use crate::hip::{self, HipScope, Stream, Version};
use crate::loader;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How often a release that had to be left is tried again.
const RETRY: Duration = Duration::from_millis(5);

/// How long a free waits for the thread, which a lock of HIP's or of the loader's can hold up.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Queue {
    due: Due,
    /// The number of the latest request, and of the latest that the thread has dealt with.
    asked: u64,
    answered: u64,
    /// Nobody waits for the thread again until it has dealt with this request.
    given_up_on: u64,
    /// The thread has left something to try again.
    is_unfinished: bool,
    has_thread: bool,
    /// The thread is in its first HIP call.
    is_starting: bool,
    is_at_work: bool,
    has_stopped: bool,
}

impl Queue {
    fn may_call_hip(&self) -> bool {
        !self.has_stopped && !process::is_exiting()
    }
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_request: Condvar,
    has_answer: Condvar,
}

static SHARED: ForkLocal<Shared> = ForkLocal::new(Shared::default);

fn queue() -> MutexGuard<'static, Queue> {
    lock(&SHARED.queue)
}

/// Releases these parked blocks, and any that had to be left. It never waits for the program's
/// work: what HIP does not allow now follows by itself.
pub fn now(blocks: impl IntoIterator<Item = Block>) {
    let mut queue = queue();
    if !queue.may_call_hip() {
        return;
    }
    for block in blocks {
        queue.due.entry(block.place).or_default().insert(block.base);
    }
    if queue.due.is_empty() && !queue.is_unfinished && !queue.is_at_work {
        return;
    }
    let is_done_here = !queue.is_at_work && is_best_done_here(queue.answered > 0);
    if is_done_here {
        queue = work(queue);
        if !queue.is_unfinished && queue.due.is_empty() {
            return;
        }
    }
    queue.asked += 1;
    let _plugs = (!queue.has_thread).then(Plugs::everywhere);
    if !queue.has_thread {
        process::at_exit(ExitStep::StopReleases, stop);
        queue.has_thread = system::spawn(&serve);
    }
    SHARED.has_request.notify_one();
    let can_wait = !is_done_here && !thread::with(|thread| thread.has_records.get());
    if queue.has_thread && can_wait && queue.answered >= queue.given_up_on {
        let request = queue.asked;
        wait_while(queue, |queue| queue.answered < request).given_up_on = request;
    }
}

/// Handing a release over takes as long again as making it.
fn is_best_done_here(has_thread_started: bool) -> bool {
    let (has_records, has_called_hip) =
        thread::with(|thread| (thread.has_records.get(), thread.has_called_hip.get()));
    if has_records || loader::is_locked() {
        // A thread's first HIP call takes the loader's lock, so under `dlopen` ours cannot start.
        return !has_records && !has_thread_started && loader::is_locked_by_this_thread();
    }
    has_called_hip
        && ThreadId::is_the_first()
        && !hip::version().is_some_and(Version::waits_for_the_device_under_a_lock)
        && !HipScope::would_lose_last_error()
}

/// Goes on with the releases that had to be left, if there are any.
pub fn resume() {
    if SHARED.existing().is_some() {
        now([]);
    }
}

/// No pool of the shim's holds a freed allocation while the result lasts, where HIP needs that to
/// destroy `stream`. The stream's work ends first, so that no adoption waits for it.
pub fn pause_to_destroy(stream: Stream) -> Option<impl Sized> {
    hip::version()
        .filter(|it| it.destroys_streams_only_beside_empty_pools() && !stream.is_implicit())?;
    stream.wait(&HipScope::begin().ok()?).ok()?;
    loop {
        engine(&HipScope::begin().ok()?).hasten();
        let records = runtimes::records();
        if records.in_removal().is_none() {
            return Some(records);
        }
    }
}

fn wait_while(
    queue: MutexGuard<'static, Queue>,
    condition: impl Fn(&Queue) -> bool,
) -> MutexGuard<'static, Queue> {
    let waited = (SHARED.has_answer).wait_timeout_while(queue, PATIENCE, |queue| condition(queue));
    waited.unwrap_or_else(PoisonError::into_inner).0
}

/// HIP is about to be torn down.
fn stop() {
    let mut queue = queue();
    queue.has_stopped = true;
    drop(wait_while(queue, |it| it.is_starting || it.is_at_work));
}

/// It never returns, because HIP's data for the thread would be destroyed beside HIP's own teardown.
fn serve() {
    let mut queue = queue();
    // On a busy machine the process can be ending before the thread first runs.
    if queue.may_call_hip() {
        queue.is_starting = true;
        drop(queue);
        // The first call takes the loader's lock, so it must hold up nobody's release.
        drop(HipScope::begin());
        queue = self::queue();
        queue.is_starting = false;
    }
    loop {
        queue = wait_while(queue, |queue| queue.is_at_work);
        let request = queue.asked;
        if !queue.is_at_work && queue.may_call_hip() {
            queue = work(queue);
        }
        queue.answered = request;
        SHARED.has_answer.notify_all();
        let period = if queue.is_unfinished && queue.may_call_hip() {
            RETRY
        } else {
            Duration::MAX
        };
        let is_idle = |queue: &mut Queue| queue.asked == request;
        let waited = (SHARED.has_request).wait_timeout_while(queue, period, is_idle);
        queue = waited.unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// One attempt at everything that is due.
fn work(mut queue: MutexGuard<'static, Queue>) -> MutexGuard<'static, Queue> {
    let mut due = std::mem::take(&mut queue.due);
    queue.is_at_work = true;
    drop(queue);
    let is_finished = HipScope::begin().is_ok_and(|scope| engine(&scope).release(&mut due));
    let mut queue = self::queue();
    for (place, mut left) in due {
        left.extend(queue.due.remove(&place).unwrap_or_default());
        queue.due.insert(place, left);
    }
    (queue.is_unfinished, queue.is_at_work) = (!is_finished, false);
    if queue.has_thread {
        SHARED.has_answer.notify_all();
    }
    queue
}

/// Gives back a block that has no record any more, although HIP still holds it.
pub(super) fn disown(base: Address) {
    if let Some(a) = REGISTRY.apply(base, Change::Disown) {
        runtimes::give_back(a)
    }
}
