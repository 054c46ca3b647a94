//! What the shim asks about a graph. HIP looks each graph up in its list of them.

use super::version;
use crate::base::ids::Address;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::ptr::null_mut;

crate::hip_functions! {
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
    nodes(graph).into_iter().all(|node| {
        let mut kind = -1;
        // SAFETY: HIP has just given the node, and `kind` is a live local.
        unsafe { hipGraphNodeGetType(node, &raw mut kind) };
        version().is_some_and(|version| version.is_work_node(kind))
    })
}
