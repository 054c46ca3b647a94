//! What the shim asks about a graph. HIP looks each graph up in its list of them.

use super::{Version, version};
use crate::base::ids::Address;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::ptr::null_mut;

crate::hip_functions! {
    fn hipGraphChildGraphNodeGetGraph(node: Address, out: *mut Address);
    fn hipGraphGetEdges(graph: Address, from: *mut Address, to: *mut Address, count: *mut usize);
    fn hipGraphGetNodes(graph: Address, nodes: *mut Address, count: *mut usize);
    fn hipGraphNodeGetType(node: Address, out: *mut c_int);
}

pub fn nodes(graph: Address) -> Vec<Address> {
    let mut count = 0;
    // SAFETY: HIP writes no more nodes than `count` says.
    unsafe {
        hipGraphGetNodes(graph, null_mut(), &raw mut count);
        let mut nodes = vec![Address::NULL; count];
        if count > 0 {
            hipGraphGetNodes(graph, nodes.as_mut_ptr(), &raw mut count);
        }
        nodes
    }
}

/// Whether the nodes are in one line.
pub fn is_chain(graph: Address) -> bool {
    let mut count = 0;
    // SAFETY: HIP writes no more edges than `count` says.
    let ends = unsafe {
        hipGraphGetEdges(graph, null_mut(), null_mut(), &raw mut count);
        let [mut from, mut to] = [(); 2].map(|()| vec![Address::NULL; count]);
        if count > 0 {
            hipGraphGetEdges(graph, from.as_mut_ptr(), to.as_mut_ptr(), &raw mut count);
        }
        [from, to]
    };
    let is_distinct = |ends: &Vec<Address>| BTreeSet::from_iter(ends).len() == count;
    count + 1 >= nodes(graph).len() && ends.iter().all(is_distinct)
}

/// Whether a graph has only kernels, copies, fills, allocations, frees and empty nodes.
pub fn has_only_work_nodes(graph: Address) -> bool {
    (nodes(graph).into_iter()).all(|node| is_of_type(node, Version::is_work_node))
}

fn is_of_type(node: Address, is_wanted: fn(Version, c_int) -> bool) -> bool {
    let mut kind = -1;
    // SAFETY: HIP checks the node, and `kind` is a live local.
    unsafe { hipGraphNodeGetType(node, &raw mut kind) };
    version().is_some_and(|version| is_wanted(version, kind))
}

/// The graph inside a child node. The program can get it too, and change it.
pub fn child_in(node: Address) -> Option<Address> {
    let mut child = Address::NULL;
    if is_of_type(node, Version::is_child_node) {
        // SAFETY: it is a child node, and `child` is a live local.
        unsafe { hipGraphChildGraphNodeGetGraph(node, &raw mut child) };
    }
    (!child.is_null()).then_some(child)
}

/// The handles of `graph` and of everything in it, to any depth.
pub fn handles_in(graph: Address) -> Vec<Address> {
    let parts = nodes(graph).into_iter().flat_map(handles_in_node);
    parts.chain([graph]).collect()
}

/// The same for a node.
pub fn handles_in_node(node: Address) -> Vec<Address> {
    let mut handles = child_in(node).map_or_else(Vec::new, handles_in);
    handles.push(node);
    handles
}
