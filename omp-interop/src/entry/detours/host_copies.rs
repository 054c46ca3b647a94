//! Graph copies between host pointers, which HIP before 5.5 accepts and then cannot launch.
//! There, each becomes a host node that does the copy.

use super::Forward;
use crate::base::fork_local::{Table, table};
use crate::base::ids::Address;
use crate::blocks::REGISTRY;
use crate::hip::params::{Copy3D, End3D, Triple};
use crate::hip::{self, HipScope, MemoryType, Status, Stream, ffi};
use std::ffi::{c_int, c_uint};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

#[repr(C)]
struct HostNode {
    function: extern "C" fn(&HostCopy),
    data: &'static HostCopy,
}

crate::hip_functions! {
    fn hipGraphAddHostNode(out: *mut Address, graph: Address, after: *const Address, count: usize, params: &HostNode);
    fn hipGraphExecHostNodeSetParams(executable: Address, node: Address, params: &HostNode);
    fn hipGraphHostNodeSetParams(node: Address, params: &HostNode);
    fn hipGraphNodeGetType(node: Address, out: *mut c_int);
    fn hipStreamGetCaptureInfo_v2(stream: Stream, state: *mut c_int, id: *mut u64, graph: *mut Address, after: *mut *const Address, count: *mut usize);
    fn hipStreamUpdateCaptureDependencies(stream: Stream, nodes: *mut Address, count: usize, flags: c_uint);
}

