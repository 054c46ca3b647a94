//! The one stream of events through which tools follow the program. The core names no tool.

use crate::base::ids::{Address, OmpDevice, Place};
use crate::base::published::Published;
use crate::base::system::KeepErrno;
use crate::blocks::Block;
use crate::hip::call::Decoded;
use crate::hip::{Status, Stream};
use crate::loader::caller::Caller;
use crate::mpi;
use crate::openmp::{Construct, Routine};
use crate::rocr::code_objects::Frozen;
use crate::rocr::ffi::Handle;
use crate::rocr::table::StartingTables;
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Each is told on the thread where it happens, with no lock of the core's held.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    // These four are told even to a listener that does not follow everything.
    RocrHooked(&'a StartingTables),
    /// Somebody has taken memory from one of ROCr's pools.
    Allocated {
        base: Address,
        size: usize,
        place: Place,
        is_openmps: bool,
    },
    /// The shim cannot do its work, for this reason.
    Inactive(&'a str),
    ActiveAfterAll,

    /// ROCr is about to be asked for VRAM. The listener may want it in pages of its own, with
    /// unmapped ones on either side, and not as a piece of a larger allocation.
    Allocating {
        is_openmps: bool,
        stands_alone: &'a Cell<bool>,
    },
    /// Memory that is not OpenMP's is about to go back to ROCr.
    ForeignFreed(Address),
    /// An OpenMP runtime has a new block: from ROCr, from the parked ones, or a variable.
    BlockSeen(&'a Block),
    BlockAdopted(&'a Block),
    /// HIP cannot see the block's GPU.
    BlockHidden(&'a Block),
    /// An OpenMP runtime is giving the block up. Nobody else can have its address yet.
    BlockFreed(&'a Block),
    CodeLoaded(&'a Frozen, Caller),
    CodeUnloaded(Handle),

    /// `omp_target_alloc` or one of its kin has returned.
    RoutineAllocated {
        routine: Routine,
        address: Address,
        size: usize,
        device: Option<OmpDevice>,
    },
    /// Its freeing routine is about to be called, unless the listener refuses that.
    RoutineFrees {
        routine: Routine,
        address: Address,
        device: Option<OmpDevice>,
        is_refused: &'a Cell<bool>,
    },
    /// The program enters an OpenMP runtime, for a construct or a copy. [`Self::Left`] follows.
    Entering(&'a Construct<'a>),
    Left(&'a Construct<'a>),

    /// The program calls MPI. [`Self::MpiReturned`] follows, and tells whether it has succeeded.
    MpiCalling(&'a mpi::Call<'a>),
    MpiReturned(&'a mpi::Call<'a>, bool),

    /// HIP code has registered a variable under this host address.
    HipVariable {
        host: Address,
        size: usize,
        name: &'a CStr,
    },
    /// `hipFree` or one of its kin is about to be called.
    HipFrees {
        name: &'static str,
        address: Address,
    },
    /// The program makes this call. Its operands have yet to be adopted.
    Calling(&'static str, &'a Decoded<'a>),
    /// The call is about to reach HIP. [`Self::Returned`] follows.
    Forwarding(&'static str, &'a Decoded<'a>),
    /// If it `will_wait`, the shim completes this `Async` call before the program goes on.
    Returned {
        name: &'static str,
        call: &'a Decoded<'a>,
        status: Status,
        will_wait: bool,
    },
    /// The call returns to the program.
    Finished,
    /// The shim begins to wait for HIP's work, where HIP itself would not, or has ended that.
    Waiting(bool),
    /// The shim has waited for the stream on the program's behalf.
    StreamAwaited(Stream),

    /// The event of a `detach` clause will be fulfilled when the work now on the stream has ended.
    DetachQueued {
        event: Address,
        stream: Stream,
    },
    /// That moment has come. [`Self::DetachFulfilled`] follows on the same thread.
    DetachFulfilling {
        event: Address,
        is_llvms: bool,
    },
    DetachFulfilled,

    /// The process is ending, and every library has run its destructors.
    Exiting,
}

pub struct Listener {
    /// Asked once, when the settings can be read.
    pub follows_everything: fn() -> bool,
    pub hear: fn(Event<'_>),
}

static LISTENER: Published<Listener> = Published::new();
static IS_FOLLOWED: AtomicBool = AtomicBool::new(false);

/// This only stores a pointer, so it can be called while the library is being relocated.
#[inline]
pub fn subscribe(listener: &'static Listener) {
    LISTENER.set_to(listener);
}

pub(crate) fn start() {
    let is_followed = LISTENER.get().is_some_and(|it| (it.follows_everything)());
    IS_FOLLOWED.store(is_followed, Relaxed);
}

#[inline]
pub fn are_followed() -> bool {
    IS_FOLLOWED.load(Relaxed)
}

/// Costs one test of a flag unless the listener follows everything.
#[inline]
pub(crate) fn tell(event: Event<'_>) {
    if are_followed() {
        tell_always(event);
    }
}

/// Makes a wait of the shim's own.
pub(crate) fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    tell(Event::Waiting(true));
    let result = wait();
    tell(Event::Waiting(false));
    result
}

#[inline]
pub(crate) fn tell_always(event: Event<'_>) {
    if let Some(listener) = LISTENER.get() {
        let _errno = KeepErrno::new();
        (listener.hear)(event);
    }
}
