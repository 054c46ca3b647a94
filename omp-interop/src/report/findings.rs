//! Findings: counted by call site, and told once, through `omphip run --check` where it listens.

use crate::base::messages::{say, say_once};
use crate::base::system;
use omphip_common::report::{Finding, Frame, Kind, to_json_line};
use omphip_common::text;
use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

const MOST_FINDINGS: usize = 1000;

#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    /// Whether one could not be handed to `omphip run`, which would set the exit status.
    pub printed_here: bool,
}

fn site(finding: &Finding) -> (&str, &str, Option<&Frame>) {
    let stack = match finding.kind == Kind::Leak.name() {
        true => &finding.allocated_at,
        false => &finding.called_at,
    };
    (&finding.kind, &finding.call, stack.first())
}

impl Findings {
    /// Tells whether it is the first of its site.
    pub fn add(&mut self, finding: &Finding) -> bool {
        if let Some(first) = self
            .all
            .iter_mut()
            .find(|other| site(other) == site(finding))
        {
            first.count += finding.count;
            return false;
        }
        let has_room = self.all.len() < MOST_FINDINGS;
        match has_room {
            true => self.all.push(finding.clone()),
            false => say_once!("more than {MOST_FINDINGS} findings; the rest are left out"),
        }
        has_room
    }
}

/// Waits until the finding has been printed, so that it comes before the effects of the call.
pub fn hand_over(socket: &str, finding: &Finding) -> io::Result<()> {
    let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket)?)?;
    // Reading a large program's debug information takes a while.
    stream.set_read_timeout(Some(Duration::from_secs(120)))?;
    system::send_all(&stream, &to_json_line(finding)?)?;
    stream.read_exact(&mut [0])
}

pub fn print(finding: &Finding) {
    for line in finding.lines(|frame| vec![frame.module_and_offset()]) {
        say!("{}", text::escaped(&line));
    }
}
