//! ROCr's hooks that show kernels.
//!
//! Every runtime launches a kernel in three steps on the launching thread: it reserves a place in a
//! queue, writes a packet there, and stores the place's number to the queue's doorbell. To watch a
//! kernel, the checker drains the queue before the first step, and looks at memory around the last.

use crate::checker;
use crate::checker::kernels::{self, Dispatch, Site, watch::Before};
use crate::gpu::queues::{self, Alone, Packet, Queue};
use crate::gpu::{self, memory};
use crate::report::spans;
use omp_interop::base::ids::Address;
use omp_interop::entry::guard;
use omp_interop::loader::caller::Caller;
use omp_interop::rocr::ffi::{Handle, HsaStatus};
use omp_interop::rocr::table::{NextHook, Position::Core};
use omp_interop::rocr::{self, code_objects, code_objects::Frozen};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::sync::RwLockReadGuard;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Places that this thread has reserved and has not announced to the GPU.
struct Reserved {
    queue: *const Queue,
    places: Range<u64>,
    site: Option<Site>,
    /// The queue has been drained, and nobody else has been let in since.
    alone: Option<Alone>,
}

thread_local! {
    static RESERVED: RefCell<Option<Reserved>> = const { RefCell::new(None) };
    static DOORBELL: Cell<Handle> = const { Cell::new(0) };
}

type Reserve = unsafe extern "C" fn(*const Queue, u64) -> u64;
type Store = unsafe extern "C" fn(Handle, u64);
type Destroy = unsafe extern "C" fn(usize) -> HsaStatus;

/// One for each memory order.
static RESERVE: [NextHook<Reserve>; 4] = [const { NextHook::new() }; _];
static STORE: [NextHook<Store>; 4] = [const { NextHook::new() }; _];
static DESTROY_QUEUE: NextHook<Destroy> = NextHook::new();
static DESTROY_SIGNAL: NextHook<Destroy> = NextHook::new();

/// Whether the checker hears of the end of every queue and signal that it may want to use.
static HEARS_OF_ENDS: AtomicBool = AtomicBool::new(false);

pub(super) fn hears_of_ends() -> bool {
    HEARS_OF_ENDS.load(Relaxed)
}

/// # Safety
/// `tables` are those of a ROCr that is starting, and that the core has hooked.
pub unsafe fn hook(tables: *mut c_void) {
    let reserves: [(_, Reserve); 4] = [
        (c"hsa_queue_add_write_index_scacq_screl", reserve::<0>),
        (c"hsa_queue_add_write_index_scacquire", reserve::<1>),
        (c"hsa_queue_add_write_index_relaxed", reserve::<2>),
        (c"hsa_queue_add_write_index_screlease", reserve::<3>),
    ];
    let stores: [(_, _, Store); 4] = [
        (42, c"hsa_signal_store_relaxed", store::<0>),
        (43, c"hsa_signal_store_screlease", store::<1>),
        (103, c"hsa_signal_silent_store_relaxed", store::<2>),
        (104, c"hsa_signal_silent_store_screlease", store::<3>),
    ];
    // SAFETY: the caller's promise. Each hook has its function's type, and forwards every call.
    unsafe {
        for (order, (name, hook)) in reserves.into_iter().enumerate() {
            RESERVE[order].replace(tables, Core(22 + order), name, hook);
        }
        for (next, (slot, name, hook)) in STORE.iter().zip(stores) {
            next.replace(tables, Core(slot), name, hook);
        }
        let hears = DESTROY_QUEUE.replace(tables, Core(10), c"hsa_queue_destroy", destroy_queue)
            && DESTROY_SIGNAL.replace(tables, Core(39), c"hsa_signal_destroy", destroy_signal);
        HEARS_OF_ENDS.store(hears, Relaxed);
    }
}

pub fn see_kernels(code: &Frozen, loader: Caller) {
    let executable = code.handle();
    let runtime = match loader {
        Caller::OpenMp(runtime) => Some(runtime),
        Caller::Hip | Caller::Other => None,
    };
    let show = |image: &[u8], delta, agent| {
        let gpu = rocr::running().and_then(|rocr| rocr.topology.gpu_of(agent));
        gpu.inspect(|&gpu| kernels::code_loaded(executable, image, delta, gpu, runtime));
    };
    // SAFETY: it has just been frozen.
    unsafe { code_objects::for_each(executable, show) };
}

/// Waits while another thread watches a kernel. A watch that this thread has begun is given up.
pub fn pass() -> Option<RwLockReadGuard<'static, ()>> {
    guard::own_work(|| {
        let _ = RESERVED.try_with(|it| {
            it.try_borrow_mut()
                .map(|mut it| it.as_mut()?.alone.take())
                .is_ok()
        });
        queues::pass()
    })
}

