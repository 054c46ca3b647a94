//! What a pointer is, and freeing or adopting the memory behind it.

use super::failure::{Failure, Result, null_argument};
use super::types::{Kind, OMPHIP_FLAG_ADOPTED, OMPHIP_FLAG_FREEABLE, OMPHIP_NO_DEVICE};
use super::types::{Owner, PointerInfo, Status};
use super::{active_visit, devices, require_active};
use crate::blocks::{Block, REGISTRY, Stage};
use crate::hip::{self, MemoryType, Visit};
use crate::ids::{Address, HipDevice, Place};
use crate::loader::{Real, Search};
use crate::openmp::{self, Routine};
use crate::status::{self, Status as State};
use crate::streams::{Refusal, visit};
use crate::{park, process, rocr};
use std::ffi::c_void;

crate::hip_functions! {
    fn hipMemGetAddressRange(base: *mut Address, size: *mut usize, address: Address);
}

/// The allocation that holds an address.
enum Memory {
    OpenMp(Block),
    Hip(Record),
    Unknown,
}

/// What HIP has on record.
struct Record {
    base: Address,
    size: usize,
    kind: Kind,
    device: HipDevice,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Allocated,
    /// The program's own memory, after `hipHostRegister`.
    Registered,
    /// A `__device__` variable, or memory that another process or API exported.
    Borrowed,
}

impl Memory {
    fn at(address: Address) -> Result<Self> {
        if address.is_null() {
            return Ok(Self::Unknown);
        }
        if process::is_forked() {
            require_active()?;
        }
        if let Some(block) = REGISTRY.find(address) {
            // HIP's record of a parked block must not make it look like HIP's.
            return Ok(if block.life.is_live() {
                Self::OpenMp(block)
            } else {
                Self::Unknown
            });
        }
        if let Some(record) = Record::at(address) {
            return Ok(Self::Hip(record));
        }
        match status::get() {
            // It may be OpenMP memory that the shim has not seen.
            State::Off | State::Blocked(_) => require_active().map(|()| Self::Unknown),
            State::Active | State::NoHip | State::NoOpenMp => Ok(Self::Unknown),
        }
    }
}

impl Record {
    fn at(address: Address) -> Option<Self> {
        const ROCR_ALLOCATED: u32 = 1;
        const ROCR_GRAPHICS: u32 = 3;
        const ROCR_IPC: u32 = 4;
        let (_visit, version) = (try_visit()?, hip::version()?);
        let attributes = hip::ffi::attributes(address)?;
        let (mut base, mut size) = (Address::NULL, 0);
        // SAFETY: the results have places.
        let status = unsafe { hipMemGetAddressRange(&raw mut base, &raw mut size, address) };
        status.ok().ok()?;
        let kind = match version.memory_type(attributes.memory_type) {
            _ if size == usize::MAX => return None, // The arena, HIP's stand-in for no record.
            MemoryType::Unregistered => return None,
            _ if attributes.is_managed != 0 => Kind::Managed,
            MemoryType::Managed => Kind::Managed,
            MemoryType::Host | MemoryType::Unified => Kind::Pinned,
            MemoryType::Device | MemoryType::Array => Kind::Device,
        };
        let rocr = rocr::ffi::pointer_info(address)
            .map(|(info, _)| info)
            .unwrap_or_default();
        let origin = match rocr.kind {
            // HIP gives no base for registered memory, but GPUs reach it at the same offset.
            _ if base.is_null() => {
                let offset = attributes.device_pointer.0.checked_sub(rocr.base.0);
                base = Address(address.0 - offset.filter(|&offset| offset < size).unwrap_or(0));
                Origin::Registered
            }
            ROCR_GRAPHICS | ROCR_IPC => Origin::Borrowed,
            // A variable lies inside the segment that its code was loaded into.
            ROCR_ALLOCATED if kind == Kind::Device && rocr.base != base => Origin::Borrowed,
            _ => Origin::Allocated,
        };
        Some(Self {
            base,
            size,
            kind,
            device: attributes.device,
            origin,
        })
    }
}

const UNREGISTERED: PointerInfo = PointerInfo {
    base: std::ptr::null_mut(),
    size: 0,
    owner: Owner::None,
    kind: Kind::Unregistered,
    openmp_device: OMPHIP_NO_DEVICE,
    hip_device: OMPHIP_NO_DEVICE,
    flags: 0,
    reserved: [0; 15],
};

fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// `None` without HIP, or where it has no GPU.
fn try_visit() -> Option<Visit> {
    hip::version().filter(|version| version.is_known())?;
    visit().ok()
}

