//! What a kernel touches, from where its pointers lead and from what it is known to write.

use super::super::order::{Known, Mode, Touch};
use super::super::runs::Runs;
use super::lessons::{BEFORE_POINTER, Writes};
use super::pointers::{Reach, Trust};
use omp_interop::base::footprint::{Footprint, Repeat};
use std::sync::Arc;

/// `writes` is `None` for a launch that is like none that has been watched.
pub fn of(reaches: &[Reach], writes: Option<&Writes>) -> Vec<Touch> {
    let runs_of = |index: usize| writes?.get(index)?.as_ref();
    let written = || {
        (0..reaches.len())
            .filter_map(runs_of)
            .filter(|runs| !runs.is_empty())
    };
    // What a kernel reads cannot be seen. It is taken to start at each pointer, unless its writes
    // show that it works on an interior.
    let is_inset =
        written().next().is_some() && written().all(|runs| runs.span().start >= BEFORE_POINTER + 8);
    let is_an_end = |reach: &Reach| {
        let ends_there = |(index, other): (usize, &Reach)| {
            let last = runs_of(index)
                .map(|runs| (other.address + runs.span().end).wrapping_sub(BEFORE_POINTER));
            other.address < reach.address
                && (other.block_end == reach.address
                    || last.is_some_and(|it| reach.address.wrapping_sub(it) < 8))
        };
        // In a pool the next array begins there, and it is an input if it is `const`.
        reach.pointer.mode != Mode::Read
            && reach.pointer.number.is_some()
            && reaches.iter().enumerate().any(ends_there)
    };
    let touch = |(index, reach): (usize, &Reach)| {
        let offset = reach.address - reach.block;
        let (mode, known) = match runs_of(index) {
            Some(runs) if !runs.is_empty() => {
                return seen_to_write(reach.block, offset, reach.end - reach.block, runs, index);
            }
            None if writes.is_some() => {
                let starts_here =
                    reach.pointer.trust >= Trust::InTable && !is_inset && !is_an_end(reach);
                let mode = if written().next().is_some() {
                    Mode::Read
                } else {
                    reach.pointer.mode
                };
                (
                    mode,
                    if starts_here {
                        Known::FirstWord
                    } else {
                        Known::Nothing
                    },
                )
            }
            _ => (reach.pointer.mode, Known::Nothing),
        };
        let length = reach.pointer.length.or(reach.is_packed.then_some(8));
        let bytes = Footprint::from(length.unwrap_or(reach.end.saturating_sub(reach.address)));
        Some(Touch {
            block: reach.block,
            bytes: bytes.moved_by(offset),
            mode,
            known,
            pointer: Some(index),
        })
    };
    reaches
        .iter()
        .enumerate()
        .filter(|(_, reach)| !reach.is_freed)
        .filter_map(touch)
        .collect()
}

/// The pointer is at `offset` in the block, and leads as far as `end`.
pub fn seen_to_write(
    block: usize,
    offset: usize,
    end: usize,
    runs: &Arc<Runs>,
    pointer: usize,
) -> Option<Touch> {
    let span = runs.span();
    let start = (offset + span.start).checked_sub(BEFORE_POINTER)?;
    let length = span.len().max(if runs.has_more {
        end.saturating_sub(start)
    } else {
        0
    });
    Some(Touch {
        block,
        bytes: Footprint::from(length).moved_by(start),
        mode: Mode::Write,
        known: Known::Runs(runs.clone(), Repeat::ONCE),
        pointer: Some(pointer),
    })
}
