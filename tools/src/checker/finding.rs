//! A mistake as the checks describe it, and its form in the report.

use super::ledger::{LedgerEntry, Origin};
use crate::report::{self, stack::Stack};
use omp_interop::base::ids::Place;
use omp_interop::openmp::numbers;
use omphip_common::report::{self as schema, Kind};
use std::sync::Arc;

pub struct Finding {
    pub kind: Kind,
    pub count: u64,
    pub call: &'static str,
    pub message: String,
    pub cure: String,
    pub block: Option<LedgerEntry>,
    pub called_at: Option<Arc<Stack>>,
    /// Each has a label and a text.
    pub facts: Vec<(&'static str, String)>,
    /// Such as the other half of a race, with its label.
    pub other_side: Option<(&'static str, Arc<Stack>)>,
}

pub fn submit(finding: Finding) {
    let frames =
        |stack: Option<&Arc<Stack>>| stack.map_or_else(Vec::new, |stack| stack.frames.clone());
    let block = finding.block.as_ref();
    let variable = block.and_then(|block| block.mapped.as_ref()?.name.as_deref());
    let variable = variable.map(|name| ("variable", name.to_owned()));
    let fact = |(label, text): (&str, _)| schema::Fact {
        label: label.into(),
        text,
    };
    let other_side = finding
        .other_side
        .map(|(label, stack)| schema::LabelledStack {
            label: label.into(),
            frames: stack.frames.clone(),
        });
    report::submit(schema::Finding {
        kind: finding.kind.name().into(),
        count: finding.count,
        call: finding.call.into(),
        called_at: frames(finding.called_at.as_ref()),
        allocated_at: frames(block.and_then(|block| block.allocated_at.as_ref())),
        freed_at: frames(block.and_then(|block| Some(&block.freed.as_ref()?.at))),
        block: block.map(|block| schema::Block {
            address: block.base.to_string(),
            bytes: block.size as u64,
            origin: origin_of(block),
            device: device_of(block),
        }),
        message: finding.message,
        cure: finding.cure,
        facts: variable
            .into_iter()
            .chain(finding.facts)
            .map(fact)
            .collect(),
        stacks: other_side.into_iter().collect(),
    });
}

fn origin_of(block: &LedgerEntry) -> String {
    match &block.origin {
        Origin::Routine(routine, _) => routine.names().0.into(),
        Origin::Runtime => "a map or an OpenMP allocator".into(),
        Origin::Global => "declare target".into(),
        Origin::Hip => "HIP".into(),
        Origin::Placeholder(name) => format!("the definition of {name}"),
    }
}

fn device_of(block: &LedgerEntry) -> Option<i32> {
    match (block.place, &block.origin) {
        (Place::Host, _) => None,
        (_, Origin::Routine(_, Some(device))) => Some(device.0),
        (Place::Gpu(gpu), _) => {
            let in_use = report::gpus_in_use()
                .into_iter()
                .map(|(runtime, _)| runtime);
            let mut runtimes = block.runtime.into_iter().chain(in_use);
            Some(
                runtimes
                    .find_map(|runtime| numbers::known_number(runtime, gpu))?
                    .0,
            )
        }
    }
}
