//! The run report: its sums, and the file that `docs/reference/report-format.md` defines.

use super::config::Config;
use super::finding::Finding;
use super::json::{self, Text};
use super::state::{self, State};
use crate::blocks::Block;
use crate::diag::say_once;
use crate::ids::{Gpu, Place, Runtime};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

const VERSION: u32 = 1;

#[derive(Default)]
pub struct Amount {
    blocks: u64,
    bytes: u64,
}

impl Amount {
    pub fn add(&mut self, size: usize) {
        self.blocks += 1;
        self.bytes += size as u64;
    }

    fn to_json(&self) -> String {
        json::object(&[("blocks", &self.blocks), ("bytes", &self.bytes)])
    }
}

#[derive(Clone, Default)]
struct Usage {
    /// By runtime.
    live_bytes: [usize; 2],
    peak_bytes: usize,
}

#[derive(Default)]
pub struct Totals {
    /// When the first block or call came, in microseconds since 1970.
    started: Option<u64>,
    seen: Amount,
    pub adopted: Amount,
    /// By GPU.
    usage: Vec<Usage>,
    /// All calls of a name, and those on OpenMP memory.
    calls: BTreeMap<&'static str, (u64, u64)>,
}

impl Totals {
    fn note_activity(&mut self) {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.started.get_or_insert_with(|| now().as_micros() as u64);
    }

    fn usage_at(&mut self, place: Place) -> Option<&mut Usage> {
        let Place::Gpu(Gpu(gpu)) = place else {
            return None;
        };
        let needed = self.usage.len().max(usize::from(gpu) + 1);
        self.usage.resize(needed, Usage::default());
        self.usage.get_mut(usize::from(gpu))
    }

    pub fn seen(&mut self, block: &Block) {
        self.note_activity();
        self.seen.add(block.size);
        if let Some(usage) = self.usage_at(block.place) {
            usage.live_bytes[block.runtime as usize] += block.size;
            usage.peak_bytes = usage.peak_bytes.max(usage.live_bytes.iter().sum());
        }
    }

    pub fn freed(&mut self, block: &Block) {
        if let Some(usage) = self.usage_at(block.place) {
            let live = &mut usage.live_bytes[block.runtime as usize];
            *live = live.saturating_sub(block.size);
        }
    }

    pub fn call(&mut self, name: &'static str, on_openmp: bool) {
        self.note_activity();
        let (total, openmp) = self.calls.entry(name).or_default();
        *total += 1;
        *openmp += u64::from(on_openmp);
    }

    pub fn gpus_in_use(&self) -> Vec<(Runtime, Gpu)> {
        let mut in_use = Vec::new();
        for (usage, gpu) in self.usage.iter().zip(0..) {
            let runtimes = [Runtime::Llvm, Runtime::Gcc].into_iter();
            let users = runtimes.filter(|&runtime| usage.live_bytes[runtime as usize] > 0);
            in_use.extend(users.map(|runtime| (runtime, Gpu(gpu))));
        }
        in_use
    }
}

/// Writes this process's report, if one was asked for and there is something to tell.
pub fn write(config: &Config, complete: bool) {
    let Some(name) = &config.report else {
        return;
    };
    let program = std::env::current_exe().unwrap_or_default();
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let content = state::with(|state| {
        let process = json::object(&[
            ("program", &Text(&program.to_string_lossy())),
            ("host", &Text(host.trim())),
            ("pid", &std::process::id()),
            ("rank", &json::optional(config.rank)),
            ("started", &state.totals.started?),
        ]);
        Some(to_json(state, &process, config.check, complete))
    });
    let path = path_for(name, config.rank, std::process::id());
    if let Some(Err(error)) = content.map(|content| replace_file(&path, &content)) {
        say_once!("cannot write the report {path:?}: {error}");
    }
}

fn to_json(state: &State, process: &str, checked: bool, complete: bool) -> String {
    let totals = &state.totals;
    let devices = (totals.usage.iter().enumerate())
        .filter(|(_, usage)| usage.peak_bytes > 0)
        .map(|(gpu, usage)| json::object(&[("device", &gpu), ("peak_bytes", &usage.peak_bytes)]));
    let calls = totals.calls.iter().map(|(name, (total, on_openmp))| {
        let counts = json::object(&[("total", total), ("on_openmp", on_openmp)]);
        format!("{}: {counts}", Text(name))
    });
    let findings = state.findings.all.iter().map(Finding::to_json);
    let report = json::object(&[
        ("format", &Text("omphip-report")),
        ("version", &VERSION),
        ("omphip", &Text(env!("CARGO_PKG_VERSION"))),
        ("process", &process),
        ("complete", &complete),
        ("checked", &checked),
        ("seen", &totals.seen.to_json()),
        ("adopted", &totals.adopted.to_json()),
        ("devices", &json::array(devices)),
        (
            "calls",
            &format!("{{{}}}", calls.collect::<Vec<_>>().join(", ")),
        ),
        ("findings", &json::array(findings)),
    ]);
    report + "\n"
}

/// `run.json` gives `run.rank3.pid42.json`, and a folder gives `omphip.rank3.pid42.json` in it.
fn path_for(name: &Path, rank: Option<u64>, pid: u32) -> PathBuf {
    let mut path: OsString = if name.is_dir() || name.as_os_str().as_bytes().ends_with(b"/") {
        name.join("omphip").into()
    } else if name.extension().is_some_and(|suffix| suffix == "json") {
        name.with_extension("").into()
    } else {
        name.into()
    };
    path.push(rank.map(|rank| format!(".rank{rank}")).unwrap_or_default());
    path.push(format!(".pid{pid}.json"));
    path.into()
}

/// A reader finds the whole of the old content or the whole of the new.
fn replace_file(path: &Path, content: &str) -> io::Result<()> {
    static ATTEMPTS: AtomicUsize = AtomicUsize::new(0);
    // Writing past this limit would not fail, but kill the job with SIGXFSZ.
    if content.len() as u64 > file_size_limit() {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        fs::create_dir_all(folder)?;
    }
    let draft = path.with_extension(format!("{}.tmp", ATTEMPTS.fetch_add(1, Relaxed)));
    let mut file = File::create_new(&draft)?;
    let written = file.write_all(content.as_bytes());
    // A network file system tells of a full disk only when it must store the data.
    let written = written.and_then(|()| file.sync_data());
    written
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| {
            let _ = fs::remove_file(&draft);
        })
}

fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` outlives the call.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rank_and_pid_go_into_the_name() {
        for (name, rank, expected) in [
            ("/x/run.json", Some(3), "/x/run.rank3.pid42.json"),
            ("/x/run.v2", None, "/x/run.v2.pid42.json"),
            ("/x/new/", Some(0), "/x/new/omphip.rank0.pid42.json"),
            ("/dev", None, "/dev/omphip.pid42.json"),
        ] {
            assert_eq!(path_for(Path::new(name), rank, 42), Path::new(expected));
        }
    }
}
