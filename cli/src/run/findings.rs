//! Receives findings from the program's processes, and prints them with their source lines.
//!
//! A process connects, sends one finding as a line of JSON, and waits for one byte. So the finding
//! is on the terminal before the faulty call is made, which may be the program's last.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{process, thread};

use crate::report::finding::describe;
use crate::report::format::Finding;
use crate::report::symbols::Symbols;
use crate::text;

const LONGEST_FINDING: u64 = 1 << 20;

/// An abstract socket: it needs no writable folder, and leaves nothing behind a killed job.
pub struct Socket {
    pub name: String,
    listener: UnixListener,
}

/// How many findings of each kind were printed.
#[derive(Clone, Default)]
pub struct Printer(Arc<Mutex<BTreeMap<String, u64>>>);

impl Socket {
    pub fn open() -> io::Result<Self> {
        let name = format!("omphip-{:016x}", RandomState::new().hash_one(process::id()));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        Ok(Self { name, listener })
    }

    pub fn print_findings(self) -> Printer {
        let printer = Printer::default();
        let serving = printer.clone();
        thread::spawn(move || {
            let mut symbols = Symbols::default();
            for stream in self.listener.incoming().flatten().filter(is_own_user) {
                // A process that gets no answer prints the finding itself.
                let _ = serving.serve(&stream, &mut symbols);
            }
        });
        printer
    }
}

impl Printer {
    fn serve(&self, mut stream: &UnixStream, symbols: &mut Symbols) -> io::Result<()> {
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        let mut line = Vec::new();
        BufReader::new(stream.take(LONGEST_FINDING)).read_until(b'\n', &mut line)?;
        let finding: Finding = serde_json::from_slice(&line)?;
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        text::warn_lines(&describe(&finding, symbols));
        *counts.entry(finding.kind).or_default() += 1;
        stream.write_all(b"\n")
    }

    /// Prints a last line if there were findings, and tells whether there were.
    pub fn summarise(&self) -> bool {
        let counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !counts.is_empty() {
            let total = text::counted(counts.values().sum(), "finding", "findings");
            let kinds: Vec<_> = counts.iter().map(|(k, n)| format!("{n} {k}")).collect();
            text::warn(&format!("{total}: {}", kinds.join(", ")));
        }
        !counts.is_empty()
    }
}

/// An abstract socket has no file permissions, and cluster nodes are shared.
fn is_own_user(stream: &UnixStream) -> bool {
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: `peer` is plain data of the length given, and the descriptor is open.
    unsafe {
        let mut peer: libc::ucred = std::mem::zeroed();
        let (level, option) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
        let value = (&raw mut peer).cast();
        libc::getsockopt(stream.as_raw_fd(), level, option, value, &mut length) == 0
            && peer.uid == libc::geteuid()
    }
}
