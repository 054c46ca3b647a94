//! The findings of this process, counted by call site.

use omp_interop::base::messages::{say, say_once};
use omphip_common::report::{Finding, Frame, Kind, Report};
use omphip_common::text;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const MOST_FINDINGS: usize = 1000;

#[derive(Default)]
pub struct Findings {
    all: Vec<Finding>,
    /// The fingerprints of those that the suppression file covers.
    suppressed: BTreeSet<u64>,
    /// Whether one that fails the run could not be handed to `omphip run`, which would set the exit status.
    pub printed_here: bool,
}

/// Findings with the same kind, call and innermost frames are one finding.
fn site(finding: &Finding) -> (&str, &str, Option<&Frame>, Option<&Frame>) {
    let stack = match finding.kind == Kind::Leak.name() {
        true => &finding.allocated_at,
        false => &finding.called_at,
    };
    let other_half = finding
        .stacks
        .first()
        .and_then(|stack| stack.frames.first());
    (&finding.kind, &finding.call, stack.first(), other_half)
}

/// All that a suppression rule can match. A site that is suppressed under one caller must still be
/// reported under another.
fn fingerprint(finding: &Finding) -> u64 {
    let mut hasher = DefaultHasher::new();
    finding.kind.hash(&mut hasher);
    (finding.labelled_stacks()).for_each(|(_, frames)| frames.hash(&mut hasher));
    (finding.facts.iter().filter(|fact| fact.names_code()))
        .for_each(|fact| fact.text.hash(&mut hasher));
    hasher.finish()
}

impl Findings {
    /// Tells whether the finding is new, and so must be delivered.
    pub fn add(&mut self, finding: &Finding) -> bool {
        if !self.suppressed.is_empty() && self.suppressed.contains(&fingerprint(finding)) {
            return false;
        }
        if let Some(first) = self
            .all
            .iter_mut()
            .find(|other| site(other) == site(finding))
        {
            first.count += finding.count;
            return false;
        }
        let has_room = self.all.len() < MOST_FINDINGS;
        match has_room {
            true => self.all.push(finding.clone()),
            false => say_once!("more than {MOST_FINDINGS} findings; the rest are left out"),
        }
        has_room
    }

    /// Takes back a finding that has just been added.
    pub fn suppress(&mut self, finding: &Finding) {
        self.all.retain(|other| site(other) != site(finding));
        self.suppressed.insert(fingerprint(finding));
    }

    pub fn fill_in(&self, report: &mut Report) {
        report.findings.clone_from(&self.all);
        report.suppressed = self.suppressed.len() as u64;
    }
}

pub fn print(finding: &Finding) {
    for line in finding.lines(|frame| vec![frame.module_and_offset()]) {
        say!("{}", text::escaped(&line));
    }
}
