//! Asks a program's OpenMP runtime which GPU each of its device numbers stands for.
//!
//! The numbers need not be ROCr's order. LLVM numbers the devices of a program's images in the
//! order of the images, so a host image puts its devices before the GPUs.

use std::ffi::c_int;
use std::ops::Range;
use std::path::Path;
use std::ptr::null;

use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian, ReadRef, U64};
use omp_interop::rocr::topology::Topology;

use super::agents::gpu_owning;
use super::library::{Pointer, call, open};

/// `__tgt_device_image`. No host code goes with the image here, so it has no entries.
#[repr(C)]
struct DeviceImage {
    start: *const u8,
    end: *const u8,
    entries: [*const u8; 2],
}

/// `__tgt_bin_desc`.
#[repr(C)]
struct Images {
    count: i32,
    images: *const DeviceImage,
    host_entries: [*const u8; 2],
}

/// Each pair is an OpenMP device number and the place of its GPU in ROCr's list. `images` are the
/// program's, for LLVM's runtime. GCC's runtime numbers its devices without any.
pub fn openmp_devices(
    runtime: &Path,
    images: &[&'static [u8]],
    topology: &Topology,
) -> Result<Vec<(c_int, usize)>, String> {
    open(runtime)?;
    let mut candidates = Vec::new();
    if images.is_empty() {
        candidates.extend(0..device_count()?);
    }
    let mut known = 0;
    for image in images {
        register(image)?;
        let added = known..device_count()?;
        known = added.end;
        // To allocate on a host device would load the host image, and run its constructors.
        candidates.extend(added.filter(|_| is_for_amd_gpu(image)));
    }
    let mut devices = Vec::new();
    for device in candidates {
        // SAFETY: this is the C signature, and the runtime has just counted the device.
        let block = unsafe { call!(omp_target_alloc(4096 => usize, device => c_int) -> Pointer) }?;
        devices.extend(gpu_owning(topology, block).map(|gpu| (device, gpu)));
    }
    Ok(devices)
}

fn device_count() -> Result<c_int, String> {
    // SAFETY: this is the C signature.
    unsafe { call!(omp_get_num_devices() -> c_int) }
}

fn register(image: &'static [u8]) -> Result<(), String> {
    let Range { start, end } = image.as_ptr_range();
    let images = Box::leak(Box::new(DeviceImage {
        start,
        end,
        entries: [null(); 2],
    }));
    let description = Box::leak(Box::new(Images {
        count: 1,
        images,
        host_entries: [null(); 2],
    }));
    // SAFETY: this is the C signature. The runtime keeps the pointers, and nothing is ever freed.
    unsafe { call!(__tgt_register_lib(description => &mut Images) -> ()) }
}

fn is_for_amd_gpu(image: &[u8]) -> bool {
    FileHeader64::<LittleEndian>::parse(image)
        .is_ok_and(|header| header.e_machine(LittleEndian) == EM_AMDGPU)
}

type Word = U64<LittleEndian>;

/// The start of one of LLVM's offload binaries. The offsets count from here.
#[derive(Clone, Copy)]
#[repr(C)]
struct BinaryHeader {
    magic: [u8; 4],
    version: [u8; 4],
    size: Word,
    entry_offset: Word,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct BinaryEntry {
    kinds_and_flags: Word,
    string_offset: Word,
    string_count: Word,
    image_offset: Word,
    image_size: Word,
}

// SAFETY: both are `repr(C)` and made of byte arrays, so they have no padding and no invalid value.
unsafe impl object::Pod for BinaryHeader {}
// SAFETY: as for `BinaryHeader`.
unsafe impl object::Pod for BinaryEntry {}

/// The device images in a module's `.llvm.offloading` section, which is a row of offload binaries.
pub fn llvm_images(mut section: &[u8]) -> Option<Vec<&[u8]>> {
    const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
    let mut images = Vec::new();
    while !section.is_empty() {
        let header: &BinaryHeader = section.read_at(0).ok()?;
        let size = usize::try_from(header.size.get(LittleEndian)).ok()?;
        if header.magic != MAGIC || size == 0 {
            return None;
        }
        let entry_offset = header.entry_offset.get(LittleEndian);
        let entry: &BinaryEntry = section.read_at(entry_offset).ok()?;
        let [offset, length] = [entry.image_offset, entry.image_size].map(|n| n.get(LittleEndian));
        images.push(section.read_bytes_at(offset, length).ok()?);
        section = section.get(size..)?;
    }
    Some(images)
}
