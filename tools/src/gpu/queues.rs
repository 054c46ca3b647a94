//! ROCr's queues: which blocks their kernels may be writing, and how one kernel gets to run alone.

use super::rocr;
use super::signal::{Signal, wait_for};
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::ids::Address;
use omp_interop::rocr::ffi::Handle;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering::Release};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// Past this many, a queue may be writing any block.
const MOST_BLOCKS: usize = 1024;

/// The start of an `hsa_queue_t`.
#[repr(C)]
pub struct Queue {
    kind: u32,
    features: u32,
    packets: *mut Packet,
    pub doorbell: Handle,
    size: u32,
}

/// An `hsa_kernel_dispatch_packet_t`. No other packet has a kernel's address in the same place.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Packet {
    header: u32,
    /// The sizes of a group and of the grid.
    pub geometry: [u32; 5],
    segments: [u32; 2],
    pub kernel: Address,
    pub arguments: Address,
    reserved: u64,
    signal: Handle,
}

impl Queue {
    pub fn packet(&self, place: u64) -> *mut Packet {
        self.packets
            .wrapping_add((place % u64::from(self.size)) as usize)
    }
}

#[derive(Default)]
struct Use {
    /// The blocks that its kernels have been given since it was last seen to be idle.
    blocks: BTreeSet<usize>,
    /// The signal of a barrier that did not pass in time.
    stuck: Option<Signal>,
}

/// By the queue's address.
static QUEUES: ForkLocal<Mutex<BTreeMap<usize, Use>>> = ForkLocal::new(Mutex::default);
static GATE: ForkLocal<RwLock<()>> = ForkLocal::new(RwLock::default);

pub(super) fn forget() {
    lock(&QUEUES).clear();
}

/// To be held while work is handed to a GPU, and while memory is given up.
pub fn pass() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// The queue exists until [`destroyed`] is called for it.
pub unsafe fn is_given(queue: &Queue, blocks: impl Iterator<Item = usize>) {
    let mut queues = lock(&QUEUES);
    let known = &mut queues.entry(Address::of(queue).0).or_default().blocks;
    known.extend(blocks.take(MOST_BLOCKS - known.len()));
}

/// The queue is about to be destroyed.
pub fn destroyed(queue: Address) {
    let _pass = pass();
    lock(&QUEUES).remove(&queue.0);
}

/// While it lasts, no other thread hands work to a GPU or frees memory.
pub struct Alone {
    _gate: RwLockWriteGuard<'static, ()>,
}

impl Alone {
    pub fn begin() -> Option<Self> {
        wait_for(|| GATE.try_write().ok()).map(|_gate| Self { _gate })
    }

    /// Waits for the work on each queue that may be writing one of these blocks.
    pub fn settle(&self, blocks: &BTreeSet<usize>) -> bool {
        let is_concerned =
            |its: &Use| its.blocks.len() == MOST_BLOCKS || !its.blocks.is_disjoint(blocks);
        let concerned: Vec<_> = (lock(&QUEUES).iter())
            .filter_map(|(&at, its)| is_concerned(its).then_some(at))
            .collect();
        // SAFETY: each is in the table, and none can be destroyed while the gate is closed.
        concerned
            .into_iter()
            .all(|at| unsafe { self.drain(&*Address(at).as_ptr().cast()) })
    }

    /// Waits for the work on `queue`, by a barrier behind it. Tells whether that has ended.
    ///
    /// # Safety
    /// As for [`is_given`]. This thread has announced every place that it has reserved there.
    pub unsafe fn drain(&self, queue: &Queue) -> bool {
        let key = Address::of(queue).0;
        let earlier = lock(&QUEUES).entry(key).or_default().stuck.take();
        let stuck = match earlier.and_then(|signal| signal.finish(false)) {
            // SAFETY: the caller's promise.
            None => match unsafe { push_barrier(queue) } {
                Some(signal) => signal.finish(true),
                None => return false,
            },
            stuck => stuck,
        };
        let mut queues = lock(&QUEUES);
        let its = queues.entry(key).or_default();
        its.stuck = stuck;
        its.blocks.retain(|_| its.stuck.is_some());
        its.stuck.is_none()
    }
}

/// # Safety
/// As for [`Alone::drain`].
unsafe fn push_barrier(queue: &Queue) -> Option<Signal> {
    /// A barrier that follows every earlier packet, and acquires and releases for the whole system.
    const HEADER: u32 = 3 | 1 << 8 | 2 << 9 | 2 << 11;
    // SAFETY: these are the functions' types. The place is this thread's own, and the GPU has left
    // it. A packet is valid from the moment at which its header is stored.
    unsafe {
        let read = rocr!(hsa_queue_load_read_index_scacquire(&raw const *queue) -> u64)?;
        let written = rocr!(hsa_queue_load_write_index_scacquire(&raw const *queue) -> u64)?;
        (written - read + 1 < u64::from(queue.size)).then_some(())?;
        let signal = Signal::new()?;
        let place = rocr!(hsa_queue_add_write_index_scacq_screl(&raw const *queue, 1_u64) -> u64)?;
        let packet = queue.packet(place);
        let header = AtomicU32::from_ptr(&raw mut (*packet).header);
        packet.write(Packet {
            header: *header.as_ptr(),
            signal: signal.handle(),
            ..Packet::default()
        });
        header.store(HEADER, Release);
        rocr!(hsa_signal_store_screlease(queue.doorbell, place) -> ())?;
        Some(signal)
    }
}
