//! "Did it help me?": the job's calls on OpenMP memory, and what each would have done without
//! omphip.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omp_interop::hip::past::Unaided::{ByCpu, Crashed, Refused, Same, Wrong};

use super::merge::{Job, Usage};
use super::unaided::{self, Outcome};
use crate::findings::Resolver;
use crate::text::{bytes, counted, table};

/// The worst outcomes first.
pub fn by_line<'a>(
    job: &'a Job,
    resolver: &mut Resolver,
) -> Vec<((Outcome, &'a String, String), Usage)> {
    // An unrolled loop makes the calls of one source line from several addresses.
    let mut by_line = BTreeMap::<_, Usage>::new();
    for (key, site) in &job.sites {
        let place = resolver.line_of(site.called_at.as_ref(), None);
        (by_line.entry((key.outcome, &key.call, place)).or_default()).add(site.usage);
    }
    let mut sites: Vec<_> = by_line.into_iter().collect();
    sites.sort_by_key(|((outcome, ..), usage)| {
        (
            outcome.is_none(),
            *outcome,
            Reverse((usage.bytes, usage.calls)),
        )
    });
    sites
}

pub fn lines(job: &Job, resolver: &mut Resolver) -> Vec<String> {
    let sites = by_line(job, resolver);
    if sites.is_empty() {
        return Vec::new();
    }
    let rows = sites.into_iter().map(|((outcome, call, place), usage)| {
        let (calls, bytes) = (usage.calls.to_string(), bytes(usage.bytes));
        [
            call.clone(),
            calls,
            bytes,
            unaided::describe(outcome, call).into(),
            place,
        ]
    });
    let heading = [
        "On OpenMP memory",
        "Calls",
        "Bytes",
        "Without omphip",
        "Called at",
    ];
    let mut lines = table(b"<>><<", heading, rows);
    lines.push(String::new());
    lines.push(verdict(job));
    lines.extend(job.sources_of_outcomes.iter().cloned());
    lines
}

fn verdict(job: &Job) -> String {
    let calls_that = |outcomes: &[Outcome]| {
        let sites = (job.sites.iter()).filter(|(key, _)| outcomes.contains(&key.outcome));
        sites.fold(0_u64, |sum, (_, site)| sum.saturating_add(site.usage.calls))
    };
    let failed = calls_that(&[Some(Crashed), Some(Refused), Some(Wrong)]);
    let by_cpu = calls_that(&[Some(ByCpu)]);
    let same = calls_that(&[Some(Same)]);
    let unknown = calls_that(&[None]);
    let answer = match (failed, by_cpu, unknown) {
        (1.., ..) => "omphip helped",
        (_, 1.., _) => "omphip moved work from the CPU to the GPU",
        (.., 1..) => "Whether omphip helped is not known",
        _ if job.times.all.waited > 0 || job.times.has_mpi_on_device => {
            "omphip's waits, or its help to MPI, may have made a difference"
        }
        _ => "omphip made no difference",
    };
    let parts = [
        (failed, "would have failed"),
        (by_cpu, "would have been done by the CPU"),
        (same, "would have been the same"),
        (unknown, "would have had an outcome that was not measured"),
    ];
    let parts: Vec<_> = (parts.into_iter().filter(|(count, _)| *count > 0))
        .map(|(count, what)| format!("{} {what}", counted(count, "call", "calls")))
        .collect();
    format!("{answer}: without it, {}.", parts.join(", "))
}
