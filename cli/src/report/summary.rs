//! The merged job as lines of text.

use std::cmp::Reverse;

use omphip_common::report::labelled_line;

use super::merge::{Job, MOST_ROWS, Who};
use super::{sites, times};
use crate::findings::Resolver;
use crate::text::{bytes, counted, processes, table};

pub fn lines(job: &Job, resolver: &mut Resolver) -> Vec<String> {
    let sections = [
        heading(job),
        blocks(job),
        devices(job),
        calls(job),
        sites::lines(job, resolver),
        times::lines(job),
        findings(job, resolver),
        times::advice(job, resolver),
    ];
    let filled: Vec<_> = sections.into_iter().filter(|s| !s.is_empty()).collect();
    filled.join(&String::new())
}

/// The processes of which the figures and the findings are not the whole story.
pub fn troubles(job: &Job) -> Vec<String> {
    let mut lines = Vec::new();
    for (cause, processes) in &job.inactive {
        lines.push(format!(
            "omphip was not active in {}: {cause}",
            who(processes)
        ));
    }
    if job.incomplete.count > 0 {
        lines.push(format!(
            "Crashed, killed or still running, so counted only in part: {}",
            who(&job.incomplete)
        ));
    }
    let missing = job.missing();
    if missing.count > 0 {
        lines.push(format!(
            "Started by the launcher, but with no report: {}",
            who(&missing)
        ));
    }
    lines
}

fn heading(job: &Job) -> Vec<String> {
    let programs =
        (job.programs.iter()).map(|(program, &count)| format!("{program}: {}", processes(count)));
    let mut lines: Vec<_> = programs.chain(troubles(job)).collect();
    if job.repeated > 0 {
        let repeated = counted(job.repeated, "report", "reports");
        lines.push(format!("Given again, and counted once: {repeated}"));
    }
    if job.left_out + job.times.left_out > 0 {
        let left_out = counted(job.left_out + job.times.left_out, "entry", "entries");
        lines.push(format!(
            "Left out of tables of {MOST_ROWS} rows: {left_out}"
        ));
    }
    lines
}

fn blocks(job: &Job) -> Vec<String> {
    let own = job.runtime_own.map(|own| ("the runtime's own", own));
    let rows = [("seen", job.seen), ("adopted by HIP", job.adopted)]
        .into_iter()
        .chain(own)
        .map(|(what, sum)| [what.into(), sum.blocks.to_string(), bytes(sum.bytes)]);
    table(b"<>>", ["OpenMP memory", "Blocks", "Bytes"], rows)
}

fn devices(job: &Job) -> Vec<String> {
    if job.devices.is_empty() {
        return Vec::new();
    }
    let rows = job.devices.iter().map(|(device, peaks)| {
        [
            format!("device {device}"),
            peaks.processes.to_string(),
            bytes(peaks.least),
            bytes((peaks.sum / u128::from(peaks.processes)) as u64),
            bytes(peaks.most),
            peaks.most_in.clone(),
        ]
    });
    let heading = ["Peak use", "Processes", "Least", "Mean", "Most", "Most in"];
    table(b"<>>>><", heading, rows)
}

fn calls(job: &Job) -> Vec<String> {
    if job.calls.is_empty() {
        return Vec::new();
    }
    let mut calls: Vec<_> = job.calls.iter().collect();
    calls.sort_by_key(|(_, calls)| Reverse(calls.total));
    let rows = (calls.into_iter())
        .map(|(name, n)| [name.clone(), n.total.to_string(), n.on_openmp.to_string()]);
    table(b"<>>", ["Call", "Total", "On OpenMP memory"], rows)
}

fn findings(job: &Job, resolver: &mut Resolver) -> Vec<String> {
    let inactive: u64 = job.inactive.values().map(|who| who.count).sum();
    let found = match (job.findings.len() as u64, job.checked, inactive) {
        (0, 0, 0) => return vec!["Not checked: run with --check for findings.".into()],
        (0, 0, _) if inactive == job.processes.count => {
            return vec!["Not checked: omphip was not active.".into()];
        }
        (0, ..) => "No findings".into(),
        (count, ..) => counted(count, "finding", "findings"),
    };
    let mut line = format!("{found} in {} checked", processes(job.checked));
    if job.suppressed > 0 {
        line += &format!(", and {} suppressed", job.suppressed);
    }
    if inactive > 0 {
        line += &format!("; omphip was not active in {}", processes(inactive));
    }
    let mut lines = vec![line + "."];
    for merged in job.findings.values() {
        lines.push(String::new());
        lines.extend(resolver.lines(&merged.example));
        let times = counted(merged.count, "time", "times");
        let spread = format!("{times} in {}", who(&merged.processes));
        lines.push(labelled_line("happened", &spread));
    }
    lines
}

fn who(who: &Who) -> String {
    let ranks: Vec<_> = who.lowest_ranks.iter().map(u64::to_string).collect();
    let more = if who.has_more_ranks { ", ..." } else { "" };
    match ranks.as_slice() {
        [] => processes(who.count),
        [rank] => format!("{} (rank {rank})", processes(who.count)),
        _ => format!(
            "{} (ranks {}{more})",
            processes(who.count),
            ranks.join(", ")
        ),
    }
}
