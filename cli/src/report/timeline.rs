//! Merges the traces of a job into Chrome's trace format, one record at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use omphip_common::report::to_json_line;
use omphip_common::text::shortened;
use omphip_common::trace::{FORMAT, Header, Record, Track, VERSION};
use serde_json::{Value, json};

use super::merge::name_of;
use crate::findings::Resolver;
use crate::text::{self, bytes, counted};

const LONGEST_LINE: u64 = 1 << 16;
const MOST_ENTRIES: usize = 1 << 16;
const CLOCK: &str = "All times are the host's: a span lasts from a call to its return, also on a stream's track. \
                     The ranks' clocks agree only as far as their nodes' do.";

struct Lines(BufReader<File>, u64);

impl Lines {
    /// `None` at the end of the file.
    fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        let mut line = Vec::new();
        let read = self
            .0
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line);
        self.1 += 1;
        Ok((read.map_err(|error| format!("cannot be read: {error}"))? > 0).then_some(line))
    }
}

fn open(path: &Path) -> Result<(Header, Lines), String> {
    let unreadable = |error: io::Error| format!("cannot be read: {error}");
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err("not an omphip trace: it is not a regular file".into());
    }
    let mut lines = Lines(BufReader::new(File::open(path).map_err(unreadable)?), 0);
    let first = lines.next()?.ok_or("truncated: the file is empty")?;
    let first = super::read::json_object(&first, "trace")?;
    let header: Value = serde_json::from_slice(first).map_err(|error| {
        match error.is_eof() && !first.ends_with(b"\n") {
            true => "truncated: it ends in its first line".to_owned(),
            false => "not an omphip trace: its first line is no JSON object".into(),
        }
    })?;
    match (header["format"].as_str(), header["version"].as_u64()) {
        (Some(FORMAT), Some(version)) if version > VERSION => Err(format!(
            "format version {version} is newer than this omphip reads ({VERSION})"
        )),
        (Some(FORMAT), _) => Ok((
            serde_json::from_value(header).map_err(|error| format!("damaged trace: {error}"))?,
            lines,
        )),
        _ => Err(format!(
            "not an omphip trace: it lacks \"format\": \"{FORMAT}\""
        )),
    }
}

struct Output<W> {
    to: W,
    is_first: bool,
    result: io::Result<()>,
    races: u64,
}

impl<W: Write> Output<W> {
    fn add(&mut self, event: &Value) {
        let comma = if std::mem::take(&mut self.is_first) {
            ""
        } else {
            ","
        };
        if self.result.is_ok() {
            self.result = to_json_line(event)
                .and_then(|line| self.to.write_all(&[comma.as_bytes(), &line].concat()));
        }
    }

    fn name(&mut self, what: &str, pid: usize, tid: usize, name: &str, order: u64) {
        self.add(&json!({"ph": "M", "name": format!("{what}_name"), "pid": pid, "tid": tid, "args": {"name": name}}));
        self.add(&json!({"ph": "M", "name": format!("{what}_sort_index"), "pid": pid, "tid": tid, "args": {"sort_index": order}}));
    }
}

/// `skip` is told of each file that is bad. What could be read of it is still merged.
pub fn write(
    files: &[PathBuf],
    resolver: &mut Resolver,
    mut skip: impl FnMut(&Path, String),
    to: impl Write,
) -> io::Result<()> {
    let mut starts = Vec::new();
    for path in files {
        match open(path) {
            Ok((header, _)) => starts.push((header.process.rank, header.epoch, path)),
            Err(cause) => skip(path, shortened(&cause, 300)),
        }
    }
    starts.sort();
    let Some(epoch) = starts.iter().map(|&(_, epoch, _)| epoch).min() else {
        return Ok(());
    };
    let mut output = Output {
        to,
        is_first: true,
        result: Ok(()),
        races: 0,
    };
    writeln!(
        output.to,
        r#"{{"displayTimeUnit": "ns", "otherData": {}, "traceEvents": ["#,
        json!({"clock": CLOCK})
    )?;
    for (index, (.., path)) in text::with_progress(&starts).enumerate() {
        if let Err(cause) = open(path).and_then(|(header, lines)| {
            add(&mut output, index + 1, &header, lines, epoch, resolver)
        }) {
            skip(path, shortened(&cause, 300));
        }
    }
    output.result?;
    writeln!(output.to, "]}}")?;
    output.to.flush()
}

