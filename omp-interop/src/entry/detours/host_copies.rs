//! Graph copies between host pointers, which HIP before 5.5 accepts and then cannot launch.
//! There, each becomes a host node that does the copy. Zero-copy maps use such nodes too.

use super::Forward;
use super::host_nodes::{self, Params};
use crate::base::ids::{Address, Place};
use crate::hip::call::{Decoded, NodeEdit, Timing};
use crate::hip::transfer::{End, Transfer};
use crate::hip::{self, Status, Stream, ffi};
use crate::rocr;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

crate::hip_functions! {
    fn hipGraphAddHostNode(out: *mut Address, graph: Address, after: *const Address, count: usize, params: &Params);
    fn hipGraphExecHostNodeSetParams(executable: Address, node: Address, params: &Params);
    fn hipGraphHostNodeSetParams(node: Address, params: &Params);
    fn hipGraphNodeGetType(node: Address, out: *mut c_int);
    fn hipLaunchHostFunc(stream: Stream, function: unsafe extern "C" fn(*const Transfer), data: *const Transfer);
    fn hipStreamUpdateCaptureDependencies(stream: Stream, nodes: *mut Address, count: usize, flags: c_uint);
}

pub fn are_needed() -> bool {
    hip::version().is_some_and(hip::Version::lacks_graph_host_copies)
}

/// Whether this is a sound copy that HIP cannot do: both ends on the host, and one pageable.
fn is_beyond_hip(copy: &Transfer) -> bool {
    let Some(source) = copy.source_end().filter(|_| copy.is_sound()) else {
        return false;
    };
    let place = |end: End| rocr::running()?.topology.place_at(end.address);
    matches!(
        [copy.target, source].map(place),
        [None, None | Some(Place::Host)] | [Some(Place::Host), None]
    )
}

/// Adds a host node for `transfer` to the capture of `stream`, on HIP 6 or later.
///
/// # Safety
/// The program has asked for the transfer, and its ends are on the host.
pub unsafe fn capture_node(stream: Stream, transfer: Transfer) -> Status {
    const HOST_NODE_SINCE_6: c_int = 3;
    HOST_NODE.store(HOST_NODE_SINCE_6, Relaxed);
    let transfer = Arc::new(transfer);
    let Params { function, data } = Params::of(&transfer);
    let record = || {
        // SAFETY: HIP checks the stream, and the caller vouches for the transfer.
        unsafe { hipLaunchHostFunc(stream, function, data) }.ok()?;
        for node in stream.capture_ends()?.1 {
            host_nodes::hold(node, node, vec![transfer.clone()]);
        }
        Ok(())
    };
    record().into()
}

/// The type of a host node, learnt from the first, because HIP 5 renumbered the types.
static HOST_NODE: AtomicI32 = AtomicI32::new(i32::MIN);

/// # Safety
/// The arguments are those of a call that adds a node.
pub unsafe fn add_node(
    out: *mut Address,
    graph: Address,
    after: *const Address,
    count: usize,
    copy: Transfer,
) -> Status {
    let (copy, mut kind) = (Arc::new(copy), 0);
    // SAFETY: the caller vouches for the arguments, and a successful call has written `out`.
    let mut add = || unsafe {
        hipGraphAddHostNode(out, graph, after, count, &Params::of(&copy)).ok()?;
        host_nodes::hold(*out, *out, vec![copy.clone()]);
        hipGraphNodeGetType(*out, &raw mut kind).ok()
    };
    add().map(|()| HOST_NODE.store(kind, Relaxed)).into()
}

/// Makes a fill or copy on a HIP that [needs](are_needed) such nodes.
///
/// # Safety
/// `call` describes what `forward` does.
pub unsafe fn transfer(call: &Decoded<'_>, forward: Forward<'_>) -> Status {
    let on_host = || call.transfer.filter(is_beyond_hip);
    // SAFETY: the caller vouches for the arguments.
    unsafe {
        match call.timing {
            _ if call.shape == Some(hip::call::Shape::Fill) => forward(),
            Timing::InGraph(NodeEdit::Add(out, graph, after, count)) => {
                on_host().map_or_else(forward, |copy| add_node(out, graph, after, count, copy))
            }
            Timing::InGraph(NodeEdit::Set(executable, node)) => {
                set_node(executable, node, on_host, forward)
            }
            Timing::Async(stream) | Timing::Blocking(stream) => {
                capture(stream, call.transfer, forward)
            }
            _ => forward(),
        }
    }
}

/// Gives a host node the transfer of `on_host`, and leaves any other node to `forward`.
///
/// # Safety
/// The handles are those of a call that sets a node, and the CPU can use the ends of the transfer.
pub unsafe fn set_node(
    executable: Option<Address>,
    node: Address,
    on_host: impl FnOnce() -> Option<Transfer>,
    forward: Forward<'_>,
) -> Status {
    let mut kind = -1;
    // SAFETY: the caller vouches for the handles.
    unsafe {
        if node.is_null()
            || hipGraphNodeGetType(node, &raw mut kind) != Status::SUCCESS
            || kind != HOST_NODE.load(Relaxed)
        {
            return forward();
        }
        // HIP does not let a copy change its direction either.
        let Some(transfer) = on_host().map(Arc::new) else {
            return ffi::set_last_error(Status::INVALID_VALUE);
        };
        let params = Params::of(&transfer);
        let set = || match executable {
            None => hipGraphHostNodeSetParams(node, &params),
            Some(graph) => hipGraphExecHostNodeSetParams(graph, node, &params),
        };
        host_nodes::change(executable.unwrap_or(node), node, vec![transfer], &set)
    }
}

/// An `Async` copy, which becomes a node if `stream` is capturing.
///
/// # Safety
/// `copy` is one that the program has asked for.
unsafe fn capture(stream: Stream, copy: Option<Transfer>, forward: Forward<'_>) -> Status {
    const REPLACE: c_uint = 1;
    let Some(copy) = copy.filter(|copy| stream.is_capturing() && is_beyond_hip(copy)) else {
        return forward();
    };
    let mut node = Address::NULL;
    // SAFETY: `node` is a live local, the other handles are HIP's own, and the caller vouches for
    // the copy.
    let mut record = || unsafe {
        let (graph, after) = stream.capture_ends()?;
        add_node(&raw mut node, graph, after.as_ptr(), after.len(), copy).ok()?;
        hipStreamUpdateCaptureDependencies(stream, &raw mut node, 1, REPLACE).ok()
    };
    record().into()
}
