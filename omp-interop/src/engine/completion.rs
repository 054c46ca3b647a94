//! The wait that makes a fill or copy on OpenMP's memory complete when its call returns.

use super::devices;
use crate::base::ids::{Address, HipDevice, Place};
use crate::blocks::REGISTRY;
use crate::hip::{self, HipScope, MemoryType, Status, Stream, ffi};

/// The operands of one call.
#[derive(Default)]
pub struct Touched {
    pub operands: usize,
    pub adopted: usize,
    /// The two ends of a copy.
    ends: [Address; 2],
}

impl Touched {
    pub fn add(&mut self, address: Address, is_adopted: bool) {
        if let Some(end) = self.ends.get_mut(self.operands) {
            *end = address;
        }
        self.operands += 1;
        self.adopted += usize::from(is_adopted);
    }
}

/// Waits for the work that a call has just queued, and gives the call's result.
pub fn wait(stream: Stream, touched: &Touched) -> Status {
    let waited = HipScope::begin().and_then(|mut scope| {
        wait_everywhere(&scope, stream, touched).inspect_err(|&error| scope.fail_with(error))
    });
    // HIP 7 keeps the last call's result beside the last error, for `hipExtGetLastError`.
    if waited.is_ok() && hip::version().is_some_and(|version| !version.success_clears_last_error())
    {
        ffi::set_last_error(Status::SUCCESS);
    }
    waited.into()
}

fn wait_everywhere(scope: &HipScope, stream: Stream, touched: &Touched) -> Result<(), Status> {
    // A captured call has queued nothing.
    if stream.is_capturing() {
        return Ok(());
    }
    stream.wait(scope)?;
    if touched.operands < 2 {
        return Ok(());
    }
    // HIP moves a copy on another GPU's memory to that GPU's null stream.
    let places = (touched.ends).map(|end| REGISTRY.find(end).map(|block| block.place));
    for (end, place) in touched.ends.into_iter().zip(places) {
        let device = match place {
            Some(Place::Gpu(gpu)) => devices::known(gpu),
            None if places.contains(&Some(Place::Host)) => device_holding(end),
            _ => None,
        };
        if let Some(device) = device.filter(|&device| device != scope.saved_device()) {
            scope.set_device(device)?;
            Stream::NULL.wait(scope)?;
        }
    }
    Ok(())
}

/// For memory that is not OpenMP's.
fn device_holding(address: Address) -> Option<HipDevice> {
    let attributes = ffi::attributes(address)?;
    let is_vram = hip::version()?.memory_type(attributes.memory_type) == MemoryType::Device;
    is_vram.then_some(attributes.device)
}
