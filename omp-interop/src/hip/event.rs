//! Events of the shim's own.

use super::stream::{hipEventCreateWithFlags, hipEventRecord, wait_for_event};
use super::{HipScope, Status, Stream};
use crate::base::ids::{Address, HipDevice};
use std::ffi::c_uint;

/// An event that is never destroyed.
#[derive(Clone, Copy)]
pub struct Event(Address);

impl Event {
    /// It can be recorded only on the streams of this device.
    pub fn create(scope: &HipScope, device: HipDevice) -> Result<Self, Status> {
        const WITHOUT_TIMING: c_uint = 2;
        let mut event = Address::NULL;
        scope.set_device(device)?;
        // SAFETY: `event` is a live local, so HIP may write it.
        unsafe { hipEventCreateWithFlags(&raw mut event, WITHOUT_TIMING) }.ok()?;
        Ok(Self(event))
    }

    pub fn record(self, stream: Stream) -> Result<(), Status> {
        // SAFETY: the event exists, and HIP checks the stream.
        unsafe { hipEventRecord(self.0, stream) }.ok()
    }

    pub fn wait(self, _: &HipScope) -> Result<(), Status> {
        // SAFETY: the event exists.
        unsafe { wait_for_event(self.0) }.ok()
    }
}
