//! The call that each thread is in, from its start to its return. Of calls inside calls, only the
//! outermost counts.

use super::sites::Key;
use super::stack::{self, Stack};
use super::{STATE, trace};
use omp_interop::base::fork_local::lock;
use omp_interop::base::ids::Address;
use omp_interop::base::published::Published;
use omp_interop::base::settings;
use omp_interop::base::system::ThreadId;
use omp_interop::blocks::{Block, INDEX, REGISTRY};
use omp_interop::hip::Stream;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

pub struct Span {
    pub key: Key,
    pub stack: Arc<Stack>,
    /// The file and line of an LLVM construct, for which clang may leave the call without one.
    pub pragma: Option<(&'static str, &'static str)>,
    pub stream: Option<Stream>,
    pub bytes: u64,
    pub start: u64,
    /// How long omphip's own waits have taken.
    pub waited: u64,
    /// The blocks of OpenMP's that its kernels are given, if it is a launch.
    pub blocks: Option<Vec<Block>>,
}

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static CURRENT: RefCell<Option<Span>> = const { RefCell::new(None) };
    static THREAD: ThreadId = ThreadId::current();
}

#[inline]
pub fn are_wanted() -> bool {
    let settings = settings::get();
    settings.report.is_some() || settings.trace.is_some()
}

/// The moment from which times are counted, also in microseconds since 1970.
pub fn epoch() -> &'static (Instant, u64) {
    static EPOCH: Published<(Instant, u64)> = Published::new();
    EPOCH.get_or_init(|| {
        (
            Instant::now(),
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_micros() as u64,
        )
    })
}

pub fn now() -> u64 {
    epoch().0.elapsed().as_nanos() as u64
}

/// This thread and the time, for a trace.
pub fn moment() -> Option<(i32, u64)> {
    settings::get()
        .trace
        .as_ref()
        .map(|_| (THREAD.with(|thread| thread.0), now()))
}

pub fn with_current(work: impl FnOnce(&mut Span)) {
    let _ = CURRENT.try_with(|current| current.borrow_mut().as_mut().map(work));
}

/// `describe` fills in what is known of the call, and tells whether it is to be recorded.
pub fn begin(name: &'static str, describe: impl FnOnce(&mut Span) -> bool) {
    if are_wanted() && DEPTH.replace(DEPTH.get() + 1) == 0 {
        let stack = stack::capture();
        let key = Key::new(name, &stack);
        let mut span = Span {
            key,
            stack,
            pragma: None,
            stream: None,
            bytes: 0,
            start: 0,
            waited: 0,
            blocks: None,
        };
        if describe(&mut span) {
            span.start = now();
            let _ = CURRENT.try_with(|current| current.replace(Some(span)));
        }
    }
}

/// Gives the span, if this has ended one.
pub fn end() -> Option<Span> {
    (DEPTH.replace(DEPTH.get().saturating_sub(1)) == 1).then_some(())?;
    let span = CURRENT.try_with(RefCell::take).ok()??;
    let length = now() - span.start;
    let mut state = lock(&STATE);
    let site = state.sites.add(&span, length);
    if let Some(blocks) = span.blocks.as_ref().filter(|blocks| !blocks.is_empty()) {
        state.totals.uses(span.key.name, blocks);
    }
    drop(state);
    if let Some((thread, _)) = moment() {
        trace::span(site, &span, thread, length);
    }
    Some(span)
}

/// An OpenMP runtime copies this many bytes.
pub fn add_bytes(bytes: usize) {
    with_current(|span| span.bytes = span.bytes.saturating_add(bytes as u64));
}

/// omphip begins a wait of its own, or ends it.
pub fn waiting(is_start: bool) {
    with_current(|span| {
        span.waited = if is_start {
            span.waited.wrapping_sub(now())
        } else {
            span.waited.wrapping_add(now())
        }
    });
}

pub fn is_in_launch() -> bool {
    CURRENT.try_with(|current| {
        current
            .borrow()
            .as_ref()
            .is_some_and(|span| span.blocks.is_some())
    }) == Ok(true)
}

/// A kernel that this thread launches is given these words.
pub fn kernel_is_given(words: impl Iterator<Item = Address>) {
    with_current(|span| {
        if let Some(blocks) = &mut span.blocks {
            blocks.extend(
                words
                    .filter(|&word| word.0 >= 1 << 16 && !INDEX.needs_no_work(word, true))
                    .filter_map(|word| REGISTRY.find(word)),
            );
        }
    });
}