fn add(
    output: &mut Output<impl Write>,
    pid: usize,
    header: &Header,
    mut lines: Lines,
    epoch: u64,
    resolver: &mut Resolver,
) -> Result<(), String> {
    let name = name_of(&header.process);
    output.name(
        "process",
        pid,
        0,
        &format!("{name} (host times)"),
        pid as u64,
    );
    let microseconds = |time: u64| header.epoch.saturating_sub(epoch) as f64 + time as f64 / 1000.0;
    let (mut sites, mut tracks, mut latest, mut is_full) =
        (HashMap::new(), HashMap::new(), 0, false);
    let mut tid_of = |output: &mut Output<_>, track: Track| {
        let count = tracks.len();
        if count == MOST_ENTRIES && !tracks.contains_key(&track) {
            return 0;
        }
        *tracks.entry(track).or_insert_with(|| {
            let (name, group) = match track {
                Track::Thread(id) => (format!("thread {id}"), 0),
                Track::Stream(0 | 1) => ("null stream".into(), 1),
                Track::Stream(2) => ("per-thread streams".into(), 1),
                Track::Stream(handle) => (format!("stream {handle:#x}"), 1),
                Track::Request(number) => (format!("MPI request {number}"), 2),
            };
            let tid = (pid * 4 + group) * MOST_ENTRIES + count;
            output.name(
                "thread",
                pid,
                tid,
                &name,
                (group * MOST_ENTRIES + count) as u64,
            );
            tid
        })
    };
    let ending = loop {
        let Some(line) = lines.next()? else {
            break Err(
                "truncated: its process has crashed or is still running, or the file was cut"
                    .to_owned(),
            );
        };
        match serde_json::from_slice(&line) {
            Ok(Record::Site {
                id,
                call,
                called_at,
                pragma,
            }) if sites.len() < MOST_ENTRIES => {
                sites.insert(
                    id,
                    (
                        shortened(&call, 200),
                        resolver.line_of(called_at.as_ref(), pragma.as_deref()),
                    ),
                );
            }
            Ok(Record::Span(site, track, start, length, bytes, waited))
                if sites.contains_key(&site) =>
            {
                let ((call, place), tid) = (&sites[&site], tid_of(output, track));
                latest = latest.max(start.saturating_add(length));
                output.add(&json!({
                    "ph": "X", "name": call, "pid": pid, "tid": tid, "ts": microseconds(start), "dur": length as f64 / 1000.0,
                    "args": {"line": place, "bytes": bytes, "omphip's wait in microseconds": waited as f64 / 1000.0},
                }));
            }
            Ok(Record::Race(kind, first, second)) => {
                output.races += 1;
                // A deferred task can run after the call that has overtaken it.
                let halves = if first.1 <= second.1 {
                    [first, second]
                } else {
                    [second, first]
                };
                for (phase, (thread, time)) in ["s", "f"].into_iter().zip(halves) {
                    let (tid, id) = (tid_of(output, Track::Thread(thread)), output.races);
                    output.add(&json!({"ph": phase, "bp": "e", "cat": "race", "name": kind, "id": id, "pid": pid, "tid": tid, "ts": microseconds(time)}));
                }
            }
            Ok(Record::Full) => is_full = true,
            Ok(Record::End(dropped)) => break Ok(dropped),
            Err(_) if !line.ends_with(b"\n") && (line.len() as u64) < LONGEST_LINE => {
                break Err(format!("truncated: it ends in line {}", lines.1));
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => break Err(format!("damaged trace: line {} is no record", lines.1)),
        }
    };
    let mut note = |text: &str| {
        output.add(
            &json!({"ph": "i", "s": "p", "name": text, "pid": pid, "ts": microseconds(latest)}),
        )
    };
    if is_full {
        let dropped = ending.as_ref().map_or("all later spans".into(), |&count| {
            format!("the {}", counted(count, "later span", "later spans"))
        });
        let text = format!(
            "{name} reached OMPHIP_TRACE_LIMIT, {}, and dropped {dropped}",
            bytes(header.limit)
        );
        text::warn(&text);
        note(&text);
    }
    ending
        .map(drop)
        .inspect_err(|cause| note(cause))
        .map_err(|cause| format!("{cause}; its earlier records are merged"))
}
