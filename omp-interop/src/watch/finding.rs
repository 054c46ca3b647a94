//! Findings: counted by call site, and told once, through `omphip run --check` where it listens.

use super::json::{self, Text};
use super::ledger::{Origin, Record};
use super::stack::{Frame, Stack};
use super::{config, report, state};
use crate::diag::{say, say_once};
use crate::ids::Place;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::Arc;
use std::time::Duration;

const MOST_FINDINGS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    DoubleFree,
    Leak,
    MismatchedFree,
    HostAddress,
    WrongDevice,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::DoubleFree => "double-free",
            Self::Leak => "leak",
            Self::MismatchedFree => "mismatched-free",
            Self::HostAddress => "host-address",
            Self::WrongDevice => "wrong-device",
        }
    }
}

#[derive(Clone)]
pub struct Finding {
    pub kind: Kind,
    pub count: u64,
    pub call: &'static str,
    pub message: String,
    pub cure: String,
    pub block: Option<Record>,
    pub called_at: Option<Arc<Stack>>,
}

#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    /// Whether one could not be handed to `omphip run`, which would set the exit status.
    pub printed_here: bool,
}

impl Findings {
    /// Tells whether it is the first of its site.
    fn add(&mut self, finding: &Finding) -> bool {
        let mut known = self.all.iter_mut();
        if let Some(first) = known.find(|other| other.site() == finding.site()) {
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

pub fn submit(finding: Finding) {
    let (Some(config), true) = (config(), state::with(|s| s.findings.add(&finding))) else {
        return;
    };
    let socket = config.socket.as_deref();
    if socket.is_none_or(|socket| hand_over(socket, &finding).is_err()) {
        state::with(|state| state.findings.printed_here = true);
        finding.print();
    }
    // The faulty call may be the last thing that the process does. Leaks come at its very end.
    if finding.kind != Kind::Leak {
        report::write(config, false);
    }
}

/// Waits until the finding has been printed, so that it comes before the effects of the call.
fn hand_over(socket: &str, finding: &Finding) -> io::Result<()> {
    let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket)?)?;
    // Reading a large program's debug information takes a while.
    stream.set_read_timeout(Some(Duration::from_secs(120)))?;
    let line = finding.to_json() + "\n";
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        let (bytes, flags) = (rest.as_ptr().cast(), libc::MSG_NOSIGNAL);
        // SAFETY: `rest` holds that many bytes. The flag keeps SIGPIPE from the program.
        let sent = unsafe { libc::send(stream.as_raw_fd(), bytes, rest.len(), flags) };
        rest = &rest[usize::try_from(sent).map_err(|_| io::Error::last_os_error())?..];
    }
    stream.read_exact(&mut [0])
}

impl Finding {
    /// Where it was called, allocated and freed.
    fn stacks(&self) -> [&[Frame]; 3] {
        let block = self.block.as_ref();
        let allocated_at = block.and_then(|block| block.allocated_at.as_ref());
        let freed_at = block.and_then(|block| Some(&block.freed.as_ref()?.at));
        [self.called_at.as_ref(), allocated_at, freed_at]
            .map(|stack| stack.map_or(&[][..], |stack| &stack.frames))
    }

    fn site(&self) -> (Kind, &str, Option<&Frame>) {
        let [called_at, allocated_at, _] = self.stacks();
        let stack = match self.kind {
            Kind::Leak => allocated_at,
            _ => called_at,
        };
        (self.kind, self.call, stack.first())
    }

    pub fn to_json(&self) -> String {
        let frame = |frame: &Frame| {
            json::object(&[
                ("module", &Text(&frame.module)),
                (
                    "build_id",
                    &json::optional(frame.build_id.as_deref().map(Text)),
                ),
                ("offset", &frame.offset),
            ])
        };
        let block = |block: &Record| {
            json::object(&[
                ("address", &Text(&block.base.to_string())),
                ("bytes", &block.size),
                ("origin", &Text(&origin_of(block))),
                ("device", &json::optional(device_of(block))),
            ])
        };
        let [called_at, allocated_at, freed_at] = self
            .stacks()
            .map(|stack| json::array(stack.iter().map(frame)));
        json::object(&[
            ("kind", &Text(self.kind.name())),
            ("count", &self.count),
            ("call", &Text(self.call)),
            ("message", &Text(&self.message)),
            ("cure", &Text(&self.cure)),
            ("block", &json::optional(self.block.as_ref().map(block))),
            ("called_at", &called_at),
            ("allocated_at", &allocated_at),
            ("freed_at", &freed_at),
        ])
    }

    fn print(&self) {
        say!("{}: {}", self.kind.name(), self.message);
        if let Some(block) = &self.block {
            let device = device_of(block).map(|number| format!(" on OpenMP device {number}"));
            let (origin, device) = (origin_of(block), device.unwrap_or_default());
            let (size, base, origin) = (block.size, block.base, origin.escape_debug());
            say!("  block         {size} bytes at {base}, from {origin}{device}");
        }
        let labels = ["called at", "allocated at", "freed at"];
        for (mut label, stack) in labels.into_iter().zip(self.stacks()) {
            for Frame { module, offset, .. } in stack {
                let label = std::mem::take(&mut label);
                say!("  {label:<14}{}+{offset:#x}", module.escape_debug());
            }
        }
        say!("  cure          {}", self.cure);
    }
}

fn origin_of(block: &Record) -> String {
    match &block.origin {
        Origin::Routine(routine, _) => routine.names().0.into(),
        Origin::Runtime => "a map or an OpenMP allocator".into(),
        Origin::Global => "declare target".into(),
        Origin::Hip => "HIP".into(),
        Origin::Placeholder(name) => format!("the definition of {name}"),
    }
}

fn device_of(block: &Record) -> Option<i32> {
    match (block.place, &block.origin) {
        (Place::Host, _) => None,
        (_, Origin::Routine(_, Some(device))) => Some(device.0),
        (Place::Gpu(gpu), _) => Some(gpu.0.into()),
    }
}
