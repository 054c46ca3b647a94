//! Adds up the reports of a job, one at a time, keeping sums and not the reports.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::BuildHasher;

use omphip_common::report::{Amount, CallSite, Calls, Finding, Frame, Process, Report};
use omphip_common::text::shortened;

use rangemap::RangeSet;

use super::times::Times;
use super::unaided::{self, Outcome};
use crate::findings::Resolver;

/// The most rows of one table, and so what bounds the memory in use.
pub const MOST_ROWS: usize = 1000;

#[derive(Default)]
pub struct Job {
    pub processes: Who,
    pub incomplete: Who,
    pub checked: u64,
    /// The processes in which omphip could not work, by the cause.
    pub inactive: BTreeMap<String, Who>,
    pub programs: BTreeMap<String, u64>,
    /// The program's blocks, and the runtime's own too in a report that does not tell them apart.
    pub seen: Amount,
    pub runtime_own: Option<Amount>,
    pub adopted: Amount,
    pub devices: BTreeMap<u32, Peaks>,
    pub calls: BTreeMap<String, Calls>,
    pub sites: BTreeMap<SiteKey, Site>,
    /// Sentences that say which release and BAR the sites' outcomes come from.
    pub sources_of_outcomes: BTreeSet<String>,
    pub findings: BTreeMap<FindingKey, Merged>,
    pub suppressed: u64,
    pub times: Times,
    pub async_modes: BTreeSet<String>,
    /// The ranks that have a report, and how many their launcher has started.
    ranks: RangeSet<u64>,
    size: u64,
    /// Entries that found no room in their table.
    pub left_out: u64,
    /// Reports of a process that had been added already.
    pub repeated: u64,
    added: HashSet<u64>,
}

/// A place in the program that is the same in every rank. Launchers copy a program to another path
/// on each node, so the module is named by its build id where it has one.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct CodeAddress {
    module: String,
    offset: u64,
}

