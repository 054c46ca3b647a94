//! One finding as lines of text, the same from `run --check` and from `report`.

use super::format::{Finding, Frame};
use super::symbols::Symbols;

pub fn describe(finding: &Finding, symbols: &mut Symbols) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", finding.kind, finding.message)];
    if let Some(block) = &finding.block {
        let device = block.device.map(|n| format!(" on OpenMP device {n}"));
        let (bytes, address, origin) = (block.bytes, &block.address, &block.origin);
        let device = device.unwrap_or_default();
        let block = format!("{bytes} bytes at {address}, from {origin}{device}");
        lines.push(field("block", &block));
    }
    for (label, stack) in [
        ("called at", &finding.called_at),
        ("allocated at", &finding.allocated_at),
        ("freed at", &finding.freed_at),
    ] {
        for (depth, place) in places(stack, symbols).iter().enumerate() {
            lines.push(field(if depth == 0 { label } else { "" }, place));
        }
    }
    lines.push(field("cure", &finding.cure));
    lines
}

pub fn field(label: &str, value: &str) -> String {
    format!("  {label:<14}{value}")
}

fn places(stack: &[Frame], symbols: &mut Symbols) -> Vec<String> {
    let places = stack.iter().flat_map(|frame| symbols.resolve(frame));
    places
        .map(|place| match place.function {
            Some(function) => format!("{function} ({})", place.location),
            None => place.location,
        })
        .collect()
}
