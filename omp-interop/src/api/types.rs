//! The types of the C API. `omphip.h` is generated from this file, comments included, and
//! what has been released must not change: add variants, and take fields from `reserved`.

use std::ffi::{c_int, c_void};

/// What a call did. After anything but success, `omphip_last_message` has the cause.
/// Later releases may add values.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiStatus {
    /// The call did what was asked.
    Success = 0,
    /// An argument is null, or is not the kind of thing that the call takes.
    InvalidArgument = 1,
    /// `OMPHIP_ADOPT=off` is set.
    Disabled = 2,
    /// The process has not loaded HIP, or no OpenMP offload runtime.
    NoRuntime = 3,
    /// Both runtimes are loaded, but omphip cannot work in this process.
    Inactive = 4,
    /// The address is in no live allocation of HIP or OpenMP.
    UnknownPointer = 5,
    /// The memory is not the program's to free, or the address is not its start.
    NotFreeable = 6,
    /// The device does not exist, or the other runtime cannot see it.
    NoDevice = 7,
    /// HIP refused a call that omphip made.
    HipError = 8,
    /// A Fortran array is not contiguous.
    NotContiguous = 9,
    /// A fault in omphip itself.
    InternalError = 10,
}

/// The runtime that allocated some memory.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Neither runtime: the program's own host memory, freed memory, or no memory at all.
    None = 0,
    /// HIP.
    Hip = 1,
    /// An OpenMP offload runtime, also when it was called through OpenACC.
    Openmp = 2,
}

/// Where some memory lives.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// Neither runtime knows the address.
    Unregistered = 0,
    /// A GPU's memory.
    Device = 1,
    /// Page-locked host memory that GPUs can reach.
    Pinned = 2,
    /// Memory from `hipMallocManaged`.
    Managed = 3,
}

/// When a fill or copy on OpenMP's memory returns. Each is a value of `OMPHIP_ASYNC`.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsyncMode {
    /// Complete, if it was so without omphip or if its name has no `Async`. The default.
    Safe = 0,
    /// `Async` calls return as on `hipMalloc` memory, and the others complete.
    Async = 1,
    /// Every call returns complete.
    Block = 2,
    /// As the default, and OpenMP waits for HIP's work.
    Ordered = 3,
    /// Every call returns as on `hipMalloc` memory.
    Native = 4,
}

/// The device number that stands for no device.
pub const OMPHIP_NO_DEVICE: c_int = -1;

/// In `flags`: OpenMP memory of which HIP now has its own record.
pub const OMPHIP_FLAG_ADOPTED: u32 = 1;

/// In `flags`: `omphip_free` takes `base`.
pub const OMPHIP_FLAG_FREEABLE: u32 = 2;

/// The allocation that holds an address.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PointerInfo {
    /// The allocation's first byte; null for unregistered memory.
    pub base: *mut c_void,
    /// The allocation's length in bytes; 0 for unregistered memory.
    pub size: usize,
    /// The runtime that allocated it.
    pub owner: Owner,
    /// Where it lives.
    pub kind: MemoryKind,
    /// OpenMP's number for the GPU that holds device memory, else `OMPHIP_NO_DEVICE`.
    pub openmp_device: c_int,
    /// HIP's number for the GPU that holds device memory, else `OMPHIP_NO_DEVICE`.
    pub hip_device: c_int,
    /// `OMPHIP_FLAG_*` bits. Later releases may add some.
    pub flags: u32,
    /// Set to zero. Later releases take their new fields from here.
    pub reserved: [u32; 15],
}

/// What a `hipStream_t` points to.
pub struct HipStream {
    _opaque: (),
}
