//! What a pointer is, and freeing or adopting the memory behind it.

use super::failure::{Failure, Result, null_argument};
use super::types::{ApiStatus, Owner, PointerInfo};
use super::types::{MemoryKind, OMPHIP_FLAG_ADOPTED, OMPHIP_FLAG_FREEABLE, OMPHIP_NO_DEVICE};
use super::{active_scope, devices, require_active};
use crate::base::ids::{Address, HipDevice, Place};
use crate::base::process::{self, Phase};
use crate::blocks::{Block, Mark, REGISTRY, Stage};
use crate::engine::status::{self, Activity};
use crate::engine::{self, park};
use crate::entry::{guard, routines};
use crate::hip::{self, HipScope, MemoryType};
use crate::openmp::{self, Routine};
use crate::rocr;
use crate::streams::{Refusal, scope};
use std::ffi::c_void;

/// The allocation that holds an address.
enum Memory {
    OpenMp(Block),
    Hip(HipRecord),
    Unknown,
}

/// What HIP has on record.
struct HipRecord {
    base: Address,
    size: usize,
    kind: MemoryKind,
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
        if process::phase() == Phase::ForkedChild {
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
        if let Some(record) = HipRecord::at(address) {
            return Ok(Self::Hip(record));
        }
        match status::get() {
            // It may be OpenMP memory that the shim has not seen.
            Activity::Off | Activity::Blocked(_) => require_active().map(|()| Self::Unknown),
            Activity::Active | Activity::NoHip | Activity::NoOpenMp => Ok(Self::Unknown),
        }
    }
}

impl HipRecord {
    fn at(address: Address) -> Option<Self> {
        const ROCR_ALLOCATED: u32 = 1;
        const ROCR_GRAPHICS: u32 = 3;
        const ROCR_IPC: u32 = 4;
        let (_scope, version) = (try_scope()?, hip::version()?);
        let (attributes, mut base, size) = hip::ffi::record_at(address)?;
        let kind = match version.memory_type(attributes.memory_type) {
            _ if size == usize::MAX => return None, // The arena, HIP's stand-in for no record.
            MemoryType::Unregistered => return None,
            _ if attributes.is_managed != 0 => MemoryKind::Managed,
            MemoryType::Managed => MemoryKind::Managed,
            MemoryType::Host | MemoryType::Unified => MemoryKind::Pinned,
            MemoryType::Device | MemoryType::Array => MemoryKind::Device,
        };
        let rocr = rocr::ffi::pointer_info(address)
            .map(|(info, _)| info)
            .unwrap_or_default();
        let origin = match rocr.kind {
            // HIP gives no base for registered memory, but GPUs reach it at the same offset.
            _ if base.is_null() => {
                let offset = attributes.device_pointer.0.checked_sub(rocr.base.0);
                let by_rocr =
                    Address(address.0 - offset.filter(|&offset| offset < size).unwrap_or(0));
                base = crate::engine::pins::registered_base(address).unwrap_or(by_rocr);
                Origin::Registered
            }
            ROCR_GRAPHICS | ROCR_IPC => Origin::Borrowed,
            // A variable lies inside the segment that its code was loaded into.
            ROCR_ALLOCATED if kind == MemoryKind::Device && rocr.base != base => Origin::Borrowed,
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
    kind: MemoryKind::Unregistered,
    openmp_device: OMPHIP_NO_DEVICE,
    hip_device: OMPHIP_NO_DEVICE,
    flags: 0,
    reserved: [0; 15],
};

fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// `None` without HIP, or where it has no GPU.
fn try_scope() -> Option<HipScope> {
    hip::version().filter(|version| version.is_known())?;
    scope().ok()
}

pub fn query_pointer(pointer: *const c_void) -> Result<PointerInfo> {
    let mut info = UNREGISTERED;
    match Memory::at(Address::of(pointer))? {
        Memory::OpenMp(block) => {
            (info.base, info.size) = (block.base.as_ptr(), block.size);
            (info.owner, info.kind) = (Owner::Openmp, MemoryKind::Pinned);
            info.flags = flag(OMPHIP_FLAG_ADOPTED, block.life.stage == Stage::Adopted)
                | flag(OMPHIP_FLAG_FREEABLE, Routine::of(&block).is_some());
            if let Place::Gpu(gpu) = block.place {
                let openmp = openmp::numbers::number_of(block.runtime, block.place);
                let hip = try_scope().and_then(|scope| engine::devices::find(&scope, gpu));
                info.kind = MemoryKind::Device;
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
            if record.kind == MemoryKind::Device {
                let openmp =
                    active_scope().and_then(|scope| devices::to_openmp(&scope, record.device.0));
                info.openmp_device = openmp.map_or(OMPHIP_NO_DEVICE, |device| device.0);
                info.hip_device = record.device.0;
            }
        }
        Memory::Unknown => {}
    }
    Ok(info)
}

fn unknown(address: Address) -> Failure {
    ApiStatus::UnknownPointer.because(format_args!(
        "{address} is in no live allocation of HIP or OpenMP; for a mapped array, pass the \
         device address"
    ))
}

/// # Safety
/// As for `omphip_free`.
pub unsafe fn free(pointer: *mut c_void) -> Result<()> {
    let address = Address::of(pointer);
    let refuse =
        |why: &str| Err(ApiStatus::NotFreeable.because(format_args!("{address} is {why}")));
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
            // SAFETY: the caller's promise.
            if unsafe { free_in_openmp(&block) } {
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
unsafe fn free_in_hip(record: &HipRecord) -> Result<()> {
    let _scope = scope()?;
    // SAFETY: the caller's promise.
    let (function, status) =
        unsafe { hip::memory::free_as_program(record.base, record.kind == MemoryKind::Pinned) };
    Ok(Refusal::check(function, status)?)
}

/// Frees a block as the program would. `false` if the program holds no such block.
///
/// # Safety
/// The block is not used again.
unsafe fn free_in_openmp(block: &Block) -> bool {
    let pinned_on = openmp::numbers::PINNED
        .get(&block.base)
        .map(|device| *device);
    let device = || pinned_on.or_else(|| openmp::numbers::number_of(block.runtime, block.place));
    let Some((routine, device)) = Routine::of(block).and_then(|routine| Some((routine, device()?)))
    else {
        return false;
    };
    let given = Some(device).filter(|_| routine != Routine::OpenAcc);
    // SAFETY: the program holds the block through this routine, and the caller vouches for the rest.
    routines::freeing(block.runtime, routine, block.base, given)
        && unsafe { openmp::ffi::free(block.runtime, routine, block.base, device) }
}

pub fn adopt(pointer: *const c_void) -> Result<()> {
    let address = Address::of(pointer);
    if address.is_null() {
        return Err(null_argument("pointer"));
    }
    let scope = active_scope()?;
    let block = match Memory::at(address)? {
        Memory::OpenMp(block) => block,
        Memory::Hip(_) => return Ok(()),
        Memory::Unknown => return Err(unknown(address)),
    };
    if let Place::Gpu(gpu) = block.place {
        engine::devices::find(&scope, gpu).ok_or_else(|| devices::hidden_from_hip(block))?;
    }
    if engine::adopt::adopt(address, None) == Some(Mark::Adopted) {
        return Ok(());
    }
    Err(ApiStatus::HipError.because(format_args!("HIP did not make a record of {block}")))
}

pub fn release_parked() -> Result<usize> {
    Ok(guard::own_work(park::release_all).unwrap_or(0))
}