unsafe extern "C" fn destroy_queue(queue: usize) -> HsaStatus {
    drop(pass());
    guard::own_work(|| queues::destroyed(Address(queue)));
    // SAFETY: the argument is the caller's own.
    unsafe { DESTROY_QUEUE.get()(queue) }
}

unsafe extern "C" fn destroy_signal(signal: usize) -> HsaStatus {
    if !gpu::is_own_work() {
        memory::signal_ends(signal as Handle);
    }
    // SAFETY: the argument is the caller's own.
    unsafe { DESTROY_SIGNAL.get()(signal) }
}

unsafe extern "C" fn reserve<const ORDER: usize>(queue: *const Queue, count: u64) -> u64 {
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { RESERVE[ORDER].get()(queue, count) };
    if gpu::is_own_work() || !checker::is_checking() && !spans::is_in_launch() {
        return forward();
    }
    guard::instead_of(forward, |forward| {
        // A kernel is the last thing that a thread reserves before it rings, unless it reserves
        // many places at once, as a graph does.
        let has_unannounced = RESERVED.try_with(|it| it.take().is_some()).unwrap_or(true);
        let site = checker::is_checking().then(kernels::site).flatten();
        let is_wanted = |site: &&Site| site.wants_a_watch && !has_unannounced && hears_of_ends();
        let alone = site.as_ref().filter(is_wanted).and_then(|site| {
            // SAFETY: the caller is using the queue.
            let alone = Alone::begin().filter(|alone| unsafe { alone.drain(&*queue) });
            alone.is_none().then(|| site.could_not_be_watched());
            alone
        });
        let _pass = (checker::is_checking() && alone.is_none()).then(queues::pass);
        let first = forward();
        let places = first..first + count;
        let _ = RESERVED.try_with(|it| {
            it.replace(Some(Reserved {
                queue,
                places,
                site,
                alone,
            }))
        });
        // SAFETY: as above.
        DOORBELL.set(unsafe { (*queue).doorbell });
        first
    })
}

unsafe extern "C" fn store<const ORDER: usize>(signal: Handle, value: u64) {
    // SAFETY: the arguments are the caller's own.
    let forward = || unsafe { STORE[ORDER].get()(signal, value) };
    if gpu::is_own_work() {
        return forward();
    } else if signal != DOORBELL.get() {
        memory::signal_ends(signal);
        return forward();
    }
    guard::instead_of(forward, |forward| match RESERVED.try_with(RefCell::take) {
        // SAFETY: the queue exists, since its doorbell is being rung, and this thread has written
        // the packets up to that place.
        Ok(Some(reserved)) => unsafe { announce(reserved, value.saturating_add(1), forward) },
        _ => forward(),
    });
}

/// # Safety
/// This thread has written the reserved packets before `end`, and `ring` hands them to the GPU.
unsafe fn announce(
    Reserved {
        queue,
        places,
        site,
        alone,
    }: Reserved,
    end: u64,
    ring: &dyn Fn(),
) {
    let end = end.clamp(places.start, places.end);
    // SAFETY: the caller's promise. The GPU changes only a packet's header, and the runtime has
    // sized and filled the arguments by the kernel's metadata, by which they are asked for.
    let (queue, dispatches) = unsafe {
        let decode = |packet: Packet| {
            let arguments = |size| {
                std::slice::from_raw_parts(packet.arguments.as_ptr().cast::<u8>(), size).into()
            };
            kernels::dispatched(site.as_ref(), packet.kernel, packet.geometry, arguments)
        };
        let packets = (places.start..end).map(|place| (*queue).packet(place).read());
        (
            &*queue,
            Vec::from_iter(
                packets
                    .filter(|it| !it.arguments.is_null())
                    .filter_map(decode),
            ),
        )
    };
    let alone = alone.filter(|_| end == places.end);
    let before = alone
        .as_ref()
        .and_then(|alone| Before::take(&dispatches, alone));
    {
        let _pass = (checker::is_checking() && alone.is_none()).then(queues::pass);
        if hears_of_ends() && !dispatches.is_empty() {
            // SAFETY: the queue's end is hooked.
            unsafe { queues::is_given(queue, dispatches.iter().flat_map(Dispatch::blocks)) };
        }
        ring();
    }
    let seen = alone.zip(before).and_then(|(alone, before)| {
        // SAFETY: as above, and every reserved place has been announced.
        let seen = unsafe { alone.drain(queue) }
            .then(|| before.compare())
            .flatten();
        site.as_ref()
            .filter(|_| seen.is_none())
            .map(Site::could_not_be_watched);
        seen
    });
    kernels::launched(dispatches, seen.as_ref());
    if end < places.end {
        let (places, alone) = (end..places.end, None);
        RESERVED.set(Some(Reserved {
            queue,
            places,
            site,
            alone,
        }));
    }
}
