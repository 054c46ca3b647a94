//! Graphs and their nodes.

use super::*;

hip_wrappers! {
    // Graph nodes: each is added, changed in its graph, and changed in an executable graph.
    "hip_4.3" hipGraphAddMemcpyNode1D(out: *mut Address, graph: Address, after: *const Address, count: usize, dst: Address, src: Address, n: usize, k: CopyKind) InGraph(graph, Linear), [to(dst, n, k), from(src, n, k)] => Add((out, graph, after, count), Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::add(out, graph, after, count, Transfer::linear(dst, src, n), f);
    "hip_4.5" hipGraphMemcpyNodeSetParams1D(node: Address, dst: Address, src: Address, n: usize, k: CopyKind) InGraph(node, Linear), [to(dst, n, k), from(src, n, k)] => Set(None, node, Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::set(None, node, Transfer::linear(dst, src, n), f);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams1D(exec: Address, node: Address, dst: Address, src: Address, n: usize, k: CopyKind) InGraph(exec, Linear), [to(dst, n, k), from(src, n, k)] => Set(Some(exec), node, Transfer::linear(dst, src, n)),
        host_copies::are_needed() => |f| host_copies::set(Some(exec), node, Transfer::linear(dst, src, n), f);
    "hip_4.3" hipGraphAddMemcpyNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Copy3D) InGraph(graph, ROWS), inside(p) => Add((out, graph, after, count), described(p)),
        host_copies::are_needed() => |f| host_copies::add(out, graph, after, count, described(p), f);
    "hip_4.4" hipGraphMemcpyNodeSetParams(node: Address, p: *const Copy3D) InGraph(node, ROWS), inside(p) => Set(None, node, described(p)),
        host_copies::are_needed() => |f| host_copies::set(None, node, described(p), f);
    "hip_4.5" hipGraphExecMemcpyNodeSetParams(exec: Address, node: Address, p: *const Copy3D) InGraph(exec, ROWS), inside(p) => Set(Some(exec), node, described(p)),
        host_copies::are_needed() => |f| host_copies::set(Some(exec), node, described(p), f);
    "hip_4.5" hipGraphAddMemcpyNodeToSymbol(out: *mut Address, graph: Address, after: *const Address, count: usize, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind) InGraph(graph, Linear), [from(src, n, k)] => Add((out, graph, after, count), None),
        true => |f| Part::to(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D(out, graph, after, count, at, src, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsToSymbol(node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind) InGraph(node, Linear), [from(src, n, k)] => Set(None, node, None),
        true => |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D(node, at, src, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsToSymbol(exec: Address, node: Address, symbol: Address, src: Address, n: usize, offset: usize, k: CopyKind) InGraph(exec, Linear), [from(src, n, k)] => Set(Some(exec), node, None),
        true => |f| Part::to(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D(exec, node, at, src, n, k));
    "hip_4.5" hipGraphAddMemcpyNodeFromSymbol(out: *mut Address, graph: Address, after: *const Address, count: usize, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind) InGraph(graph, Linear), [to(dst, n, k)] => Add((out, graph, after, count), None),
        true => |f| Part::from(symbol, offset, n, k).add_node(out, f, |at| hipGraphAddMemcpyNode1D(out, graph, after, count, dst, at, n, k));
    "hip_4.5" hipGraphMemcpyNodeSetParamsFromSymbol(node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind) InGraph(node, Linear), [to(dst, n, k)] => Set(None, node, None),
        true => |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphMemcpyNodeSetParams1D(node, dst, at, n, k));
    "hip_4.5" hipGraphExecMemcpyNodeSetParamsFromSymbol(exec: Address, node: Address, dst: Address, symbol: Address, n: usize, offset: usize, k: CopyKind) InGraph(exec, Linear), [to(dst, n, k)] => Set(Some(exec), node, None),
        true => |f| Part::from(symbol, offset, n, k).set_node(node, f, |at| hipGraphExecMemcpyNodeSetParams1D(exec, node, dst, at, n, k));
    "hip_4.3" hipGraphAddMemsetNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Fill) InGraph(graph, FILL), inside(p) => Add((out, graph, after, count), described(p));
    "hip_4.4" hipGraphMemsetNodeSetParams(node: Address, p: *const Fill) InGraph(node, FILL), inside(p) => Set(None, node, described(p));
    "hip_4.5" hipGraphExecMemsetNodeSetParams(exec: Address, node: Address, p: *const Fill) InGraph(exec, FILL), inside(p) => Set(Some(exec), node, described(p));
    "hip_5.6" hipDrvGraphAddMemcpyNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const DriverCopy3D, context: Opaque) InGraph(graph, ROWS), driver_3d(p) => Add((out, graph, after, count), described_3d(p));
    "hip_6.0" hipDrvGraphMemcpyNodeSetParams(node: Address, p: *const DriverCopy3D) InGraph(node, ROWS), driver_3d(p) => Set(None, node, described_3d(p));
    "hip_6.2" hipDrvGraphExecMemcpyNodeSetParams(exec: Address, node: Address, p: *const DriverCopy3D, context: Opaque) InGraph(exec, ROWS), driver_3d(p) => Set(Some(exec), node, described_3d(p));
    "hip_5.6" hipDrvGraphAddMemsetNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const DriverFill, context: Opaque) InGraph(graph, FILL), inside(p) => Add((out, graph, after, count), described_fill(p));
    "hip_6.2" hipDrvGraphExecMemsetNodeSetParams(exec: Address, node: Address, p: *const DriverFill, context: Opaque) InGraph(exec, FILL), inside(p) => Set(Some(exec), node, described_fill(p));
    "hip_6.4" hipGraphAddBatchMemOpNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const ValueOps) Immediate, inside(p);
    "hip_6.4" hipGraphBatchMemOpNodeSetParams(node: Address, p: *const ValueOps) Immediate, inside(p);
    "hip_6.4" hipGraphExecBatchMemOpNodeSetParams(exec: Address, node: Address, p: *const ValueOps) Immediate, inside(p);
    "hip_5.5" hipGraphAddNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: *const Node) InGraph(graph, shape_of(p)), inside(p) => Add((out, graph, after, count), described(p));
    "hip_6.2" hipGraphNodeSetParams(node: Address, p: *const Node) InGraph(node, shape_of(p)), inside(p) => Action::set_any(None, node, p);
    "hip_6.2" hipGraphExecNodeSetParams(exec: Address, node: Address, p: *const Node) InGraph(exec, shape_of(p)), inside(p) => Action::set_any(Some(exec), node, p);
    "hip_5.5" hipGraphAddMemFreeNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: Address) Immediate, [query(p)];
    "hip_6.2" hipDrvGraphAddMemFreeNode(out: *mut Address, graph: Address, after: *const Address, count: usize, p: Address) Immediate, [query(p)];

    // Whole graphs, which pass on whether their launch waits.
    "hip_4.5" hipGraphClone(out: *mut Address, graph: Address) Immediate, NONE, true => |f| devices::copy_graph(out, graph, f);
    "hip_4.5" hipGraphAddChildGraphNode(out: Opaque, graph: Address, after: Opaque, count: usize, child: Address) Immediate, NONE,
        true => |f| devices::then(f, || graphs::included(graph, child));
    "hip_4.5" hipGraphExecChildGraphNodeSetParams(exec: Address, node: Opaque, child: Address) Immediate, NONE,
        true => |f| devices::then(f, || graphs::included(exec, child));
    "hip_4.5" hipGraphExecUpdate(exec: Address, graph: Address, bad_node: Opaque, result: Opaque) Immediate, NONE,
        true => |f| devices::then(f, || graphs::included(exec, graph));
    "hip_4.3" hipGraphDestroy(graph: Address) Immediate, NONE, true => |f| devices::before(f, || graphs::forget_with_nodes(graph));
    "hip_4.5" hipGraphDestroyNode(node: Address) Immediate, NONE, true => |f| devices::before(f, || graphs::forget(node));
    "hip_4.3" hipGraphExecDestroy(exec: Address) Immediate, NONE, true => |f| devices::before(f, || graphs::forget(exec));

    // Executable graphs.
    "hip_4.3" hipGraphInstantiate(out: *mut Address, graph: Address, bad_node: Opaque, log: Opaque, n: usize) Immediate => Instantiates(graph), NONE,
        true => |f| devices::copy_graph(out, graph, f);
    "hip_4.5" hipGraphInstantiateWithFlags(out: *mut Address, graph: Address, flags: u64) Immediate => Instantiates(graph), NONE,
        true => |f| devices::copy_graph(out, graph, f);
    "hip_6.1" hipGraphInstantiateWithParams(out: *mut Address, graph: Address, params: Opaque) Immediate => Instantiates(graph), NONE,
        true => |f| devices::copy_graph(out, graph, f);
    "hip_4.3" hipGraphLaunch(exec: Address, s: Stream) On(s) => LaunchesGraph(s), NONE, true => |f| devices::launch_graph(exec, s, f);
    "hip_5.3" hipGraphLaunch_spt(exec: Address, s: Stream) On(s.or_per_thread()) => LaunchesGraph(s.or_per_thread()), NONE,
        true => |f| devices::launch_graph(exec, s.or_per_thread(), f);
}
