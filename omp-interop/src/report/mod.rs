//! The run report, and the delivery of the checker's findings.

mod findings;
pub mod stack;
mod totals;

use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::{Address, Gpu, Runtime};
use crate::base::messages::say_once;
use crate::base::{settings, system};
use crate::blocks::{Block, REGISTRY};
use findings::Findings;
use omphip_common::report::{Finding, Kind, Process, Report, file, to_json_line};
use std::io;
use std::sync::Mutex;
use totals::Totals;

#[derive(Default)]
struct State {
    totals: Totals,
    findings: Findings,
}

/// Unused until the first event, as it stays in the shells and launchers that inherit the preload.
static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

pub fn count_call(name: &'static str, addresses: impl IntoIterator<Item = Address>) {
    if settings::get().report.is_some() {
        let on_openmp = addresses.into_iter().any(|at| REGISTRY.mark(at).is_some());
        lock(&STATE).totals.call(name, on_openmp);
    }
}

pub fn count_seen(block: &Block) {
    lock(&STATE).totals.seen(block);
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

pub fn submit(finding: Finding) {
    if !lock(&STATE).findings.add(&finding) {
        return;
    }
    let socket = settings::get().check_socket.as_deref();
    if socket.is_none_or(|socket| findings::hand_over(socket, &finding).is_err()) {
        lock(&STATE).findings.printed_here = true;
        findings::print(&finding);
    }
    // The faulty call may be the last thing that the process does. Leaks come at its very end.
    if finding.kind != Kind::Leak.name() {
        write(false);
    }
}

/// Writes the final report, and sets the exit status if findings ask for that. It must be the
/// last of the exit handlers.
pub fn finish() {
    if STATE.is_ready_for_exit() {
        write(true);
        let has_printed_findings = lock(&STATE).findings.printed_here;
        if let (true, Some(status)) = (has_printed_findings, settings::get().error_exitcode) {
            system::exit_now(status);
        }
    }
}

/// Writes this process's report, if one was asked for and there is something to tell.
fn write(complete: bool) {
    let settings = settings::get();
    let (Some(name), Some(started)) = (&settings.report, lock(&STATE).totals.started) else {
        return;
    };
    let mut report = Report::of(Process {
        program: std::env::current_exe()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        host: file::host_name(),
        pid: std::process::id(),
        rank: settings.rank,
        started,
    });
    (report.complete, report.checked) = (complete, settings.check);
    let state = lock(&STATE);
    state.totals.fill_in(&mut report);
    report.findings.clone_from(&state.findings.all);
    drop(state);

    let path = file::path_for(name, &report.process);
    let written = to_json_line(&report).and_then(|content| {
        // Writing past this limit would not fail, but kill the job.
        if content.len() as u64 > system::file_size_limit() {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        file::replace(&path, &content)
    });
    if let Err(error) = written {
        say_once!("cannot write the report {path:?}: {error}");
    }
}