pub fn are_needed() -> bool {
    hip::version().is_some_and(hip::Version::lacks_graph_host_copies)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct End {
    address: Address,
    row_pitch: usize,
    slice_pitch: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HostCopy {
    target: End,
    source: End,
    size: Triple,
}

impl HostCopy {
    pub fn linear(target: Address, source: Address, bytes: usize) -> Option<Self> {
        Self::rows((target, bytes), (source, bytes), bytes, 1)
    }

    /// Each end is an address and a pitch.
    pub fn rows(
        target: (Address, usize),
        source: (Address, usize),
        width: usize,
        height: usize,
    ) -> Option<Self> {
        let end = |(address, row_pitch)| End {
            address,
            row_pitch,
            slice_pitch: 0,
        };
        let size = Triple {
            x: width,
            y: height,
            z: 1,
        };
        Some(Self {
            target: end(target),
            source: end(source),
            size,
        })
    }

    /// # Safety
    /// `params` is null or valid.
    pub unsafe fn boxed(params: *const Copy3D) -> Option<Self> {
        // SAFETY: the caller vouches for it.
        let params = unsafe { params.as_ref() }?;
        let end = |end: &End3D| {
            end.array.is_null().then(|| End {
                address: end.memory.address.plus(end.memory.offset_of(end.at)),
                row_pitch: end.memory.pitch,
                slice_pitch: end.memory.pitch.saturating_mul(end.memory.height),
            })
        };
        Some(Self {
            target: end(&params.target)?,
            source: end(&params.source)?,
            size: params.size,
        })
    }

    /// Whether this is a sound copy that HIP cannot do: both ends on the host, and one pageable.
    fn is_beyond_hip(&self) -> bool {
        let ends = [self.target, self.source];
        let is_sound = ends
            .iter()
            .all(|end| !end.address.is_null() && end.row_pitch >= self.size.x);
        let types = || HipScope::begin().map(|_scope| ends.map(|end| memory_type(end.address)));
        use MemoryType::{Host, Unregistered};
        is_sound
            && matches!(
                types(),
                Ok([Unregistered, Unregistered | Host] | [Host, Unregistered])
            )
    }

    /// HIP cannot tell when the last graph that uses a node is gone, so the description is kept
    /// for good; once only, so that building the same graph again takes no more memory.
    fn node(self) -> HostNode {
        static KEPT: Table<HostCopy, &'static HostCopy> = table();
        let data = *KEPT
            .entry(self)
            .or_insert_with(|| Box::leak(Box::new(self)));
        HostNode {
            function: Self::run,
            data,
        }
    }

    extern "C" fn run(&self) {
        for (slice, row) in (0..self.size.z).flat_map(|z| (0..self.size.y).map(move |y| (z, y))) {
            let start = |end: End| {
                end.address
                    .plus(slice.wrapping_mul(end.slice_pitch))
                    .plus(row.wrapping_mul(end.row_pitch))
            };
            // SAFETY: the program asked for this copy, of memory that is the host's.
            unsafe {
                libc::memmove(
                    start(self.target).as_ptr(),
                    start(self.source).as_ptr(),
                    self.size.x,
                )
            };
        }
    }
}

fn memory_type(address: Address) -> MemoryType {
    match ffi::attributes(address).zip(hip::version()) {
        Some((attributes, version)) => version.memory_type(attributes.memory_type),
        // OpenMP's memory is unknown to HIP too when it could not be adopted.
        _ if REGISTRY.mark(address).is_some() => MemoryType::Device,
        _ => MemoryType::Unregistered,
    }
}

/// The type of a host node, learnt from the first, because HIP 5 renumbered the types.
static HOST_NODE: AtomicI32 = AtomicI32::new(i32::MIN);

/// # Safety
/// As for [`add`].
unsafe fn add_node(
    out: *mut Address,
    graph: Address,
    after: *const Address,
    count: usize,
    copy: HostCopy,
) -> Status {
    let mut kind = 0;
    // SAFETY: the caller vouches for the arguments, and a successful call has written `out`.
    let mut add = || unsafe {
        hipGraphAddHostNode(out, graph, after, count, &copy.node()).ok()?;
        hipGraphNodeGetType(*out, &raw mut kind).ok()
    };
    add().map(|()| HOST_NODE.store(kind, Relaxed)).into()
}

/// # Safety
/// The arguments are those of a call that adds a node.
pub unsafe fn add(
    out: *mut Address,
    graph: Address,
    after: *const Address,
    count: usize,
    copy: Option<HostCopy>,
    forward: Forward<'_>,
) -> Status {
    match copy.filter(HostCopy::is_beyond_hip) {
        // SAFETY: the caller vouches for the arguments.
        Some(copy) => unsafe { add_node(out, graph, after, count, copy) },
        None => forward(),
    }
}

/// Sets the copy of `node`, in its graph or in an `executable` one.
///
/// # Safety
/// The handles are those of a call that does so.
pub unsafe fn set(
    executable: Option<Address>,
    node: Address,
    copy: Option<HostCopy>,
    forward: Forward<'_>,
) -> Status {
    let mut kind = -1;
    // SAFETY: the caller vouches for the handles.
    unsafe {
        if node.is_null() || hipGraphNodeGetType(node, &raw mut kind) != Status::SUCCESS {
            return forward();
        }
        match (
            kind == HOST_NODE.load(Relaxed),
            copy.filter(HostCopy::is_beyond_hip),
            executable,
        ) {
            (false, ..) => forward(),
            (true, Some(copy), None) => hipGraphHostNodeSetParams(node, &copy.node()),
            (true, Some(copy), Some(graph)) => {
                hipGraphExecHostNodeSetParams(graph, node, &copy.node())
            }
            // HIP does not let a copy change its direction either.
            (true, None, _) => ffi::set_last_error(Status::INVALID_VALUE),
        }
    }
}

/// An `Async` copy, which becomes a node if `stream` is capturing.
///
/// # Safety
/// `copy` is one that the program has asked for.
pub unsafe fn capture(stream: Stream, copy: Option<HostCopy>, forward: Forward<'_>) -> Status {
    const REPLACE: c_uint = 1;
    let Some(copy) = copy.filter(|copy| stream.is_capturing() && copy.is_beyond_hip()) else {
        return forward();
    };
    let (mut state, mut id, mut graph, mut node) = (0, 0, Address::NULL, Address::NULL);
    let (mut after, mut count) = (std::ptr::null(), 0);
    // SAFETY: each result is a live local, the list of nodes is HIP's own, and the caller vouches
    // for the copy.
    let mut record = || unsafe {
        hipStreamGetCaptureInfo_v2(
            stream,
            &raw mut state,
            &raw mut id,
            &raw mut graph,
            &raw mut after,
            &raw mut count,
        )
        .ok()?;
        add_node(&raw mut node, graph, after, count, copy).ok()?;
        hipStreamUpdateCaptureDependencies(stream, &raw mut node, 1, REPLACE).ok()
    };
    record().into()
}
