//! HIP's parameter structures, and the pointers inside them.

mod moves;

pub use moves::{Moves, driver_copy, driver_fill};

use super::operand::{Operand, any, device, from, rows, target_and_source, to};
use super::{CopyKind, MemoryType, Version};
use crate::base::footprint::{Footprint, Repeat};
use crate::base::ids::{Address, HipDevice};
use std::ffi::{c_int, c_uint};

/// A structure that names memory.
pub trait Params {
    fn operands(&self) -> impl Iterator<Item = Operand>;
}

/// An element of a list of pointers that are only asked about.
impl Params for Address {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        [super::operand::query(*self)].into_iter()
    }
}

/// The operands of an array of structures. A null pointer has none, and is left for HIP to refuse.
///
/// # Safety
/// `first` is null, or points at `count` structures that outlive the iterator.
#[inline]
pub unsafe fn each<'a, P: Params + 'a>(
    first: *const P,
    count: usize,
) -> impl Iterator<Item = Operand> + 'a {
    let count = if first.is_null() { 0 } else { count };
    // SAFETY: the caller vouches for them.
    (0..count).flat_map(move |index| unsafe { &*first.add(index) }.operands())
}

/// The operands of one structure.
///
/// # Safety
/// As for [`each`].
#[inline]
pub unsafe fn inside<'a, P: Params + 'a>(params: *const P) -> impl Iterator<Item = Operand> + 'a {
    // SAFETY: the caller vouches for it.
    unsafe { each(params, 1) }
}

/// The operands of `hipMemcpyBatchAsync`.
///
/// # Safety
/// Each array is null or has `count` elements.
#[inline]
pub unsafe fn batch(
    targets: *const Address,
    sources: *const Address,
    sizes: *const usize,
    count: usize,
) -> impl Iterator<Item = Operand> {
    let is_whole = !targets.is_null() && !sources.is_null() && !sizes.is_null();
    (0..if is_whole { count } else { 0 }).flat_map(move |index| {
        // SAFETY: the caller vouches for the arrays.
        target_and_source(
            [targets, sources].map(|list| unsafe { any(*list.add(index), *sizes.add(index)) }),
        )
    })
}

/// `hipPointerAttribute_t`.
#[repr(C)]
pub struct PointerAttributes {
    /// For [`Version::memory_type`].
    pub memory_type: c_int,
    pub device: HipDevice,
    pub device_pointer: Address,
    pub host_pointer: Address,
    pub is_managed: c_int,
    pub flags: c_uint,
}

impl Default for PointerAttributes {
    fn default() -> Self {
        // SAFETY: every field is a number.
        unsafe { std::mem::zeroed() }
    }
}

/// `hipExtent`, or `hipPos`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Triple {
    pub x: usize,
    pub y: usize,
    pub z: usize,
}

impl Triple {
    pub fn volume(self) -> usize {
        self.x.saturating_mul(self.y).saturating_mul(self.z)
    }
}

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: Address,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

impl Pitched {
    pub fn offset_of(&self, at: Triple) -> usize {
        let row = at.z.saturating_mul(self.height).saturating_add(at.y);
        row.saturating_mul(self.pitch).saturating_add(at.x)
    }

    /// The bytes of a box of `size` whose corner is `at`.
    pub fn footprint(&self, at: Triple, size: Triple) -> Footprint {
        let mut bytes = rows(self.pitch, size.x, size.y).moved_by(self.offset_of(at));
        bytes.slices = Repeat {
            count: size.z,
            pitch: self.pitch.saturating_mul(self.height),
        };
        bytes
    }
}

/// One end of a `hipMemcpy3DParms`.
#[repr(C)]
pub struct End3D {
    pub array: Address,
    pub at: Triple,
    pub memory: Pitched,
}

impl End3D {
    fn operand(&self, size: Triple, role: impl Fn(Address, Footprint) -> Operand) -> Operand {
        if !self.array.is_null() {
            return Operand::NONE;
        }
        role(self.memory.address, self.memory.footprint(self.at, size))
    }
}

/// `hipMemcpy3DParms`.
#[repr(C)]
pub struct Copy3D {
    pub source: End3D,
    pub target: End3D,
    pub size: Triple,
    pub kind: CopyKind,
}

impl Params for Copy3D {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        let target = self
            .target
            .operand(self.size, |address, bytes| to(address, bytes, self.kind));
        let source = self
            .source
            .operand(self.size, |address, bytes| from(address, bytes, self.kind));
        [target, source].into_iter()
    }
}

