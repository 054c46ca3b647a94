//! Locks on parts of a file. They serve as references that the kernel drops when a process dies.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use super::physical::Extent;

#[derive(Clone, Copy)]
pub enum Owner {
    /// The calling process, and none of its children.
    Process,
    /// The open file, so that two in one process hold their locks apart.
    OpenFile,
}

fn control(
    file: &File,
    command: libc::c_int,
    kind: libc::c_int,
    extent: Extent,
) -> io::Result<libc::flock> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: extent.offset as i64,
        l_len: extent.size as i64,
        l_pid: 0,
    };
    // SAFETY: every lock command takes a `flock`.
    while unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(lock)
}

/// Takes a lock of a kind such as `F_RDLCK`, and waits for it if need be. `F_UNLCK` drops one.
pub fn set(file: &File, owner: Owner, kind: libc::c_int, extent: Extent) -> io::Result<()> {
    let command = match owner {
        Owner::Process => libc::F_SETLKW,
        Owner::OpenFile => libc::F_OFD_SETLKW,
    };
    control(file, command, kind, extent).map(drop)
}

/// One lock that overlaps `extent`. It may be any process's, but not that of the open file `file`.
pub fn find(file: &File, extent: Extent) -> Option<Extent> {
    let lock = control(file, libc::F_OFD_GETLK, libc::F_WRLCK, extent).ok()?;
    (libc::c_int::from(lock.l_type) != libc::F_UNLCK).then_some(Extent {
        offset: lock.l_start as u64,
        size: lock.l_len as u64,
    })
}
