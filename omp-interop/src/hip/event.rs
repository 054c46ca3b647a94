//! Events of the shim's own, and what it asks about a graph.

use super::stream::{hipEventCreateWithFlags, hipEventRecord, wait_for_event};
use super::{HipScope, Status, Stream, version};
use crate::base::ids::{Address, HipDevice};
use std::ffi::{c_int, c_uint};

crate::hip_functions! {
    fn hipGraphGetNodes(graph: Address, nodes: *mut Address, count: *mut usize);
    fn hipGraphNodeGetType(node: Address, out: *mut c_int);
}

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

/// Whether a graph has only kernels, copies, fills, allocations, frees and empty nodes.
pub fn has_only_work_nodes(graph: Address) -> bool {
    let mut count = 0;
    // SAFETY: HIP looks the graph up in its list, gives nodes that exist, and writes no more of
    // them than `count` says.
    unsafe {
        hipGraphGetNodes(graph, std::ptr::null_mut(), &raw mut count);
        let mut nodes = vec![Address::NULL; count];
        if count > 0 {
            hipGraphGetNodes(graph, nodes.as_mut_ptr(), &raw mut count);
        }
        nodes.into_iter().all(|node| {
            let mut kind = -1;
            hipGraphNodeGetType(node, &raw mut kind);
            version().is_some_and(|version| version.is_work_node(kind))
        })
    }
}
