//! Runs the program as a child: prints its findings as they come, watches for processes in which
//! omphip does not work, and ends as the program ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use omphip_common::report::{Report, file, to_json_line};
use omphip_common::settings::CHECK_SOCKET;

use super::descendants::{self, Lookout, Outsider};
use super::listener::Listener;
use super::tally::SharedTally;
use crate::failure::Failure;
use crate::findings::Resolver;
use crate::os::signals::{self, Forwarder};
use crate::text;

/// The pause between two looks at the job's processes grows with the job's age, within these.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long a job that `--require` stops has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    pub check: bool,
    pub require: bool,
    pub strict: bool,
    pub quiet: bool,
    pub error_exitcode: Option<u8>,
    pub report: Option<PathBuf>,
    pub suppressions: Option<PathBuf>,
    pub library: PathBuf,
}

impl Supervisor {
    pub fn run(&self, mut command: Command) -> Result<ExitCode, Failure> {
        let own = |error| Failure::own(format!("cannot watch the program: {error}"));
        let resolver = Resolver::new(self.suppressions.as_deref())?;
        let listener = Listener::open().map_err(own)?;
        command.env(CHECK_SOCKET, &listener.name);
        let forwarder = Forwarder::prepare(&mut command);
        let mut child = (command.spawn())
            .map_err(|error| Failure::cannot_start(command.get_program().as_ref(), &error))?;
        let tally = SharedTally::default();
        listener.serve(resolver, tally.clone());
        let status = self.watch(&mut child, &forwarder, &tally).map_err(own)?;

        let tally = tally.lock();
        if let Some(name) = &self.report {
            (tally.outsiders()).for_each(|outsider| write_report_for(outsider, name));
        }
        let mut lines = tally.problems();
        if self.check && !self.quiet {
            lines.push(tally.coverage());
        }
        text::warn_lines(&lines);

        let missed = tally.has_missed_a_process();
        if missed && self.require {
            text::warn("the job has failed, because omphip is required");
            return Ok(Failure::OWN.into());
        }
        match (status.code(), self.error_exitcode) {
            (None, _) => signals::die_of(status.signal().unwrap_or(libc::SIGKILL)),
            (_, Some(code)) if missed || tally.has_failing_findings(self.strict) => Ok(code.into()),
            (Some(0), None) if missed => Ok(Failure::OWN.into()),
            (Some(code), _) => Ok((code as u8).into()),
        }
    }

    fn watch(
        &self,
        child: &mut Child,
        forwarder: &Forwarder,
        tally: &SharedTally,
    ) -> io::Result<ExitStatus> {
        let started = Instant::now();
        let mut lookout = Lookout::new(&self.library);
        loop {
            let pause = (started.elapsed() / 100).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            if let Some(status) = forwarder.wait(child, pause)? {
                return Ok(status);
            }
            let outsiders = lookout.new_outsiders(child.id());
            let mut tally = tally.lock();
            outsiders.into_iter().for_each(|o| tally.add_outsider(o));
            if self.require && tally.is_sure_to_miss_a_process() {
                drop(tally);
                return stop(child, forwarder);
            }
        }
    }
}

/// Stops the child and its descendants. A job script would otherwise go on to its next step.
fn stop(child: &mut Child, forwarder: &Forwarder) -> io::Result<ExitStatus> {
    let signal_all = |root, signal| {
        (descendants::tree_of(root).into_iter()).for_each(|pid| signals::send(pid, signal));
    };
    signal_all(child.id(), libc::SIGTERM);
    let asked = Instant::now();
    while asked.elapsed() < GRACE {
        if let Some(status) = forwarder.wait(child, LONGEST_PAUSE)? {
            return Ok(status);
        }
    }
    signal_all(child.id(), libc::SIGKILL);
    child.wait()
}

/// A process without the library writes no report, and the job's other reports would look whole.
fn write_report_for(outsider: &Outsider, name: &Path) {
    let report = Report {
        complete: true,
        active: Some(false),
        inactive_because: Some(outsider.cause.clone()),
        ..Report::of(outsider.process.clone())
    };
    let path = file::path_for(name, &report.process);
    if let Err(error) = to_json_line(&report).and_then(|line| file::replace(&path, &line)) {
        text::warn(&format!("cannot write the report {path:?}: {error}"));
    }
}
