//! What the command has learnt about the job, and the lines with which it ends.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use omphip_common::report::{Coverage, Kind, Process};

use super::descendants::Outsider;
use crate::text::{counted, processes};

#[derive(Clone, Default)]
pub struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Tally {
    /// How many findings of each kind were printed.
    findings: BTreeMap<String, u64>,
    suppressed: u64,
    /// The latest word from each process, by its id and the time at which it started.
    covered: BTreeMap<(u32, u64), Coverage>,
    /// Processes that were seen without the library, by their id.
    outsiders: BTreeMap<u32, Outsider>,
}

impl Tally {
    pub fn add_finding(&mut self, kind: String) {
        *self.findings.entry(kind).or_default() += 1;
    }

    pub fn add_suppressed(&mut self) {
        self.suppressed += 1;
    }

    /// `pid` is the process's id as the command sees it. In a container it has another.
    pub fn add_coverage(&mut self, pid: u32, coverage: Coverage) {
        // ROCr has loaded the library after all, and the library knows best whether it works.
        self.outsiders.remove(&pid);
        (self.covered).insert((pid, coverage.process.started), coverage);
    }

    pub fn add_outsider(&mut self, outsider: Outsider) {
        let pid = outsider.process.pid;
        let has_spoken = (self.covered.range((pid, 0)..=(pid, u64::MAX)).next()).is_some();
        if !(outsider.may_load_later && has_spoken) {
            self.outsiders.insert(pid, outsider);
        }
    }

    pub fn outsiders(&self) -> impl Iterator<Item = &Outsider> {
        self.outsiders.values()
    }

    pub fn has_failing_findings(&self, is_strict: bool) -> bool {
        (self.findings.keys()).any(|kind| is_strict || kind != Kind::PossibleRace.name())
    }

    fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether a process has used a GPU runtime while omphip did not work in it.
    pub fn has_missed_a_process(&self) -> bool {
        self.missed().next().is_some()
    }

    /// The same for a job that still runs, in which ROCr may yet load the library.
    pub fn is_sure_to_miss_a_process(&self) -> bool {
        self.inactive().next().is_some() || self.outsiders().any(|o| !o.may_load_later)
    }

    fn inactive(&self) -> impl Iterator<Item = (&Process, &str)> {
        (self.covered.values()).filter_map(|c| Some((&c.process, c.inactive_because.as_deref()?)))
    }

    fn missed(&self) -> impl Iterator<Item = (&Process, &str)> {
        let outsiders = self.outsiders().map(|o| (&o.process, o.cause.as_str()));
        self.inactive().chain(outsiders)
    }

    /// One line that counts the findings, and one for each program in which omphip did not work.
    pub fn problems(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has_findings() {
            let kinds = self.findings.iter().map(|(kind, n)| format!("{n} {kind}"));
            let kinds = kinds.collect::<Vec<_>>().join(", ");
            lines.push(format!("{}: {kinds}", self.counted_findings()));
        }
        let mut missed = BTreeMap::<_, u64>::new();
        for (process, cause) in self.missed() {
            *missed.entry((&process.program, cause)).or_default() += 1;
        }
        lines.extend(missed.into_iter().map(|((program, cause), count)| {
            format!("not active in {program} ({}): {cause}", processes(count))
        }));
        lines
    }

    /// The line that says what the checker covered.
    pub fn coverage(&self) -> String {
        let active = || (self.covered.values()).filter(|c| c.inactive_because.is_none());
        let (checked, missed) = (active().count() as u64, self.missed().count() as u64);
        if checked == 0 {
            return match missed {
                0 => "checked nothing: no process under this command used a GPU runtime".into(),
                _ => format!("checked nothing, and missed {}", processes(missed)),
            };
        }
        let sum = |of: fn(&Coverage) -> u64| active().map(of).fold(0, u64::saturating_add);
        let mut line = format!(
            "checked {} and {} of OpenMP memory in {}",
            counted(sum(|c| c.calls), "call", "calls"),
            counted(sum(|c| c.blocks), "block", "blocks"),
            processes(checked)
        );
        let unfinished = sum(|c| u64::from(!c.complete));
        if unfinished > 0 {
            line += &format!(" ({unfinished} ended abruptly, so the counts are too low)");
        }
        line += &format!(": {}", self.counted_findings());
        if self.suppressed > 0 {
            line += &format!(", {} suppressed", self.suppressed);
        }
        if missed > 0 {
            line += &format!("; missed {}", processes(missed));
        }
        line
    }

    fn counted_findings(&self) -> String {
        match self.findings.values().sum() {
            0 => "no findings".into(),
            count => counted(count, "finding", "findings"),
        }
    }
}
