//! Writes this process's trace as it goes, so that a crash loses only the last moments.

use super::spans::{self, Span};
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::messages::say;
use omp_interop::base::settings;
use omphip_common::report::{file, to_json_line};
use omphip_common::trace::{FORMAT, Header, Record, SUFFIX, Track, VERSION};
use rustix::process::{Resource, getrlimit};
use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

/// What has been gathered is written when it is this large, or this many nanoseconds old.
const BUFFER_BYTES: usize = 64 << 10;
const BUFFER_TIME: u64 = 50_000_000;

/// Room for the last two records.
const RESERVE: u64 = 64;
const MOST_PENDING: usize = 1 << 14;

#[derive(Default)]
struct Writer {
    /// `None` before the first record.
    path: Option<PathBuf>,
    buffer: Vec<u8>,
    written_at: u64,
    room: u64,
    dropped: u64,
    is_full: bool,
    has_failed: bool,
    pending: Vec<Pending>,
}

/// An MPI request.
struct Pending {
    handle: usize,
    site: u32,
    track: u32,
    start: u64,
    bytes: u64,
}

static WRITER: ForkLocal<Mutex<Writer>> = ForkLocal::new(Mutex::default);

fn with(work: impl FnOnce(&mut Writer)) {
    let Some(folder) = &settings::get().trace else {
        return;
    };
    let process = lock(&WRITER)
        .path
        .is_none()
        .then(|| super::record(|_| ()))
        .and_then(|()| super::this_process());
    let mut writer = lock(&WRITER);
    if let Some(process) = process.filter(|_| writer.path.is_none()) {
        // Writing past the system's limit would not fail, but kill the job.
        let limit = (getrlimit(Resource::Fsize).current)
            .unwrap_or(u64::MAX)
            .min(settings::get().trace_limit as u64);
        writer.path = Some(file::path_for(&folder.join(""), &process).with_extension(SUFFIX));
        let header = Header {
            format: FORMAT.into(),
            version: VERSION,
            process,
            epoch: spans::epoch().1,
            limit,
        };
        writer.buffer = to_json_line(&header).unwrap_or_default();
        writer.room = limit.saturating_sub(writer.buffer.len() as u64 + RESERVE);
        let made = fs::create_dir_all(folder)
            .and_then(|()| fs::write(writer.path.as_ref().unwrap_or(folder), ""));
        let fits = (writer.room > 0)
            .then_some(())
            .ok_or(io::ErrorKind::FileTooLarge.into());
        writer.check(made.and(fits));
        writer.flush();
    }
    work(&mut writer);
}

impl Writer {
    fn add(&mut self, record: &Record) {
        if !self.is_full {
            let before = self.buffer.len();
            self.push(record);
            match self.room.checked_sub((self.buffer.len() - before) as u64) {
                Some(room) => self.room = room,
                None => {
                    self.buffer.truncate(before);
                    self.push(&Record::Full);
                    self.is_full = true;
                    self.flush();
                }
            }
        }
        self.dropped += u64::from(self.is_full && matches!(record, Record::Span(..)));
        if self.buffer.len() >= BUFFER_BYTES || spans::now() - self.written_at > BUFFER_TIME {
            self.flush();
        }
    }

    fn push(&mut self, record: &Record) {
        let _ = serde_json::to_writer(&mut self.buffer, record);
        self.buffer.push(b'\n');
    }

    /// The file is opened each time, because a program may close descriptors that are not its own.
    fn flush(&mut self) {
        if let Some(path) = self
            .path
            .as_ref()
            .filter(|_| !self.has_failed && !self.buffer.is_empty())
        {
            let written = OpenOptions::new()
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(&self.buffer));
            self.check(written);
        }
        self.buffer.clear();
        self.written_at = spans::now();
    }

    fn check(&mut self, result: io::Result<()>) {
        if let (Err(error), Some(path)) = (result, &self.path) {
            say!("cannot write the trace {path:?}: {error}");
            self.has_failed = true;
        }
    }
}

/// `site` is the span's number, and whether it is new.
pub fn span(site: Option<(u32, bool)>, span: &Span, thread: i32, length: u64) {
    with(|writer| {
        let Some((id, is_new)) = site else {
            return writer.dropped += 1;
        };
        if is_new {
            let name = omphip_common::report::call_label(
                span.key.name,
                span.stack.library_function.as_deref(),
                span.key.is_on_device,
            );
            let (called_at, pragma) = (
                span.stack.frames.first().cloned(),
                span.pragma.map(|(file, line)| format!("{file}:{line}")),
            );
            writer.add(&Record::Site {
                id,
                call: name,
                called_at,
                pragma,
            });
        }
        let stream = span
            .stream
            .map(|stream| Track::Stream(stream.handle().0 as u64));
        for track in std::iter::once(Track::Thread(thread)).chain(stream) {
            writer.add(&Record::Span(
                id,
                track,
                span.start,
                length,
                span.bytes,
                span.waited,
            ));
        }
    });
}

/// The call of this span has started these requests.
pub fn requests_began(span: &Span, handles: &[usize]) {
    let site = settings::get()
        .trace
        .as_ref()
        .and_then(|_| lock(&super::STATE).sites.id_of(&span.key));
    with(|Writer { pending, .. }| {
        let mut taken = BTreeSet::from_iter(pending.iter().map(|it| it.track));
        for (&handle, site) in handles
            .iter()
            .zip(site.into_iter().cycle())
            .take(MOST_PENDING - pending.len())
        {
            let track = (0..).find(|&track| taken.insert(track)).unwrap_or(0);
            pending.push(Pending {
                handle,
                site,
                track,
                start: span.start,
                bytes: span.bytes,
            });
        }
    });
}

pub fn requests_ended(handles: &[usize]) {
    with(|writer| {
        let ended = Vec::from_iter(
            writer
                .pending
                .extract_if(.., |it| handles.contains(&it.handle)),
        );
        for Pending {
            site,
            track,
            start,
            bytes,
            ..
        } in ended
        {
            writer.add(&Record::Span(
                site,
                Track::Request(track),
                start,
                spans::now() - start,
                bytes,
                0,
            ));
        }
    });
}

/// Each half is a thread and a time.
pub fn race(kind: &str, first: (i32, u64), second: (i32, u64)) {
    with(|writer| writer.add(&Record::Race(kind.into(), first, second)));
}

/// The process may be about to crash.
pub fn flush() {
    with(Writer::flush);
}

pub fn finish() {
    if WRITER.is_ready_for_exit() {
        with(|writer| {
            writer.push(&Record::End(writer.dropped));
            writer.flush();
        });
    }
}