pub fn query_pointer(pointer: *const c_void) -> Result<PointerInfo> {
    let mut info = UNREGISTERED;
    match Memory::at(Address::of(pointer))? {
        Memory::OpenMp(block) => {
            (info.base, info.size) = (block.base.as_ptr(), block.size);
            (info.owner, info.kind) = (Owner::Openmp, Kind::Pinned);
            info.flags = flag(OMPHIP_FLAG_ADOPTED, block.life.stage == Stage::Adopted)
                | flag(OMPHIP_FLAG_FREEABLE, Routine::of(&block).is_some());
            if let Place::Gpu(gpu) = block.place {
                let openmp = openmp::devices::number_of(block.runtime, block.place);
                let hip = try_visit().and_then(|visit| hip::devices::find(&visit, gpu));
                info.kind = Kind::Device;
                info.openmp_device = openmp.map_or(OMPHIP_NO_DEVICE, |device| device.0);
                info.hip_device = hip.map_or(OMPHIP_NO_DEVICE, |device| device.0);
            }
        }
        Memory::Hip(record) => {
            (info.base, info.size, info.kind) = (record.base.as_ptr(), record.size, record.kind);
            info.flags = flag(OMPHIP_FLAG_FREEABLE, record.origin == Origin::Allocated);
            if record.origin != Origin::Registered {
                info.owner = Owner::Hip;
            }
            if record.kind == Kind::Device {
                let openmp =
                    active_visit().and_then(|visit| devices::to_openmp(&visit, record.device.0));
                info.openmp_device = openmp.map_or(OMPHIP_NO_DEVICE, |device| device.0);
                info.hip_device = record.device.0;
            }
        }
        Memory::Unknown => {}
    }
    Ok(info)
}

fn unknown(address: Address) -> Failure {
    Status::UnknownPointer.because(format_args!(
        "{address} is in no live allocation of HIP or OpenMP; for a mapped array, pass the \
         device address"
    ))
}

/// # Safety
/// As for `omphip_free`.
pub unsafe fn free(pointer: *mut c_void) -> Result<()> {
    let address = Address::of(pointer);
    let refuse = |why: &str| Err(Status::NotFreeable.because(format_args!("{address} is {why}")));
    let require_start = |base: Address| match address.0 - base.0 {
        0 => Ok(()),
        offset => refuse(&format!(
            "{offset} bytes into the allocation that starts at {base}"
        )),
    };
    match Memory::at(address)? {
        Memory::Unknown if address.is_null() => Ok(()),
        Memory::Unknown => Err(unknown(address)),
        Memory::OpenMp(block) if block.is_global() => refuse("in a declare target variable"),
        Memory::OpenMp(block) => {
            if Routine::of(&block).is_some() {
                require_start(block.base)?;
            }
            if openmp::free_as_program(&block) {
                return Ok(());
            }
            refuse(
                "the device copy of a map clause, which `target exit data` ends, or has been freed already",
            )
        }
        Memory::Hip(record) => match record.origin {
            Origin::Registered => {
                refuse("registered host memory: call hipHostUnregister, then its own allocator")
            }
            Origin::Borrowed => {
                refuse("in a device variable, or in memory that was imported and must be closed")
            }
            Origin::Allocated => {
                require_start(record.base)?;
                // SAFETY: the caller's promise.
                unsafe { free_in_hip(&record) }
            }
        },
    }
}

/// # Safety
/// The allocation is not used again.
unsafe fn free_in_hip(record: &Record) -> Result<()> {
    // Not HIP's own directly: MPICH wraps these, to drop the IPC handles that it has cached.
    static DEVICE: Real = Real::new(c"hipFree", Search::First);
    static HOST: Real = Real::new(c"hipHostFree", Search::First);
    let free = if record.kind == Kind::Pinned {
        &HOST
    } else {
        &DEVICE
    };
    let _visit = visit()?;
    // SAFETY: this is the type of both, and the caller vouches for the allocation.
    let status = unsafe {
        let function = free.get::<unsafe extern "C" fn(Address) -> hip::Status>();
        function.map_or(hip::Status::NOT_SUPPORTED, |function| function(record.base))
    };
    Ok(Refusal::check(free.name(), status)?)
}

pub fn adopt(pointer: *const c_void) -> Result<()> {
    let address = Address::of(pointer);
    if address.is_null() {
        return Err(null_argument("pointer"));
    }
    let visit = active_visit()?;
    let block = match Memory::at(address)? {
        Memory::OpenMp(block) => block,
        Memory::Hip(_) => return Ok(()),
        Memory::Unknown => return Err(unknown(address)),
    };
    if let Place::Gpu(gpu) = block.place {
        hip::devices::find(&visit, gpu).ok_or_else(|| devices::hidden_from_hip(block))?;
    }
    if crate::adopt::adopt(address) {
        return Ok(());
    }
    Err(Status::HipError.because(format_args!("HIP did not make a record of {block}")))
}

pub fn release_parked() -> Result<usize> {
    Ok(park::release_all())
}
