//! One sparse file in RAM, which is both every device file and all physical memory. The runtime
//! maps parts of it as it sees fit; the GPU goes through a window of its own.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::sync::atomic::AtomicU64;

use crate::settings::MAX_GPUS;

pub const FILE_NAME: &CStr = c"simgpu";
pub const DOORBELLS_PER_GPU: usize = 1024;

// The file holds the doorbell pages, then the table of exported buffers, then the buffers.
pub const EXPORT_TABLE: u64 = (MAX_GPUS as u64) << 32;
const FIRST_BUFFER: u64 = 1 << 38;
const FILE_SIZE: u64 = 1 << 42;

pub fn anonymous_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    unsafe {
        match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

/// A part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub offset: u64,
    pub size: u64,
}

impl Extent {
    pub fn end(self) -> u64 {
        self.offset + self.size
    }
}

/// A mapping of a file, which a forked child does not inherit.
pub struct Window {
    pub address: u64,
    size: usize,
}

impl Window {
    pub fn new(file: &File, extent: Extent) -> io::Result<Self> {
        let size = extent.size as usize;
        // SAFETY: the kernel picks an unused address, and the advice covers just that mapping.
        unsafe {
            let start = libc::mmap(
                std::ptr::null_mut(),
                size,
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_SHARED | libc::MAP_NORESERVE,
                file.as_raw_fd(),
                extent.offset as i64,
            );
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            libc::madvise(start, size, libc::MADV_DONTFORK);
            libc::madvise(start, size, libc::MADV_DONTDUMP);
            Ok(Self {
                address: start as u64,
                size,
            })
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.address as *mut _, self.size) };
    }
}

pub struct Physical {
    pub file: File,
    window: Window,
    /// Nothing from here on has been handed out.
    frontier: u64,
    /// Offsets to use again, by size. Sizes are powers of two, which costs nothing in a sparse file.
    spare: HashMap<u64, Vec<u64>>,
}

impl Physical {
    pub fn new() -> io::Result<Self> {
        let file = anonymous_file(FILE_NAME)?;
        file.set_len(FILE_SIZE)?;
        let window = Window::new(
            &file,
            Extent {
                offset: 0,
                size: FILE_SIZE,
            },
        )?;
        Ok(Self {
            file,
            window,
            frontier: FIRST_BUFFER,
            spare: HashMap::new(),
        })
    }

    pub fn fd(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub fn host_address(&self, offset: u64) -> u64 {
        self.window.address + offset
    }

    /// The GPU goes in the high half, as with the real driver: for a GPU's first queue, libhsakmt 5.2
    /// takes the whole low half as the offset into the doorbell page.
    pub fn doorbell_offset(gpu: usize, index: usize) -> u64 {
        ((gpu as u64) << 32) + (index * size_of::<u64>()) as u64
    }

    pub fn doorbell(&self, gpu: usize, index: usize) -> &AtomicU64 {
        // SAFETY: the place is aligned and inside the window, which lives as long as `self`.
        unsafe {
            AtomicU64::from_ptr(self.host_address(Self::doorbell_offset(gpu, index)) as *mut u64)
        }
    }

    /// Zero-filled memory.
    pub fn take(&mut self, size: u64) -> Option<Extent> {
        let rounded = size.checked_next_power_of_two()?;
        if let Some(offset) = self.spare.get_mut(&rounded).and_then(Vec::pop) {
            return Some(Extent { offset, size });
        }
        let offset = self.frontier;
        self.frontier = offset
            .checked_add(rounded)
            .filter(|&end| end <= FILE_SIZE)?;
        Some(Extent { offset, size })
    }

    pub fn give_back(&mut self, extent: Extent) {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: this only drops pages of our own file.
        unsafe { libc::fallocate(self.fd(), mode, extent.offset as i64, extent.size as i64) };
        self.spare
            .entry(extent.size.next_power_of_two())
            .or_default()
            .push(extent.offset);
    }
}
