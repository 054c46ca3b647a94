//! Fulfilling the event of a detached task when a stream reaches a point.

use super::{Refusal, scope};
use crate::base::ids::{Address, Runtime};
use crate::base::messages::say_once;
use crate::base::process::{self, ExitStep};
use crate::entry::guard;
use crate::events::{self, Event};
use crate::hip::{Status, Stream};
use crate::loader::{LazySymbol, Search, caller};
use std::ffi::c_uint;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// LLVM's host runtime.
pub const LIBOMP: &str = Runtime::LLVM.description().host_library;
const GOMP: &str = Runtime::GCC.description().host_library;

type Fulfil = unsafe extern "C" fn(Address);
type Callback = unsafe extern "C" fn(Stream, Status, *mut Awaited);

crate::hip_functions! {
    // HIP 5.2 has no `hipLaunchHostFunc`, and that would not tell of a failed stream.
    fn hipStreamAddCallback(stream: Stream, callback: Callback, awaited: *mut Awaited, flags: c_uint);
}

/// An `omp_event_handle_t` that has yet to be fulfilled, with its runtime's routine.
#[derive(Clone, Copy)]
pub struct Detach {
    handle: Address,
    fulfil: Fulfil,
    is_llvms: bool,
}

impl Detach {
    /// `None` if no OpenMP runtime is loaded.
    ///
    /// # Safety
    /// `handle` is the event of a task that has not completed.
    pub unsafe fn new(handle: Address) -> Option<Self> {
        static LLVM: LazySymbol = LazySymbol::new(c"omp_fulfill_event", Search::In(LIBOMP));
        static GCC: LazySymbol = LazySymbol::new(c"omp_fulfill_event", Search::In(GOMP));
        static ANY: LazySymbol = LazySymbol::new(c"omp_fulfill_event", Search::First);
        let routine = if LLVM.address().is_none() || GCC.address().is_none() {
            &ANY
        } else {
            // With both runtimes loaded the event tells whose it is. LLVM's starts with the
            // 32-bit tag 1, and GCC's with a pointer to a task, which is never odd.
            // SAFETY: either runtime's handle points to a live structure of at least 8 bytes.
            let start = unsafe { handle.as_ptr().cast::<u32>().read_volatile() };
            if start == 1 { &LLVM } else { &GCC }
        };
        // SAFETY: this is the routine's type.
        let fulfil = unsafe { routine.get::<Fulfil>() }?;
        let is_llvms = GCC.address().is_none() || std::ptr::eq(routine, &LLVM);
        Some(Self {
            handle,
            fulfil,
            is_llvms,
        })
    }

    /// # Safety
    /// The event is fulfilled once.
    pub unsafe fn fulfil(self) {
        // SAFETY: the caller's promise. Both runtimes allow this on a thread that is not theirs.
        unsafe { (self.fulfil)(self.handle) };
    }

    /// Returns at once. After a failure the event is still the caller's.
    ///
    /// # Safety
    /// `stream` has not been destroyed, and nothing else fulfils the event.
    pub unsafe fn fulfil_after(self, stream: Stream) -> Result<(), Refusal> {
        let _scope = scope()?;
        let awaited = Box::into_raw(Box::new(Awaited::new(self, stream)));
        // SAFETY: the caller's promise; the box goes to the callback, unless HIP refuses it.
        unsafe {
            let status = hipStreamAddCallback(stream, on_reached, awaited, 0);
            Refusal::check("hipStreamAddCallback", status)
                .inspect_err(|_| drop(Box::from_raw(awaited)))
        }
    }
}

/// An event for which HIP has yet to call back.
struct Awaited(Detach);

static AWAITED: AtomicUsize = AtomicUsize::new(0);

impl Awaited {
    fn new(event: Detach, stream: Stream) -> Self {
        process::at_exit(ExitStep::AwaitStreamCallbacks, wait_for_callbacks);
        AWAITED.fetch_add(1, Ordering::Relaxed);
        events::tell(Event::DetachQueued {
            event: event.handle,
            stream,
        });
        Self(event)
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        AWAITED.fetch_sub(1, Ordering::Release);
    }
}

/// libomp waits for detached tasks at the very end of the process. From 6.4, HIP has by then
/// dropped its callbacks, and that wait would never end.
fn wait_for_callbacks() {
    let is_pending = || AWAITED.load(Ordering::Acquire) > 0;
    guard::own_work(|| {
        if is_pending() && !caller::may_be_callback_thread() {
            while is_pending() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    });
}

/// Runs on HIP's callback thread, where no HIP call may be made.
unsafe extern "C" fn on_reached(_: Stream, status: Status, awaited: *mut Awaited) {
    guard::caught(|| {
        if status != Status::SUCCESS {
            say_once!(
                "work on a HIP stream failed with {status}. The OpenMP tasks that wait for it \
                 will run, and may read wrong data."
            );
        }
        // SAFETY: this is the box from `fulfil_after`, and HIP calls back once.
        let Awaited(event) = &*unsafe { Box::from_raw(awaited) };
        events::tell(Event::DetachFulfilling {
            event: event.handle,
            is_llvms: event.is_llvms,
        });
        // SAFETY: nothing else fulfils the event.
        unsafe { event.fulfil() };
        events::tell(Event::DetachFulfilled);
    });
}
