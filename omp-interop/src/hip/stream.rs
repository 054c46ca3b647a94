//! HIP's streams.

use super::{HipScope, Status, version};
use crate::base::ids::{Address, HipDevice};
use crate::loader;
use std::ffi::{c_int, c_uint};

crate::hip_functions! {
    fn hipEventCreateWithFlags(out: *mut Address, flags: c_uint);
    fn hipEventDestroy(event: Address);
    fn hipEventQuery(event: Address);
    fn hipEventRecord(event: Address, stream: Stream);
    fn hipEventSynchronize(event: Address);
    fn hipGetStreamDeviceId(stream: Stream);
    fn hipStreamGetFlags(stream: Stream, out: *mut c_uint);
    fn hipStreamCreate(out: *mut Stream);
    fn hipStreamCreateWithPriority(out: *mut Stream, flags: c_uint, priority: c_int);
    fn hipStreamGetCaptureInfo_v2(stream: Stream, state: *mut c_int, id: *mut u64, graph: *mut Address, after: *mut *const Address, count: *mut usize);
    fn hipStreamDestroy(stream: Stream);
    fn hipStreamIsCapturing(stream: Stream, out: *mut c_int);
    fn hipStreamQuery(stream: Stream);
    fn hipStreamSynchronize(stream: Stream);
}

/// A `hipStream_t` that exists: the program has just named it, or it is the shim's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Stream(Address);

impl Stream {
    pub const NULL: Self = Self(Address(0));
    pub const LEGACY: Self = Self(Address(1));
    pub const PER_THREAD: Self = Self(Address(2));

    /// # Safety
    /// `handle` is a stream, which is not destroyed while the result is in use.
    pub unsafe fn new(handle: Address) -> Self {
        Self(handle)
    }

    pub fn handle(self) -> Address {
        self.0
    }

    /// Makes a stream on the current device.
    pub fn create(_: &HipScope) -> Result<Self, Status> {
        let mut stream = Self::NULL;
        // SAFETY: `stream` is a live local, so HIP may write it.
        unsafe { hipStreamCreate(&raw mut stream) }.ok()?;
        Ok(stream)
    }

    /// Makes a non-blocking stream of the lowest priority: HIP shares hardware queues only within one.
    pub fn create_apart(scope: &HipScope, device: HipDevice) -> Result<Self, Status> {
        const NON_BLOCKING: c_uint = 1;
        const LOWEST: c_int = 1;
        let mut stream = Self::NULL;
        scope.set_device(device)?;
        // SAFETY: `stream` is a live local, so HIP may write it.
        unsafe { hipStreamCreateWithPriority(&raw mut stream, NON_BLOCKING, LOWEST) }.ok()?;
        Ok(stream)
    }

    /// # Safety
    /// No other thread is using the stream.
    pub unsafe fn destroy(self) -> Status {
        // SAFETY: the caller's promise.
        unsafe { hipStreamDestroy(self) }
    }

    /// The stream that this argument names in an `_spt` function.
    pub fn or_per_thread(self) -> Self {
        if self == Self::NULL || self == Self::LEGACY {
            Self::PER_THREAD
        } else {
            self
        }
    }

    /// Whether it stands for a stream of whichever device is current.
    pub fn is_implicit(self) -> bool {
        [Self::NULL, Self::LEGACY, Self::PER_THREAD].contains(&self)
    }

    /// Waits for the work that is queued on it. Every wait of the shim's comes here, because plain
    /// `hipStreamSynchronize` can return early on HIP 5.7, and can hang under `dlopen` on HIP 6.
    pub fn wait(self, scope: &HipScope) -> Result<(), Status> {
        // SAFETY: HIP checks the handle.
        let synchronize = || unsafe { hipStreamSynchronize(self) };
        match version() {
            Some(version) if version.waits_need_the_loader() && loader::is_locked() => {
                self.wait_by_event(scope)
            }
            // Only the plain wait makes HIP 5.7 let go of the memory that the work used. After the
            // event it takes no packet.
            Some(version) if version.stream_waits_can_end_early() => {
                self.wait_by_event(scope).inspect(|()| _ = synchronize())
            }
            _ => synchronize().ok(),
        }
    }

