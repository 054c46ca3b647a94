//! The merged job for other programs: as JSON of omphip's own, as SARIF, and as a suppression file.

use std::collections::BTreeSet;
use std::path::Path;

use omphip_common::report::{Fact, Finding, Frame, Kind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::merge::{Job, Who};
use super::{sites, times, unaided};
use crate::findings::{Resolver, demangled};

fn who(who: &Who) -> Value {
    json!({"count": who.count, "lowest_ranks": who.lowest_ranks})
}

pub fn job(job: &Job, resolver: &mut Resolver) -> Value {
    let mut frames =
        |frames: &[Frame]| Vec::from_iter(frames.iter().flat_map(|frame| resolver.resolve(frame)));
    let findings = Vec::from_iter(job.findings.values().map(|merged| {
        let it = demangled(&merged.example);
        let stacks = it.labelled_stacks().filter(|(_, its)| !its.is_empty());
        let stacks = Vec::from_iter(stacks.map(|(label, its)| json!({"label": label, "frames": frames(its)})));
        json!({
            "kind": it.kind, "call": it.call, "message": it.message, "cure": it.cure, "block": it.block, "facts": it.facts,
            "stacks": stacks, "count": merged.count, "processes": who(&merged.processes),
        })
    }));
    let times = Vec::from_iter(job.times.costliest_first().into_iter().map(
        |((call, place), sums)| {
            let mut row = json!(sums);
            (row["call"], row["called_at"]) = (json!(call), json!(place));
            row
        },
    ));
    let sites = Vec::from_iter(sites::by_line(job, resolver).into_iter().map(|((outcome, call, place), usage)| {
        let without = unaided::describe(outcome, call);
        json!({"call": call, "called_at": place, "calls": usage.calls, "bytes": usage.bytes, "without_omphip": without})
    }));
    json!({
        "format": "omphip-job", "version": 1, "omphip": env!("CARGO_PKG_VERSION"),
        "programs": job.programs, "processes": who(&job.processes), "checked": job.checked,
        "incomplete": who(&job.incomplete), "missing": who(&job.missing()),
        "inactive": Vec::from_iter(job.inactive.iter().map(|(cause, its)| json!({"cause": cause, "processes": who(its)}))),
        "seen": job.seen, "adopted": job.adopted, "runtime_own": job.runtime_own, "calls": job.calls,
        "sites": sites, "times": times, "total_time": job.times.all, "advice": times::advice(job, resolver),
        "findings": findings, "suppressed": job.suppressed,
    })
}

/// Files under `root` are named from there, which is how a code host places a result on a diff.
pub fn sarif(job: &Job, root: &Path, resolver: &mut Resolver) -> Value {
    let results = Vec::from_iter(job.findings.values().map(|merged| {
        let it = demangled(&merged.example);
        let mut locations = |frames: &[Frame]| {
            let places = frames.iter().flat_map(|frame| resolver.resolve(frame));
            Vec::from_iter(
                places.filter_map(|place| Some(location(&place.file?, place.line?, root))),
            )
        };
        let in_tree = |all: Vec<Value>| {
            let is_inside = |it: &&Value| {
                it["physicalLocation"]["artifactLocation"]
                    .get("uriBaseId")
                    .is_some()
            };
            all.iter().find(is_inside).or(all.first()).cloned()
        };
        let mut stacks = it
            .labelled_stacks()
            .filter(|(_, frames)| !frames.is_empty());
        let own = stacks
            .next()
            .map_or_else(Vec::new, |(_, frames)| locations(frames));
        let own = pragma_of(&it)
            .map(|(file, line)| location(file, line, root))
            .or_else(|| in_tree(own));
        let related = Vec::from_iter(stacks.zip(1..).filter_map(|((label, frames), id)| {
            let mut place = in_tree(locations(frames))?;
            (place["id"], place["message"]) = (json!(id), message(label));
            Some(place)
        }));
        json!({
            "ruleId": it.kind,
            "level": if it.fails_the_run(false) { "error" } else { "warning" },
            "message": message(&format!("{}. Cure: {}.", it.message, it.cure)),
            "locations": Vec::from_iter(own),
            "relatedLocations": related,
            "occurrenceCount": merged.count.max(1),
        })
    }));
    let kinds: BTreeSet<_> = (Kind::ALL.map(Kind::name).into_iter())
        .chain(job.findings.values().map(|it| &*it.example.kind))
        .collect();
    let troubles = Vec::from_iter(
        super::summary::troubles(job)
            .iter()
            .map(|line| json!({"level": "error", "message": message(line)})),
    );
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "omphip", "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(kinds.iter().map(|kind| json!({"id": kind}))),
            }},
            "originalUriBaseIds": {"SRCROOT": {"uri": format!("file://{}", uri_of(&root.join("")))}},
            "invocations": [{"executionSuccessful": troubles.is_empty(), "toolExecutionNotifications": troubles}],
            "results": results,
        }],
    })
}

/// That of the finding's own region. Its facts come before those of the other half.
fn pragma_of(finding: &Finding) -> Option<(&str, u32)> {
    let fact = finding
        .facts
        .iter()
        .find(|fact| fact.label == Fact::PRAGMA)?;
    let (file, line) = fact
        .text
        .rsplit_once(':')
        .filter(|_| finding.message.starts_with("a target region"))?;
    Some((file, line.parse().ok()?))
}

/// In SARIF's text, brackets make links and braces take arguments.
fn message(text: &str) -> Value {
    let text = text
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(&path.to_string_lossy(), ESCAPED).to_string()
}

fn location(file: &str, line: u32, root: &Path) -> Value {
    let path = Path::new(file)
        .canonicalize()
        .unwrap_or_else(|_| file.into());
    let artifact = match path
        .strip_prefix(root)
        .ok()
        .or(path.is_relative().then_some(&*path))
    {
        Some(inside) => json!({"uri": uri_of(inside), "uriBaseId": "SRCROOT"}),
        None => json!({"uri": format!("file://{}", uri_of(&path))}),
    };
    json!({"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line.max(1)}}})
}

/// Each rule names only the function that makes the faulty call, so that a new mistake elsewhere
/// under `main` still counts.
pub fn suppressions(job: &Job, resolver: &mut Resolver) -> Vec<String> {
    let rule = |finding: &Finding| {
        let name = finding.innermost_frame().map_or_else(
            || "*".into(),
            |frame| {
                let function = resolver
                    .resolve(frame)
                    .into_iter()
                    .find_map(|place| place.function);
                function
                    .unwrap_or_else(|| frame.module.rsplit('/').next().unwrap_or_default().into())
            },
        );
        // `?` stands for what a line of the file cannot hold.
        let plain = |text: &str| {
            text.replace(
                |c: char| {
                    c.is_control()
                        || c == '#'
                        || omphip_common::text::escaped(&c.to_string()).len() > c.len_utf8()
                },
                "?",
            )
        };
        let is_known = Kind::ALL.iter().any(|kind| kind.name() == finding.kind);
        format!(
            "{}:{} calls {}",
            if is_known { &finding.kind } else { "*" },
            plain(&name),
            plain(&finding.call)
        )
    };
    let rules: BTreeSet<_> = job
        .findings
        .values()
        .map(|it| &it.example)
        .map(rule)
        .collect();
    let heading = "# Findings that were known when this file was made. Delete a line when its mistake is mended.";
    std::iter::once(heading.into()).chain(rules).collect()
}
