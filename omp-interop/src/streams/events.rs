//! Fulfilling the event of a detached task when a stream reaches a point.

use super::{Refusal, visit};
use crate::diag::{guarded, say_once};
use crate::hip::{Status, Stream};
use crate::ids::Address;
use crate::loader::{GOMP, Real, Search};
use std::ffi::c_uint;

/// LLVM's host runtime. The dot keeps libomptarget and libomphip from matching.
pub const LIBOMP: &str = "libomp.";

type Fulfil = unsafe extern "C" fn(Address);
type Callback = unsafe extern "C" fn(Stream, Status, *mut Event);

crate::hip_functions! {
    // HIP 5.2 has no `hipLaunchHostFunc`, and that would not tell of a failed stream.
    fn hipStreamAddCallback(stream: Stream, callback: Callback, event: *mut Event, flags: c_uint);
}

/// An `omp_event_handle_t` that has yet to be fulfilled, with its runtime's routine.
#[derive(Clone, Copy)]
pub struct Event {
    handle: Address,
    fulfil: Fulfil,
}

impl Event {
    /// `None` if no OpenMP runtime is loaded.
    ///
    /// # Safety
    /// `handle` is the event of a task that has not completed.
    pub unsafe fn new(handle: Address) -> Option<Self> {
        static LLVM: Real = Real::new(c"omp_fulfill_event", Search::In(LIBOMP));
        static GCC: Real = Real::new(c"omp_fulfill_event", Search::In(GOMP));
        static ANY: Real = Real::new(c"omp_fulfill_event", Search::First);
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
        Some(Self { handle, fulfil })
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
        let _visit = visit()?;
        let event = Box::into_raw(Box::new(self));
        // SAFETY: the caller's promise; the box goes to the callback, unless HIP refuses it.
        unsafe {
            let status = hipStreamAddCallback(stream, on_reached, event, 0);
            Refusal::check("hipStreamAddCallback", status)
                .inspect_err(|_| drop(Box::from_raw(event)))
        }
    }
}

/// Runs on HIP's callback thread, where no HIP call may be made.
unsafe extern "C" fn on_reached(_: Stream, status: Status, event: *mut Event) {
    guarded(|| {
        if status != Status::SUCCESS {
            say_once!(
                "work on a HIP stream failed with {status}. The OpenMP tasks that wait for it \
                 will run, and may read wrong data."
            );
        }
        // SAFETY: this is the box from `fulfil_after`, and HIP calls back once.
        unsafe { Box::from_raw(event).fulfil() };
    });
}
