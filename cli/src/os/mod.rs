//! Safe wrappers of the system calls that the standard library lacks.

pub mod signals;

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr::null_mut;

pub fn real_user() -> u32 {
    // SAFETY: `getuid` has no preconditions.
    unsafe { libc::getuid() }
}

pub fn effective_user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

pub fn real_group() -> u32 {
    // SAFETY: `getgid` has no preconditions.
    unsafe { libc::getgid() }
}

pub fn may_execute(path: &Path) -> bool {
    CString::new(path.as_os_str().as_bytes())
        // SAFETY: `path` is a C string that outlives the call.
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::X_OK) } == 0)
}

pub fn has_file_capabilities(path: &Path) -> bool {
    let name = c"security.capability".as_ptr();
    CString::new(path.as_os_str().as_bytes())
        // SAFETY: `path` and `name` are C strings, and with a size of 0 nothing is written.
        .is_ok_and(|path| unsafe { libc::getxattr(path.as_ptr(), name, null_mut(), 0) } > 0)
}

/// The process at the other end of a socket.
pub struct Peer {
    pub pid: u32,
    pub user: u32,
}

pub fn peer_of(stream: &UnixStream) -> Option<Peer> {
    let mut peer = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    let (socket, value) = (stream.as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: `value` points to `length` writable bytes, and `stream` keeps the socket open.
    let status = unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            value,
            &mut length,
        )
    };
    (status == 0).then_some(Peer {
        pid: peer.pid as u32,
        user: peer.uid,
    })
}

pub fn forbid_core_files() {
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `none` outlives the call, which only reads it.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
}

/// Ends the process with status 0, and runs no exit handler or destructor.
pub fn exit_at_once() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}
