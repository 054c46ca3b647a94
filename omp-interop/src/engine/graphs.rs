//! Graphs that are replayed on a block which was freed, and came back at the same address.
//!
//! HIP 5 looks a node's pointers up again at each launch, and no wrapped call names the new block
//! before that. So once a graph exists, a new block at the addresses of a released one is adopted
//! when a graph is next launched.

use super::adopt::adopt;
use crate::base::fork_local::{ForkLocal, lock};
use crate::base::ids::Address;
use crate::blocks::Block;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static EXIST: AtomicBool = AtomicBool::new(false);
static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

#[derive(Default)]
struct State {
    /// Every address that a graph may name although HIP has no record of it.
    released: Ranges,
    /// The new blocks there.
    to_adopt: BTreeSet<Address>,
}

/// A set of addresses, as the end of each range by its start. No two ranges touch.
#[derive(Default)]
struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    fn insert(&mut self, mut range: Range<usize>) {
        while let Some((&start, &end)) = self.0.range(..=range.end).next_back()
            && end >= range.start
        {
            self.0.remove(&start);
            range = start.min(range.start)..end.max(range.end);
        }
        self.0.insert(range.start, range.end);
    }

    fn overlaps(&self, range: Range<usize>) -> bool {
        let last = self.0.range(..range.end).next_back();
        last.is_some_and(|(_, &end)| end > range.start)
    }
}

pub(super) fn exist() -> bool {
    EXIST.load(Relaxed)
}

/// The program has instantiated a graph.
pub fn note_graph() {
    EXIST.store(true, Relaxed);
}

pub(super) fn note_released(block: &Block) {
    if exist() {
        lock(&STATE)
            .released
            .insert(block.base.0..block.base.0 + block.size);
        super::follow_blocks();
    }
}

pub(super) fn note_new(block: &Block) {
    if let Some(mut state) = STATE.existing().map(lock)
        && state
            .released
            .overlaps(block.base.0..block.base.0 + block.size)
    {
        state.to_adopt.insert(block.base);
    }
}

pub fn before_launch() {
    let new = STATE
        .existing()
        .map(|state| std::mem::take(&mut lock(state).to_adopt));
    for base in new.into_iter().flatten() {
        adopt(base);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_and_keep_their_gaps() {
        let mut ranges = Ranges::default();
        for range in [10..20, 40..50, 20..25, 60..70, 45..65, 12..14] {
            ranges.insert(range);
        }
        assert_eq!(Vec::from_iter(ranges.0.clone()), [(10, 25), (40, 70)]);
        let overlaps =
            [0..10, 9..11, 24..40, 25..40, 0..99, 70..80].map(|range| ranges.overlaps(range));
        assert_eq!(overlaps, [false, true, true, false, true, false]);
    }
}
