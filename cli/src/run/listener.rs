//! Receives the messages of the job's processes, and prints findings with their source lines.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;
use std::{process, thread};

use omphip_common::report::{Message, Reply};

use super::tally::SharedTally;
use crate::findings::Resolver;
use crate::text;

const LONGEST_MESSAGE: u64 = 1 << 20;

/// An abstract socket: it needs no writable folder, and leaves nothing behind a killed job.
pub struct Listener {
    pub name: String,
    socket: UnixListener,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let name = format!("omphip-{:016x}", RandomState::new().hash_one(process::id()));
        let socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        Ok(Self { name, socket })
    }

    /// Answers on a thread of its own, until the command ends.
    pub fn serve(self, mut resolver: Resolver, tally: SharedTally) {
        thread::spawn(move || {
            for stream in self.socket.incoming().flatten() {
                // A process that gets no reply prints its finding itself.
                if let Err(error) = answer(&stream, &mut resolver, &tally) {
                    log::debug!("a message from the job was dropped: {error}");
                }
            }
        });
    }
}

fn answer(mut stream: &UnixStream, resolver: &mut Resolver, tally: &SharedTally) -> io::Result<()> {
    // An abstract socket has no file permissions, and cluster nodes are shared.
    let peer = rustix::net::sockopt::socket_peercred(stream)?;
    if peer.uid != rustix::process::geteuid() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    let mut line = Vec::new();
    BufReader::new(stream.take(LONGEST_MESSAGE)).read_until(b'\n', &mut line)?;
    let reply = match serde_json::from_slice(&line)? {
        Message::Coverage(coverage) => {
            tally
                .lock()
                .add_coverage(peer.pid.as_raw_nonzero().get() as u32, coverage);
            Reply::Taken
        }
        Message::Finding(finding) if resolver.is_suppressed(&finding) => {
            tally.lock().add_suppressed();
            Reply::Suppressed
        }
        Message::Finding(finding) => {
            // The lock keeps the command's last lines from coming before this finding.
            let mut tally = tally.lock();
            text::warn_lines(&resolver.lines(&finding));
            tally.add_finding(finding.kind);
            Reply::Taken
        }
    };
    stream.write_all(&[reply as u8])
}
