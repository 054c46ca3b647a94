//! libdrm's devices. A handle has its descriptor plus one in the low half, and its GPU in the high one.

use std::ffi::{c_char, c_int};

use crate::settings::Settings;
use crate::topology::DEVICE_ID;

const FAMILY_VEGA: u32 = 141;
/// `AMDGPU_IDS_FLAGS_FUSION`: the GPU is integrated with the CPU.
const FUSION: u64 = 1;

/// `struct amdgpu_gpu_info`
#[repr(C)]
struct GpuInfo {
    asic_id: u32,
    revisions: [u32; 2],
    family: u32,
    flags: u64,
    clocks_and_engines: [u32; 12],
    counter_khz: u32,
    graphics: [u32; 85],
}

#[unsafe(export_name = "drmOpenRender")]
extern "C" fn open_render(minor: c_int) -> c_int {
    super::files::open_render_node(minor as usize)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    fd: c_int,
    major: *mut u32,
    minor: *mut u32,
    device: *mut usize,
) -> c_int {
    // SAFETY: the caller passes three writable places. As in libdrm, the handle has a descriptor
    // of its own, since the caller may close `fd`.
    unsafe {
        let own = libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 0);
        if own < 0 {
            return -libc::EBADF;
        }
        (*major, *minor, *device) = (
            3,
            49,
            super::files::gpu_of_render_node(fd) << 32 | (own as usize + 1),
        );
    }
    0
}

pub fn gpu_of(device: usize) -> usize {
    device >> 32
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(device: usize) -> c_int {
    device as c_int - 1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_deinitialize(device: usize) -> c_int {
    // SAFETY: the handle owns its descriptor.
    unsafe { libc::close(amdgpu_device_get_fd(device)) }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"Simulated gfx906".as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(_device: usize, info: *mut GpuInfo) -> c_int {
    let answer = GpuInfo {
        asic_id: DEVICE_ID,
        revisions: [0; 2],
        family: FAMILY_VEGA,
        flags: if Settings::get().apu { FUSION } else { 0 },
        clocks_and_engines: [0; 12],
        counter_khz: sim_shader::WALL_CLOCK_KHZ,
        graphics: [0; 85],
    };
    // SAFETY: the caller passes a writable structure.
    unsafe { info.write(answer) };
    0
}
