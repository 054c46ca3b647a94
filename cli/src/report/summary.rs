//! The merged job as lines of text.

use std::cmp::Reverse;

use super::finding::{describe, field};
use super::merge::{Job, MOST_ROWS, Who};
use super::symbols::Symbols;
use crate::text::{bytes, counted, table};

pub fn lines(job: &Job) -> Vec<String> {
    let sections = [
        heading(job),
        blocks(job),
        devices(job),
        calls(job),
        findings(job),
    ];
    let filled: Vec<_> = sections.into_iter().filter(|s| !s.is_empty()).collect();
    filled.join(&String::new())
}

fn heading(job: &Job) -> Vec<String> {
    let mut lines: Vec<_> = (job.programs.iter())
        .map(|(program, &count)| format!("{program}: {}", processes(count)))
        .collect();
    if job.incomplete.count > 0 {
        lines.push(format!(
            "Crashed, killed or still running, so counted only in part: {}",
            who(&job.incomplete)
        ));
    }
    if job.repeated > 0 {
        let repeated = counted(job.repeated, "report", "reports");
        lines.push(format!("Given again, and counted once: {repeated}"));
    }
    if job.left_out > 0 {
        let left_out = counted(job.left_out, "entry", "entries");
        lines.push(format!(
            "Left out of tables of {MOST_ROWS} rows: {left_out}"
        ));
    }
    lines
}

fn blocks(job: &Job) -> Vec<String> {
    let rows = [("seen", &job.seen), ("adopted by HIP", &job.adopted)]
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

fn findings(job: &Job) -> Vec<String> {
    let found = match job.findings.len() as u64 {
        0 if job.checked == 0 => return vec!["Not checked: run with --check for findings.".into()],
        0 => "No findings".into(),
        count => counted(count, "finding", "findings"),
    };
    let mut lines = vec![format!("{found} in {} checked.", processes(job.checked))];
    let mut symbols = Symbols::default();
    for merged in job.findings.values() {
        lines.push(String::new());
        lines.extend(describe(&merged.example, &mut symbols));
        let times = counted(merged.count, "time", "times");
        let spread = format!("{times} in {}", who(&merged.processes));
        lines.push(field("happened", &spread));
    }
    lines
}

fn processes(count: u64) -> String {
    counted(count, "process", "processes")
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
