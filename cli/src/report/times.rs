//! Where the time went: the calls of each source line, merged over the ranks, and what follows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omphip_common::report::{Fact, Kind, Report, call_label};
use serde::Serialize;

use super::merge::{Job, MOST_ROWS, name_of};
use crate::findings::Resolver;
use crate::text::{bytes, counted, seconds, table};

/// The text has this many lines; JSON has all.
const MOST_SHOWN: usize = 30;

#[derive(Clone, Default, Serialize)]
pub struct Sums {
    pub calls: u64,
    pub bytes: u64,
    pub nanoseconds: u64,
    /// The part of that time which omphip's own waits took.
    pub waited: u64,
    /// The process in which it took longest, and its time there.
    pub slowest: String,
    pub slowest_nanoseconds: u64,
}

#[derive(Default)]
pub struct Times {
    /// By the call and its place.
    pub lines: BTreeMap<(String, String), Sums>,
    pub all: Sums,
    pub left_out: u64,
    /// Whether MPI was given a GPU's memory.
    pub has_mpi_on_device: bool,
}

impl Sums {
    fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.nanoseconds = self.nanoseconds.saturating_add(other.nanoseconds);
        self.waited = self.waited.saturating_add(other.waited);
    }

    fn add_process(&mut self, its: &Self, name: &str) {
        self.add(its);
        if its.nanoseconds > self.slowest_nanoseconds {
            (self.slowest, self.slowest_nanoseconds) = (name.into(), its.nanoseconds);
        }
    }
}

impl Times {
    pub fn add(&mut self, report: &Report, resolver: &mut Resolver) {
        let (mut lines, mut all) = (BTreeMap::<_, Sums>::new(), Sums::default());
        for time in &report.times {
            let (calls, bytes, nanoseconds, waited) =
                (time.calls, time.bytes, time.nanoseconds, time.waited);
            let sums = Sums {
                calls,
                bytes,
                nanoseconds,
                waited,
                ..Sums::default()
            };
            let call = call_label(&time.call, time.function.as_deref(), time.on_device);
            let place = resolver.line_of(time.called_at.as_ref(), time.pragma.as_deref());
            lines.entry((call, place)).or_default().add(&sums);
            all.add(&sums);
            self.has_mpi_on_device |= time.on_device == Some(true);
        }
        let name = name_of(&report.process);
        self.all.add_process(&all, &name);
        for (key, sums) in lines {
            match self.lines.len() < 10 * MOST_ROWS || self.lines.contains_key(&key) {
                true => self.lines.entry(key).or_default().add_process(&sums, &name),
                false => self.left_out += 1,
            }
        }
    }

    pub fn costliest_first(&self) -> Vec<(&(String, String), &Sums)> {
        let mut lines = Vec::from_iter(&self.lines);
        lines.sort_by_key(|(_, sums)| Reverse(sums.nanoseconds));
        lines
    }
}

pub fn lines(job: &Job) -> Vec<String> {
    let (all, total) = (job.times.costliest_first(), &job.times.all);
    if all.is_empty() {
        return Vec::new();
    }
    let rows = all.iter().take(MOST_SHOWN).map(|((call, place), it)| {
        let waited = if it.waited == 0 {
            "-".into()
        } else {
            seconds(it.waited)
        };
        let slowest = format!("{} in {}", seconds(it.slowest_nanoseconds), it.slowest);
        [
            call.clone(),
            it.calls.to_string(),
            bytes(it.bytes),
            seconds(it.nanoseconds),
            waited,
            slowest,
            place.clone(),
        ]
    });
    let heading = [
        "Where the time went",
        "Calls",
        "Bytes",
        "Time",
        "omphip's waits",
        "Slowest",
        "Called at",
    ];
    let mut lines = table(b"<>>>><<", heading, rows);
    if let Some(rest) = all.get(MOST_SHOWN..).filter(|rest| !rest.is_empty()) {
        let time = rest
            .iter()
            .map(|(_, it)| it.nanoseconds)
            .fold(0, u64::saturating_add);
        lines.push(format!(
            "{} took {}; --format json has all.",
            counted(rest.len() as u64, "more line", "more lines"),
            seconds(time)
        ));
    }
    lines.push(String::new());
    lines.push(format!(
        "The host's threads spent {} in these calls. The slowest is {}, with {}.",
        seconds(total.nanoseconds),
        total.slowest,
        seconds(total.slowest_nanoseconds)
    ));
    lines
}

/// What follows from the run for `OMPHIP_ASYNC`.
pub fn advice(job: &Job, resolver: &mut Resolver) -> Vec<String> {
    if job.times.all.waited == 0 {
        let has_none =
            !job.times.lines.is_empty() && job.async_modes.iter().all(|mode| mode == "safe");
        return Vec::from_iter(has_none.then(|| "omphip added no wait to the paths that ran, so OMPHIP_ASYNC=async would gain nothing there.".into()));
    }
    let took = format!("omphip's own waits took {}", seconds(job.times.all.waited));
    let kinds = [Kind::Race, Kind::PossibleRace].map(Kind::name);
    let mut races: Vec<_> = job
        .findings
        .values()
        .map(|it| &it.example)
        .filter(|it| kinds.contains(&&*it.kind))
        .collect();
    races.sort_by_key(|it| {
        (
            !it.facts.iter().any(|fact| fact.label == Fact::HIDDEN),
            it.kind != kinds[0],
        )
    });
    let mut lines = Vec::new();
    if job.async_modes.iter().any(|mode| mode != "safe") {
        lines.push(format!("{took}. To learn which of them the program needs, run it with --check and the default OMPHIP_ASYNC."));
    } else if !races.is_empty() {
        lines.push(format!(
            "{took}. Before you let them overlap with OMPHIP_ASYNC=async, mend these lines:"
        ));
        for race in races {
            let pragma = race
                .facts
                .iter()
                .find(|fact| fact.label == Fact::PRAGMA)
                .filter(|_| race.call == "OpenMP");
            let line = format!(
                "  {}: {}",
                race.kind,
                resolver.line_of(race.called_at.first(), pragma.map(|it| &*it.text))
            );
            lines.extend((!lines.contains(&line)).then_some(line));
        }
    } else if job.checked < job.processes.count || job.incomplete.count > 0 {
        lines.push(format!("{took}. Run every rank to its end with --check, to learn whether OMPHIP_ASYNC=async is safe."));
    } else if job.suppressed > 0 {
        lines.push(format!("{took}. Look at the suppressed findings before you let them overlap with OMPHIP_ASYNC=async."));
    } else {
        lines.push(format!("{took} and the checker found no missing wait, so OMPHIP_ASYNC=async would let them overlap."));
    }
    lines.push("This holds only for the paths that ran, and the checker does not see the CPU itself use a buffer too early.".into());
    lines
}
