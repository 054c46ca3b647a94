//! Calls on whole graphs. What a graph's nodes bring with them follows those nodes into its clones,
//! its parents and its executables, and ends with them.

use super::devices::then;
use super::{Forward, host_nodes, symbols};
use crate::base::ids::Address;
use crate::engine::completion::{self, Here, Surroundings};
use crate::engine::graphs::{self, Waits};
use crate::events;
use crate::hip::{self, HipScope, Status, Stream, graph};

pub use host_nodes::ALL_NODES;

/// Runs `questions` to HIP, unless no graph has anything of the shim's.
fn ask<T: Default>(questions: impl FnOnce() -> T) -> T {
    let is_needed = graphs::has_marks() || host_nodes::exist() || symbols::has_plain_nodes();
    let scope = is_needed.then(HipScope::begin);
    match &scope {
        Some(Ok(_)) => questions(),
        _ => T::default(),
    }
}

fn brought_by(graph: Address) -> (Option<Waits>, host_nodes::Transfers) {
    ask(|| (graphs::mark_within(graph), host_nodes::within(graph)))
}

/// A call that makes a copy of `graph`, executable or not.
///
/// # Safety
/// A call that succeeds writes the copy to `out`.
pub unsafe fn copy(out: *const Address, graph: Address, forward: Forward<'_>) -> Status {
    then(forward, || {
        // SAFETY: the caller's promise.
        let (copy, (waits, transfers)) = (unsafe { *out }, brought_by(graph));
        graphs::copied(copy, waits);
        host_nodes::hold(copy, ALL_NODES, transfers);
    })
}

/// A call that adds a node with a copy of `child` in it, unless that is null.
///
/// # Safety
/// A call that succeeds writes the node to `out`.
pub unsafe fn add_child(out: *const Address, child: Address, forward: Forward<'_>) -> Status {
    match child.is_null() {
        true => forward(),
        false => then(forward, || {
            // SAFETY: the caller's promise.
            let (node, (waits, transfers)) = (unsafe { *out }, brought_by(child));
            graphs::mark(node, waits);
            host_nodes::hold(node, node, transfers);
        }),
    }
}

/// A call that gives the parameters of `graph`, unless that is null, to the child node `node` or to
/// [`ALL_NODES`]. `owner` is the executable graph that changes, or else the node itself.
pub fn update(owner: Address, node: Address, graph: Address, forward: Forward<'_>) -> Status {
    if graph.is_null() {
        return forward();
    }
    let (waits, transfers) = brought_by(graph);
    let change = || host_nodes::change(owner, node, transfers.clone(), forward);
    then(&change, || graphs::mark(owner, waits))
}

pub fn destroy(graph: Address, forward: Forward<'_>) -> Status {
    destroy_all(&ask(|| graph::handles_in(graph)), forward)
}

pub fn destroy_node(node: Address, forward: Forward<'_>) -> Status {
    destroy_all(&ask(|| graph::handles_in_node(node)), forward)
}

pub fn destroy_executable(executable: Address, forward: Forward<'_>) -> Status {
    destroy_all(&[executable], forward)
}

fn destroy_all(handles: &[Address], forward: Forward<'_>) -> Status {
    for &handle in handles {
        graphs::forget(handle);
        symbols::forget_node(handle);
    }
    host_nodes::destroy(handles, forward)
}

pub fn launch(executable: Address, stream: Stream, forward: Forward<'_>) -> Status {
    graphs::before_launch(stream);
    let waits = graphs::waits(executable) && Here.keeps_the_past(stream);
    // HIP would take a pageable source ahead of the stream's earlier work.
    if waits && hip::version().is_some_and(hip::Version::returns_early_where_it_can) {
        events::waiting(|| completion::wait(stream));
    }
    match forward() {
        Status::SUCCESS if waits => events::waiting(|| completion::wait(stream)),
        Status::SUCCESS => host_nodes::note_launch(executable, stream),
        status => status,
    }
}
