//! Opening the devices and the topology's files, and `ioctl`.
//!
//! `open` and `ioctl` are variadic in C. On x86-64 their last argument arrives in the register
//! that a fixed one would.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::{below_topology, fail, maps, next, text};
use crate::driver::{Driver, FileId};
use crate::memory::anonymous_file;
use crate::settings::Settings;
use crate::topology::{FIRST_RENDER_MINOR, Topology};
use crate::{Errno, abi};

/// A descriptor, or -1 with `errno` set; none if the path is not the simulator's.
fn open_simulated(path: &str) -> Option<c_int> {
    if path == "/dev/kfd" {
        return Some(open_device());
    }
    if let Some(minor) = path.strip_prefix("/dev/dri/renderD") {
        return Some(open_render_node(minor.parse().ok()?));
    }
    let opened = if path == maps::PATH {
        open_holding(&maps::content(Driver::current()?).ok()?)
    } else {
        let content = below_topology(path).map(|file| Topology::get().file(file))?;
        content.map_or(Err(libc::ENOENT), |text| open_holding(text.as_bytes()))
    };
    Some(opened.unwrap_or_else(|errno| fail(errno, -1)))
}

fn open_device() -> c_int {
    let fd = Driver::open().machine().memory.physical().fd();
    // SAFETY: duplicating a descriptor touches no memory.
    unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 0) }
}

pub fn open_render_node(minor: usize) -> c_int {
    match minor.checked_sub(FIRST_RENDER_MINOR) {
        Some(gpu) if gpu < Settings::get().gpus => {
            let fd = open_device();
            crate::lock(&RENDER_NODES).insert(fd, gpu);
            fd
        }
        _ => fail(libc::ENOENT, -1),
    }
}

/// The GPU for which each descriptor was last opened. They are all one file.
static RENDER_NODES: Mutex<BTreeMap<c_int, usize>> = Mutex::new(BTreeMap::new());

pub fn gpu_of_render_node(fd: c_int) -> usize {
    crate::lock(&RENDER_NODES).get(&fd).copied().unwrap_or(0)
}

fn open_holding(content: &[u8]) -> Result<c_int, Errno> {
    let file = anonymous_file(c"content").map_err(|_| libc::EMFILE)?;
    file.write_all_at(content, 0).map_err(|_| libc::EIO)?;
    Ok(file.into_raw_fd())
}

macro_rules! open_functions {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
            // SAFETY: the arguments are the caller's own. The kernel reads `mode` only when the
            // flags say that there is one.
            unsafe { text(path).and_then(open_simulated).unwrap_or_else(|| libc::openat(libc::AT_FDCWD, path, flags, mode)) }
        }
    )*};
}
open_functions!(open open64 __open_2 __open64_2);

macro_rules! fopen_functions {
    ($($name:ident $symbol:literal)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, mode: *const c_char) -> *mut libc::FILE {
            type Fopen = unsafe extern "C" fn(*const c_char, *const c_char) -> *mut libc::FILE;
            // SAFETY: the arguments are the caller's own, and the signature is the C library's.
            unsafe {
                match text(path).and_then(open_simulated) {
                    None => next!($symbol, Fopen)(path, mode),
                    Some(-1) => std::ptr::null_mut(),
                    Some(fd) => libc::fdopen(fd, mode),
                }
            }
        }
    )*};
}
fopen_functions!(fopen c"fopen" fopen64 c"fopen64");

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, kind, ..] = request.to_le_bytes();
    let driver = Driver::current().filter(|driver| {
        kind == abi::IOCTL_TYPE && FileId::of(fd).as_ref() == Some(&driver.device_file)
    });
    // SAFETY: the caller passes the structure that the request names.
    unsafe {
        match driver {
            Some(driver) => crate::ioctl::answer(driver, number, argument)
                .map_or_else(|errno| fail(errno, -1), |()| 0),
            None => libc::syscall(libc::SYS_ioctl, fd, request, argument) as c_int,
        }
    }
}
