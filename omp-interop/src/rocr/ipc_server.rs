//! The thread with which ROCr hands dmabufs to importers, from the first IPC export on.
//!
//! At its shut-down ROCr tells that thread to stop, and does not wait for it. Both then free the
//! same table, which can abort the process. Without the shim the export of OpenMP's memory would
//! have been refused, and there would be no such thread.

use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

/// The thread can be waiting for an importer that hangs.
const PATIENCE: Duration = Duration::from_secs(2);

/// For when ROCr unloads its tools, by when it has told the thread. That closes its socket last.
pub fn wait_for_end() {
    let start = Instant::now();
    while has_socket() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn has_socket() -> bool {
    let name = format!("hsa{}\0", std::process::id());
    let is_the_servers = |descriptor: RawFd| {
        // SAFETY: it is only asked for its address, which fails if it is no open socket.
        let socket = ManuallyDrop::new(unsafe { UnixListener::from_raw_fd(descriptor) });
        let address = socket.local_addr();
        address.is_ok_and(|it| {
            (it.as_abstract_name()).is_some_and(|it| it.starts_with(name.as_bytes()))
        })
    };
    let files = std::fs::read_dir("/proc/self/fd").into_iter().flatten();
    (files.filter_map(|file| file.ok()?.file_name().to_str()?.parse().ok())).any(is_the_servers)
}
