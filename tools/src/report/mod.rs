//! The run report, the delivery of the checker's findings, and what becomes of a process in which
//! omphip cannot work.

mod command;
mod findings;
mod own_memory;
pub mod sites;
pub mod spans;
pub mod stack;
mod suppressed;
mod totals;
pub mod trace;

use findings::Findings;
use omp_interop::base::fork_local::{ForkLocal, lock};
use omp_interop::base::ids::{Address, Gpu, Runtime};
use omp_interop::base::messages::{say, say_once};
use omp_interop::base::{settings, system};
use omp_interop::blocks::{Block, REGISTRY};
use omp_interop::entry::mpi;
use omphip_common::report::{
    Coverage, Fact, Finding, Kind, Message, Process, Reply, Report, file, to_json_line,
};
use rustix::process::{Resource, getrlimit};
use sites::Sites;
use std::io;
use std::sync::Mutex;
use std::time::SystemTime;
use totals::Totals;

/// The exit status under `OMPHIP_REQUIRE`. It is the one that the command gives for its own failures.
const REQUIREMENT_FAILED: u8 = 125;

#[derive(Default)]
struct State {
    /// When the first event came, in microseconds since 1970.
    started: Option<u64>,
    inactive_because: Option<String>,
    totals: Totals,
    sites: Sites,
    findings: Findings,
}

/// Unused until the first event, as it stays in the shells and launchers that inherit the preload.
static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

/// Records an event. The first one leaves word of this process, which may crash later.
fn record<T>(change: impl FnOnce(&mut State) -> T) -> T {
    let mut state = lock(&STATE);
    let is_first = state.started.is_none();
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    state
        .started
        .get_or_insert_with(|| now().as_micros() as u64);
    let result = change(&mut state);
    drop(state);
    if is_first {
        write(false);
        send_coverage(false);
    }
    result
}

pub fn count_call(name: &'static str, addresses: impl IntoIterator<Item = Address>) {
    let blocks: Vec<_> = addresses
        .into_iter()
        .filter_map(|at| REGISTRY.find(at))
        .collect();
    record(|state| state.totals.call(name, &blocks));
}

/// A call that has been counted turns out to name this address.
pub fn count_use(name: &'static str, address: Address) {
    if let Some(block) = REGISTRY.find(address) {
        record(|state| state.totals.uses(name, &[block]))
    }
}

pub fn count_seen(block: &Block) {
    let purpose = own_memory::purpose_of(block);
    record(|state| state.totals.seen(block, purpose));
}

pub fn count_adopted(block: &Block) {
    lock(&STATE).totals.adopted.add_block(block.size as u64);
}

pub fn count_freed(block: &Block) {
    lock(&STATE).totals.freed(block);
}

/// The GPUs on which each runtime holds blocks.
pub fn gpus_in_use() -> Vec<(Runtime, Gpu)> {
    lock(&STATE).totals.gpus_in_use()
}

/// omphip works in this process, although `omphip run` may have seen it start without the library.
pub fn note_active() {
    record(|_| ());
}

/// omphip cannot work in this process, which uses a GPU runtime. Under `OMPHIP_REQUIRE` this
/// ends the process.
pub fn note_inactive(cause: &str) {
    let is_news = record(|state| {
        let is_news = state.inactive_because.is_none();
        state
            .inactive_because
            .get_or_insert_with(|| cause.to_owned());
        is_news
    });
    if !is_news {
        return;
    }
    // Without omphip's help the process may well crash.
    write(false);
    let is_required = settings::get().require;
    if is_required {
        say!("stopping, because OMPHIP_REQUIRE is set and omphip is not active: {cause}.");
    }
    send_coverage(false);
    if is_required {
        system::exit_without_flushing(REQUIREMENT_FAILED);
    }
}

pub fn submit(finding: Finding) {
    if !record(|state| state.findings.add(&finding)) {
        return;
    }
    let mut live = finding.clone();
    let rank = settings::get().rank.0.map(|rank| Fact {
        label: "rank".into(),
        text: rank.to_string(),
    });
    live.facts.splice(..0, rank);
    let reply = command::send(&Message::Finding(Box::new(live.clone())));
    if reply.map_or_else(
        || suppressed::covers(&finding),
        |reply| reply == Reply::Suppressed,
    ) {
        return lock(&STATE).findings.suppress(&finding);
    }
    if reply.is_none() {
        lock(&STATE).findings.printed_here |= finding.fails_the_run(settings::get().strict);
        findings::print(&live);
    }
    // The faulty call may be the last thing that the process does. Leaks come at its very end.
    if finding.kind != Kind::Leak.name() {
        trace::flush();
        write(false);
    }
}

/// Writes the final report, and sets the exit status where `omphip run` cannot. It must be the
/// last of the exit handlers.
pub fn finish() {
    // A rank that has used no GPU must not look like one that is missing.
    if STATE.existing().is_none() && mpi::is_seen() && settings::get().report.is_some() {
        record(|_| ());
    }
    if !STATE.is_ready_for_exit() {
        return;
    }
    trace::finish();
    write(true);
    let command_knows = send_coverage(true);
    let state = lock(&STATE);
    let was_not_checked = state.inactive_because.is_some() && !command_knows;
    if let Some(status) = settings::get().error_exitcode
        && (state.findings.printed_here || was_not_checked)
    {
        if let Some(cause) = state.inactive_because.as_ref().filter(|_| was_not_checked) {
            say!("this process was not checked: {cause}.");
        }
        system::exit_now(status);
    }
}

/// `None` before the first event.
fn this_process() -> Option<Process> {
    let started = lock(&STATE).started?;
    Some(Process {
        program: std::env::current_exe()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        host: file::host_name(),
        pid: std::process::id(),
        rank: settings::get().rank.0,
        ranks: settings::get().rank.1,
        started,
    })
}

/// Tells whether `omphip run` has taken the message.
fn send_coverage(complete: bool) -> bool {
    let _errno = system::KeepErrno::new();
    let Some(process) = settings::get()
        .check_socket
        .as_ref()
        .and_then(|_| this_process())
    else {
        return false;
    };
    let state = lock(&STATE);
    let coverage = Coverage {
        process,
        complete,
        inactive_because: state.inactive_because.clone(),
        blocks: state.totals.program_blocks(),
        calls: state.totals.all_calls(),
    };
    drop(state);
    command::send(&Message::Coverage(coverage)).is_some()
}

/// Writes this process's report, if one was asked for and there is something to tell.
fn write(complete: bool) {
    let settings = settings::get();
    let Some((name, process)) = settings
        .report
        .as_ref()
        .and_then(|name| Some((name, this_process()?)))
    else {
        return;
    };
    let mut report = Report::of(process);
    let state = lock(&STATE);
    let is_active = state.inactive_because.is_none();
    report.complete = complete;
    report.checked = settings.check && is_active;
    report.async_mode = Some(format!("{:?}", settings::async_mode()).to_lowercase());
    report.active = Some(is_active);
    report.inactive_because.clone_from(&state.inactive_because);
    state.totals.fill_in(&mut report);
    state.sites.fill_in(&mut report);
    state.findings.fill_in(&mut report);
    drop(state);

    let path = file::path_for(name, &report.process);
    let written = to_json_line(&report).and_then(|content| {
        // Writing past this limit would not fail, but kill the job.
        if (getrlimit(Resource::Fsize).current).is_some_and(|most| content.len() as u64 > most) {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        file::replace(&path, &content)
    });
    if let Err(error) = written {
        say_once!("cannot write the report {path:?}: {error}");
    }
}