/// `hipMemcpy3DPeerParms`.
#[repr(C)]
pub struct PeerCopy3D {
    source: End3D,
    source_device: HipDevice,
    target: End3D,
    target_device: HipDevice,
    size: Triple,
}

impl Params for PeerCopy3D {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        target_and_source([&self.target, &self.source].map(|end| end.operand(self.size, device)))
            .into_iter()
    }
}

/// The part that the ends of the driver-style copies have in common.
#[repr(C)]
struct DriverMemory {
    host: Address,
    device: Address,
    array: Address,
}

impl DriverMemory {
    fn operand(&self, memory_type: c_int, layout: Pitched, at: Triple, size: Triple) -> Operand {
        let bytes = layout.footprint(at, size);
        match super::version().map(|version| version.memory_type(memory_type)) {
            Some(MemoryType::Host) => any(self.host, bytes),
            Some(MemoryType::Device) => device(self.device, bytes),
            Some(MemoryType::Unified | MemoryType::Managed) => any(self.device, bytes),
            _ => Operand::NONE,
        }
    }
}

fn layout(pitch: usize, height: usize) -> Pitched {
    Pitched {
        address: Address::NULL,
        pitch,
        width: pitch,
        height,
    }
}

#[repr(C)]
struct DriverEnd2D {
    x: usize,
    y: usize,
    memory_type: c_int,
    memory: DriverMemory,
    pitch: usize,
}

/// `hip_Memcpy2D`.
#[repr(C)]
pub struct DriverCopy2D {
    ends: [DriverEnd2D; 2],
    width: usize,
    height: usize,
}

impl Params for DriverCopy2D {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        let size = Triple {
            x: self.width,
            y: self.height,
            z: 1,
        };
        let ends = [&self.ends[1], &self.ends[0]].map(|end| {
            let at = Triple {
                x: end.x,
                y: end.y,
                z: 0,
            };
            end.memory
                .operand(end.memory_type, layout(end.pitch, 0), at, size)
        });
        target_and_source(ends).into_iter()
    }
}

#[repr(C)]
struct DriverEnd3D<N> {
    at: [N; 3],
    level: N,
    memory_type: c_int,
    memory: DriverMemory,
    pitch: N,
    height: N,
}

#[repr(C)]
struct DriverCopy3DOf<N> {
    ends: [DriverEnd3D<N>; 2],
    size: [N; 3],
}

impl<N: Copy + Into<u64>> DriverCopy3DOf<N> {
    fn operands(&self) -> [Operand; 2] {
        let wide = |number: N| number.into() as usize;
        let triple = |[x, y, z]: [N; 3]| Triple {
            x: wide(x),
            y: wide(y),
            z: wide(z),
        };
        target_and_source([&self.ends[1], &self.ends[0]].map(|end| {
            let layout = layout(wide(end.pitch), wide(end.height));
            end.memory
                .operand(end.memory_type, layout, triple(end.at), triple(self.size))
        }))
    }
}

/// `HIP_MEMCPY3D`, whose layout depends on the version.
#[repr(C)]
pub struct DriverCopy3D([u64; 0]);

/// The operands of a `HIP_MEMCPY3D`.
///
/// # Safety
/// `params` is null, or points at one in the layout of the loaded HIP.
pub unsafe fn driver_3d(params: *const DriverCopy3D) -> [Operand; 2] {
    // SAFETY: the caller vouches for it.
    let operands = unsafe {
        if super::version().is_some_and(Version::has_narrow_driver_copies) {
            params
                .cast::<DriverCopy3DOf<u32>>()
                .as_ref()
                .map(DriverCopy3DOf::operands)
        } else {
            params
                .cast::<DriverCopy3DOf<u64>>()
                .as_ref()
                .map(DriverCopy3DOf::operands)
        }
    };
    operands.unwrap_or([Operand::NONE; 2])
}

#[repr(C)]
struct BatchEnd {
    is_pointer_if_1: c_int,
    address: Address,
    rest: [usize; 3],
}

/// `hipMemcpy3DBatchOp`.
#[repr(C)]
pub struct BatchCopy3D {
    ends: [BatchEnd; 2],
    size: Triple,
    order: c_int,
    flags: c_uint,
}

impl Params for BatchCopy3D {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        let ends = [&self.ends[1], &self.ends[0]].map(|end| match end.is_pointer_if_1 {
            1 => any(end.address, self.size.x.min(1)),
            _ => Operand::NONE,
        });
        target_and_source(ends).into_iter()
    }
}

