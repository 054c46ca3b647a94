//! libdrm's buffer objects, through which ROCr shares memory and manages virtual memory. An object's
//! handle is its number.

use std::ffi::{c_int, c_ulong};

use super::drm::gpu_of;
use crate::Errno;
use crate::driver::{Driver, FileId};
use crate::memory::Objects;

const HANDLE_OF_THE_KERNEL: u32 = 1;
const HANDLE_DMABUF: u32 = 2;

/// `struct amdgpu_bo_metadata`. ROCr keeps one word there, to tell a stale IPC handle.
#[repr(C)]
struct Metadata {
    flags_and_tiling: [u64; 2],
    bytes: u32,
    words: [u32; 64],
}

/// `struct amdgpu_bo_info`
#[repr(C)]
struct Info {
    size: u64,
    placement: [u64; 3],
    metadata: Metadata,
}

fn answer(work: impl FnOnce(&mut Objects) -> Result<(), Errno>) -> c_int {
    let done = Driver::current()
        .ok_or(libc::EBADF)
        .and_then(|it| work(&mut it.machine().memory.objects));
    done.map_or_else(|errno| -errno, |()| 0)
}

fn only(what: &str, given: u64, modelled: u64) {
    if given != modelled {
        crate::stop(format_args!("not modelled: libdrm's {what} {given}"));
    }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_import(
    device: usize,
    kind: u32,
    fd: c_int,
    result: &mut [u64; 2],
) -> c_int {
    only("import of kind", kind.into(), HANDLE_DMABUF.into());
    answer(|objects| {
        let handle = objects.import(gpu_of(device), fd)?;
        *result = [
            handle.into(),
            objects.get(handle)?.import.record.extent.size,
        ];
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_export(object: usize, kind: u32, handle: &mut u32) -> c_int {
    only("export of kind", kind.into(), HANDLE_OF_THE_KERNEL.into());
    *handle = object as u32;
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_free(object: usize) -> c_int {
    answer(|objects| objects.free(object as u32))
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_cpu_map(object: usize, address: &mut u64) -> c_int {
    answer(|objects| {
        objects
            .get(object as u32)
            .map(|it| *address = it.import.window.address)
    })
}

/// As in libdrm, the flags are ignored, and every mapping is writable.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_va_op(
    object: usize,
    offset: u64,
    size: u64,
    address: u64,
    _flags: u64,
    operation: u32,
) -> c_int {
    answer(|objects| match operation {
        1 => objects.map(object as u32, offset, size, address),
        2 => objects.unmap(object as u32, address),
        _ => Err(libc::EINVAL),
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_query_info(object: usize, info: &mut Info) -> c_int {
    answer(|objects| {
        let import = &objects.get(object as u32)?.import;
        let [bytes, word] = import.metadata().map_err(|_| libc::EIO)?;
        let words = std::array::from_fn(|index| if index == 0 { word } else { 0 });
        let metadata = Metadata {
            flags_and_tiling: [0; 2],
            bytes,
            words,
        };
        *info = Info {
            size: import.record.extent.size,
            placement: [0; 3],
            metadata,
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_set_metadata(object: usize, metadata: &Metadata) -> c_int {
    only("metadata of length", metadata.bytes.max(4).into(), 4);
    answer(|objects| {
        let import = &objects.get(object as u32)?.import;
        import
            .set_metadata([metadata.bytes, metadata.words[0]])
            .map_err(|_| libc::EIO)
    })
}

/// Turns an object's handle into the offset at which the CPU can map it. Another process's buffer is
/// not in this one's file, so its offset lies past the end, where an access raises SIGBUS.
#[unsafe(export_name = "drmCommandWriteRead")]
extern "C" fn command(fd: c_int, number: c_ulong, argument: &mut u64, _size: c_ulong) -> c_int {
    const GEM_MMAP: u64 = 1;
    only("command", number, GEM_MMAP);
    answer(|objects| {
        let import = &objects.get(*argument as u32)?.import;
        let is_own = FileId::of(fd) == FileId::of(import.fd());
        *argument = if is_own {
            import.record.extent.offset
        } else {
            1 << 50
        };
        Ok(())
    })
}
