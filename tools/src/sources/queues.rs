//! ROCr's hooks that show kernels.
//!
//! Every runtime launches a kernel in three steps on the launching thread: it reserves a place in a
//! queue, writes a packet there, and stores the place's number to the queue's doorbell.

use crate::checker::kernels;
use omp_interop::base::ids::Address;
use omp_interop::entry::guard;
use omp_interop::loader::caller::Caller;
use omp_interop::rocr::ffi::Handle;
use omp_interop::rocr::table::{NextHook, Position::Core};
use omp_interop::rocr::{self, code_objects, code_objects::Frozen};
use std::cell::Cell;
use std::ffi::c_void;

/// The start of an `hsa_queue_t`.
#[repr(C)]
struct Queue {
    kind: u32,
    features: u32,
    packets: *const Packet,
    doorbell: Handle,
    size: u32,
}

/// An `hsa_kernel_dispatch_packet_t`. No other packet has a kernel's address in the same place.
#[repr(C)]
struct Packet {
    geometry: [u64; 4],
    kernel: Address,
    arguments: *const u8,
    rest: [u64; 2],
}

/// Places that this thread has reserved and has not announced to the GPU.
#[derive(Clone, Copy)]
struct Reserved {
    queue: *const Queue,
    doorbell: Handle,
    first: u64,
    end: u64,
}

thread_local! {
    static RESERVED: Cell<Option<Reserved>> = const { Cell::new(None) };
}

type Reserve = unsafe extern "C" fn(*const Queue, u64) -> u64;
type Store = unsafe extern "C" fn(Handle, u64);

/// One for each memory order.
static RESERVE: [NextHook<Reserve>; 4] = [const { NextHook::new() }; 4];
static STORE: [NextHook<Store>; 2] = [const { NextHook::new() }; 2];

/// # Safety
/// `tables` are those of a ROCr that is starting, and that the core has hooked.
pub unsafe fn hook(tables: *mut c_void) {
    let reserves: [(_, Reserve); 4] = [
        (c"hsa_queue_add_write_index_scacq_screl", reserve::<0>),
        (c"hsa_queue_add_write_index_scacquire", reserve::<1>),
        (c"hsa_queue_add_write_index_relaxed", reserve::<2>),
        (c"hsa_queue_add_write_index_screlease", reserve::<3>),
    ];
    // SAFETY: the caller's promise. Each hook has its function's type, and forwards every call.
    unsafe {
        for (order, (name, hook)) in reserves.into_iter().enumerate() {
            RESERVE[order].replace(tables, Core(22 + order), name, hook);
        }
        STORE[0].replace(tables, Core(42), c"hsa_signal_store_relaxed", store::<0>);
        STORE[1].replace(tables, Core(43), c"hsa_signal_store_screlease", store::<1>);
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

unsafe extern "C" fn reserve<const ORDER: usize>(queue: *const Queue, count: u64) -> u64 {
    // SAFETY: the arguments are the caller's own, so the queue exists.
    let (first, doorbell) = unsafe { (RESERVE[ORDER].get()(queue, count), (*queue).doorbell) };
    // A kernel is the last thing that a thread reserves before it rings, unless it reserves many
    // places at once, as a graph does.
    let end = first + count;
    RESERVED.set(Some(Reserved {
        queue,
        doorbell,
        first,
        end,
    }));
    first
}

unsafe extern "C" fn store<const ORDER: usize>(signal: Handle, value: u64) {
    if let Some(reserved) = RESERVED
        .get()
        .filter(|reserved| reserved.doorbell == signal)
    {
        let end = reserved
            .end
            .min(value.saturating_add(1))
            .max(reserved.first);
        RESERVED.set((end < reserved.end).then_some(Reserved {
            first: end,
            ..reserved
        }));
        for place in reserved.first..end {
            // SAFETY: the queue exists, since its doorbell is being rung, and this thread has
            // written the packet at this place.
            guard::own_work(|| unsafe { announce(&*reserved.queue, place) });
        }
    }
    // SAFETY: the arguments are the caller's own.
    unsafe { STORE[ORDER].get()(signal, value) }
}

/// # Safety
/// This thread has written the packet at this place, and has not yet rung for it.
unsafe fn announce(queue: &Queue, place: u64) {
    let index = (place % u64::from(queue.size)) as usize;
    // SAFETY: the index is inside the ring. The GPU changes only a packet's header.
    let (kernel, arguments) = unsafe {
        let packet = queue.packets.add(index);
        ((*packet).kernel, (*packet).arguments)
    };
    if !arguments.is_null() {
        // SAFETY: the checker asks only for offsets that the kernel's metadata declares, which is
        // what the runtime has sized and filled the buffer by.
        kernels::dispatched(kernel, &|offset| unsafe {
            arguments.add(offset).cast::<usize>().read_unaligned()
        });
    }
}
