//! Graphs on OpenMP's memory: which launches wait, and which blocks a launch must adopt.
//!
//! A launch waits if one of its nodes made it complete without omphip. Such a node marks its graph,
//! and the mark follows the graph into its clones, its parents and its executables.
//!
//! HIP 5 looks a node's pointers up again at each launch, and no wrapped call names a block that
//! has come back at a freed one's address. So once a graph exists, such a block is adopted when a
//! graph is next launched.

use super::adopt::adopt;
use crate::base::fork_local::{ForkLocal, Table, lock, table};
use crate::base::ids::Address;
use crate::blocks::Block;
use crate::hip::{Stream, graph};
use rangemap::RangeSet;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static EXIST: AtomicBool = AtomicBool::new(false);
static STATE: ForkLocal<Mutex<State>> = ForkLocal::new(Mutex::default);

#[derive(Default)]
struct State {
    /// Every address that a graph may name although HIP has no record of it.
    released: RangeSet<usize>,
    /// The new blocks there.
    to_adopt: BTreeSet<Address>,
}

/// When the launch of a graph waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waits {
    /// If its nodes are not in one line.
    IfForked,
    Always,
}

/// By the handle of a graph, of an executable graph or of a node.
static MARKS: Table<Address, Waits> = table();

pub fn mark(handle: Address, waits: Option<Waits>) {
    if let Some(waits) = waits {
        let mut mark = MARKS.entry(handle).or_insert(waits);
        *mark = waits.max(*mark);
    }
}

fn mark_of(handle: Address) -> Option<Waits> {
    MARKS.existing()?.get(&handle).map(|mark| *mark)
}

pub fn has_marks() -> bool {
    MARKS.existing().is_some_and(|marks| !marks.is_empty())
}

/// The mark that a copy of `graph` gets. This calls HIP.
pub fn mark_within(graph: Address) -> Option<Waits> {
    let of_node = |node| mark_of(node).max(graph::child_in(node).and_then(mark_within));
    let of_nodes = graph::nodes(graph).into_iter().filter_map(of_node).max();
    match of_nodes.max(mark_of(graph)) {
        Some(Waits::IfForked) if !graph::is_chain(graph) => Some(Waits::Always),
        waits => waits,
    }
}

/// `copy` is a new clone or executable, of a graph that has this mark.
pub fn copied(copy: Address, waits: Option<Waits>) {
    EXIST.store(true, Relaxed);
    forget(copy);
    mark(copy, waits);
}

pub fn forget(handle: Address) {
    MARKS.existing().map(|marks| marks.remove(&handle));
}

pub fn waits(executable: Address) -> bool {
    mark_of(executable) == Some(Waits::Always)
}

pub(super) fn exist() -> bool {
    EXIST.load(Relaxed)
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
            .overlaps(&(block.base.0..block.base.0 + block.size))
    {
        state.to_adopt.insert(block.base);
    }
}

pub fn before_launch(stream: Stream) {
    let new = STATE
        .existing()
        .map(|state| std::mem::take(&mut lock(state).to_adopt));
    for base in new.into_iter().flatten() {
        adopt(base, Some(stream));
    }
}
