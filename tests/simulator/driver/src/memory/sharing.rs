//! Buffers shared between processes. An importer opens the exporter's file through `/proc`, and
//! holds a read lock on the buffer's extent. That lock is the reference that keeps a freed buffer
//! alive, and the kernel drops it if the importer dies.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::FileExt;

use super::locks::{self, Owner};
use super::physical::{EXPORT_TABLE, Extent, FILE_NAME, Physical, Window};

const HANDLE_MARK: u32 = u32::from_le_bytes(*b"sgpu");
const RECORD_BYTES: usize = 40;
/// A record is followed by the length and the word of its buffer's metadata.
const ENTRY_BYTES: u64 = RECORD_BYTES as u64 + 8;

/// An entry of the exporter's table. Entries are never used again, so a stale handle finds zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Record {
    pub extent: Extent,
    pub gpu_id: u32,
    /// The driver's allocation flags.
    pub flags: u32,
    /// The exporting runtime's own flags, which the importing one gets back.
    pub runtime_flags: u32,
    /// The buffer's claim in the ledger, if VRAM is shared.
    pub claim: Option<Extent>,
}

fn place(index: u32) -> u64 {
    EXPORT_TABLE + u64::from(index) * ENTRY_BYTES
}

impl Record {
    /// Gives the handle that another process can import.
    pub fn publish(self, physical: &Physical, index: u32) -> io::Result<[u32; 4]> {
        let words = [
            self.extent.offset,
            self.extent.size,
            u64::from(self.gpu_id) << 32 | u64::from(self.flags),
            self.runtime_flags.into(),
            self.claim.map_or(0, |claim| claim.offset),
        ];
        physical
            .file
            .write_all_at(words.map(u64::to_le_bytes).as_flattened(), place(index))?;
        Ok([HANDLE_MARK, std::process::id(), physical.fd() as u32, index])
    }

    fn read(file: &File, index: u32) -> Option<Self> {
        let mut bytes = [[0; 8]; RECORD_BYTES / 8];
        file.read_exact_at(bytes.as_flattened_mut(), place(index))
            .ok()?;
        let [offset, size, owner, runtime_flags, claim] = bytes.map(u64::from_le_bytes);
        (size != 0).then_some(Self {
            extent: Extent { offset, size },
            gpu_id: (owner >> 32) as u32,
            flags: owner as u32,
            runtime_flags: runtime_flags as u32,
            claim: (claim != 0).then_some(Extent {
                offset: claim,
                size,
            }),
        })
    }
}

pub fn withdraw(physical: &Physical, index: u32) -> io::Result<()> {
    physical.file.write_all_at(&[0; RECORD_BYTES], place(index))
}

pub fn is_imported(physical: &Physical, extent: Extent) -> bool {
    locks::find(&physical.file, extent).is_some()
}

fn reopen(fd: RawFd) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .open(format!("/proc/self/fd/{fd}"))
}

/// A new descriptor for the buffer whose record has this index in `file`.
pub fn dmabuf(file: &File, extent: Extent, index: u32) -> io::Result<RawFd> {
    let mut file = reopen(file.as_raw_fd())?;
    locks::set(&file, Owner::OpenFile, libc::F_RDLCK, extent)?;
    file.seek(SeekFrom::Start(place(index)))?;
    Ok(file.into_raw_fd())
}

/// An exported buffer, usually another process's.
pub struct Import {
    file: File,
    index: u32,
    pub window: Window,
    pub record: Record,
}

impl Import {
    pub fn open([mark, pid, fd, index]: [u32; 4]) -> Option<Self> {
        let path = format!("/proc/{pid}/fd/{fd}");
        let name = format!("/memfd:{} (deleted)", FILE_NAME.to_str().ok()?);
        if mark != HANDLE_MARK || std::fs::read_link(&path).ok()?.as_os_str() != name.as_str() {
            return None;
        }
        Self::hold(
            File::options().read(true).write(true).open(path).ok()?,
            index,
        )
    }

    pub fn of_dmabuf(fd: RawFd) -> Option<Self> {
        // SAFETY: this only asks for the descriptor's position.
        let position = u64::try_from(unsafe { libc::lseek(fd, 0, libc::SEEK_CUR) }).ok()?;
        let index = position.checked_sub(EXPORT_TABLE)? / ENTRY_BYTES;
        Self::hold(reopen(fd).ok()?, index.try_into().ok()?)
    }

    fn hold(file: File, index: u32) -> Option<Self> {
        let record = Record::read(&file, index)?;
        locks::set(&file, Owner::OpenFile, libc::F_RDLCK, record.extent).ok()?;
        // The exporter may have freed the buffer before it could see the lock.
        Record::read(&file, index)?;
        let window = Window::new(&file, record.extent).ok()?;
        Some(Self {
            file,
            index,
            window,
            record,
        })
    }

    pub fn fd(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub fn dmabuf(&self) -> io::Result<RawFd> {
        dmabuf(&self.file, self.record.extent, self.index)
    }

    pub fn metadata(&self) -> io::Result<[u32; 2]> {
        let mut bytes = [[0; 4]; 2];
        self.file.read_exact_at(
            bytes.as_flattened_mut(),
            place(self.index) + RECORD_BYTES as u64,
        )?;
        Ok(bytes.map(u32::from_le_bytes))
    }

    pub fn set_metadata(&self, words: [u32; 2]) -> io::Result<()> {
        self.file.write_all_at(
            words.map(u32::to_le_bytes).as_flattened(),
            place(self.index) + RECORD_BYTES as u64,
        )
    }

    /// Replaces what the runtime mapped at `address`, which is a part of our own file.
    pub fn show_to_cpu(&self, address: u64, reachable: bool) {
        let Extent { offset, size } = self.record.extent;
        let access = if reachable {
            libc::PROT_READ | libc::PROT_WRITE
        } else {
            libc::PROT_NONE
        };
        // SAFETY: the runtime reserved this range for the buffer.
        unsafe {
            libc::mmap(
                address as *mut _,
                size as usize,
                access,
                libc::MAP_SHARED | libc::MAP_FIXED,
                self.file.as_raw_fd(),
                offset as i64,
            );
            libc::madvise(address as *mut _, size as usize, libc::MADV_DONTFORK);
        }
    }
}

impl Drop for Import {
    /// Closing is not enough while the runtime's mapping, or a child, still refers to the file.
    fn drop(&mut self) {
        let _ = locks::set(
            &self.file,
            Owner::OpenFile,
            libc::F_UNLCK,
            self.record.extent,
        );
    }
}
