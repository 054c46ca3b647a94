//! Messages to the `omphip run` that this process runs under.

use omp_interop::base::settings;
use omphip_common::report::{Message, Reply, to_json_line};
use rustix::net::SendFlags;
use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

/// Waits for the reply, so that a finding is printed before the effects of the faulty call.
/// `None` means that no command listens, as on another node than the command's.
pub fn send(message: &Message) -> Option<Reply> {
    exchange(settings::get().check_socket.as_deref()?, message).ok()
}

fn exchange(socket: &str, message: &Message) -> io::Result<Reply> {
    let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket)?)?;
    // Reading a large program's debug information takes a while.
    stream.set_read_timeout(Some(Duration::from_secs(120)))?;
    let line = to_json_line(message)?;
    let mut unsent = &line[..];
    // A plain write to a command that has gone would end the program with `SIGPIPE`.
    while !unsent.is_empty() {
        unsent = &unsent[rustix::net::send(&stream, unsent, SendFlags::NOSIGNAL)?..];
    }
    let mut reply = [0];
    stream.read_exact(&mut reply)?;
    Ok(match reply == [Reply::Suppressed as u8] {
        true => Reply::Suppressed,
        false => Reply::Taken,
    })
}