impl CodeAddress {
    fn of(frame: Option<&Frame>) -> Self {
        frame.map_or_else(Self::default, |frame| Self {
            module: frame.build_id.as_ref().unwrap_or(&frame.module).clone(),
            offset: frame.offset,
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteKey {
    pub call: String,
    pub outcome: Outcome,
    address: CodeAddress,
}

pub struct Site {
    pub called_at: Option<Frame>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub calls: u64,
    pub bytes: u64,
}

impl Usage {
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// What makes the findings of two ranks the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct FindingKey {
    kind: String,
    call: String,
    address: CodeAddress,
    /// The other half of a race.
    other_address: CodeAddress,
}

pub struct Merged {
    /// The finding as the lowest rank had it.
    pub example: Finding,
    example_rank: Option<u64>,
    pub count: u64,
    pub processes: Who,
}

#[derive(Default)]
pub struct Peaks {
    pub processes: u64,
    pub sum: u128,
    pub least: u64,
    pub most: u64,
    pub most_in: String,
}

/// A number of processes, and the lowest of their ranks.
#[derive(Default)]
pub struct Who {
    pub count: u64,
    pub lowest_ranks: Vec<u64>,
    pub has_more_ranks: bool,
}

impl Who {
    const MOST_RANKS: usize = 8;

    fn add(&mut self, process: &Process) {
        self.count += 1;
        if let Some(rank) = process.rank
            && let Err(place) = self.lowest_ranks.binary_search(&rank)
        {
            self.lowest_ranks.insert(place, rank);
            self.has_more_ranks |= self.lowest_ranks.len() > Self::MOST_RANKS;
            self.lowest_ranks.truncate(Self::MOST_RANKS);
        }
    }
}

impl Job {
    /// The ranks that were started, and have left no report.
    pub fn missing(&self) -> Who {
        let (all, mut who) = (0..self.size, Who::default());
        for gap in self.ranks.gaps(&all) {
            who.count += gap.end - gap.start;
            who.lowest_ranks
                .extend(gap.take(Who::MOST_RANKS - who.lowest_ranks.len()));
        }
        who.has_more_ranks = who.count > Who::MOST_RANKS as u64;
        who
    }

    pub fn add(&mut self, report: Report, resolver: &mut Resolver) {
        let process = &report.process;
        if !self.added.insert(self.added.hasher().hash_one(process)) {
            self.repeated += 1;
            return;
        }
        self.processes.add(process);
        self.ranks.extend(
            process
                .rank
                .filter(|&rank| rank < u64::MAX)
                .map(|rank| rank..rank + 1),
        );
        self.size = self.size.max(process.ranks.unwrap_or(0));
        self.times.add(&report, resolver);
        if self.async_modes.len() < MOST_ROWS {
            self.async_modes
                .extend(report.async_mode.as_deref().map(|mode| shortened(mode, 20)));
        }
        if !report.complete {
            self.incomplete.add(process);
        }
        self.checked += u64::from(report.checked);
        self.suppressed = self.suppressed.saturating_add(report.suppressed);
        if report.active == Some(false) {
            let cause = report.inactive_because.unwrap_or_default();
            if has_room(&self.inactive, &cause, &mut self.left_out) {
                self.inactive.entry(cause).or_default().add(process);
            }
        }
        let own = report.runtime_own.unwrap_or_default();
        self.seen.add(Amount {
            blocks: report.seen.blocks.saturating_sub(own.blocks),
            bytes: report.seen.bytes.saturating_sub(own.bytes),
        });
        if report.runtime_own.is_some() {
            self.runtime_own.get_or_insert_default().add(own);
        }
        self.adopted.add(report.adopted);
        if has_room(&self.programs, &process.program, &mut self.left_out) {
            *self.programs.entry(process.program.clone()).or_default() += 1;
        }
        for device in &report.devices {
            if has_room(&self.devices, &device.device, &mut self.left_out) {
                let peaks = self.devices.entry(device.device).or_default();
                peaks.add(
                    device.program_peak_bytes.unwrap_or(device.peak_bytes),
                    process,
                );
            }
        }
        for (name, calls) in report.calls {
            if has_room(&self.calls, &name, &mut self.left_out) {
                let sum = self.calls.entry(name).or_default();
                sum.total = sum.total.saturating_add(calls.total);
                sum.on_openmp = sum.on_openmp.saturating_add(calls.on_openmp);
            }
        }
        // omphip did nothing for the calls of a process in which it was not active.
        if report.active != Some(false) {
            let hip_version = shortened(report.hip_version.as_deref().unwrap_or("unknown"), 20);
            let past = unaided::past_of(&hip_version);
            for site in report.sites {
                self.note_source(&hip_version, past.is_some(), site.large_bar);
                let outcome = past.and_then(|past| unaided::outcome(past, &site));
                self.add_site(site, outcome);
            }
        }
        for finding in report.findings {
            self.add_finding(finding, process);
        }
    }

    fn note_source(&mut self, hip_version: &str, is_measured: bool, large_bar: Option<bool>) {
        let bar = match large_bar {
            Some(true) => " on a large BAR",
            Some(false) => " on a small BAR",
            None => "",
        };
        let source = match is_measured {
            true => format!("The outcomes are those measured for HIP {hip_version}{bar}."),
            false => format!("HIP {hip_version} has not been measured without omphip."),
        };
        if self.sources_of_outcomes.len() < MOST_ROWS {
            self.sources_of_outcomes.insert(source);
        }
    }

    fn add_site(&mut self, site: CallSite, outcome: Outcome) {
        let key = SiteKey {
            call: site.call,
            outcome,
            address: CodeAddress::of(site.called_at.as_ref()),
        };
        if has_room(&self.sites, &key, &mut self.left_out) {
            let (called_at, usage) = (site.called_at, Usage::default());
            let merged = self.sites.entry(key).or_insert(Site { called_at, usage });
            let (calls, bytes) = (site.calls, site.bytes);
            merged.usage.add(Usage { calls, bytes });
        }
    }

    fn add_finding(&mut self, finding: Finding, process: &Process) {
        let frame = finding.innermost_frame();
        let other_frame = finding
            .stacks
            .first()
            .and_then(|stack| stack.frames.first());
        let key = FindingKey {
            kind: finding.kind.clone(),
            call: finding.call.clone(),
            address: CodeAddress::of(frame),
            other_address: CodeAddress::of(other_frame),
        };
        if !has_room(&self.findings, &key, &mut self.left_out) {
            return;
        }
        let (count, rank) = (finding.count, process.rank);
        let merged = match self.findings.get_mut(&key) {
            Some(merged) => {
                if rank < merged.example_rank {
                    (merged.example, merged.example_rank) = (finding, rank);
                }
                merged
            }
            None => self.findings.entry(key).or_insert(Merged {
                example: finding,
                example_rank: rank,
                count: 0,
                processes: Who::default(),
            }),
        };
        merged.count = merged.count.saturating_add(count);
        merged.processes.add(process);
    }
}

impl Peaks {
    fn add(&mut self, peak: u64, process: &Process) {
        if self.processes == 0 || peak < self.least {
            self.least = peak;
        }
        if self.processes == 0 || peak > self.most {
            self.most = peak;
            self.most_in = name_of(process);
        }
        self.processes += 1;
        self.sum += u128::from(peak);
    }
}

pub fn name_of(process: &Process) -> String {
    let host = shortened(&process.host, 100);
    match process.rank {
        Some(rank) => format!("rank {rank} on {host}"),
        None => format!("pid {} on {host}", process.pid),
    }
}

fn has_room<K: Ord, V>(table: &BTreeMap<K, V>, key: &K, left_out: &mut u64) -> bool {
    let fits = table.len() < MOST_ROWS || table.contains_key(key);
    *left_out += u64::from(!fits);
    fits
}