    fn wait_by_event(self, scope: &HipScope) -> Result<(), Status> {
        const WITHOUT_TIMING: c_uint = 2;
        let mut event = Address::NULL;
        // An event can be recorded only on a stream of the device that it was made on.
        scope.set_device(self.device(scope))?;
        // SAFETY: HIP checks the stream, and the event is this function's own.
        unsafe {
            hipEventCreateWithFlags(&raw mut event, WITHOUT_TIMING).ok()?;
            let recorded = hipEventRecord(event, self).ok();
            let waited = recorded.and_then(|()| wait_for_event(event).ok());
            hipEventDestroy(event);
            waited
        }
    }

    pub fn device(self, scope: &HipScope) -> HipDevice {
        match self.is_implicit() {
            true => scope.current_device(),
            // SAFETY: HIP checks the handle.
            false => HipDevice(unsafe { hipGetStreamDeviceId(self) }.0),
        }
    }

    /// The device of a created stream, and whether the stream is non-blocking.
    pub fn device_and_is_non_blocking(self) -> Option<(HipDevice, bool)> {
        let mut flags = 0;
        // SAFETY: HIP checks the handle, and `flags` is a live local.
        unsafe {
            hipStreamGetFlags(self, &raw mut flags).ok().ok()?;
            Some((HipDevice(hipGetStreamDeviceId(self).0), flags & 1 != 0))
        }
    }

    pub fn is_capturing(self) -> bool {
        // Asking about the null stream fails while another stream is capturing.
        self != Self::NULL && self != Self::LEGACY && self.capture_state() == Ok(true)
    }

    /// The graph that the stream is being captured into.
    pub fn captured_graph(self) -> Option<Address> {
        let ends = self.is_capturing().then(|| self.capture_ends())?;
        Some(ends.map_or(Address::NULL, |(graph, _)| graph))
    }

    /// That graph, and the nodes which the stream's next one will follow.
    pub fn capture_ends(self) -> Result<(Address, Vec<Address>), Status> {
        let (mut state, mut id, mut graph) = (0, 0, Address::NULL);
        let (mut after, mut count) = (std::ptr::null(), 0);
        // SAFETY: HIP checks the handle, each result is a live local, and the list has `count` nodes.
        unsafe {
            let (list, length) = (&raw mut after, &raw mut count);
            hipStreamGetCaptureInfo_v2(
                self,
                &raw mut state,
                &raw mut id,
                &raw mut graph,
                list,
                length,
            )
            .ok()?;
            Ok((graph, (0..count).map(|index| *after.add(index)).collect()))
        }
    }

    /// Whether a blocking stream of the current device is being captured.
    pub fn is_a_blocking_one_capturing() -> bool {
        Self::NULL.capture_state().is_err()
    }

    fn capture_state(self) -> Result<bool, Status> {
        let mut state = 0;
        // SAFETY: HIP checks the handle, and `state` is a live local.
        unsafe { hipStreamIsCapturing(self, &raw mut state) }.ok()?;
        Ok(state != 0)
    }

    /// Whether the stream is known to have no work left. One that is being captured is not asked,
    /// because the question would invalidate the capture.
    pub fn is_idle(self, _: &HipScope) -> bool {
        // SAFETY: HIP checks the handle.
        self.capture_state() == Ok(false) && unsafe { hipStreamQuery(self) } == Status::SUCCESS
    }
}

/// # Safety
/// The event exists.
unsafe fn wait_for_event(event: Address) -> Status {
    // SAFETY: the caller vouches for the event.
    unsafe {
        let mut status = hipEventSynchronize(event);
        // HIP 5.7 refuses every wait while another stream captures, even in relaxed mode.
        if status == Status::CAPTURE_UNSUPPORTED {
            status = Status::NOT_READY;
        }
        while status == Status::NOT_READY {
            std::thread::yield_now();
            status = hipEventQuery(event);
        }
        status
    }
}
