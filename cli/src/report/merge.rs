//! Adds up the reports of a job, one at a time, keeping sums and not the reports.

use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;

use super::format::{Amount, Calls, Finding, Process, Report};

/// The most rows of one table, and so what bounds the memory in use.
pub const MOST_ROWS: usize = 1000;

#[derive(Default)]
pub struct Job {
    pub processes: Who,
    pub incomplete: Who,
    pub checked: u64,
    pub programs: BTreeMap<String, u64>,
    pub seen: Amount,
    pub adopted: Amount,
    pub devices: BTreeMap<u32, Peaks>,
    pub calls: BTreeMap<String, Calls>,
    pub findings: BTreeMap<Site, Merged>,
    /// Entries that found no room in their table.
    pub left_out: u64,
    /// Reports of a process that had been added already.
    pub repeated: u64,
    added: HashSet<u64>,
}

/// Kind, call, module and offset: what makes the findings of two ranks the same.
type Site = (String, String, String, u64);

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
    pub fn add(&mut self, report: Report) {
        let process = &report.process;
        if !self.added.insert(self.added.hasher().hash_one(process)) {
            self.repeated += 1;
            return;
        }
        self.processes.add(process);
        if !report.complete {
            self.incomplete.add(process);
        }
        self.checked += u64::from(report.checked);
        for (sum, part) in [
            (&mut self.seen, &report.seen),
            (&mut self.adopted, &report.adopted),
        ] {
            sum.blocks = sum.blocks.saturating_add(part.blocks);
            sum.bytes = sum.bytes.saturating_add(part.bytes);
        }
        if has_room(&self.programs, &process.program, &mut self.left_out) {
            *self.programs.entry(process.program.clone()).or_default() += 1;
        }
        for device in &report.devices {
            if has_room(&self.devices, &device.device, &mut self.left_out) {
                let peaks = self.devices.entry(device.device).or_default();
                peaks.add(device.peak_bytes, process);
            }
        }
        for (name, calls) in report.calls {
            if has_room(&self.calls, &name, &mut self.left_out) {
                let sum = self.calls.entry(name).or_default();
                sum.total = sum.total.saturating_add(calls.total);
                sum.on_openmp = sum.on_openmp.saturating_add(calls.on_openmp);
            }
        }
        for finding in report.findings {
            self.add_finding(finding, process);
        }
    }

    fn add_finding(&mut self, finding: Finding, process: &Process) {
        // A leak has no faulty call: its site is the allocation.
        let frame = finding.called_at.first().or(finding.allocated_at.first());
        // Launchers copy a program to a different path on each node, but its build id stays.
        let module = frame.map(|at| at.build_id.as_ref().unwrap_or(&at.module).clone());
        let site = (
            finding.kind.clone(),
            finding.call.clone(),
            module.unwrap_or_default(),
            frame.map_or(0, |at| at.offset),
        );
        if !has_room(&self.findings, &site, &mut self.left_out) {
            return;
        }
        let (count, rank) = (finding.count, process.rank);
        let merged = match self.findings.get_mut(&site) {
            Some(merged) => {
                if rank < merged.example_rank {
                    (merged.example, merged.example_rank) = (finding, rank);
                }
                merged
            }
            None => self.findings.entry(site).or_insert(Merged {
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
            self.most_in = match process.rank {
                Some(rank) => format!("rank {rank} on {}", process.host),
                None => format!("pid {} on {}", process.pid, process.host),
            };
        }
        self.processes += 1;
        self.sum += u128::from(peak);
    }
}

fn has_room<K: Ord, V>(table: &BTreeMap<K, V>, key: &K, left_out: &mut u64) -> bool {
    let fits = table.len() < MOST_ROWS || table.contains_key(key);
    *left_out += u64::from(!fits);
    fits
}
