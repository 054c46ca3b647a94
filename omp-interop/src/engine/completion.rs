//! The wait that makes a fill or copy on OpenMP's memory complete when its call returns.

use super::{devices, idle};
use crate::base::ids::{Address, HipDevice, Place};
use crate::blocks::REGISTRY;
use crate::hip::operand::{Operand, Role};
use crate::hip::{self, HipScope, MemoryType, Status, Stream, ffi};

/// The operands of one call.
#[derive(Default)]
pub struct Touched {
    pub operands: usize,
    pub adopted: usize,
    /// The two ends of a copy.
    ends: [Option<Operand>; 2],
}

impl Touched {
    pub fn add(&mut self, operand: Operand, is_adopted: bool) {
        if let Some(end) = self.ends.get_mut(self.operands) {
            *end = Some(operand);
        }
        self.operands += 1;
        self.adopted += usize::from(is_adopted);
    }
}

/// Waits for the work that a call has just queued, unless HIP has, and gives the call's result.
pub fn wait(stream: Stream, touched: &Touched, is_blocking: bool) -> Status {
    let waited = HipScope::begin().and_then(|mut scope| {
        if is_blocking
            && (has_host_end(touched) || is_offset_fill(touched) && stream.is_idle(&scope))
        {
            return Ok(());
        }
        wait_everywhere(&scope, stream, touched).inspect_err(|&error| scope.fail_with(error))
    });
    // HIP 7 keeps the last call's result beside the last error, for `hipExtGetLastError`.
    if waited.is_ok() && hip::version().is_some_and(|version| !version.success_clears_last_error())
    {
        ffi::set_last_error(Status::SUCCESS);
    }
    waited.into()
}

/// HIP completes a blocking copy itself if one end is on the host. It decides that by the kind of
/// copy in some calls and by the pointer in others, so both must say so.
fn has_host_end(touched: &Touched) -> bool {
    let is_on_host = |end: &Operand| match REGISTRY.find(end.address) {
        Some(block) => block.place == Place::Host,
        None => device_holding(end.address).is_none(),
    };
    touched.operands == 2
        && (touched.ends.iter().flatten()).any(|end| end.role == Role::Any && is_on_host(end))
}

/// HIP completes such a fill itself, unless the program has set `SYNC_MEMOPS` on the block. A query
/// then takes no packet, where an event would.
fn is_offset_fill(touched: &Touched) -> bool {
    let is_inside = |end: Operand| {
        REGISTRY
            .find(end.address)
            .is_some_and(|block| block.base != end.address)
    };
    touched.operands == 1 && touched.ends[0].is_some_and(is_inside)
}

fn wait_everywhere(scope: &HipScope, stream: Stream, touched: &Touched) -> Result<(), Status> {
    // A captured call has queued nothing.
    if stream.is_capturing() {
        return Ok(());
    }
    let _waiting = idle::enter(stream);
    stream.wait(scope)?;
    if touched.operands < 2 {
        return Ok(());
    }
    // HIP moves a copy on another GPU's memory to that GPU's null stream.
    let ends = touched
        .ends
        .map(|end| end.map_or(Address::NULL, |end| end.address));
    let places = ends.map(|end| REGISTRY.find(end).map(|block| block.place));
    for (end, place) in ends.into_iter().zip(places) {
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