/// `hipMemsetParams`.
#[repr(C)]
pub struct Fill {
    address: Address,
    element_size: c_uint,
    height: usize,
    pitch: usize,
    value: c_uint,
    width: usize,
}

impl Params for Fill {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        let width = self.width.saturating_mul(self.element_size as usize);
        [device(self.address, rows(self.pitch, width, self.height))].into_iter()
    }
}

/// The start of the driver-style fill parameters, which HIP 7 replaced with `hipMemsetParams`.
#[repr(C)]
pub struct DriverFill(Address);

impl Params for DriverFill {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        [device(self.0, 1)].into_iter()
    }
}

/// The start of `hipResourceDesc` and of `HIP_RESOURCE_DESC`.
#[repr(C)]
pub struct Resource {
    kind: c_int,
    address: Address,
}

impl Params for Resource {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        const LINEAR: c_int = 2;
        const PITCHED: c_int = 3;
        matches!(self.kind, LINEAR | PITCHED)
            .then(|| device(self.address, 1))
            .into_iter()
    }
}

/// `hipStreamBatchMemOpParams`.
#[repr(C)]
pub struct ValueOp {
    operation: c_int,
    address: Address,
    rest: [u64; 4],
}

impl Params for ValueOp {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        // Wait and write, of 32 bits and then of 64.
        let bytes = match self.operation {
            1 | 2 => Some(4),
            4 | 5 => Some(8),
            _ => None,
        };
        bytes.map(|bytes| device(self.address, bytes)).into_iter()
    }
}

/// `hipBatchMemOpNodeParams`.
#[repr(C)]
pub struct ValueOps {
    context: Address,
    count: c_uint,
    /// The fields are private, so the only such structures are those that the program passes.
    first: *const ValueOp,
}

impl Params for ValueOps {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        // SAFETY: one of these is only ever the program's, which gives HIP the same array.
        unsafe { each(self.first, self.count as usize) }
    }
}

/// `hipGraphNodeParams`.
#[repr(C)]
pub struct Node {
    kind: c_int,
    reserved: [c_int; 3],
    params: [u64; 29],
}

impl Node {
    const COPY: c_int = 1;
    const FILL: c_int = 2;
    const CHILD: c_int = 4;
    const FREE: c_int = 11;

    /// That `word` of the union if the node is of this `kind`, and otherwise null.
    fn member(&self, kind: c_int, word: usize) -> *const u64 {
        match self.kind == kind {
            true => self.params[word..].as_ptr(),
            false => std::ptr::null(),
        }
    }
}

/// The graph of a child node, and otherwise null.
///
/// # Safety
/// `node` is null, which is left for HIP to refuse, or points at a node's parameters.
pub unsafe fn child_of(node: *const Node) -> Address {
    // SAFETY: the caller vouches for it.
    let child = unsafe { node.as_ref() }.filter(|node| node.kind == Node::CHILD);
    child.map_or(Address::NULL, |node| Address(node.params[0] as usize))
}

impl Params for Node {
    fn operands(&self) -> impl Iterator<Item = Operand> {
        // SAFETY: the kind says what the union holds. A copy's parameters follow 16 bytes of flags.
        unsafe {
            inside(self.member(Self::COPY, 2).cast::<Copy3D>())
                .chain(inside(self.member(Self::FILL, 0).cast::<Fill>()))
                .chain(inside(self.member(Self::FREE, 0).cast::<DriverFill>()))
        }
    }
}

/// The start of `hipLaunchConfig_t` and of `HIP_LAUNCH_CONFIG`.
#[repr(C)]
pub struct LaunchConfig {
    geometry: [u64; 4],
    stream: super::Stream,
}

/// # Safety
/// `config` is null, which is left for HIP to refuse, or points at a launch's configuration.
#[inline]
pub unsafe fn stream_of(config: *const LaunchConfig) -> super::Stream {
    // SAFETY: the caller vouches for it.
    unsafe { config.as_ref() }.map_or(super::Stream::NULL, |config| config.stream)
}

const _: () = {
    assert!(size_of::<PointerAttributes>() == 32);
    assert!(size_of::<Copy3D>() == 160);
    assert!(size_of::<DriverCopy2D>() == 128);
    assert!(size_of::<BatchCopy3D>() == 112);
    assert!(size_of::<ValueOp>() == 48);
};
